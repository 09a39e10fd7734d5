import json
import random
import tomllib

import pytest

import netspec
from netspec.designer.api import Api, Drag
from netspec.designer.cache import View
from netspec.designer.workspace import Workspace

GROUPS = """
inputs = ["a", "b"]
outputs = ["y"]
nodes.h = { size = 2, from = { inputs = 1 } }
nodes.y.from = { h = [2, 3] }
"""


@pytest.fixture
def edit(api):
    return lambda text, action, variant=None, **details: api.edit(text, variant, action, details)["text"]


@pytest.fixture
def text(car_path):
    return car_path.read_text()


def test_each_edit_changes_only_its_own_words(edit, text):
    edge = {"source": "maint", "target": "costly"}
    for action, details, old, new in [
        ("weight", {**edge, "key": "value", "value": 1.5}, "maint = 3", "maint = 1.5"),
        (
            "weight",
            {**edge, "key": "fixed", "value": True},
            "maint = 3",
            "maint = { value = 3, fixed = true }",
        ),
        ("weight", {**edge, "key": "min", "value": 1}, "maint = 3", "maint = { value = 3, min = 1 }"),
        ("bias", {"name": "costly", "key": "value", "value": 7}, "threshold = 3", "threshold = 7"),
        ("disconnect", edge, ", maint = 3", ""),
        ("connect", {"source": "safety", "target": "costly"}, "maint = 3", "maint = 3, safety = {}"),
    ]:
        assert edit(text, action, **details) == text.replace(old, new)


def test_taking_a_setting_away_restores_the_text(edit, text):
    for key, value, unset in [("fixed", True, False), ("max", 9, None), ("sign", "+", None)]:
        changed = edit(text, "weight", source="maint", target="costly", key=key, value=value)
        assert changed != text
        assert edit(changed, "weight", source="maint", target="costly", key=key, value=unset) == text


@pytest.mark.parametrize(
    ("action", "details", "words"),
    [
        ("connect", {"source": "costly", "target": "maint"}, "is an input"),
        ("connect", {"source": "maint", "target": "costly"}, "already"),
        ("connect", {"source": "maint", "target": "nobody"}, "no node"),
        ("weight", {"source": "safety", "target": "unsafe", "key": "value", "value": 1}, "safety"),
        ("rename", {"name": "costly", "to": "unsafe"}, "taken"),
        ("rename", {"name": "costly", "to": "inputs"}, "cannot be a name"),
    ],
)
def test_an_edit_that_could_only_break_the_design_is_refused(edit, text, action, details, words):
    with pytest.raises(netspec.NetspecError, match=words):
        edit(text, action, **details)


def test_a_rename_keeps_its_place_and_reaches_every_use(edit, text):
    text += """
[variants.mild]
nodes.costly.threshold = 5  # gentler
nodes.reject.from.costly = 1

[[train.stages]]
only = ["costly"]

[sweep]
"nodes.reject.from.costly" = [1, 2]
"""
    assert edit(text, "rename", name="costly", to="dear") == text.replace("costly", "dear")


def test_a_renamed_input_reads_the_same_column(edit, text, car, tmp_path):
    renamed = edit(text, "rename", name="safety", to='how "safe"')
    assert "# more safety never makes a car less safe" in renamed
    net = netspec.loads(renamed, folder=tmp_path)
    assert net.evaluate() == car.evaluate()
    assert [verdict.status for verdict in netspec.run_checks(net)] == ["proved"]


def test_one_edge_of_a_group_can_be_set_and_the_group_renamed(edit):
    text = edit(GROUPS, "weight", source="a", target="h[1]", key="value", value=5)
    text = edit(text, "weight", source="h[0]", target="y", key="value", value=-1)
    text = edit(edit(text, "disconnect", source="b", target="h[0]"), "rename", name="h", to="g")
    wanted = {("a", "g[0]"): 1, ("a", "g[1]"): 5, ("b", "g[1]"): 1, ("g[0]", "y"): -1, ("g[1]", "y"): 3}
    assert dict(netspec.loads(text).weights) == wanted


def test_a_node_is_described_and_given_data(api, edit, tmp_path):
    (tmp_path / "rows.csv").write_text("a,b,t,u\n" + "0,1,1,0\n1,0,0,1\n" * 4)
    text = edit(GROUPS, "describe", name="h", key="activation", value="relu")
    text = edit(text, "describe", name="y", key="column", value="t")
    text = edit(edit(text, "data_file", file="rows.csv"), "describe", name="a", key="column", value="u")
    net = netspec.loads(text, folder=tmp_path)
    assert net.answer({"u": 1, "b": 2}).values["h[0]"] == 3
    assert net.evaluate()["train"]["y"]["rows"] == 6
    assert list(netspec.loads(edit(text, "output", name="h", value=True)).spec.outputs) == ["y", "h"]
    assert not netspec.loads(edit(text, "output", name="y", value=False)).spec.outputs
    assert (
        netspec.loads(edit(text, "describe", name="a", key="column", value=None)).spec.inputs["a"].column
        is None
    )

    design = api.check(text)["id"]
    assert not api.file(id=design)["stale"]
    (tmp_path / "rows.csv").write_text("b,u\n0,1\n")
    assert api.file(id=design)["stale"]
    assert '"t"' in api.survey(api.check(text)["id"])["problems"][0]["message"]


def test_a_tie_moves_as_a_whole(edit):
    tied = (
        'inputs = ["a", "b"]\nnodes.y.from = { a = { value = 1, tie = "w" }, b = { value = 1, tie = "w" } }'
    )
    moved = edit(tied, "weight", source="a", target="y", key="value", value=2)
    assert list(netspec.loads(moved).weights.values()) == [2, 2]


def test_under_a_variant_or_over_a_parent_an_edit_is_an_overlay(edit, text):
    edge, change = {"source": "maint", "target": "costly"}, {"costly": {"from": {"maint": 9}}}
    varied = edit(text + "[variants.v]\n", "weight", "v", **edge, key="value", value=9)
    assert tomllib.loads(varied) == {**tomllib.loads(text), "variants": {"v": {"nodes": change}}}

    child = edit('extends = "car.toml"\n', "weight", **edge, key="value", value=9)
    assert tomllib.loads(child) == {"extends": "car.toml", "nodes": change}
    assert tomllib.loads(edit(child, "disconnect", **edge))["nodes"]["costly"]["from"] == {"maint": False}
    assert tomllib.loads(edit(child, "delete", name="cramped"))["nodes"]["cramped"] is False
    with pytest.raises(netspec.NetspecError, match="extends"):
        edit(child, "rename", name="costly", to="dear")


def test_a_dragged_number_answers_as_the_edited_text_does(api, edit, text):
    edited = api.check(edit(text, "bias", name="reject", key="value", value=7))["id"]
    original, drag = api.check(text)["id"], Drag(target="reject", value=7)
    assert api.scores(original, drag) == api.scores(edited) != api.scores(original)
    assert api.flow(View(id=original), {}, drag)["outputs"] == api.flow(View(id=edited), {})["outputs"]


@pytest.mark.parametrize(
    "start", ["", 'nodes.y = { from = ["ghost"], activaton = 1 }\n', 'extends = "car.toml"\n']
)
def test_random_edits_give_the_graph_that_was_asked_for(api, edit, start):
    rng, text = random.Random(len(start)), start

    def graph():
        return api._cache.design(api.check(text)["id"]).graph

    for step in range(60):
        nodes, edges = set(graph()), set(graph().edges)
        action = rng.choice(["add", "add", "connect", "connect", "connect", "disconnect", "delete", "rename"])
        one, other = (rng.choice(sorted(nodes) or ["none"]) for _ in range(2))
        try:
            if action == "add":
                text = edit(text, action, kind=rng.choice(["input", "hidden", "output"]))
                assert len(set(graph()) - nodes) == 1
                nodes = set(graph())
            elif action == "connect":
                text = edit(text, action, source=one, target=other)
                edges.add((one, other))
            elif action == "disconnect" and edges:
                source, target = rng.choice(sorted(edges))
                text = edit(text, action, source=source, target=target)
                edges.remove((source, target))
            elif action == "delete" and nodes:
                text = edit(text, action, name=one)
                nodes, edges = nodes - {one}, {edge for edge in edges if one not in edge}
            elif action == "rename":
                new = {one: f"n.{step} <é>"}
                text = edit(text, action, name=one, to=new[one])
                nodes = {new.get(name, name) for name in nodes}
                edges = {tuple(new.get(end, end) for end in edge) for edge in edges}
        except netspec.NetspecError:
            assert action in ("connect", "rename")
        assert (set(graph()), set(graph().edges)) == (nodes, edges)


@pytest.mark.parametrize(
    "text",
    [
        "nodes = 3\ninputs = 4\noutputs = 5\ndata = 6\nvariants = 7\ntrained = 8",
        "nodes.a = 1\nnodes.b.from = 2\nnodes.c.from = { a = nan, b = [1], c = 'x' }\nname = 2020-01-01",
        "nodes.a.from = ['b']\nnodes.b = { from = ['a'], size = inf }\ndata.rows = [[nan]]",
        "inputs = ['a']",
        "name = 'only a name'",
        "data.file = '~nobody-at-all/x'",
        'extends = "a\\u0000b"',
    ],
)
def test_any_text_gets_an_answer_that_can_be_sent(api, text):
    view = View(id=api.check(text)["id"])
    found = api.survey(view.id)
    answers = [api.check(text), found, api.picture(view)]
    answers += [api.flow(view, {}), api.scores(view.id)] if found["valid"] else []
    assert json.dumps(answers, allow_nan=False)
    assert found["problems"] or not answers[2]["svg"]


def test_a_result_is_kept_where_train_would_write_it(car_path, car):
    text = car_path.read_text() + "[variants.short]\ntrain.epochs = 5\n"
    api = Api(Workspace(car_path))
    view = View(id=api.check(text, "short")["id"])
    api.train(view.id)
    api._current(view.id).thread.join()
    assert api.progress(view)["done"]
    assert api.keep(view.id) == {"name": "car.short.trained.toml"}
    wanted = dict(car.train(epochs=5).network.weights)
    assert dict(netspec.load(car_path.with_name("car.short.trained.toml")).weights) == wanted
    accepted = api.accept(view.id)["text"]
    assert dict(netspec.loads(accepted, folder=car_path.parent, variant="short").weights) == wanted
    assert dict(netspec.loads(accepted, folder=car_path.parent).weights) == dict(car.weights)


@pytest.mark.parametrize("variant", [None, "v"])
def test_an_edge_of_a_product_is_dragged_and_set_but_freed_only_when_asked(api, edit, variant):
    text = 'inputs = ["a", "b"]\noutputs = ["y"]\nvariants.v = {}\n'
    text += 'nodes.y = { from = { a = {}, b = {} }, combine = "product", activation = "linear" }\n'

    def edge(key, value):
        edited = edit(text, "weight", variant, source="a", target="y", key=key, value=value)
        net = netspec.loads(edited, variant=variant)
        return net.weights["a", "y"], net.graph.parameters.moves()[net.weights.param(("a", "y"))]

    assert edge("value", 3) == (3, False)
    assert edge("fixed", False)[1]
    view, drag = View(id=api.check(text, variant)["id"]), Drag(source="a", target="y", value=3)
    assert api.flow(view, {"a": 1, "b": 0.5}, drag)["outputs"][0]["text"] == "1.5"


def test_a_variant_can_free_a_weight_and_remove_an_edge_of_weight_0(edit):
    text = GROUPS + 'nodes."h[0]".from = { a = 0, b = { value = 2, fixed = true } }\nvariants.v = {}\n'
    text = edit(text, "weight", "v", source="b", target="h[0]", key="fixed", value=False)
    net = netspec.loads(edit(text, "disconnect", "v", source="a", target="h[0]"), variant="v")
    assert ("a", "h[0]") not in net.weights
    assert net.graph.parameters.moves()[net.weights.param(("b", "h[0]"))]


def test_a_variant_accepts_the_numbers_of_a_named_scale(api, tmp_path):
    text = 'inputs.a.scale = "standard"\noutputs = ["y"]\nnodes.y.from = ["a"]\nvariants.v.train.epochs = 2\n'
    text += 'data = { columns = ["a", "y"], rows = [[1, 0], [5, 1], [2, 0], [9, 1]], test = 0 }\n'
    design = api.check(text, "v")["id"]
    api.train(design)
    api._current(design).thread.join()
    accepted = netspec.loads(api.accept(design)["text"], variant="v")
    assert accepted.answer({"a": 3}).outputs == api._current(design).fit.network.answer({"a": 3}).outputs


def test_a_spec_with_an_edge_file_can_be_edited(edit, tmp_path):
    (tmp_path / "edges.csv").write_text("source,target,weight\na,h,1\na,z,1\n")
    text = 'inputs = ["a", "b"]\nedges.file = "edges.csv"\nvariants.v = {}\n[nodes]\nh.size = 2\n'
    text += 'y.from = ["a", "b"]\nz.from = ["b"]\nw.from = { h = 2 }\n'

    def weights(action, variant=None, **details):
        return netspec.loads(edit(text, action, variant, **details), folder=tmp_path, variant=variant).weights

    assert weights("weight", source="a", target="y", key="value", value=4)["a", "y"] == 4
    assert ("a", "y") not in weights("disconnect", source="a", target="y")
    assert ("h[0]", "y") in weights("connect", source="h[0]", target="y")
    assert "w" not in {target for _, target in weights("delete", name="w")}
    varied = weights("weight", "v", source="h[1]", target="w", key="value", value=4)
    assert (varied["h[0]", "w"], varied["h[1]", "w"]) == (2, 4)
    with pytest.raises(netspec.NetspecError, match="in place of the edge file's"):
        weights("connect", source="y", target="z")


def test_a_renamed_input_keeps_its_column_wherever_it_is_declared(edit, text):
    def renamed(text, name, variant=None):
        return tomllib.loads(edit(text, "rename", variant, name=name, to="new"))

    unfinished, no_data = edit(text, "add", kind="hidden"), text.replace("car.csv", "elsewhere.csv")
    for each in (unfinished, no_data):
        assert renamed(each, "safety")["inputs"]["new"]["column"] == "safety"
    added = edit(unfinished, "add", kind="input")
    assert renamed(added, "x1")["inputs"]["new"] == {}
    varied = (
        GROUPS + 'data = { columns = ["a", "b", "c", "y"], rows = [[0, 1, 0, 1]] }\nvariants.v.inputs.c = {}'
    )
    assert renamed(varied, "c", "v")["variants"]["v"]["inputs"] == {"new": {"column": "c"}}


@pytest.mark.parametrize("variant", [None, "v"])
def test_weights_stay_with_their_inputs_when_inputs_come_and_go(edit, variant):
    text = GROUPS.replace("inputs = 1", "inputs = [[1, 2], [3, 4]]") + "variants.v = {}\n"
    for steps in ([("delete", {"name": "a"}), ("add", {"kind": "input"})], [("add", {"kind": "input"})]):
        edited = text
        for action, details in steps:
            edited = edit(edited, action, variant, **details)
        weights = netspec.loads(edited, variant=variant).weights
        assert (weights["b", "h[0]"], weights["b", "h[1]"]) == (2, 4)


def test_an_average_of_restarts_does_not_replace_the_design(api, text, car_path):
    design = api.check(text + "[variants.v]\ntrain = { epochs = 2, restarts = 2, keep = 2 }\n", "v")["id"]
    api.train(design)
    api._current(design).thread.join()
    with pytest.raises(netspec.NetspecError, match="larger network"):
        api.accept(design)
    assert netspec.load(car_path.with_name(api.keep(design)["name"])).evaluate()


@pytest.mark.parametrize("variant", [None, "v"])
@pytest.mark.parametrize("name", ["offered", "gate"])
def test_deleting_a_mask_leaves_a_plain_softmax(edit, name, variant):
    text = f"""
        inputs = {{ a = {{}}, offered.columns = ["p", "q"] }}
        outputs = ["y"]
        variants.v = {{}}
        nodes.gate = {{ size = 2, from = {{ a = [1, -1] }}, activation = "step" }}
        nodes.y = {{ size = 2, from = {{ a = 1 }}, activation = "softmax", mask = "{name}" }}
    """
    net = netspec.loads(edit(text, "delete", variant, name=name), variant=variant)
    case = {"a": 1} | ({"p": 0, "q": 1} if name == "gate" else {})
    assert net.answer(case).values["y[0]"] == pytest.approx(0.5)


MATRICES = """
inputs = ["a", "b"]
outputs = ["y", "z"]
variants.v = {}
nodes.h = { size = 2, from = { inputs = { value = [[1, 2], [3, 4]], min = 1 } }, bias = [-5, 6] }
nodes.y = { from = { h = [2, 3] } }
nodes.z = { size = 3, from = { h = [[1, 2], [3, 4], [5, 6]] }, activation = "linear" }
"""


@pytest.mark.parametrize("variant", [None, "v"])
@pytest.mark.parametrize("one_edge_was_set", [False, True])
def test_a_group_grows_without_changing_the_answers(edit, one_edge_was_set, variant):
    text = (
        edit(MATRICES, "weight", source="h[0]", target="y", key="value", value=7)
        if one_edge_was_set
        else MATRICES
    )
    old = netspec.loads(text)
    new = netspec.loads(edit(text, "describe", variant, name="h", key="size", value=5), variant=variant)
    assert dict(old.weights).items() <= dict(new.weights).items()
    assert new.answer({"a": 0.3, "b": -1}).outputs == old.answer({"a": 0.3, "b": -1}).outputs
    assert new.weights["h[4]", "y"] == 0
    assert len({new.weights["a", f"h[{k}]"] for k in (2, 3, 4)}) == 3


@pytest.mark.parametrize("size", [1, None])
def test_a_group_shrinks_to_its_first_members_and_grows_again(edit, size):
    def weights(text):
        found = netspec.loads(text).weights
        return {tuple(end.replace("h[0]", "h") for end in edge): found[edge] for edge in found}

    with_members = edit(MATRICES, "weight", source="h[1]", target="y", key="value", value=7)
    for text in (MATRICES, edit(with_members, "bias", name="h[1]", key="value", value=7)):
        small = edit(text, "describe", name="h", key="size", value=size)
        assert weights(small) == {edge: w for edge, w in weights(text).items() if "h[1]" not in edge}
        assert len(weights(edit(small, "describe", name="h", key="size", value=2))) == len(weights(text))
    with pytest.raises(netspec.NetspecError, match="whole number"):
        edit(MATRICES, "describe", name="h", key="size", value=2.5)


@pytest.mark.parametrize("size", [1, 3])
def test_a_group_whose_hand_weights_were_trained_can_be_resized(edit, size):
    trained = GROUPS.replace("h = [2, 3]", "h = { value = [2.5, 3.5], hand = [2, 3] }")
    net = netspec.loads(edit(trained, "describe", name="h", key="size", value=size))
    assert (net.weights["h[0]", "y"], net.hand[net.weights.param(("h[0]", "y"))]) == (2.5, 2)


def test_a_renamed_input_is_still_the_start_of_a_node(edit):
    text = GROUPS + 'nodes.y.start = "a"\nloops = {}\n'
    assert netspec.loads(edit(text, "rename", name="a", to="first")).spec.nodes["y"].start == "first"
