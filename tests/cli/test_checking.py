import shlex
from pathlib import Path

TREND = """
inputs = { "-a b" = { range = [0, 1] } }
outputs = ["y"]
nodes.y = { from = ["-a b"], activation = "linear" }
data = { columns = ["-a b", "y"], rows = [[0, 1], [0.5, 0.5], [1, 0]] }
checks = [{ name = "rises", increasing = { input = "-a b", node = "y" } }]
"""


def confirm(cli, command):
    return cli("run", "--json", *shlex.split(command)[2:]).json["values"]


def test_check_proves_the_car_and_prints_a_command_that_confirms_a_failure(cli, car_path):
    ran = cli("check", car_path, "--json")
    assert (ran.status, ran.json["checks"][0]["status"]) == (0, "proved")
    ran = cli("check", car_path, "--set", "nodes.reject.from.unsafe=2.5")
    assert ran.status == 1
    values = confirm(cli, ran.out.splitlines()[-1])
    assert values["safety"] == 0 and values["reject"] < 0.5


def test_a_check_waits_for_training_and_then_fails_with_the_result_saved(cli):
    Path("t.toml").write_text(TREND)
    ran = cli("check", "t.toml")
    assert ran.status == 0 and "waits for training" in ran.out
    ran = cli("train", "t.toml", "--json")
    assert ran.status == 1
    lower, higher = (confirm(cli, command) for command in ran.json["checks"][0]["commands"])
    assert lower["-a b"] < higher["-a b"] and lower["y"] > higher["y"]


def test_a_misspelt_level_is_found_before_training(cli, car_path):
    car_path.write_text(car_path.read_text().replace('safety = "low"', 'safety = "lwo"'))
    ran = cli("train", car_path)
    assert ran.status == 2 and 'did you mean "low"' in ran.err and "car.toml:" in ran.err
    assert not Path("car.trained.toml").exists()
