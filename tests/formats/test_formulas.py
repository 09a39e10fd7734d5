import math
import shutil
import subprocess
from itertools import pairwise

import numpy as np
import pytest
from formats.networks import NETWORKS, SENTINELS, cases_of, network, rows_for

import netspec
from netspec.engine.buffers import Scored
from netspec.engine.executor import Executor

sympy = pytest.importorskip("sympy")
from netspec.formats.formulas import formulas  # noqa: E402

BY_HAND = {
    **{name: getattr(math, name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh")},
    "atan": math.atan,
    "Abs": abs,
    "Max": max,
    "Min": min,
    "sign": np.sign,
    "oo": math.inf,
    "Piecewise": lambda *pieces: next(value for value, holds in pieces if holds),
}


def worked(found, net, case):
    """Work through the text line by line, with Python's arithmetic."""
    inputs = net.encoding.filled(net.case(case)[:, None])[:, 0].tolist()
    known = BY_HAND | {found.symbols[name].name: x for name, x in zip(net.graph.names, inputs, strict=False)}
    exec(found.text(), known)
    return known


def one_two_one():
    nodes = {"h": {"size": 2, "from": ["x"]}, "y": {"from": ["h"], "activation": "linear"}}
    return netspec.from_dict(
        {"inputs": {"x": {"scale": "none"}}, "nodes": nodes, "outputs": {"y": {"scale": "none"}}}
    )


@pytest.mark.parametrize("name", NETWORKS)
def test_the_formulas_worked_by_hand_give_every_value(name):
    net = network(name)
    found = formulas(net, symbols=name == 1)
    for case in cases_of(rows_for(net, 3)):
        known = worked(found, net, case)
        values = {node: known[symbol.name] for node, symbol in found.symbols.items()}
        assert values == pytest.approx(net.answer(case).values, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("name", [0, "wide"])
def test_derivatives_match_differences_of_predict(name):
    net = network(name).overlay(tables={"outputs": {"mode": False, "yes": False}})
    found, step = formulas(net, derivatives=True), 1e-6
    case = cases_of(rows_for(net, 2, empty=False))[1]
    known = worked(found, net, case)

    def moved(param, by):
        values, parameters = net.values.copy(), net.graph.parameters
        values[param] += by
        values[parameters.follower] = parameters.sign * values[parameters.leader]
        return net.revalued(values)

    def run(model, raw):
        executor = Executor(net.graph.plan, Scored(), "numpy", float)
        executor.weights[:] = model.values
        return model.run_outputs(raw[:, None], executor)[0, 0]

    raw = net.case(case)
    for column in ("a", "m0", "m1"):
        up, down = (net.answer(case | {column: case[column] + by}).outputs["y"] for by in (step, -step))
        symbol = "a" if column == "a" else f"many_{column}"
        assert known[f"dy_d{symbol}"] == pytest.approx((up - down) / (2 * step), rel=1e-4, abs=1e-6)
    checked = 0
    for symbol, number in list(found.parameters.items())[:: 1 if name == 0 else 5]:
        sign = -1 if number.kind == "threshold" else 1
        derivative = (
            sign * (run(moved(number.at, step), raw) - run(moved(number.at, -step), raw)) / (2 * step)
        )
        assert known.get(f"dy_d{symbol}", 0) == pytest.approx(derivative, rel=1e-4, abs=1e-6), symbol
        checked += derivative != 0
    assert checked > 50


def test_a_one_two_one_net_has_the_textbooks_formula_and_derivatives():
    found = formulas(one_two_one(), symbols=True, derivatives=True)
    x, w0, w1, b0, b1, v0, v1, c = names = sympy.symbols(
        "x w_x_h0 w_x_h1 b_h0 b_h1 w_h0_y w_h1_y b_y", real=True
    )
    y = c + v0 / (1 + sympy.exp(-(w0 * x + b0))) + v1 / (1 + sympy.exp(-(w1 * x + b1)))
    point = dict(zip(names, np.random.default_rng(0).normal(size=8), strict=True))

    def value(formula):
        return float(formula.subs(list(found.nodes.items())[::-1]).subs(point))

    assert value(found.whole[found.symbols["y"]]) == pytest.approx(value(y))
    derivatives = {symbol.name: value(formula) for symbol, formula in found.derivatives.items()}
    assert derivatives == pytest.approx({f"dy_d{name}": value(y.diff(name)) for name in names})
    assert "dy_dw_x_h0 = h0*w_h0_y*x*(1 - h0)" in found.text()
    assert r"\frac{\partial y}{\partial x}" in found.latex()


@pytest.mark.parametrize("symbols", [False, True])
def test_weighted_sums_are_built_and_printed_as_sympy_would(symbols):
    found = formulas(network("wide"), symbols=symbols)
    sums = {symbol: sum_ for symbol, sum_ in found.nodes.items() if sum_.is_Add and len(sum_.args) > 5}
    assert len(sums) > 2
    lines = found.text(4).splitlines()
    for symbol, formula in sums.items():
        assert formula == sympy.Add(*(sympy.Mul(*sympy.Mul.make_args(term)) for term in formula.args))
        assert not symbols or f"{symbol} = {formula}" in lines


def test_the_text_grows_with_the_edges_and_not_with_the_paths():
    def length(depth):
        layers = ["x", *(f"g{k}_" for k in range(depth))]
        nodes = {b: {"size": 2, "from": {a: 0.5}, "activation": "tanh"} for a, b in pairwise(layers)}
        net = netspec.from_dict(
            {"inputs": ["x"], "nodes": {**nodes, "y": {"from": {layers[-1]: 1}}}, "outputs": ["y"]}
        )
        return len(formulas(net, derivatives=True).text())

    assert length(60) < 2.3 * length(30)


def test_sentinels_are_only_quoted_in_formulas():
    found = formulas(network("sentinels"), symbols=True, derivatives=True)
    equations = [line for line in found.text().splitlines() if not line.startswith("#")]
    assert not any(sentinel in line for line in equations for sentinel in SENTINELS)
    assert r"\text{\textless{}/script\textgreater{}" in found.latex()


WORLDLY = [
    "TNF-α",
    "age≥65",
    "µg/m³",
    "CO₂ °C",
    "Größe é ę",
    "年齢",
    "возраст",
    "x٣",
    "€ ½ ﬁ ™ ℃",
    "😀",
    "e\u0301",
]


def test_latex_spells_letters_and_signs_with_its_own_commands():
    net = netspec.from_dict({"inputs": WORLDLY, "nodes": {"y": {"from": {"inputs": 1}}}, "outputs": ["y"]})
    found = formulas(net)
    for spelled in (r"TNF-\ensuremath{\alpha}", r"age\ensuremath{\geq}65", r"Gr\"{o}{\ss}e", "[U+5E74]"):
        assert spelled in found.latex()
    assert "TNF-α" in found._repr_latex_()


def test_a_scale_stays_a_difference_when_rounded():
    inputs = {"year": {"scale": {"center": 2005.25, "spread": 8.5}}}
    nodes = {"y": {"from": {"year": 1.23456}, "activation": "linear"}}
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["y"]})
    for derivatives in (False, True):
        text = formulas(net, derivatives=derivatives).text(3)
        assert "1.23*u_year" in text
        for year, wanted in ((2005.25, 0), (2013.75, 1.23456)):
            exec(text, known := {"year": year})
            assert known["y"] == pytest.approx(wanted, abs=0.02)


@pytest.mark.parametrize("symbols", [False, True])
@pytest.mark.parametrize(("center", "spread"), [(2005.37, 8.5), (1.7003e9, 2.1e5), (0.33301, 1.1e-5)])
def test_rounded_numbers_keep_the_digits_that_cancel(center, spread, symbols):
    nodes = {
        "h": {"from": {"x": 1 / spread}, "bias": 0.3 - center / spread, "activation": "tanh"},
        "r": {
            "from": {"x": center + spread / 3},
            "combine": "distance",
            "width": spread,
            "activation": "gaussian",
        },
        "y": {"from": {"h": 1.23456, "r": -0.98765}, "bias": 12345.678, "activation": "linear"},
    }
    inputs = {"x": {"range": [center - 2 * spread, center + 2 * spread]}}
    net = netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["y"]})
    text = formulas(net, symbols=symbols).text(3)
    for u in (-1.5, 0, 0.7):
        exec(text, known := BY_HAND | {"x": center + u * spread})
        wanted = 12345.678 + 1.23456 * math.tanh(u + 0.3) - 0.98765 * math.exp(-((u - 1 / 3) ** 2) / 2)
        assert known["y"] == pytest.approx(wanted, abs=0.03)


def test_latex_compiles(tmp_path):
    latex = shutil.which("pdflatex") or pytest.skip("pdflatex is not installed")
    odd = netspec.from_dict(
        {"inputs": ["50% of $_{\\end}#&"], "nodes": {"y^": {"from": ["inputs"]}}, "outputs": ["y^"]}
    )
    nets = [
        odd,
        netspec.from_dict(
            {"name": "β 年", "inputs": WORLDLY, "nodes": {"y": {"from": {"inputs": 1}}}, "outputs": ["y"]}
        ),
        one_two_one(),
        network("sentinels"),
        network(0).overlay(tables={"outputs": {"mode": False, "yes": False}}),
    ]
    body = "".join(formulas(net, derivatives=True).latex(4) for net in nets)
    (tmp_path / "all.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    done = subprocess.run(
        [latex, "-halt-on-error", "-no-shell-escape", "all.tex"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, done.stdout[-800:]
