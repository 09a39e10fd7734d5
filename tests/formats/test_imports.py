"""Imported networks must give the outputs of the tools that they come from."""

import ctypes
import ctypes.util
import json
import re

import numpy as np
import pytest
from formats.networks import FANN_FILE, SNNS_FILE, neat_file

import netspec
from netspec import formats


def outputs(net, x):
    """[row, output] from [row, input], both in the order of the source."""
    return np.column_stack(
        list(net.predict(dict(zip(net.encoding.input_columns, x.T, strict=True))).values())
    )


def numbers_in(text):
    return np.array(text.split(), float)


def test_snns_letters_give_snns_own_results(outside):
    patterns = re.findall(r"# Input pattern \d+:([^#]*)", (outside / "snns/letters.pat").read_text())
    results = re.findall(r"#\d+\.1([^#]*)", (outside / "snns/letters.res").read_text())
    found = outputs(formats.load(outside / "snns/letters.net"), np.array([*map(numbers_in, patterns)]))
    assert found.shape == (26, 26)
    np.testing.assert_allclose(found, [numbers_in(result)[26:] for result in results], rtol=0, atol=1e-4)


def test_snns_xor_gives_the_activations_that_were_saved_with_it(outside):
    values = formats.load(outside / "snns/xor.net").answer({"in_1": 1, "in_2": 1}).values
    assert values == pytest.approx({"in_1": 1, "in_2": 1, "hidden": 0.04728, "result": 0.10377}, abs=1e-4)


def test_a_recurrent_snns_network_is_refused_with_its_delay_or_its_cycle(outside, cli, tmp_path):
    elman = outside / "snns/eight_elman.net"
    assert "a step before" in cli("convert", elman, "elman.toml").err
    (tmp_path / "elman.net").write_text(elman.read_text().replace("JE_Order", "Topological_Order"))
    ran = cli("convert", "elman.net", "elman.toml")
    assert ran.status == 2
    assert re.search(r'cycle: "(\w+)" -> ("\w+" -> )*"\1"', ran.err)


def test_a_synchronous_snns_network_steps_from_its_saved_activations(tmp_path):
    text = SNNS_FILE.replace("no. of units", "update function : Synchonous_Order\nno. of units")
    text = text.replace("2:-0.5", "5:-0.5").replace("out      | 0.0", "out      | 0.7")
    (tmp_path / "small.net").write_text(text)
    bent, plain, out = 0.0, 0.0, 0.7
    for steps in range(1, 5):
        bent, plain, out = np.tanh(0.5 - 0.5 * out + 1), -1, 1 / (1 + np.exp(-(0.25 + 2 * bent - 3 * plain)))
        net = formats.load(tmp_path / "small.net", set={"loops": {"steps": steps, "tolerance": 0}})
        assert net.predict({"a": 0.5, "unit2": -2})["out"] == pytest.approx(out, abs=1e-14)


def test_snns_units_take_their_functions_from_their_own_row_or_type_or_the_default(tmp_path):
    (tmp_path / "small.net").write_text(SNNS_FILE)
    a, b = 0.5, -2.0
    wanted = 1 / (1 + np.exp(-(0.25 + 2 * np.tanh(a - 0.5 * b + 1) - 3 * (0.5 * b))))
    assert formats.load(tmp_path / "small.net").predict({"a": [a], "unit2": [b]})["out"] == pytest.approx(
        wanted
    )


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("Act_Identity ", "Act_BAM ", "Act_BAM"),
        ("Out_Identity\n", "Out_Clip_01\n", "Out_Clip_01"),
        ("5 |      |", "5 | gate |", "gate"),
        ("3, 1, 0  |||", "3, 1, 0  ||| gate,\n      other", "gate"),
    ],
)
def test_what_snns_has_and_netspec_lacks_is_refused_by_name(old, new, named, tmp_path):
    (tmp_path / "small.net").write_text(SNNS_FILE.replace(old, new))
    with pytest.raises(netspec.SpecError, match=rf"small\.net:\d+: .*{named}"):
        formats.load(tmp_path / "small.net")


def test_an_snns_network_that_picks_a_winner_is_not_read_as_plain_sums(tmp_path):
    header = "update function   : CounterPropagation\nno. of units"
    (tmp_path / "small.net").write_text(SNNS_FILE.replace("no. of units", header))
    with pytest.raises(netspec.SpecError, match="CounterPropagation"):
        formats.load(tmp_path / "small.net")


@pytest.mark.parametrize(
    ("update", "old", "new", "is_delayed"),
    [
        ("JE_Order", "", "", False),
        ("JE_Order", "9.0 | h ", "9.0 | sh", True),
        ("Topological_Order", "9.0 | h ", "9.0 | sh", False),
        ("Serial_Order", "", "", False),
        ("Serial_Order", "2:-0.5", "4:-1.0", True),
        ("Topological_Order", "2:-0.5", "4:-1.0", False),
        ("Synchronous_Order", "", "", False),
        ("Synchonous_Order", "", "", False),
        ("Random_Order", "", "", True),
        ("Serial_Order", "9.0 | h ", "9.0 | s ", False),
    ],
)
def test_an_snns_update_order_is_refused_where_it_delays_a_value(update, old, new, is_delayed, cli, tmp_path):
    text = SNNS_FILE.replace("no. of units", f"update function : {update}\nno. of units")
    (tmp_path / "small.net").write_text(text.replace(old, new))
    ran = cli("run", "small.net", "a=0.5", "unit2=-2", "--json")
    if is_delayed:
        assert re.search(rf"small\.net:\d+: .*{update}.*a step before", ran.err)
    else:
        assert ran.json["outputs"]["out"] == pytest.approx(1 / (1 + np.exp(-3.25 - 2 * np.tanh(2.5))))


@pytest.mark.parametrize("update", ["Topological_Order", "JE_Order"])
def test_a_special_snns_unit_keeps_its_saved_activation(update, tmp_path):
    text = SNNS_FILE.replace("no. of units", f"update function : {update}\nno. of units")
    (tmp_path / "small.net").write_text(text.replace("0.0 |  9.0 | h ", "0.4 |  9.0 | s "))
    found = formats.load(tmp_path / "small.net").answer({"a": 0.5, "unit2": -2}).outputs["out"]
    assert found == pytest.approx(1 / (1 + np.exp(-(0.25 + 2 * np.tanh(2.5) - 3 * 0.4))))


def test_snns_xor_with_a_special_unit_gives_what_snns_kernel_gives(outside, tmp_path):
    text = (outside / "snns/xor.net").read_text()
    (tmp_path / "xor.net").write_text(text.replace("-3.08885 | h", "-3.08885 | s"))
    found = formats.load(tmp_path / "xor.net").answer({"in_1": 1, "in_2": 0}).outputs["result"]
    assert found == pytest.approx(0.00123552, rel=1e-4)


def test_snns_own_spelling_of_its_synchronous_order_is_read(tmp_path):
    text = SNNS_FILE.replace("no. of units", "update function : Synchonous_Order\nno. of units")
    (tmp_path / "small.net").write_text(text.replace("3: 2.0,  4:-3.0", "1: 2.0,  2:-3.0"))
    found = formats.load(tmp_path / "small.net").answer({"a": 0.5, "unit2": 1}).outputs["out"]
    assert found == pytest.approx(1 / (1 + np.exp(1.75)))


class Fann:
    """FANN's own library, in double precision."""

    def __init__(self):
        self.library = ctypes.CDLL(
            ctypes.util.find_library("doublefann") or pytest.skip("libfann is not installed")
        )

    def __call__(self, name, *arguments, gives=ctypes.c_void_p):
        function = getattr(self.library, f"fann_{name}")
        function.restype = gives
        result = function(*arguments)
        return ctypes.c_void_p(result) if gives is ctypes.c_void_p else result

    def outputs(self, path, x, scaled=False):
        ann, rows = self("create_from_file", bytes(path)), []
        count = self("get_num_output", ann, gives=ctypes.c_uint)
        for row in x:
            cells = (ctypes.c_double * len(row))(*row)
            if scaled:
                self("scale_input", ann, cells)
            result = self("run", ann, cells, gives=ctypes.POINTER(ctypes.c_double))
            if scaled:
                self("descale_output", ann, result)
            rows.append(result[:count])
        self("destroy", ann)
        return rows

    def create(self, kind, activation, steepness=0.7):
        sizes = (ctypes.c_uint * 4)(3, 4, 3, 2)
        ann = self(f"create_{kind}_array", *([ctypes.c_float(0.6)] if kind == "sparse" else []), 4, sizes)
        weights = np.random.default_rng(activation).uniform(-1.5, 1.5, (13, 16))
        for source, target in np.ndindex(weights.shape):
            self("set_weight", ann, source, target, ctypes.c_double(weights[source, target]))
        for part in ("hidden", "output"):
            self(f"set_activation_function_{part}", ann, activation)
            self(f"set_activation_steepness_{part}", ann, ctypes.c_double(steepness))
        return ann


@pytest.mark.parametrize("name", ["xor_float.net", "dui.net"])
def test_fann_files_give_libfanns_outputs(name, outside):
    net = formats.load(outside / "fann" / name)
    x = (
        np.random.default_rng(0).normal(size=(200, net.graph.plan.inputs))
        * np.geomspace(1e-4, 2, 200)[:, None]
    )
    np.testing.assert_allclose(outputs(net, x), Fann().outputs(outside / "fann" / name, x), atol=1e-9)


@pytest.mark.parametrize("activation", range(18))
def test_every_fann_activation_is_exact_also_where_fann_clips(activation, tmp_path):
    fann, path = Fann(), tmp_path / "made.net"
    x = np.random.default_rng(1).normal(size=(40, 3)) * np.geomspace(0.1, 1000, 40)[:, None]
    for kind, steepness in (("standard", 0.7), ("shortcut", 1.0), ("sparse", 0.5), ("standard", 60.0)):
        fann("save", fann.create(kind, activation, steepness), bytes(path))
        np.testing.assert_allclose(outputs(formats.load(path), x), fann.outputs(path, x), atol=1e-7)


def test_fanns_scaling_is_included(tmp_path):
    fann, rng = Fann(), np.random.default_rng(2)
    x, ann = rng.normal(30, 5, (20, 3)), fann.create("standard", 5)
    rows = [" ".join(map(str, row)) for row in np.column_stack([x, rng.normal(-7, 3, (20, 2))])]
    (tmp_path / "rows").write_text("\n".join(["20 3 2", *rows, ""]))
    data = fann("read_train_from_file", bytes(tmp_path / "rows"))
    fann("set_scaling_params", ann, data, *map(ctypes.c_float, (0, 1, -0.5, 2)))
    fann("save", ann, bytes(tmp_path / "made.net"))
    wanted = fann.outputs(tmp_path / "made.net", x, scaled=True)
    np.testing.assert_allclose(outputs(formats.load(tmp_path / "made.net"), x), wanted, atol=1e-5)


def test_a_fann_file_with_decimal_commas_is_read(outside, tmp_path):
    path = outside / "fann/xor_float.net"
    (tmp_path / "xor.net").write_text(re.sub(r"(?<!FLO_2)\.", ",", path.read_text()))
    assert dict(formats.load(tmp_path / "xor.net").weights) == dict(formats.load(path).weights)


@pytest.mark.parametrize(("activation", "leak"), [(18, 0), (19, 0.01)])
def test_fanns_rectifiers_are_read_with_their_steepness_and_clip(activation, leak, tmp_path):
    text = FANN_FILE.replace("(2, 3, 0.5)", f"(2, {activation}, 0.5)").replace("(2, 2.0)", "(2, 0.1)")
    (tmp_path / "made.net").write_text(text)
    x = np.array([-1000, -3, 0.2, 4, 1000])
    z = np.clip(0.5 * (1.5 * x - 0.5), -300, 300)
    found = formats.load(tmp_path / "made.net").predict({"x1": x})["y1"]
    np.testing.assert_allclose(found, 0.1 * np.where(z < 0, leak * z, z) + 0.25, atol=1e-12)


def test_a_constant_column_is_left_unscaled_as_fann_leaves_it(tmp_path):
    numbers = {"mean": 7, "deviation": 0, "new_min": -1, "factor": 1}
    lines = [f"scale_{key}_{side}={x}" for side in ("in", "out") for key, x in numbers.items()]
    (tmp_path / "made.net").write_text(
        FANN_FILE.replace("scale_included=0", "\n".join(["scale_included=1", *lines]))
    )
    found = formats.load(tmp_path / "made.net").answer({"x1": 7}).outputs["y1"]
    assert found == pytest.approx(2 / (1 + np.exp(-10)) + 0.25)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("aggregation", ["sum", "mean", "product", "min", "max"])
def test_neat_networks_give_neats_outputs_for_every_activation(aggregation, tmp_path):
    neat = pytest.importorskip("neat")
    from neat.export import export_network_json

    rng, combine = np.random.default_rng(0), getattr(neat.aggregations, f"{aggregation}_aggregation")
    functions = list(neat.activations.ActivationFunctionSet().functions.values())
    steps = [(100, functions[0], combine, 0.1, 1.0, []), (101, functions[1], combine, 0.0, 1.0, [(-2, 0.3)])]
    for key, function in enumerate(functions):
        links = [(source, rng.normal()) for source in (-1, -2, 100, 101)]
        steps.append((key, function, combine, rng.normal(), rng.normal(), links))
    steps.append((50, neat.activations.inv_activation, combine, 0.0, 1.0, [(-1, 1.0)]))
    theirs = neat.nn.FeedForwardNetwork([-1, -2], [*range(len(functions)), 50, 51], steps)
    export_network_json(theirs, str(tmp_path / "winner.json"))
    x = np.vstack([[0, 0], rng.normal(size=(60, 2)) * np.geomspace(0.01, 300, 60)[:, None]])
    done = netspec.convert(tmp_path / "winner.json", tmp_path / "winner.toml")
    wanted = [theirs.activate(row) for row in x.tolist()]
    np.testing.assert_allclose(outputs(netspec.load(done.files[0]), x), wanted, rtol=1e-9, atol=1e-9)
    assert "never works out" in done.notes[0]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("aggregation", ["sum", "mean", "product", "min", "max"])
def test_recurrent_neat_networks_take_neats_steps_for_every_activation(aggregation, tmp_path):
    neat = pytest.importorskip("neat")
    from neat.export import export_network_json

    rng, combine = np.random.default_rng(0), getattr(neat.aggregations, f"{aggregation}_aggregation")
    functions = list(neat.activations.ActivationFunctionSet().functions.values())
    steps = [(50, functions[0], combine, 0.1, -1.0, [(-1, 1.0), (99, 2.0)])]
    for key, function in enumerate(functions):
        links = [(source, rng.normal() / 2) for source in (-1, -2, key, (key + 1) % len(functions))]
        steps.append((key, function, combine, rng.normal(), rng.normal(), links))
    theirs = neat.nn.RecurrentNetwork([-1, -2], [*range(len(functions)), 50, 51], steps)
    export_network_json(theirs, str(tmp_path / "winner.json"))
    (path,) = netspec.convert(tmp_path / "winner.json", tmp_path / "winner.toml").files
    x, wanted = rng.normal(size=(8, 2)), []
    for row in x.tolist():
        theirs.reset()
        wanted.append([theirs.activate(row) for _ in range(4)])
    for count in (1, 4):
        net = netspec.load(path, set={"loops": {"steps": count, "tolerance": 0}})
        np.testing.assert_allclose(outputs(net, x), np.array(wanted)[:, count - 1], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('"sum"', '"median"', "median"),
        ('"custom": false', '"custom": true', "custom"),
        ("feedforward", "ctrnn", "ctrnn"),
    ],
)
def test_what_neat_has_and_netspec_lacks_is_refused_by_name(old, new, named, tmp_path):
    (tmp_path / "winner.json").write_text(json.dumps(neat_file()).replace(old, new))
    with pytest.raises(netspec.SpecError, match=named):
        formats.load(tmp_path / "winner.json")
