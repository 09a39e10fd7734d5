import pytest


@pytest.fixture(scope="module")
def tables(run_study):
    return run_study("perceptron")


def test_hand_and_learned_gates_give_the_truth_table(tables):
    assert len(tables["truth"]) == 4
    for row in tables["truth"]:
        a, b = row["a"], row["b"]
        for gate, wanted in {"and": a & b, "or": a | b, "xor": a ^ b}.items():
            assert row[gate] == round(row[f"learned {gate}"]) == wanted


def test_xor_needs_a_hidden_layer(tables):
    hidden, flat = tables["starts"]
    assert hidden["xor"] >= 4 and (flat["and"], flat["or"], flat["xor"]) == (5, 5, 0)


def test_the_primers_net_has_171_numbers_and_learns(tables):
    (row,) = tables["layers"]
    assert row["weights"] + row["biases"] == 171
    assert row["test"] > 0.85 and not row["diagnosis"]


def test_too_little_and_too_much_of_rate_and_momentum_both_fail(tables):
    low, middle, high = (
        [int(row[f"momentum {m}"].split("%")[0]) for m in (0, 0.99)] for row in tables["rate-momentum"]
    )
    assert low[0] + 15 < min(low[1], middle[0])
    assert high[1] + 15 < middle[0]
