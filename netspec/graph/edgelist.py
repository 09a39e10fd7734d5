"""Edges that come from a file or a program, not from the spec's text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.arrays import Bools, Floats, Ints
from netspec.errors import Problem

Attributes = dict[str, NDArray[Any]]
"""Keys of parameters, with an entry for each row: a number or NaN, and for `tie` a name or "".

`sign` is 1 or -1, and `fixed` 1 or 0.
"""

Locate = Callable[[int, str | None, str, str], Problem]
"""Row, column, message and hint to a located problem."""

ATTRIBUTES = ("hand", "fixed", "sign", "min", "max", "tie", "pull", "toward")


def blank(key: str, rows: int) -> NDArray[Any]:
    """An attribute of which no row says anything."""
    return np.full(rows, "", object) if key == "tie" else np.full(rows, np.nan)


def is_said(attribute: NDArray[Any]) -> Bools:
    return np.asarray(attribute != "" if attribute.dtype == object else ~np.isnan(attribute))


@dataclass(frozen=True, eq=False)
class EdgeList:
    names: list[str]
    source: Ints  # into `names`
    target: Ints
    weight: Floats  # NaN where unset
    locate: Locate | None = None
    attributes: Attributes = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    """For the inputs and nodes that have none in the spec."""
    warnings: tuple[Problem, ...] = ()

    def problem(self, row: int, message: str, hint: str = "") -> Problem:
        return self.locate(row, None, message, hint) if self.locate else Problem(message, hint, ("edges",))

    def problem_with_name(self, code: int, message: str, hint: str) -> Problem:
        """At the first row that uses `names[code]`."""
        return self.problem(int(np.argmax((self.source == code) | (self.target == code))), message, hint)

    @classmethod
    def joined(cls, parts: Sequence["EdgeList"]) -> "EdgeList":
        """The rows of all the parts. Of two labels for one name, the later holds."""
        if len(parts) == 1:
            return parts[0]
        index: dict[str, int] = {}
        codes = [np.array([index.setdefault(name, len(index)) for name in part.names]) for part in parts]
        rows = [(code[p.source], code[p.target], p.weight) for p, code in zip(parts, codes, strict=True)]
        source, target, weight = map(np.concatenate, zip(*rows, strict=True))
        attributes = {
            key: np.concatenate([p.attributes.get(key, blank(key, len(p.source))) for p in parts])
            for key in ATTRIBUTES
            if any(key in part.attributes for part in parts)
        }
        labels = {name: label for part in parts for name, label in part.labels.items()}
        return cls(list(index), source, target, weight, partial(_in_parts, parts), attributes, labels)

    def take(self, rows: Bools | Ints | slice, keep: Bools | None = None) -> "EdgeList":
        """These rows, with the names that they use and those to `keep`."""
        rows = np.arange(len(self.source))[rows]
        used = np.zeros(len(self.names), bool) if keep is None else keep.copy()
        used[self.source[rows]] = used[self.target[rows]] = True
        code = np.cumsum(used, dtype=np.int64) - 1
        return replace(
            self,
            names=[self.names[at] for at in np.flatnonzero(used).tolist()],
            source=code[self.source[rows]],
            target=code[self.target[rows]],
            weight=self.weight[rows],
            locate=self.locate and partial(_in_rows, self.locate, rows),
            attributes={key: values[rows] for key, values in self.attributes.items()},
        )

    def sources(self) -> Ints:
        """The names that feed others, and that no edge enters."""
        return np.setdiff1d(self.source, self.target)

    def roots(self) -> Ints:
        """The names that are fed, and feed nothing."""
        return np.setdiff1d(self.target, self.source)

    def has_cycle(self) -> bool:
        from scipy.sparse.csgraph import connected_components

        components = connected_components(self._feeds(), connection="strong")[0]
        return bool(components < len(self.names) or (self.source == self.target).any())

    def reached(self, starts: Bools) -> Bools:
        """[name]: the `starts`, and all that they lead to."""
        return np.asarray(starts | (self._below(starts[:, None]).toarray()[:, 0] > 0))

    def sources_below(self) -> Ints:
        """[name]: how many of the `sources` lead to it, as a term's genes do."""
        return np.asarray(self._below(self._each_source()).sum(axis=1), np.int64)

    def without_shortcuts(self) -> "EdgeList":
        """Less the edges from one of the `sources` to a name that it also reaches through another."""
        sources = self.sources()
        indirect = self._feeds() @ self._below(self._each_source())
        rows = np.flatnonzero(np.isin(self.source, sources))
        kept = np.ones(len(self.source), bool)
        if len(rows):
            kept[rows] = indirect[self.target[rows], np.searchsorted(sources, self.source[rows])] == 0
        return self.take(kept, keep=np.ones(len(self.names), bool))

    def _each_source(self) -> Any:
        from scipy.sparse import eye_array

        return eye_array(len(self.names), dtype=bool, format="csc")[:, self.sources()]

    def _feeds(self) -> Any:
        """[target, source], sparse."""
        from scipy.sparse import csr_array

        return csr_array(
            (np.ones(len(self.source), bool), (self.target, self.source)), (len(self.names),) * 2
        )

    def _below(self, starts: Any) -> Any:
        """[name, set], sparse: whether a path leads to the name from one of that set of `starts`, [name, set]."""
        from scipy.sparse import csr_array

        feeds = self._feeds()
        below = new = feeds @ csr_array(starts)
        while new.nnz:
            new = (feeds @ new) > below
            below = below + new
        return below


def _in_parts(parts: Sequence[EdgeList], row: int, _: str | None, message: str, hint: str) -> Problem:
    starts = np.cumsum([0, *(len(part.source) for part in parts)])
    at = int(np.searchsorted(starts, row, side="right")) - 1
    return parts[at].problem(row - int(starts[at]), message, hint)


def _in_rows(locate: Locate, rows: Ints, row: int, column: str | None, message: str, hint: str) -> Problem:
    return locate(int(rows[row]), column, message, hint)
