import sys

import pytest
from netspec.examples.reporting import Study

from renderer.plots import Series, xy


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "page.md").write_text("Before\n<!-- a -->\nold\n<!-- end -->\nAfter ![](demo/line.svg)\n")

    def make(*words):
        monkeypatch.setattr(sys, "argv", ["study.py", *words])
        return Study("demo/study.py", "")

    return make


def test_a_page_gets_its_marked_tables_and_linked_figures_only(study, tmp_path):
    made = study("--page", "page.md")
    for _ in range(2):
        made.table("a", [{"rows": 1200, "share": 0.5, "text": r"\1"}], percent="share")
    made.table("b", [{"x": 1}])
    for name in ("line", "other"):
        made.figure(name, xy([Series([0, 1], [0, 1])]))
    table = "| rows | share | text |\n| --- | --- | --- |\n| 1,200 | 50.0% | \\1 |\n"
    page = f"Before\n<!-- a -->\n\n{table}\n<!-- end -->\nAfter ![](demo/line.svg)\n"
    assert (tmp_path / "page.md").read_text() == page
    assert [path.name for path in (tmp_path / "demo").iterdir()] == ["line.svg"]


@pytest.mark.parametrize(
    "words", [["--quick", "--page", "page.md"], ["--page", "no.md"], ["--out", "page.md"]]
)
def test_bad_options_are_refused_before_any_work(study, words):
    with pytest.raises(SystemExit, match="2"):
        study(*words)
