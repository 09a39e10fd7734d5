import pytest

import netspec


@pytest.mark.parametrize(
    ("broken", "place", "cause"),
    [
        ("from = { a = 1  # note }\n\nbias = 2\n[data]", (3, 14), "a closing }"),
        ("from = { a = 1 b = 2 }", (3, 14), "a comma"),
        ('from = ["a" "b"]', (3, 11), "a comma"),
        ('from = [\n  "a"\n  "b",\n]', (4, 5), "a comma"),
        ('from = ["a", "b"\nbias = 2', (3, 16), "a closing ]"),
        ("from = { a = [1, 2 }", (3, 18), "a closing ]"),
    ],
)
def test_a_missing_mark_is_named_where_it_belongs(broken, place, cause):
    with pytest.raises(netspec.SpecError) as raised:
        netspec.loads(f'inputs = ["a", "b"]\n[nodes.y]\n{broken}\n')
    (problem,) = raised.value.problems
    assert (problem.place.line, problem.place.column) == place
    assert f"{cause} is missing" in problem.message
