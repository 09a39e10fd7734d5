def test_more_starts_cost_memory_and_averaging_them_lowers_the_error(run_study):
    tables = run_study("rationality")
    single, averaged = tables["series 2"]
    assert averaged["MB"] > 1.5 * single["MB"]
    assert averaged["test MSE"] < single["test MSE"]
    assert all(row["test MSE"] < 20 for row in tables["series 1"])  # a linear model's is about 23
    assert tables["enough"][0]["R"] in (single["R"], averaged["R"])
    figures = {path.stem for path in tables["out"].glob("*.png")}
    assert figures == {"predicted", "mse-network", "mse-memory", "mse-time", "memory-time"}
