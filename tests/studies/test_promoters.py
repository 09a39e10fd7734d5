import re

import numpy as np
import pytest

import netspec


def test_the_spec_says_what_the_published_theory_says(specs, outside):
    text = (outside / "kbann" / "promoters.theory.txt").read_text()
    places = [place for place in range(-50, 8) if place]
    ways = {
        name: [{int(word[:-1]): word[-1] for word in line.split()} for line in lines.splitlines()]
        for name, lines in re.findall(r"^(\w+)\n((?:  .*\n?)+)", text, re.M)
    }
    rng, rows = np.random.default_rng(0), []
    for _ in range(600):  # one way of each rule, and then a few mutations
        row = dict(zip(places, rng.choice(list("acgt"), 57), strict=True))
        for name in rng.permutation(list(ways)):
            row |= ways[name][rng.integers(4)]
        rows.append(row | {place: rng.choice(list("acgt")) for place in rng.choice(places, 3)})
    wanted = {
        name: [any(way.items() <= row.items() for way in own) for row in rows] for name, own in ways.items()
    }
    wanted["promoter"] = np.all(list(wanted.values()), axis=0).tolist()
    found = netspec.load(specs / "promoters" / "promoters.toml").trace(
        {"dna": ["".join(r.values()) for r in rows]}
    )
    assert len(wanted) == 4
    assert {name: found[name].round().tolist() for name in wanted} == wanted


def test_the_trained_theories_beat_plain_networks(run_study, outside):
    tables = run_study("promoters", "--kbann", outside / "kbann")
    untrained, trained, plain = (row["errors"] for row in tables["promoters"])
    assert trained < plain < untrained == 53
    untrained, trained, plain = (row["error"] for row in tables["splice"])
    assert trained < min(untrained, plain) / 2


def test_the_study_asks_for_its_data(run_study):
    with pytest.raises(SystemExit, match="--kbann"):
        run_study("promoters")
