"""The entries of [outputs]. Their docstrings become the JSON Schema's help."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, PlainValidator, model_validator

from netspec.ops.losses import loss_names
from netspec.spec.columns import Amount, Column
from netspec.spec.values import (
    AnyCase,
    Scale,
    Section,
    SomeWords,
    Words,
    as_entries,
    is_number,
    one_of,
    refuse,
)

LossName = Annotated[str, one_of(loss_names, "a loss")]


def _class_weights(value: Any) -> Any:
    if value == "balanced" or (
        isinstance(value, dict) and all(is_number(w) and w >= 0 for w in value.values())
    ):
        return value
    raise refuse('must be "balanced", or a table of class to a weight of 0 or more')


_ClassWeights = Literal["balanced"] | dict[str, float]
ClassWeights = Annotated[
    _ClassWeights, PlainValidator(_class_weights, json_schema_input_type=_ClassWeights), AnyCase
]


class Output(Section):
    column: Column | None = None
    """The column of targets. Default: the node's name."""
    positive: SomeWords | None = None
    """The words that mean 1."""
    negative: Words | None = None
    """The words that mean no; any other is then an error. Default: all others. Training writes those it saw."""
    cutoff: float | None = None
    """The value from which the answer is yes. Default: 0.5."""
    missing_codes: Words = []
    """More words or numbers for a row with no label, in this output's column only."""
    unit: str | None = None
    """The text beside each number, such as "%" or "months". Cells are read with it or without."""
    loss: LossName | None = None
    exposure: Column | None = None
    """For loss = "poisson": the column of how long, or how many, each count was over. It multiplies the prediction."""
    importance: Amount = 1.0
    """Multiplies this output's loss."""
    class_weights: ClassWeights | None = None
    scale: Scale | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.loss != "poisson":
            if self.exposure is not None:
                raise refuse("has an exposure, which is for counts", 'add loss = "poisson"', at="exposure")
        elif self.scale not in (None, "none"):
            raise refuse("has the poisson loss, and counts cannot be scaled", "remove the scale", at="scale")
        elif stated := [key for key in ("positive", "cutoff", "class_weights") if getattr(self, key)]:
            raise refuse(f"has the poisson loss, and counts take no {stated[0]}", "remove it", at=stated[0])
        return self


Outputs = Annotated[
    dict[str, Output], BeforeValidator(as_entries, json_schema_input_type=list[str] | str | dict[str, Output])
]
