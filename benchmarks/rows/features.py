"""How each feature grows with each thing that a user can add more of, by the command line and by Python."""

import contextlib
import resource
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import netspec
from benchmarks import workloads
from benchmarks.bench import Bench
from benchmarks.results import Cost, Growth
from benchmarks.timing import python
from netspec.analysis import plots
from netspec.analysis.checking.summary import summarise

_HAND, _TRAINED = "net.toml", "net.trained.toml"
_EDGES, _TABLES = ["sets.gmt", "tree.obo"], ["rows.csv", "labels.csv"]


def _case(spec: str) -> dict[str, object]:
    return {name: "a" if name == "kind" else 1 for name in netspec.load(spec).spec.inputs}


def _export(to: str) -> tuple[str, Callable[[str], object]]:
    return f"convert {{spec}} out.{to} --force", lambda spec: netspec.convert(spec, f"out.{to}", force=True)


def _on_network(call: Callable[[netspec.Network], object]) -> Callable[[str], object]:
    return lambda spec: call(netspec.formats.load(spec))


JOBS: dict[str, tuple[str, Callable[[str], object]]] = {
    "new": (
        "new out.toml --data rows.csv --target y --force",
        lambda _: netspec.new("out.toml", data="rows.csv", target="y", force=True),
    ),
    "new-edges": (
        "new out.toml --edges sets.gmt --edges tree.obo --data rows.csv --data labels.csv --target y --force",
        lambda _: netspec.new("out.toml", edges=_EDGES, data=_TABLES, target="y", force=True),
    ),
    "train": (
        f"train {_HAND} -o out.toml --force",
        lambda _: netspec.load(_HAND).train().network.save("out.toml", force=True),
    ),
    "check": ("check {spec}", _on_network(lambda net: (summarise(net), netspec.run_checks(net)))),
    "draw": ("draw {spec} -o out.svg", _on_network(lambda net: net.draw("out.svg"))),
    "eval": ("eval {spec}", _on_network(lambda net: net.evaluate())),
    "weights": ("eval {spec} --weights", _on_network(lambda net: net.uncertainty())),
    "subgroups": (
        "eval {spec} --by region",
        _on_network(lambda net: net.evaluate(by="region", intervals=True)),
    ),
    "costs": ("eval {spec} --costs 1,5", _on_network(lambda net: net.with_cutoff(1, 5).evaluate())),
    "calibration": (
        "plot {spec} calibration -o out.svg",
        _on_network(lambda net: plots.save(plots.calibration(net), "out.svg")),
    ),
    "intervals": (
        "run {spec} --data rows.csv --interval -o out.csv",
        _on_network(lambda net: net.uncertainty().predict("rows.csv")),
    ),
    "flags": (
        "run {spec} --data rows.csv --flag-range --keep-going -o out.csv",
        _on_network(lambda net: net.predict("rows.csv", flag_range=True, keep_going=True)),
    ),
    "reasons": (
        "run {spec} --data rows.csv --reasons 3 -o out.csv",
        _on_network(lambda net: netspec.reasons(net, "rows.csv")),
    ),
    "explain": ("explain {spec}", _on_network(netspec.overview)),
    "explain-case": ("explain {spec} {case}", lambda spec: netspec.explain(netspec.load(spec), _case(spec))),
    "simulate": ("simulate {spec} {case} -o out.csv", lambda spec: netspec.load(spec).simulate(_case(spec))),
    "report": (
        "report {spec} -o out.html --no-train --force",
        _on_network(lambda net: netspec.report(net, "out.html", force=True)),
    ),
    "diff": (f"diff {_HAND} {{spec}}", _on_network(lambda net: netspec.diff(netspec.load(_HAND), net))),
    "rank": (
        "rank {spec} --repeats 2 --controls 19 --workers 1 --set train.epochs=2",
        _on_network(
            lambda net: netspec.rank(net.overlay({"train.epochs": 2}), repeats=2, controls=19, workers=1)
        ),
    ),
    **{f"to-{to}": _export(to) for to in ("html", "py", "onnx", "xlsx", "graphml")},
    **{
        f"from-{kind}": (f"check net.{kind}", lambda _, kind=kind: netspec.formats.load(f"net.{kind}"))
        for kind in ("gexf", "gml")
    },
    **{
        f"run-{kind}": (
            f"run {{spec}} --data rows.{kind} -o out.csv",
            _on_network(lambda net, kind=kind: net.predict(f"rows.{kind}")),
        )
        for kind in ("csv", "csv.gz", "arff")
    },
}
"""A line of netspec's, and the same in Python. Both start from the spec's file."""


class Dimension(NamedTuple):
    workload: Callable[..., None]
    grows: str
    """An argument of the workload."""
    usual: int
    jobs: str


DIMENSIONS = [
    Dimension(workloads.first_model, "rows", 1000, "new train costs calibration reasons report"),
    Dimension(workloads.first_model, "inputs", 5, "new explain reasons"),
    Dimension(workloads.curves, "curves", 10, "train weights to-html"),
    Dimension(workloads.curves, "points", 10, "train check"),
    Dimension(workloads.counts, "rows", 5000, "train intervals flags"),
    Dimension(workloads.counts, "regions", 10, "subgroups"),
    Dimension(workloads.sequences, "positions", 60, "train diff"),
    Dimension(workloads.rules, "rules", 30, "train explain-case diff draw"),
    Dimension(workloads.formulas, "formulas", 30, "train explain to-py"),
    Dimension(workloads.loops, "nodes", 30, "train check explain"),
    Dimension(workloads.loops, "steps", 50, "train simulate explain-case"),
    Dimension(workloads.outputs, "outputs", 5, "explain"),
    Dimension(workloads.words, "words", 2000, "check explain reasons"),
    Dimension(workloads.ontology, "terms", 40, "new-edges train rank"),
    Dimension(workloads.ontology, "samples", 200, "eval"),
    Dimension(workloads.checks, "checks", 20, "check"),
    Dimension(workloads.graph_files, "edges", 2000, "from-gexf from-gml"),
    Dimension(workloads.edge_files, "edges", 10_000, "check"),
    Dimension(workloads.table_files, "rows", 20_000, "run-csv.gz run-arff"),
]


class BothWays(NamedTuple):
    command: Growth
    call: Growth

    def cells(self) -> list[str]:
        """The call's times go under the command's. Memory is the command's alone."""
        command, call = self.command.cells(), self.call.cells()
        return [*map("<br>".join, zip(command[:4], call[:4], strict=True)), *command[4:]]


def _children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _spec(folder: Path) -> str:
    return _TRAINED if (folder / _TRAINED).exists() else _HAND


def command_cost(line: str, folder: Path) -> Cost | str:
    spec, words = _spec(folder), []
    for word in line.split():
        if word == "{case}":
            words += [f"{name}={value}" for name, value in _case(str(folder / spec)).items()]
        else:
            word = word.format(spec=spec)
            words.append(folder / word if "." in word and "=" not in word else word)
    began = _children_seconds()
    try:
        memory = python("-m", "netspec", *words).memory
    except TimeoutError as error:
        return str(error)
    return Cost(_children_seconds() - began, memory)


def call_cost(call: Callable[[str], object], folder: Path) -> Cost:
    with contextlib.chdir(folder):
        began = time.process_time() + _children_seconds()
        call(_spec(folder))
        return Cost(time.process_time() + _children_seconds() - began, 1)


def growth(dimension: Dimension, bench: Bench) -> Iterator[BothWays]:
    workload, grows, usual, jobs = dimension
    sizes = (usual, bench.size(10, 2) * usual)
    folders = [bench.folder / str(size) for size in sizes]
    for folder, size in zip(folders, sizes, strict=True):
        folder.mkdir()
        workload(folder, bench.rng, **{grows: size})
    for job in jobs.split():
        line, call = JOBS[job]
        call_cost(call, folders[0])  # which imports what it needs
        yield BothWays(
            Growth(
                f"{job}, {workload.__name__}, {usual:,} {grows}", *(command_cost(line, at) for at in folders)
            ),
            Growth("in Python", *(call_cost(call, at) for at in folders)),
        )


ROWS = {f"scale-{each.workload.__name__}-{each.grows}": partial(growth, each) for each in DIMENSIONS}
