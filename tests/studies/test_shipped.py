from pathlib import Path

import pytest

import netspec
from netspec.scaffold.examples import examples

EXTENDING = [name for name, path in examples().items() if "/" in name and "\nextends" in path.read_text()]


@pytest.mark.parametrize("name", EXTENDING)
def test_a_copy_stands_alone_and_is_the_same_spec(cli, name):
    cli("new", "it.toml", "--example", name)
    text, original = Path("it.toml").read_text(), examples()[name]
    assert netspec.load("it.toml").source.document == netspec.load(original).source.document
    assert "extends" not in text and "CC BY 4.0" in text
    assert text.splitlines()[0] == original.read_text().splitlines()[0]
    assert all(line in text for line in original.read_text().splitlines() if line.startswith("#"))


def test_a_copy_keeps_inherited_comments_only_while_they_are_true(cli):
    cli("new", "it.toml", "--example", "car/net3")
    text = Path("it.toml").read_text()
    assert "# maintenance counts" in text and "# A pair is bad" in text
    assert "# price matters most" not in text and "# Net 1" not in text and "# Net 2" not in text
    assert text.index("[nodes.by_money]") < text.index("[nodes.reject]")
