"""A mistake in a spec gets its line, its column, its cause and the fix."""

import random
from pathlib import Path

import pytest

import netspec

CAR = (Path(__file__).parents[2] / "specs" / "car" / "car.toml").read_text()
GROUPS = """inputs = ["a", "b"]
outputs = ["y"]
[nodes.h]
size = 3
from = { inputs = [[1, 2], [3, 4], [5, 6]] }
bias = { value = { linspace = [0, 1] }, min = 0, pull = 1 }
[nodes."h[1]"]
from = { a = { tie = "t" }, b = false }
[nodes.r]
combine = "distance"
from = { h = [1, 2, 3] }
width = 2
[nodes.y]
members = ["u", "v", "w"]
activation = "softmax"
from = { h = { connect = "pairs", value = 1 }, r = 0.5 }
[train]
rate = 0.1
[[train.stages]]
only = ["y"]
[variants.big]
nodes.h.activation = "relu"
"""


def problems(text, **options):
    with pytest.raises(netspec.SpecError) as caught:
        netspec.loads(text, name="net.toml", **options)
    return caught.value.problems


def test_an_error_reads_like_a_compilers():
    (problem,) = problems(CAR.replace("persons = -3", "person = -3"))
    assert str(problem) == (
        'net.toml:17:10: node "cramped" takes input from "person", which does not exist\n'
        "   17 | from = { person = -3, lug_boot = -1 }\n"
        '                 ^^^^^^ did you mean "persons"?'
    )


@pytest.mark.parametrize(
    ("text", "old", "new", "pointed", "said"),
    [
        (CAR, "threshold = 3", "treshold = 3", "treshold", 'did you mean "threshold"'),
        (CAR, "threshold = 3", 'activation = "sigmod"', '"sigmod"', 'did you mean "sigmoid"'),
        (CAR, "threshold = 3", 'threshold = "3"', "threshold", "without quotes"),
        (CAR, "threshold = 3", "threshold = nan", "threshold", "finite"),
        (CAR, "threshold = 3", "threshold = 3\nbias = 1", "threshold", "exclude each other"),
        (CAR, "threshold = 3", "threshold = 3\nwidth = 1", "width", '"distance"'),
        (
            CAR,
            "threshold = 3",
            "threshold = { value = 3, max = 2 }",
            "threshold",
            "is 3, outside its bounds [-inf, 2]",
        ),
        (CAR, "threshold = 3", "threshold = 3,5", ",", "decimals with a point"),
        (CAR, "threshold = 3", "activation = tanh", "t", "words need quotes"),
        (CAR, "threshold = 3", "bias = False", "F", "small letters"),
        (CAR, "[nodes.costly]", "[nodes.GO:1]", ":", "needs quotes"),
        (CAR, "buying = 2,", "buying.price = 2,", "price", '"buying.price"'),
        (CAR, "value = -4,", "value = 4,", "safety", "outside its bounds"),
        (CAR, "value = -4,", "fixed = true,", "safety", "fixed, but has no value"),
        (CAR, "buying = 2,", "reject = 2,", "reject", '"costly" -> "reject" -> "costly"'),
        (CAR, "buying = 2,", "costly = 2,", "costly", '"costly" -> "costly"'),
        (CAR, "buying = 2,", "inputs = 2,", "maint", "more than once"),
        (CAR, "{ buying = 2, maint = 3 }", '["maint", "maint"]', '"maint"', "more than once"),
        (CAR, "from = { buying = 2, maint = 3 }\nthreshold = 3", "", "costly", "has no inputs"),
        (CAR, "reject = { column", "rejekt = { column", "rejekt", 'did you mean "reject"'),
        (CAR, 'column = "class"', 'column = "safety"', "column", "both an input and the target"),
        (CAR, '"med", "big"] }', '"med", "big"], missing = "bgi" }', "missing", 'did you mean "big"'),
        (CAR, "test = 0.667", "test = 66.7", "test", "less than 1"),
        (CAR, "test = 0.667", 'outputs = ["x"]', "outputs", "above the first [table]"),
        (CAR, "test = 0.667", "[train]\nlearning_rate = 1", "learning_rate", 'did you mean "rate"'),
        (CAR, "when = { safety", "when = { safty", "safty", 'did you mean "safety"'),
        (CAR, "[[checks]]", "[checks]", "checks", "double brackets"),
        (CAR, 'name = "Choosing a car"', "format = 2", "format", "newer netspec"),
        (GROUPS, "h = [1, 2, 3]", "h = [1, 2]", "h", "a list of 3, but has a list of 2"),
        (GROUPS, "[5, 6]]", "[5]]", "inputs", "3 rows of 2"),
        (GROUPS, "size = 3", "size = 1000000000", "size", "at most 2,000,000"),
        (GROUPS, '"u", "v", "w"', '"u", "v"', "connect", "groups of one size"),
        (GROUPS, '"h[1]"]', '"h[3]"]', '"h[3]"', "no group member"),
        (
            GROUPS,
            "r = 0.5",
            'r = { value = 0.5, tie = "t" }',
            "r",
            'differs in value from the rest of tie "t"',
        ),
        (GROUPS, "r = 0.5", '"y[u]" = 0.5', '"y[u]"', "cycle"),
        (GROUPS, '["a", "b"]', '["a", "b", "h"]', "h", "used twice"),
        (GROUPS, 'only = ["y"]', 'only = ["why"]', '"why"', "not an input or a node"),
        (GROUPS, 'outputs = ["y"]', 'outputs = ["y[u]"]', '"y[u]"', "one member of a softmax"),
    ],
)
def test_a_mistake_is_pointed_at_and_explained(text, old, new, pointed, said):
    assert old in text
    problem = problems(text.replace(old, new, 1))[0]
    place = problem.place
    assert said in str(problem)
    assert place.text[place.column - 1 :][: place.width] == pointed
    assert text.replace(old, new, 1).splitlines()[place.line - 1] == place.text


def test_all_errors_of_a_file_come_in_one_run():
    text = CAR.replace("threshold = 3", "treshold = 3").replace("persons = -3", "person = -3")
    text = text.replace("test = 0.667", "test = 2").replace("value = -4", "value = 4")
    assert [problem.place.line for problem in problems(text)] == [14, 17, 21, 34]


def test_an_error_is_placed_in_the_layer_that_made_it(tmp_path):
    (tmp_path / "base.toml").write_text(GROUPS.replace("width = 2", "widht = 2"))
    assert str(problems('extends = "base.toml"', folder=tmp_path)[0].place).endswith("base.toml:12:1")
    assert str(problems(GROUPS.replace("relu", "rulu"), variant="big")[0].place) == "net.toml:22:22"
    assert problems(GROUPS, set=["train.rat=1"])[0].place.file == "--set"
    assert 'did you mean "big"' in str(problems(GROUPS, variant="bigg")[0])


def test_a_spec_cannot_extend_itself(tmp_path):
    (tmp_path / "a.toml").write_text('extends = "b.toml"')
    (tmp_path / "b.toml").write_text('extends = "a.toml"')
    with pytest.raises(netspec.SpecError, match="leads back"):
        netspec.load(tmp_path / "a.toml")


def test_a_byte_order_mark_and_windows_line_ends_are_read_and_other_encodings_named(tmp_path):
    path = tmp_path / "net.toml"
    path.write_bytes(CAR.replace("\n", "\r\n").encode("utf-8-sig"))
    assert netspec.load(path).weights["maint", "costly"] == 3
    path.write_bytes(CAR.encode("utf-16"))
    with pytest.raises(netspec.SpecError, match="save it as UTF-8"):
        netspec.load(path)


@pytest.mark.parametrize("text", [CAR, GROUPS], ids=["car", "groups"])
def test_mutated_text_only_ever_raises_spec_errors(text):
    rng = random.Random(0)
    pieces = ["false", "true", "{}", "[]", "[[]]", '""', "0", "-1", "1e999", "[1]", '"h"', '["a"]', "inputs"]
    pieces += ["2020-01-01", "{ a = 1 }", '"h[0]"', "h", "nodes", "from", "[", "\n", ".", '"softmax"', "size"]
    pieces += ["\\", "\0", "extends"]
    refused = 0
    for _ in range(1500):
        words = [word for line in text.splitlines(keepends=True) for word in line.split(" ")]
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(words))
            words[at] = rng.choice([*pieces, rng.choice(words)]).strip("\n") + "\n" * words[at].endswith("\n")
        try:
            netspec.loads(" ".join(words).replace("\n ", "\n"), variant="big" if text is GROUPS else None)
        except netspec.SpecError as error:
            refused += 1
            assert all(problem.place for problem in error.problems) and str(error)
    assert 500 < refused < 1500


def test_the_json_schema_takes_what_netspec_takes():
    import jsonschema
    import tomli

    validator = jsonschema.Draft202012Validator(netspec.json_schema())
    for path in Path(__file__).parents[2].glob("specs/*/*.toml"):
        validator.validate(tomli.loads(path.read_text()))
    validator.validate(tomli.loads(GROUPS))
    for old, new in [("size", "sise"), ('"softmax"', '"softmx"'), ("min = 0", 'min = "0"')]:
        assert not validator.is_valid(tomli.loads(GROUPS.replace(old, new)))


def test_keywords_may_be_in_any_case():
    changes = ["nodes.h.activation=ReLU", "train.optimizer=Adam", "train.batch=All", "inputs.a.scale=MinMax"]
    net = netspec.loads(GROUPS, set=[*changes, "inputs.a.missing=Drop"])
    assert (net.spec.nodes["h"].activation, net.spec.train.optimizer, net.spec.train.batch) == (
        "relu",
        "adam",
        "all",
    )
    assert (net.encoding.inputs.method[0], net.encoding.fields[0].missing) == ("minmax", "drop")
