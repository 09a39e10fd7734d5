"""netspec's side, through its public API alone."""

import json
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

import netspec
from benchmarks.bench import agree
from benchmarks.graphs import Dag, Task
from benchmarks.results import Time, duration
from benchmarks.timing import Clock, Train

_CHECKED_STEPS = 3


def names(dag: Dag) -> list[str]:
    return [f"n{node:06}" for node in range(dag.nodes)]


def columns(dag: Dag, x: np.ndarray, t: np.ndarray | None = None) -> dict[str, np.ndarray]:
    named = names(dag)
    targets = {} if t is None else dict(zip(named[-dag.outputs :], t.T.copy(), strict=True))
    return dict(zip(named[: dag.inputs], x.T.copy(), strict=True)) | targets


def write_table(table: dict[str, np.ndarray], path: Path) -> Path:
    np.savetxt(path, np.column_stack(list(table.values())), "%.4f", ",", header=",".join(table), comments="")
    return path


def write_spec(dag: Dag, folder: Path, *more: str) -> Path:
    """A spec with an edge file, in which nothing is scaled. `more` are further dotted keys."""
    named = names(dag)
    edges = zip(dag.source.tolist(), dag.target.tolist(), dag.weight.tolist(), strict=True)
    table = "".join(f"{named[source]},{named[target]},{weight}\n" for source, target, weight in edges)
    (folder / "edges.csv").write_text("source,target,weight\n" + table)
    lines = [
        'edges = { file = "edges.csv", inputs = "sources" }',
        f'defaults = {{ activation = "{dag.hidden}", scale = "none" }}',
        *(f"nodes.{named[node]}.bias = {dag.bias[node]}" for node in np.flatnonzero(dag.bias)),
        *(f'nodes.{name}.activation = "{dag.output}"' for name in named[-dag.outputs :]),
        *(f'outputs.{name} = {{ loss = "squared", scale = "none" }}' for name in named[-dag.outputs :]),
    ]
    path = folder / "net.toml"
    path.write_text("\n".join([*lines, *more, ""]))
    return path


def engine_for_long_runs(net: netspec.Network, rows: Any, **settings: Any) -> str:
    """The default engine goes by the size of the job, and two runs can be subtracted only on the same one."""
    at_once = Event()
    at_once.set()
    return net.train(rows, epochs=100_000, interrupt=at_once, **settings).settings["engine"]


class Ours:
    """A task in one precision."""

    def __init__(self, task: Task, dtype: str, folder: Path) -> None:
        self.dtype, self.rows = dtype, columns(task.dag, task.x, task.t)
        settings = {"optimizer": task.optimizer, "dtype": dtype, "tolerance": 0, "decay": 0}
        if task.optimizer != "rprop+":
            settings |= {
                "rate": task.rate,
                "batch": 1 if task.per_row else task.batch or "all",
                "shuffle": False,
            }
        keys = (f"train.{key} = {json.dumps(value)}" for key, value in settings.items())
        self.net = netspec.load(write_spec(task.dag, folder, *keys))
        self.engine = engine_for_long_runs(self.net, self.rows)

    def losses(self, epochs: int) -> np.ndarray:
        fit = self.net.train(self.rows, epochs=epochs, engine=self.engine)
        assert fit.epochs == epochs, f"netspec stopped early: {fit.stop}"
        return fit.history["objective"]

    def step(self, clock: Clock, per: int = 1) -> Time:
        step, fixed = clock.step(self.losses)
        return Time(self.dtype, step / per, self.dtype, f"{self.engine}; {duration(fixed)} a call")

    @cached_property
    def _first_losses(self) -> np.ndarray:
        return self.losses(_CHECKED_STEPS)

    def check(self, name: str, train: Train) -> None:
        """The tolerance is a share of the loss's change, so a peer that takes other steps cannot pass."""
        start, *_, end = self._first_losses
        share = 1e-3 if self.dtype == "float32" else 1e-4
        rounding = 2e-6 * end  # of a sum in float32, which FANN's loss always is
        agree(name, train(_CHECKED_STEPS), end, share * abs(start - end) + rounding)

    def rivals(
        self, forms: dict[str, Train | str], clock: Clock, per: float = 1, note: str = ""
    ) -> list[Time]:
        """Check and time each form of a peer. A text in a form's place says why it is not run."""
        times = []
        for name, train in forms.items():
            if isinstance(train, str):
                times.append(Time(name, None, note=train))
                continue
            self.check(name, train)
            times.append(Time(name, clock.step(train)[0] / per, self.dtype, note))
        return times
