from browser import browser, page  # noqa: F401

import netspec

# ruff: noqa: F811


def test_the_answer_follows_the_controls_that_back_restores(page, tmp_path):
    inputs = {"a": {"categories": ["p", "q"]}, "b": {"categories": ["r", "s"]}, "x": {"range": [0, 10]}}
    nodes = {"y": {"from": {"a": [0, 100], "b": [0, 20], "x": 1}, "activation": "linear"}}
    netspec.convert(
        netspec.from_dict({"inputs": inputs, "nodes": nodes, "outputs": ["y"]}), tmp_path / "n.html"
    )
    (tmp_path / "other.html").write_text("<p>Elsewhere</p>")
    page.goto((tmp_path / "n.html").as_uri())
    page.get_by_role("combobox", name="a").select_option(label="q")
    page.get_by_role("combobox", name="b").select_option(label="s")
    page.get_by_role("slider").fill("3")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    page.wait_for_selector("#outputs output:text-is('123')", timeout=5000)
    assert [page.locator("select, input").nth(k).input_value() for k in range(3)] == ["1", "1", "3"]
