"""What the names in a formula stand for."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from netspec.errors import Problem, listed, quoted, suggest
from netspec.graph.declarations import Declared, spread
from netspec.graph.lowering.builder import Builder, Linear, constant, value_of
from netspec.graph.lowering.records import Numbers
from netspec.spec.columns import Input
from netspec.spec.formula import FormulaError, Term
from netspec.spec.names import member
from netspec.spec.values import SHAPED_KEYS, Parameter


class Scope:
    def __init__(self, builder: Builder) -> None:
        self.builder, self.symbols = builder, builder.symbols
        self.groups = {entry.name: entry.labels for entry in self.symbols.entries if entry.labels}
        self.labels: list[str] = []
        """The members of the group that is being gone through; `label` is the present one."""
        self.label = ""
        self._dead = set(self.symbols.dead)
        self._nodes: dict[tuple[int, str], int] = {}
        self.parameters: dict[str, tuple[str, Parameter]] = {}
        """Each one, or each member of one, with the name that it is declared under."""
        for name, parameter in self.symbols.spec.parameters.items():
            if parameter is not None:
                self._declare(name, parameter.members, parameter)

    def _declare(self, name: str, members: list[str] | None, parameter: Parameter) -> None:
        key, problems = ("parameters", name), self.symbols.problems
        names = [member(name, label) for label in members] if members else [name]
        self.groups |= {name: members} if members else {}
        declared = Declared(key, parameter, np.arange(len(names)), (len(names),))
        shaped = {}
        for field in SHAPED_KEYS:
            if (values := getattr(parameter, field)) is None:
                continue
            if (numbers := spread(values, declared)) is None:
                message = f"parameter {quoted(name)} has a {field} of the wrong length"
                problems.append(Problem(message, "give one number, or one for each of its `members`", key))
            shaped[field] = [None] * len(names) if numbers is None else numbers.tolist()
        for at, each in enumerate(names):
            own = {field: values[at] for field, values in shaped.items()}
            own |= {"tie": each, "pull": parameter.pull or 0.0}
            self.parameters[each] = name, parameter.model_copy(update=own)

    def parameter(self, name: str) -> Linear:
        """A constant node whose one weight is tied to all the parameter's other uses."""
        builder = self.builder
        if (builder.owner, name) not in self._nodes:
            self._nodes[builder.owner, name] = node = builder.new()
            declared, parameter = self.parameters[name]
            ends = [(builder.node(constant(1)), node)]
            numbers = Numbers(("parameters", declared), f"parameter {quoted(name)}", ends, parameter)
            builder.lowered.parameters.setdefault(name, builder.lowered.add(numbers))
        return value_of(self._nodes[builder.owner, name])

    @contextmanager
    def member(self, labels: list[str], label: str) -> Iterator[None]:
        outer = self.labels, self.label
        self.labels, self.label = labels, label
        try:
            yield
        finally:
            self.labels, self.label = outer

    def resolved(self, term: Term) -> str:
        """The name of one input, node or parameter: of a group, the present member."""
        name = term.value
        if name in self.symbols.spec.parameters and name in self.symbols.spans:
            raise FormulaError(
                term, f"uses {quoted(name)}, which names both a parameter and a node", "rename one"
            )
        if labels := self.groups.get(name):
            own = {label.casefold(): label for label in labels}
            if own.keys() != {label.casefold() for label in self.labels}:
                settings = self.input(term)
                hint = f"name one member, as in {member(name, labels[0])}, or write sum({name})"
                if settings and settings.categories:
                    hint = f"compare it with a word, as in {name} == '{labels[0]}'"
                if settings and settings.sequence:
                    hint = f"write match({name}, {settings.places[0]}, '{settings.sequence}')"
                theirs = f", whose members are not {listed(self.labels)}" if self.labels else ""
                raise FormulaError(term, f"uses the group {quoted(name)}{theirs}", hint)
            name = member(name, self.label if self.label in labels else own[self.label.casefold()])
        span = self.symbols.spans.get(name)
        if span is not None and len(span) > 1:
            hint = f"use match, or name one letter, as in {self.symbols.names[span.start]}"
            raise FormulaError(term, f"uses {quoted(name)}, which is a position of a sequence", hint)
        if name not in self.parameters and (span is None or span.start in self._dead):
            hint = suggest(name, [*self.symbols.spans, *self.parameters]) if span is None else ""
            hint = (
                hint
                if hint.endswith("?")
                else "declare it under [inputs] or [parameters], or put a word in quotes"
            )
            group, _, index = name.removesuffix("]").partition("[")
            if index in self.groups:
                hint = f"for the member that {index} picks, write sum({group} * {index})"
            elif name == "e" or (not name.isidentifier() and name[-1] in "\u00b2\u00b3"):
                hint = "write exp(x) for e^x" if name == "e" else "write a power with ^, as in x^2"
            raise FormulaError(term, f"uses {quoted(name)}, which does not exist", hint)
        return name

    def node(self, name: str) -> int:
        node = self.symbols.spans[name].start
        self.builder.lowered.read.add(node)
        return node

    def value(self, term: Term) -> Linear:
        name = self.resolved(term)
        return (
            self.parameter(name)
            if name in self.parameters
            else value_of(self.builder.filled(self.node(name)))
        )

    def input(self, term: Term) -> Input | None:
        """If the term names a whole input."""
        return self.symbols.spec.inputs.get(term.value) if term.op == "name" else None

    def members_in(self, term: Term) -> list[str] | None:
        """Those of the first group that a term names."""
        if term.op == "name":
            return self.groups.get(term.value)
        is_word_test = any(arg.op == "word" for arg in term.args) or (
            term.op in ("in", "==", "!=") and bool(getattr(self.input(term.args[0]), "categories", None))
        )
        return None if is_word_test else next(filter(None, map(self.members_in, term.args)), None)
