"""Run every example of the README and docs, page by page, in an empty folder.

- A block with `title="NAME"` is saved as that file; any other `toml` block must at least parse.
- In a `console` block, each `$ netspec ...` line is run. It must exit with 0, or with N after `# exit N`, and print
  the lines shown under it, digits and spacing aside. A line of `...` stands for anything.
- The `python` blocks of a page run in one namespace.
- An `sh` block installs something or takes long, and is not run.
"""

import re
import shlex
from pathlib import Path

import pytest
import tomli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.M | re.S)


def shape(text):
    return re.sub(r"[-+]?\d[\d,.]*(e[-+]?\d+)?", "0", " ".join(text.split()))


def run_console(block, cli):
    for example in re.split(r"^\$ ", block, flags=re.M)[1:]:
        line, *shown = example.splitlines()
        program, *words = shlex.split(line, comments=True)
        assert program == "netspec", line
        ran = cli(*words)
        wanted = re.search(r"# exit (\d+)", line)
        assert ran.status == (int(wanted[1]) if wanted else 0), f"{line}\n{ran.err}"
        for expected in shown:
            assert expected.strip() == "..." or shape(expected) in shape(ran.out + ran.err), ran.out + ran.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_examples_run_and_links_lead_somewhere(page, cli):
    text, namespace = page.read_text(encoding="utf-8"), {}
    for link in re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", BLOCK.sub("", text)):
        assert (page.parent / link).exists(), link
    for language, name, block in BLOCK.findall(text):
        if name:
            Path(name).write_text(block, encoding="utf-8")
        elif language == "toml":
            tomli.loads(block)
        elif language == "console":
            run_console(block, cli)
        elif language == "python":
            exec(compile(block, str(page), "exec"), namespace)
