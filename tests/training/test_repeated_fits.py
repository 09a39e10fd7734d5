import numpy as np

SHORT = {"optimizer": "sgd", "batch": 32, "epochs": 20}


def test_many_small_fits_move_to_compiled_code_and_agree_with_numpy(car):
    fits = [car.train(seed=seed, **SHORT) for seed in range(12)]
    engines = [fit.settings["engine"] for fit in fits]
    assert engines[0] == "numpy"
    assert engines[-1] == "compiled"
    plain = car.train(seed=11, engine="numpy", **SHORT)
    assert plain.settings["engine"] == "numpy"
    np.testing.assert_allclose(fits[-1].history["objective"], plain.history["objective"], rtol=1e-9)


def test_a_fit_that_is_made_again_gives_the_same_digits(car):
    first = car.train(**SHORT)
    assert [car.train(seed=seed, **SHORT) for seed in range(1, 12)][-1].settings["engine"] == "compiled"
    again = car.train(**SHORT)
    assert again.settings == first.settings
    assert (again.network.values == first.network.values).all()


def test_a_fit_with_a_checkpoint_gets_the_engine_that_a_new_process_would(car, tmp_path):
    for seed in range(12):
        car.train(seed=seed, **SHORT)
    assert car.train(seed=12, checkpoint=tmp_path / "fit.npz", **SHORT).settings["engine"] == "numpy"
