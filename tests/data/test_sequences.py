import re
import runpy

import numpy as np
import pytest

import netspec
import netspec.formats

DNA = {"sequence": "acgt", "positions": [-3, 3]}
TEXTS = ["".join(row) for row in np.random.default_rng(0).choice(list("acgt"), (400, 6))]


def network(rule, dna=(), **node):
    nodes = {"y": {"rule": rule, **node}}
    return netspec.from_dict({"inputs": {"dna": DNA | dict(dna)}, "nodes": nodes, "outputs": "y"})


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize(
    ("rule", "pattern"),
    [
        ("match(dna, -1, 'aC')", "..ac"),
        ("match(dna, 3, 't')", ".....t"),
        ("match(dna, -3, 'a.[ct]') or match(dna, 1, 'rng')", "a.[ct]|...[ag].g"),
        ("match(dna, -3, 'y') and not match(dna, 2, 'sw')", "[ct]...(?![cg][at])"),
        ("at_least(2, match(dna, -2, 'a.ct'))", ".(a.c.|a..t|..ct)"),
    ],
)
def test_a_match_agrees_with_a_regular_expression(rule, pattern, soft):
    found = network(rule, soft=soft).predict({"dna": [text.upper() for text in TEXTS]})["y"]
    assert found.round().tolist() == [bool(re.match(pattern, text)) for text in TEXTS]


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("acgt", "row 2.*has 4 letters, not 6"),
        ("acgxaa", 'row 2.*"x" at position 1'),
        ("", "row 2.*is empty"),
    ],
)
def test_a_bad_cell_is_refused_with_its_place(cell, said):
    with pytest.raises(netspec.DataError, match=said):
        network("match(dna, 1, 'a')").predict({"dna": ["aaaaaa", cell]})


@pytest.mark.parametrize(("missing", "wanted"), [("own", 0), ("a", 1), ("drop", np.nan)])
def test_an_unknown_letter_is_an_empty_position(missing, wanted):
    net = network("match(dna, 1, 'a')", {"missing_codes": ["n"], "missing": missing})
    np.testing.assert_equal(net.predict({"dna": ["cccNcc", "ccc acc"]})["y"], [wanted, 1])


@pytest.mark.parametrize(
    ("rule", "dna", "said"),
    [
        ("match(dna, 0, 'a')", {}, "no position"),
        ("match(dna, 2, 'aaa')", {}, "past the end"),
        ("match(dna, 1, 'ax')", {}, '"x", which is not a letter'),
        ("match(dna, 1, '..')", {}, "names no letter"),
        ("match(dna, 'a')", {}, "calls match wrongly"),
        ("match(y, 1, 'a')", {}, "not a sequence"),
        ("dna", {}, "write match"),
        ("dna[1] == 'a'", {}, "is a position"),
        ("true", {"positions": [3, 1]}, "run backwards"),
        ("true", {"sequence": "aA"}, "different letters"),
        ("true", {"missing": "mean"}, "cannot have missing"),
    ],
)
def test_a_bad_spec_is_refused(rule, dna, said):
    with pytest.raises(netspec.SpecError, match=said):
        network(rule, dna)


def test_a_trained_pattern_is_saved_exported_and_compared(tmp_path):
    net = network("match(dna, -2, 'a.c')", {"missing": "own"}, soft=True, **{"from": "inputs"})
    rows = {"dna": TEXTS, "y": [int(text[1] == "a") for text in TEXTS]}
    trained = net.train(rows, restarts=1).network
    wanted = trained.predict(rows)["y"]
    assert wanted.round().tolist() == rows["y"]
    for name in ("it.toml", "it.graphml"):
        netspec.convert(trained, tmp_path / name)
        assert netspec.formats.load(tmp_path / name).predict(rows)["y"] == pytest.approx(wanted)
    netspec.convert(trained, tmp_path / "it.py")
    case = {f"dna[{place}]": letter for place, letter in zip((-3, -2, -1, 1, 2, 3), TEXTS[0], strict=True)}
    assert runpy.run_path(str(tmp_path / "it.py"))["predict"](case)["y"] == pytest.approx(wanted[0])
    assert trained.answer(case).outputs["y"] == pytest.approx(wanted[0])
    (rule,) = netspec.diff(net, trained, rows).rules
    weights = {each.condition: each.b for each in rule.revisions}
    assert weights["1c of match(dna, -2, 'a.c')"] < 1 < weights["-2a of match(dna, -2, 'a.c')"]


@pytest.mark.parametrize(("letter", "holds"), [("a", True), ("c", False)])
def test_a_check_can_name_a_position(letter, holds):
    check = {"name": "it matches", "when": {"dna[-1]": letter}, "expect": {"y": {"min": 1}}}
    (result,) = netspec.run_checks(network("match(dna, -1, 'a')").overlay({"checks": [check]}))
    assert result.status == ("proved" if holds else "failed")


def test_a_check_on_a_whole_sequence_is_told_to_name_positions():
    check = {"name": "it matches", "when": {"dna": "aacctt"}, "expect": {"y": {"min": 1}}}
    with pytest.raises(netspec.SpecError, match=r'as in "dna\[-3\]" = "a"'):
        netspec.run_checks(network("match(dna, -1, 'a')").overlay({"checks": [check]}))
