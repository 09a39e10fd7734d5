"""The tables of a spec. Their docstrings become the JSON Schema's help."""

from math import isfinite
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    PlainValidator,
    TypeAdapter,
    model_validator,
)

from netspec.errors import quoted
from netspec.ops.activations import ACTIVATIONS
from netspec.ops.combiners import COMBINERS
from netspec.ops.parameters import op_parameters
from netspec.spec import limits
from netspec.spec.columns import Amount, Drawn, Input
from netspec.spec.data_sources import Data, EdgeFiles, Edges
from netspec.spec.outputs import Outputs
from netspec.spec.train_settings import Train
from netspec.spec.values import (
    Count,
    Fraction,
    Missing,
    Pair,
    Positive,
    Removable,
    RemovableNamed,
    RemovableWeight,
    Scale,
    Section,
    Segments,
    SomeWords,
    as_entries,
    is_number,
    one_of,
    refuse,
    refuse_backwards,
)

FORMAT = 1

ActivationName = Annotated[str, one_of(lambda: list(ACTIVATIONS), "an activation", "activations")]
CombinerName = Annotated[str, one_of(lambda: list(COMBINERS), "a combiner")]
Size = Annotated[int, Field(ge=1, le=limits.NODES)]


Sources = Annotated[
    dict[str, RemovableWeight],
    BeforeValidator(as_entries, json_schema_input_type=list[str] | str | dict[str, RemovableWeight]),
]


class Condition(Section):
    """The numbers of one part of a soft rule. Training writes those that it changes."""

    weight: float | None = None
    """How much the condition counts. Default: 4."""
    threshold: float | None = None
    """Of the whole rule, or of an `and`, `or` or `at_least` in it."""
    cut: float | None = None
    """Takes the place of the number in a comparison."""
    width: Positive | None = None
    """A comparison goes from 0.12 to 0.88 over this distance. Default: about half its standard deviation."""
    shift: float = 0.0
    """Added to what is compared, so that the step lies between the cut and the nearest value on its other side."""
    fixed: bool | None = None
    """Never trained."""


def _start(value: Any) -> Any:
    if isinstance(value, str) or (is_number(value) and isfinite(value)):
        return value
    raise refuse("must be a number, or the name of an input")


class Node(Drawn):
    sources: Sources = Field(default={}, alias="from")
    """A list of sources, or a table of source to weight. "inputs" stands for all inputs."""
    formula: str | None = None
    """The node's value, from inputs, nodes and [parameters], such as "vmax * conc / (km + conc)"."""
    rule: str | None = None
    """A condition, such as "age >= 65 and not insured". The node is 1 where it holds, else 0."""
    soft: bool = False
    """Makes the rule a sigmoid that training may refine. `from` then adds edges that start at 0."""
    conditions: dict[str, Condition] = {}
    """For a soft rule: numbers for its parts, by their text."""
    bias: Removable = None
    """Default: starts at 0 and is trained. `false`: none."""
    threshold: Removable = None
    """A threshold t is a bias of -t."""
    activation: ActivationName | None = None
    combine: CombinerName | None = None
    width: Removable = None
    """For combine = "distance": z is the distance from the weights, divided by this."""
    size: Size | None = None
    """Makes a group of this many nodes."""
    members: SomeWords | None = None
    """Makes a group with these members."""
    mask: str | None = None
    """For softmax: a 0/1 group of the same size. Members at 0 get probability 0."""
    dropout: Fraction | None = None
    """The chance that it is left out of a row in training."""
    start: Annotated[float | str, PlainValidator(_start, json_schema_input_type=float | str)] | None = None
    """With [loops]: its value at step 0, as a number or the name of an input. Default: 0."""

    @model_validator(mode="wrap")
    @classmethod
    def _with_op_parameters(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """The parameter of any op is a key too."""
        own = (
            (op_parameters().keys() - cls.model_fields.keys()) & given.keys()
            if isinstance(given, dict)
            else ()
        )
        if not own:
            return validate(given)
        node = validate({key: value for key, value in given.items() if key not in own})
        return node.model_copy(
            update=TypeAdapter(dict[str, Removable]).validate_python({k: given[k] for k in own})
        )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.at_most_one("bias", "threshold")
        self.at_most_one("size", "members")
        for key in ("bias", "threshold", "combine", "width"):
            self.at_most_one(key, "formula", "rule")
        self.at_most_one("activation", "rule")
        if self.soft and self.formula is not None:
            raise refuse("is soft, but has a formula", "make it a rule", at="soft")
        return self

    @property
    def text(self) -> str | None:
        """Of its formula or its rule."""
        return self.formula if self.rule is None else self.rule


class SizeByInputs(Section):
    """A size that follows the number of inputs that lead to a node through [edges]."""

    per_input: Positive
    min: Size = 1
    max: Size = limits.NODES

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        refuse_backwards(self.min, self.max)
        return self

    def of(self, inputs: int) -> int:
        return max(self.min, int(min(self.max, self.per_input * inputs + 1e-9)))


def _default_size(value: Any) -> Any:
    if isinstance(value, dict):
        return SizeByInputs.model_validate(value)
    return TypeAdapter(Size).validate_python(value, strict=True)


class Defaults(Section):
    activation: ActivationName = "sigmoid"
    size: Annotated[Size | SizeByInputs, PlainValidator(_default_size, Size | SizeByInputs)] | None = None
    """For nodes that are not outputs: a number, or { per_input = 0.2, min = 10 }."""
    scale: Scale | None = None
    missing: Missing = "error"
    dropout: Fraction = 0.0
    """For hidden nodes, but not formulas or rules."""
    curve: Segments = False
    """A curve for each edge from a number input that says nothing else: true, or a number of segments."""


def _unless_false(value: Any) -> Any:
    return None if value is False else value


Inputs = Annotated[
    dict[str, Annotated[Input | None, BeforeValidator(_unless_false)]],
    BeforeValidator(as_entries, json_schema_input_type=list[str] | dict[str, Input | Literal[False]]),
]
Nodes = dict[str, Annotated[Node | None, BeforeValidator(_unless_false, Node | Literal[False])]]


class Loops(Section):
    """Allows cycles. All nodes update together, step after step, until they settle."""

    steps: Annotated[int, Field(ge=1, le=limits.STEPS)] = 500
    """The most steps. A row that has not settled by then is an error."""
    tolerance: Amount = 1e-8
    """Settled means that no node moves by more in a step. With 0, the answer is the state after exactly `steps`."""


class Span(Section):
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min is None and self.max is None:
            raise refuse("needs min, max or both")
        refuse_backwards(self.min, self.max)
        return self


class WordSpan(Section):
    """From one number, or level, to another."""

    min: float | str | None = None
    max: float | str | None = None


def _allowed(value: Any) -> Any:
    if isinstance(value, dict):
        return WordSpan.model_validate(value)
    values = value if isinstance(value, list) else [value]
    if values and all(is_number(item) or isinstance(item, str | bool) for item in values):
        return values
    raise refuse("must be a value, a list of values, or { min, max }")


_Allowed = list[float | str] | WordSpan


class Trend(Section):
    input: str
    node: str


class Check(Section):
    name: str
    when: dict[str, Annotated[_Allowed, PlainValidator(_allowed, _Allowed | float | str)]] = {}
    """Input to a value, a list of values, or { min, max }."""
    expect: Annotated[dict[str, Span], Field(min_length=1)] | None = None
    """Node to { min, max }."""
    increasing: Trend | None = None
    """The node never falls as the input rises."""
    decreasing: Trend | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.at_most_one("expect", "increasing", "decreasing")
        if not (self.expect or self.increasing or self.decreasing):
            raise refuse("states nothing to check", "add expect, increasing or decreasing")
        return self


class Trained(Section):
    """Written by `netspec train`."""

    version: str | None = None
    values: str | None = None
    """The table of numbers that lies beside the spec."""
    stop: str | None = None
    epochs: int | None = None
    data_hash: str | None = None
    """Of the training rows: first of what identifies them, then of all that they hold."""
    split_by: SomeWords | None = None
    """The columns that split the rows in training, and still do if the inputs change."""
    held_out: Annotated[str, Field(pattern="^([A-Za-z0-9+/]{8})*$")] | None = None
    """Hashes of test rows, which tell them apart after the table has changed."""
    until: float | None = None
    """The time of the latest training row."""
    learned: Annotated[str, Field(pattern="^([A-Za-z0-9+/]{4})*$")] | None = None
    """Hashes of the numbers that are no hand values. Default: all of them."""
    copies: dict[str, Count] = {}
    """If it averages several starts: the mark in the names of its nodes' copies, and how many copies there are."""
    statistics: dict[str, Pair] = {}
    """Each number column's mean and standard deviation on the training rows."""
    ranges: dict[str, Pair] = {}
    """Each number column's least and greatest value on the training rows."""
    whole_numbers: list[str] = []
    """Those of the `ranges` that held only whole numbers."""
    settings: dict[str, Any] = {}
    metrics: dict[str, Any] = {}


def _new_names(activations: dict[str, str]) -> dict[str, str]:
    for name in activations:
        if name in ACTIVATIONS and ACTIVATIONS[name] not in ACTIVATIONS.added():
            raise refuse(f"names {quoted(name)}, which is built in", "choose another name", at=name)
    return activations


class Spec(Section):
    """A netspec network."""

    format: Literal[1] = 1
    name: str | None = None
    description: str | None = None
    extends: str | None = None
    """Another spec, which this one overlays."""
    defaults: Defaults = Field(default_factory=Defaults)
    inputs: Inputs = {}
    parameters: dict[str, RemovableNamed] = {}
    """Named numbers, for formulas and ties."""
    activations: Annotated[dict[str, str], AfterValidator(_new_names)] = {}
    """Names for formulas in z, such as leaky = "max(z, 0.01 * z)"."""
    nodes: Nodes = {}
    loops: Loops | None = None
    edges: EdgeFiles | None = None
    outputs: Outputs = {}
    data: Data = Field(default_factory=Data)
    train: Train = Field(default_factory=Train)
    checks: list[Check] = []
    variants: dict[str, dict[str, Any]] = {}
    """Named overlays, chosen with --variant."""
    sweep: dict[str, Any] = {}
    """Quoted dotted keys to lists of values."""
    trained: Trained | None = None

    @property
    def edge_files(self) -> list[Edges]:
        return self.edges if isinstance(self.edges, list) else [self.edges] if self.edges else []

    def edge_setting(self, key: str) -> Any:
        """A key of [edges] that holds for all the files, or None if none of them states it."""
        return next((getattr(edges, key) for edges in self.edge_files if key in edges.model_fields_set), None)
