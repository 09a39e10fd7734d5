"""Every request here goes to a server that the test has started on loopback."""

import json
import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import pytest

from netspec.designer.api import REQUESTS, Api
from netspec.designer.cache import View
from netspec.designer.server import MOST_BYTES, MOST_TABLE_BYTES, serving
from netspec.designer.workspace import Workspace
from netspec.errors import NetspecError

NET = 'inputs = ["a"]\noutputs = ["y"]\nnodes.y.from = { a = 1 }\n'


def send(url, name="", body=None, path=None, **headers):
    address = urlsplit(url)
    connection = HTTPConnection(address.hostname, address.port, timeout=30)
    headers = {key.replace("_", "-"): value for key, value in headers.items()}
    content = body if body is None or isinstance(body, str) else json.dumps(body)
    connection.request("GET" if body is None else "POST", path or address.path + name, content, headers)
    response = connection.getresponse()
    status, text = response.status, response.read().decode()
    connection.close()
    return status, text


def requests_on(id):
    """Those that run a design, and so may read its data."""
    return {
        "train": {"id": id},
        "surface": {"id": id},
        "replay": {"id": id, "view": {"id": id}, "snapshot": 0},
        "curve": {"id": id, "source": "a", "target": "y"},
        "simulate": {"view": {"id": id}, "case": {}},
    }


@pytest.fixture
def spec(tmp_path):
    """An empty design in a folder of its own, with files beside that folder and links to them."""
    folder = tmp_path / "design"
    folder.mkdir()
    (tmp_path / "rows.csv").write_text("a,y,source,target\n1,0,private,y\n0,1,a,y\n")
    (tmp_path / "parent.toml").write_text('name = "private"\n' + NET)
    (folder / "link.csv").symlink_to(tmp_path / "rows.csv")
    (folder / "link.toml").symlink_to(tmp_path / "parent.toml")
    (folder / "up").symlink_to(tmp_path)
    (folder / "middle.toml").write_text('extends = "../parent.toml"')
    (folder / "reader.toml").write_text(NET + 'data.file = "../rows.csv"')
    return folder / "net.toml"


def test_only_the_page_with_the_token_is_answered(serve, spec):
    url = serve(spec)
    own = urlsplit(url)
    assert own.hostname == "127.0.0.1"
    save = {"text": NET, "version": json.loads(send(url, "api/file", {})[1])["version"]}
    for path in ("/", "/main.js", "/api/save", "//api/save", f"{own.path[:-2]}/api/save", "/%C3%A9/api/save"):
        assert send(url, path=path)[0] == send(url, body=save, path=path)[0] == 403
    for header in (
        {"Host": f"example.test:{own.port}"},
        {"Origin": "http://example.test"},
        {"Origin": f"http://127.0.0.1:{own.port + 1}"},
        {"Origin": "null"},
    ):
        assert send(url, **header)[0] == send(url, "api/save", save, **header)[0] == 403
    assert not spec.exists()
    assert send(url, "api/save", save, Origin=f"http://{own.netloc}")[0] == 200
    assert spec.read_text() == NET
    assert urlsplit(serve(spec)).path != own.path


def test_oversized_and_malformed_requests_are_refused(serve, spec):
    url = serve(spec)
    assert send(url, "api/check", "", Content_Length=str(MOST_BYTES + 1))[0] == 413
    assert send(url, "api/check", "0\r\n\r\n", Transfer_Encoding="chunked")[0] == 411
    for body in ("{", "[]", '{"text": 1}', '{"text": "\\ud800"}', '{"text": "", "path": "x"}', '{"self": 1}'):
        assert send(url, "api/check", body)[0] == 400
    assert send(url, "api/_current", {})[0] == 404
    assert send(url, "api/survey", {"id": "gone"})[0] == 410
    for name in ("../server.py", "..%2Fserver.py", "net.toml"):
        assert send(url, name)[0] == 404


def test_bad_details_of_a_curve_a_hold_or_a_check_are_refused(serve, spec):
    url, text = serve(spec), NET.replace("a = 1", "a.curve = [[0, 0], [1, 1]]") + "loops = {}"
    id = json.loads(send(url, "api/check", {"text": text})[1])["id"]
    edge, case = {"source": "a", "target": "y"}, {"view": {"id": id}, "case": {}}

    def edit(action, **details):
        return "edit", {"text": text, "variant": None, "action": action, "details": details}

    for name, body in [
        ("curve", {"id": id, "source": "y", "target": "nobody"}),
        ("simulate", {**case, "hold": {"y": "high"}}),
        ("surface", {"id": id, "drag": {**edge, "points": []}}),
        ("surface", {"id": id, "drag": {**edge, "points": [[0]]}}),
        *(edit("bend", **edge, points=each) for each in ([], [[1, 0], [0, 1]], [[None, 0], [1, 1]])),
        edit("reshape", source="y", target="a", shape="curve"),
        edit("formula", name="a", value="1"),
        edit("declare", parameter="y"),
        edit("add_check", node="nobody", claim="min", value=0, when=[]),
        edit(
            "add_check", node="y", claim="min", value=0, when=[{"input": "a", "relation": "is", "value": "x"}]
        ),
    ]:
        assert send(url, f"api/{name}", body)[0] in (400, 422), body
    assert send(url, "api/simulate", {**case, "hold": {"gone": 1}})[0] == 200


def test_no_file_outside_the_folder_is_opened(serve, spec):
    url, opened, outer = serve(spec), [], spec.parents[1]
    watching = True
    sys.addaudithook(lambda event, args: watching and event == "open" and opened.append(str(args[0])))
    tables = ["../rows.csv", "link.csv", "up/rows.csv", str(outer / "rows.csv")]
    keys = ["data.file", "data.test_file", "edges.file", "trained.values", "variants.v.data.file"]
    texts = [f"{NET}{key} = '{table}'" for key in keys for table in tables]
    parents = ["../parent.toml", "link.toml", "up/parent.toml", "middle.toml", "reader.toml"]
    for text in texts + [f"extends = '{parent}'" for parent in parents]:
        _, checked = send(url, "api/check", {"text": text, "variant": "v"})
        assert "outside the spec's folder" in checked, text
        design = {"id": json.loads(checked)["id"]}
        assert "private" not in checked + send(url, "api/survey", design)[1]
        for name, body in requests_on(design["id"]).items():
            assert send(url, f"api/{name}", body)[0] == 422
    watching = False
    assert any(name.endswith("middle.toml") for name in opened)
    assert not [name for name in opened if name.endswith((".csv", "parent.toml", "link.toml"))]


def test_files_that_the_spec_named_when_it_was_opened_may_be_read(spec):
    text = 'extends = "middle.toml"\nvariants.v.data = { file = "../rows.csv", test = 0 }'
    spec.write_text(text)
    api = Api(Workspace(spec))
    assert api.survey(api.check(text, "v")["id"])["trains"]
    assert "outside" in api.check(text.replace("rows", "other"), "v")["problems"][0]["message"]


def test_a_file_that_becomes_a_link_is_neither_read_nor_written(spec):
    table, workspace = spec.with_name("own.csv"), Workspace(spec)
    table.write_text("a,y\n1,0\n")
    api, version = Api(workspace), workspace.read()[1]
    design = api.check(NET + 'data.file = "own.csv"')["id"]
    api.picture(view := View(id=design))
    table.unlink()
    for path in (table, spec, spec.with_name("net.trained.toml")):
        path.symlink_to(spec.parents[1] / "rows.csv")
    reads = (lambda: api.survey(design), lambda: api.flow(view, {}), lambda: api.simulate(view, {}))
    reads += (lambda: api.surface(design), lambda: api.curve(design, "a", "y"))
    for act in (*reads, lambda: workspace.save("", version), lambda: workspace.result(None)):
        with pytest.raises(NetspecError, match=r"outside|link"):
            act()


def test_saving_keeps_line_endings_and_never_replaces_a_newer_file(spec):
    spec.write_bytes(b"\xef\xbb\xbf" + NET.replace("\n", "\r\n").encode())
    before, workspace = spec.read_bytes(), Workspace(spec)
    text, version = workspace.read()
    assert workspace.save(text.replace("1", "2"), version)
    assert workspace.save("stale", version) is None
    assert spec.read_bytes() == before.replace(b"1", b"2")


def test_the_command_serves_until_it_is_interrupted(spec):
    words = [sys.executable, "-m", "netspec", "design", spec, "--no-browser", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            status, page = send(json.loads(process.stdout.readline())["url"])
            process.send_signal(signal.SIGINT)
            assert (status, "main.js" in page, process.wait(20)) == (200, True, 0)
        finally:
            process.kill()


def test_the_command_refuses_what_it_cannot_open(cli, car_path, serve):
    taken = urlsplit(serve(car_path)).port
    for words, cause in [
        (["car.csv"], "only specs"),
        (["."], "cannot read"),
        (["car.toml", "--variant", "none"], "no variant"),
        (["car.toml", "--port", taken], "cannot listen"),
    ]:
        ran = cli("design", *words, "--no-browser")
        assert (ran.status, cause in ran.err) == (2, True)


def listing(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "up" not in path.parts
    }


def test_every_request_needs_the_token_and_the_own_origin(serve, spec):
    url, before = serve(spec), listing(spec.parents[1])
    for name in ("table?name=new.csv", *(f"api/{request}" for request in REQUESTS)):
        assert send(url, body={}, path=f"/wrong/{name}")[0] == 403
        assert send(url, name, {}, Origin="http://example.test")[0] == 403
    assert send(url, "table?name=new.csv", "", Content_Length=str(MOST_TABLE_BYTES + 1))[0] == 413
    assert listing(spec.parents[1]) == before


def test_a_dropped_table_lands_in_the_folder_and_replaces_nothing(serve, spec):
    folder, outer = spec.parent, spec.parents[1]
    (folder / "own.csv").write_text("mine")
    (folder / "dangling.csv").symlink_to(outer / "absent.csv")
    url, before = serve(spec), listing(outer)

    def drop(name, content="a,y\n1,0\n"):
        status, answer = send(url, f"table?name={quote(name, safe='')}", content)
        return json.loads(answer)["file"] if status == 200 else status

    paths = ("../out.csv", "up/out.csv", str(outer / "out.csv"), "..\\out.csv", "C:out.csv")
    for name in (*paths, "", ".csv", ".hidden.csv", "net.toml", "run.py", "a\0.csv", "x" * 300 + ".csv"):
        assert drop(name) == 422, name
    landed = [drop(name) for name in ("own.csv", "own.csv", "link.csv", "dangling.csv", "größe 1.csv")]
    assert landed == ["own-2.csv", "own-2.csv", "link-2.csv", "dangling-2.csv", "größe 1.csv"]
    assert drop("own.csv", "other") == "own-3.csv"
    after = listing(outer)
    assert after.items() >= before.items()
    assert after.keys() - before.keys() == {folder / name for name in (*landed, "own-3.csv")}


def test_columns_and_first_models_come_only_from_the_folder(serve, spec):
    url = serve(spec)
    for table in ("../rows.csv", "link.csv"):
        text = f"{NET}data.file = '{table}'"
        design = {"id": json.loads(send(url, "api/check", {"text": text})[1])["id"]}
        assert json.loads(send(url, "api/columns", design)[1])["columns"] == []
        assert send(url, "api/row", {**design, "row": 1})[0] == 422
        for action, more in (("first_model", {}), ("add_column", {"section": "inputs"})):
            edit = {"text": text, "variant": None, "action": action, "details": {"column": "source", **more}}
            assert send(url, "api/edit", edit)[0] == 422


def test_drafts_are_not_kept_through_a_link(serve, spec):
    spec.with_name(".net.toml.unsaved").symlink_to(spec.parents[1] / "rows.csv")
    url, before = serve(spec), listing(spec.parents[1])
    assert send(url, "api/draft", {"page": "p", "draft": {"text": NET, "time": 1}})[0] == 422
    assert send(url, "api/drafts", {})[0] == 422
    assert listing(spec.parents[1]) == before


def test_the_server_starts_again_at_once_on_its_port(spec):
    with serving(spec) as url:
        address = urlsplit(url)
        (connection := HTTPConnection(address.hostname, address.port, timeout=30)).request(
            "GET", address.path
        )
        connection.getresponse().read()  # left open, so that the server closes it and its port lingers
    connection.close()
    with serving(spec, port=address.port) as again:
        assert send(again)[0] == 200
