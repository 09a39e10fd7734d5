"""One version of the spec's text, and everything derived from it.

A design in progress is often no valid spec. Whatever the text has reached is kept: its document if it parses, a
graph to draw and edit if it has names, a network if it compiles, and one that runs if every weight is set.
"""

import copy
import secrets
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import networkx as nx

from netspec.analysis import domain
from netspec.analysis.checking.checks import validate_checks
from netspec.analysis.checking.lints import lint_wiring
from netspec.analysis.checking.summary import summarise
from netspec.data.dataset import Dataset
from netspec.designer.documents import part, refusal, sketch
from netspec.designer.workspace import Workspace, stamp, variants
from netspec.errors import NetspecError, Problem
from netspec.formats.controls import Control, controls
from netspec.model import picture, rows
from netspec.network import Network
from netspec.network.loading import build
from netspec.sparse import Matrix
from netspec.spec.names import looks_like_member
from netspec.spec.source import Source
from netspec.spec.text import Document


class Survey(NamedTuple):
    """The findings that need the data to be read."""

    problems: list[Problem]
    splits: dict[str, Dataset]
    seen: Matrix | None
    controls: list[Control]
    runnable: Network | None
    """With its scales fitted, so that running it reads no file."""


class Design:
    def __init__(self, workspace: Workspace, text: str, variant: str | None = None) -> None:
        self.id, self.workspace, self.text = secrets.token_hex(8), workspace, text
        self.plain: Source | None = None
        """Before the variant."""
        self.variant: str | None = None
        self.document: Document = {}
        """After the variant: what the mouse edits."""
        self.source: Source | None = None
        """After `--set` too, and only if its files may be read."""
        self.net: Network | None = None
        self.problems: list[Problem] = []
        try:
            self.plain = workspace.source(text)
            self.variant = variant if variant in variants(self.plain) else None
            self.document = self.plain.document
            chosen = self.plain.with_overlays(self.variant, ())
            self.document = chosen.document
            self.source = workspace.admit(chosen.with_changes(workspace.changes))
            self.net = build(self.source) if self.document else None
        except NetspecError as error:
            self.problems = list(error.problems)
        self._stamp = self.source and stamp(self.source)

    @property
    def is_stale(self) -> bool:
        return self.source is not None and stamp(self.source) != self._stamp

    @property
    def network(self) -> Network:
        """For a request that needs one."""
        if self.net is None:
            raise refusal("the design is not a network yet", "mend its problems first")
        return self.net

    def showing(self, net: Network) -> "Design":
        """The same text, with a network that was trained from it."""
        other = copy.copy(self)
        for name in ("graph", "survey"):
            vars(other).pop(name, None)
        other.id, other.net = secrets.token_hex(8), net
        return other

    @cached_property
    def graph(self) -> nx.DiGraph:
        if self.net is not None:
            return picture.to_networkx(self.net)
        with suppress(NetspecError):
            if mended := self._mended():
                graph = picture.to_networkx(mended[0])
                for name in mended[1] & graph.nodes.keys():
                    graph.nodes[name].pop("bias", None)
                return graph
        return sketch(self.document)

    @property
    def names(self) -> set[str]:
        """Of inputs, nodes, groups and members."""
        return {*self.graph, *part(self.document, "inputs"), *part(self.document, "nodes")}

    def _mended(self) -> tuple[Network, set[str]] | None:
        """If the only fault is new nodes with no inputs, compile with those nodes as constants."""
        if self.source is None:
            return None
        document, nodes = self.source.document, part(self.source.document, "nodes")
        unfed = {name: {**node, "bias": {}} for name, node in nodes.items() if _is_unfed(name, node)}
        return Network(replace(self.source, document={**document, "nodes": nodes | unfed})), set(unfed)

    @cached_property
    def survey(self) -> Survey:
        net = self.net
        if net is None or not net.graph.plan.nodes:
            return Survey(self.problems, {}, None, [], None)
        splits: dict[str, Dataset] = {}
        problems, seen, runnable = lint_wiring(net), None, None
        try:
            if net.encoding.targets:
                problems = summarise(net).problems
                splits = domain.labelled_splits(net)
                seen = domain.known_inputs(net, net.split()) if splits else None
            validate_checks(net)
        except NetspecError as error:
            problems = [*error.problems, *problems]
        with suppress(NetspecError):
            net.require_weights()
            runnable = net.revalued(net.given, net.fitted_encoding)
        return Survey(problems, splits, seen, controls(net, seen), runnable)

    def columns(self) -> list[str] | None:
        """The names of the data's columns, if it can be read."""
        with suppress(NetspecError):
            if net := self.net or ((mended := self._mended()) and mended[0]):
                return list(rows.own_table(net.source, net.encoding).names)
        return None


def _is_unfed(name: str, node: Any) -> bool:
    if looks_like_member(name) or not isinstance(node, dict):
        return False
    return not node.get("from") and node.keys().isdisjoint(("bias", "threshold", "formula", "rule"))
