"""What was measured, and how it reads in a Markdown table."""

from collections.abc import Sequence
from typing import NamedTuple


class Time(NamedTuple):
    name: str
    seconds: float | None
    """None for a peer that did not run; the note says why."""
    dtype: str = "float64"
    note: str = ""

    def __str__(self) -> str:
        if self.seconds is None:
            return f"{self.name}: {self.note}"
        return f"{self.name} {duration(self.seconds)}" + (f" ({self.note})" if self.note else "")


class Comparison(NamedTuple):
    work: str
    ours: Sequence[Time]
    peers: Sequence[Time] = ()
    must: float | None = None

    HEADER = ("work", "netspec", "peers", "best peer", "ratio", "must reach", "reached")

    def cells(self) -> list[str]:
        """Each peer is set against netspec in the peer's precision. The best peer is the one of least ratio."""
        ours = {time.dtype: time.seconds for time in self.ours}
        ratios = [(peer.seconds / ours[peer.dtype], peer.name) for peer in self.peers if peer.seconds]
        times = ["<br>".join(map(str, side)) for side in (self.ours, self.peers)]
        must = f"{self.must:.2g}x" if self.must else ""
        if not ratios:
            return [self.work, *times, "", "", must, "not known" if must else ""]
        ratio, best = min(ratios)
        reached = "" if not self.must else "yes" if ratio >= self.must else "**no**"
        if reached == "yes" and any(peer.note.startswith("absent") for peer in self.peers):
            reached = "yes, of those present"
        return [self.work, *times, best, f"{ratio:.3g}x", must, reached]


class Cost(NamedTuple):
    seconds: float
    memory: int


class Growth(NamedTuple):
    work: str
    usual: Cost | str
    """Or why there is none."""
    tenfold: Cost | str

    HEADER = ("work", "time", "at 10x", "ratio", "peak memory", "at 10x", "ratio")

    def cells(self) -> list[str]:
        costs, cells = (self.usual, self.tenfold), [self.work]
        for at, show in enumerate((duration, lambda size: f"{size / 1e6:,.1f} MB")):
            cells += [cost if isinstance(cost, str) else show(cost[at]) for cost in costs]
            known = all(isinstance(cost, Cost) for cost in costs)
            cells.append(f"{self.tenfold[at] / self.usual[at]:.2f}" if known else "")
        return cells


def duration(seconds: float) -> str:
    units = (("s", 1), ("ms", 1e-3), ("µs", 1e-6))
    name, unit = next((each for each in units if seconds >= 0.9995 * each[1]), ("ns", 1e-9))
    return f"{seconds / unit:.3g} {name}"


def line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
