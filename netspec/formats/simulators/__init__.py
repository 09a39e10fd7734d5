"""Networks that other simulators saved: FANN, SNNS and neat-python."""

from pathlib import Path

from netspec.formats.draft import Draft, read_text, refusal
from netspec.formats.simulators import fann, snns


def read_net(path: Path) -> Draft:
    """FANN and SNNS both end their files in .net; the first line tells them apart."""
    lines = read_text(path).split("\n")
    first = next((line.strip() for line in lines if line.strip()), "")
    if first.startswith("FANN_"):
        return fann.draft(first, lines)
    if first.startswith("SNNS network definition"):
        return snns.draft(lines)
    raise refusal(
        "is a network of neither FANN nor SNNS", 'those begin "FANN_" or "SNNS network definition"', 1
    )
