"""The [train] table and its stages. Their docstrings become the JSON Schema's help."""

from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    PlainValidator,
)

from netspec.spec.columns import Amount
from netspec.spec.outputs import Outputs
from netspec.spec.values import (
    AnyCase,
    Count,
    Fraction,
    Positive,
    Section,
    SomeWords,
    is_number,
    refuse,
)


def _batch(value: Any) -> Any:
    if value == "all" or (type(value) is int and value >= 1):
        return value
    raise refuse('must be a number of rows, or "all"')


def _decay(value: Any) -> Any:
    if value == "auto" or (is_number(value) and value >= 0):
        return value if value == "auto" else float(value)
    raise refuse('must be a number of 0 or more, or "auto"')


_Decay = Amount | Literal["auto"]
_Batch = Count | Literal["all"]


class Settings(Section):
    optimizer: (
        Annotated[Literal["lbfgs", "lm", "rprop+", "rprop-", "sgd", "adam", "least_squares"], AnyCase] | None
    ) = None
    rate: Positive | None = None
    """The learning rate of sgd and adam."""
    momentum: Fraction | None = None
    """For sgd."""
    batch: Annotated[_Batch, PlainValidator(_batch, json_schema_input_type=_Batch), AnyCase] | None = None
    """Rows for each update of sgd and adam: 1 is per-row backprop."""
    shuffle: bool | None = None
    max_step: Positive | None = None
    """Rprop's largest step."""
    standardize: bool | None = None
    """For least_squares: decay acts on standardised columns, as in R's lm.ridge."""
    epochs: Annotated[int, Field(ge=0)] | None = None
    tolerance: Amount | None = None
    """Stop when no entry of the projected n·∇J is larger."""
    target_rmse: Amount | None = None
    """Stop when the training rows' RMSE is this small."""
    patience: Count | None = None
    """Stop after this many epochs without a better score."""
    seconds: Positive | None = None
    decay: Annotated[_Decay, PlainValidator(_decay, json_schema_input_type=_Decay), AnyCase] | None = None
    """Adds ½·decay·Σ(w - hand value)² to the summed loss, with w standardised.
    "auto": the training rows choose one for each curve and input that leads straight to an output."""
    decay_toward: Annotated[Literal["hand", "zero"], AnyCase] | None = None
    """What decay shrinks a weight toward. Default: its hand value, or 0 if it has none."""
    decay_biases: bool | None = None
    init: Annotated[Literal["fan_in", "normal"], AnyCase] | None = None
    seed: Annotated[int, Field(ge=0)] | None = None
    dtype: Annotated[Literal["float64", "float32"], AnyCase] | None = None
    engine: Annotated[Literal["auto", "numpy", "compiled", "unrolled"], AnyCase] | None = None
    restarts: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """The number of starts."""
    jitter: Amount | None = None
    """The standard deviation of the noise that later starts add to hand values."""
    keep: Count | None = None
    """Average this many of the best starts."""
    weights: Annotated[Literal["best", "last"], AnyCase] | None = None


class Stage(Settings):
    only: SomeWords | None = None
    """Train just these nodes' weights and biases."""
    outputs: Outputs | None = None
    """Replaces the outputs for this stage."""


class Train(Settings):
    stages: list[Stage] = []
