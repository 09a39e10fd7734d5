"""The leaves of a spec, and the shorthands that stand for tables."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from math import inf, isfinite
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from netspec.errors import listed, quoted, suggest
from netspec.spec import limits

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def at_most_one(self, *keys: str) -> None:
        given = [key for key in keys if key in self.model_fields_set]
        if len(given) > 1:
            raise refuse(f"has {listed(given)}, which exclude each other", "keep one", at=given[-1])


def refuse(message: str, hint: str = "", at: str | None = None) -> PydanticCustomError:
    """An error whose `message` follows the key's name. `at` is a key or word inside it to point to."""
    return PydanticCustomError("netspec", "refused", {"message": message, "hint": hint, "at": at})


def refuse_backwards(low: float | None, high: float | None) -> None:
    if low is not None and high is not None and low > high:
        raise refuse(f"has min {low:g} above max {high:g}", "swap them", at="min")


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_lowered)
"""For keywords."""


def one_of(choices: Callable[[], list[str]], what: str, table: str = "") -> Any:
    """A name from a list that users can extend. The spec's own `table` of them comes in the validation context."""

    def check(name: Any, info: ValidationInfo) -> str:
        own = (info.context or {}).get(table)
        known = [*choices(), *(own if isinstance(own, dict) else ())]
        found = name if name in known else _lowered(name)
        if found not in known:
            raise refuse(f"is {quoted(name)}, which is not {what}", suggest(str(name), known), str(name))
        return str(found)

    listed_names: Any = Literal[tuple(choices())]
    return PlainValidator(check, json_schema_input_type=listed_names | str if table else listed_names)


def is_number(value: Any) -> bool:
    return (type(value) is int and abs(value) < 1e308) or (type(value) is float and isfinite(value))


def _is_list(value: Any, test: Callable[[Any], bool]) -> bool:
    return isinstance(value, list) and bool(value) and all(map(test, value))


def word(value: Any) -> Any:
    """Words such as 2 and true may go without quotes."""
    return str(value).lower() if isinstance(value, bool | int | float) else value


def distinct(value: Any) -> Any:
    """A list of words with none repeated. One word stands for a list of it."""
    items = value if isinstance(value, list) else [value]
    words = [word(item) for item in items]
    if not all(isinstance(item, str) for item in words):
        raise refuse("must be a list of words", 'such as ["a", "b"]')
    for item, count in Counter(words).items():
        if count > 1:
            raise refuse(f"lists {quoted(item)} more than once", "list it once", at=item)
    return words


Words = Annotated[list[str], BeforeValidator(distinct, json_schema_input_type=list[str | float | bool] | str)]
SomeWords = Annotated[Words, Field(min_length=1)]
Pair = Annotated[list[float], Field(min_length=2, max_length=2)]


class Linspace(Section):
    linspace: Pair
    """Evenly spaced values from the first number to the second."""


def _values(value: Any) -> Any:
    if (
        is_number(value)
        or _is_list(value, is_number)
        or _is_list(value, lambda row: _is_list(row, is_number))
    ):
        return value
    if isinstance(value, dict):
        return Linspace.model_validate(value)
    hint = "write a number without quotes" if isinstance(value, str) else ""
    raise refuse("must be a finite number, a list of them, a matrix or { linspace = [a, b] }", hint)


Shaped = float | list[float] | list[list[float]] | Linspace
Values = Annotated[Shaped, PlainValidator(_values, json_schema_input_type=Shaped)]


class Parameter(Section):
    """A weight, bias, threshold or width. A number alone is short for `{ value = number }`."""

    value: Values | None = None
    """The number; for groups also a list, a matrix with a row for each target, or a linspace."""
    hand: Values | None = None
    """Written by training: the hand value that it began with, which decay still shrinks toward."""
    fixed: bool | None = None
    """Never trained."""
    sign: Literal["+", "-"] | None = None
    """Training keeps this sign."""
    min: float | None = None
    max: float | None = None
    tie: str | None = None
    """A name. All its uses are one parameter."""
    pull: Annotated[float, Field(ge=0)] | None = None
    """Adds ½·pull·(w - toward)² to the loss, in place of decay."""
    toward: Values | None = None
    """Default: the hand value."""
    connect: Annotated[Literal["all", "pairs", "positions"], AnyCase] | None = None
    """Between groups. "all": every member to every member. "positions": the i-th to the i-th.
    "pairs": by name if both groups have the same member names, else by position."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        refuse_backwards(self.min, self.max)
        return self


SHAPED_KEYS = ("value", "hand", "toward")
"""The keys of a parameter that may have a number for each member of a group."""


def is_one_to_one(connect: Any) -> bool:
    """Whether this value of `connect` gives each member of the target one edge."""
    return _lowered(connect) in ("pairs", "positions")


def as_table(parameter: Any) -> Any:
    """The long form of a parameter."""
    return parameter if isinstance(parameter, dict) and "linspace" not in parameter else {"value": parameter}


def short_form(table: dict[str, Any]) -> Any:
    """A parameter that has only a value, as that value."""
    return table["value"] if table.keys() == {"value"} else table


def with_keys(parameter: Any, changes: dict[str, Any]) -> Any:
    """A written parameter with these keys changed; None removes one. `{ value = 1 }` keeps its long form."""
    table = {key: value for key, value in (as_table(parameter) | changes).items() if value is not None}
    return table if isinstance(parameter, dict) and "value" in parameter else short_form(table)


def _parameter(value: Any) -> Any:
    return None if value is False else as_table(value)


Removable = Annotated[
    Parameter | None, BeforeValidator(_parameter, json_schema_input_type=Parameter | Shaped | Literal[False])
]
"""A parameter, or None for `false`."""


def _points(value: Any, *, first_may_be_infinite: bool = False) -> Any:
    what = "[from, height]" if first_may_be_infinite else "[x, height]"
    if not _is_list(value, lambda point: isinstance(point, list) and len(point) == 2):
        raise refuse(f"must be a list of {what} pairs", "such as [[0, 1.5], [40, 0.2]]")
    numbers = [number for point in value for number in point]
    if not all(map(is_number, numbers[first_may_be_infinite and numbers[0] == -inf :])):
        raise refuse("must hold finite numbers", "only the first band may be from -inf")
    _knots([x for x, _ in value], fewest=1 if first_may_be_infinite else 2)
    return value


def _knots(knots: list[float], fewest: int = 2) -> list[float]:
    if not fewest <= len(knots) <= limits.SEGMENTS + 1:
        raise refuse(f"must have from {fewest} to {limits.SEGMENTS + 1:,} points")
    for before, after in pairwise(knots):
        if not after - before > 1e-300:
            raise refuse(f"has {after:g} after {before:g}", "list the points from left to right, each once")
    return knots


def _segments(value: Any) -> Any:
    if type(value) is bool or (type(value) is int and 1 <= value <= limits.SEGMENTS):
        return value
    raise refuse(f"must be true, false, or a number of segments from 1 to {limits.SEGMENTS:,}")


Points = list[list[float]]
Segments = Annotated[bool | int, PlainValidator(_segments, json_schema_input_type=bool | int)]
_Curve = Annotated[
    bool | int | Points,
    PlainValidator(
        lambda value: (_points if isinstance(value, list) else _segments)(value),
        json_schema_input_type=bool | int | Points,
    ),
]
_Bands = Annotated[
    Points,
    PlainValidator(lambda value: _points(value, first_may_be_infinite=True), json_schema_input_type=Points),
]


class Weight(Parameter):
    """What an edge does to its source: it multiplies it by `value`, or passes it through a curve or bands."""

    curve: _Curve | None = None
    """[x, height] points, joined by straight lines and flat beyond; or true, or a number of segments, to learn them."""
    bands: _Bands | None = None
    """[from, height] steps. Below the first, the height is 0."""
    knots: Annotated[list[float], AfterValidator(_knots)] | None = None
    """The x of each point of a curve that is left to training. Default: quantiles of the training rows."""
    empty: Removable = None
    """For a source with missing = "own": what the edge adds for an empty cell."""
    fill: float | None = None
    """Written by training: an empty cell also counts as this number, times the weight. Default: 0."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        self.at_most_one("value", "bands", *["curve"] * bool(self.curve))
        if self.knots and (isinstance(self.curve, list) or self.bands):
            raise refuse("has both points and knots", "remove the knots", at="knots")
        return self


LOWERED_KEYS = Weight.model_fields.keys() - Parameter.model_fields.keys()
_FORMS = {"value", "curve", "bands"}


def ousted_keys(top: dict[str, Any]) -> set[str]:
    """The keys of an edge that give way to these: a weight, a curve and bands take each other's place."""
    given = {key for key in _FORMS & top.keys() if top[key] is not False}
    if given == {"value"} or top.get("curve") is False:
        return {"curve", "bands", "knots"}
    return _FORMS | {"knots", "hand", "toward", "fill"} if given else set()


RemovableWeight = Annotated[
    Weight | None, BeforeValidator(_parameter, json_schema_input_type=Weight | Shaped | Literal[False])
]


class NamedParameter(Parameter):
    """A number that formulas use by name. Decay does not act on it."""

    members: SomeWords | None = None
    """Makes a group, with one number for each member."""

    @model_validator(mode="after")
    def _is_its_own_tie(self) -> Self:
        for key in sorted(self.model_fields_set & {"tie", "connect"}):
            raise refuse(f"has {key}, which is for edges", "remove it", at=key)
        return self


RemovableNamed = Annotated[
    NamedParameter | None,
    BeforeValidator(_parameter, json_schema_input_type=NamedParameter | Shaped | Literal[False]),
]


def as_entries(value: Any) -> Any:
    """A list of names is short for a table of empty entries."""
    return {name: {} for name in distinct(value)} if isinstance(value, list | str) else value


def _per_member(value: Any) -> Any:
    if is_number(value) or _is_list(value, is_number):
        return value
    raise refuse("must be a number, or a list with one for each member")


PerMember = Annotated[
    float | list[float], PlainValidator(_per_member, json_schema_input_type=float | list[float])
]


class Affine(Section):
    """A value x is seen as (x - center) / spread."""

    center: PerMember = 0.0
    spread: PerMember = 1.0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if 0 in (self.spread if isinstance(self.spread, list) else [self.spread]):
            raise refuse("has a spread of 0", "values are divided by it", at="spread")
        return self


_METHODS = ["none", "standard", "minmax"]


def _scale(value: Any) -> Any:
    if isinstance(value, dict):
        return Affine.model_validate(value)
    if _lowered(value) not in _METHODS:
        raise refuse(f"is {quoted(value)}, which is not a scale", suggest(str(value), _METHODS), str(value))
    return _lowered(value)


_Scale = Literal["none", "standard", "minmax"] | Affine
Scale = Annotated[_Scale, PlainValidator(_scale, json_schema_input_type=_Scale)]


def _missing(value: Any) -> Any:
    return word(value) if isinstance(value, str | bool) else _per_member(value)


_Missing = Literal["error", "drop", "mean"] | str | float | list[float]
Missing = Annotated[_Missing, PlainValidator(_missing, json_schema_input_type=_Missing)]
