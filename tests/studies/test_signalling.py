import netspec


def test_the_raw_files_make_a_network_with_signs_and_the_folds_are_scored(run_study, outside):
    tables = run_study("signalling", "--lembas", outside / "lembas")
    scores = {row["model"]: row["held-out r"] for row in tables["scores"]}
    assert scores["ridge regression"] > scores["each factor's mean"] + 0.2
    net = netspec.load(tables["out"] / "signalling.toml")
    bounds = net.graph.parameters
    assert ((bounds.lower == 0).sum(), (bounds.upper == 0).sum()) == (3931, 1488)
    assert len(net.split().train) == 103
