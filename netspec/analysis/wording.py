"""The sentences that the report and the exported page share, for a reader who knows no statistics."""

import re
from collections.abc import Iterator, Sequence

from netspec.analysis.labels import label_of
from netspec.analysis.outcomes import outcome_of
from netspec.data.targets import Target
from netspec.model.model import Model
from netspec.model.provenance import is_trained
from renderer.text import number

_GLOSSARY = {
    "weight": "the number on a line, which multiplies what passes along it",
    "spread": "how much a number usually varies",
    "curve": "a small graph of what a line passes on, for each value that it is given",
    "bias": "a fixed amount that a box adds to its sum",
    "threshold": "a fixed amount that a box takes from its sum",
    "linear": "the sum is passed on as it is",
    "sigmoid": "the sum is squeezed to between 0 and 1",
    "tanh": "the sum is squeezed to between −1 and 1",
    "relu": "a sum below 0 becomes 0",
    "step": "1 if the sum is 0 or more, and else 0",
    "exp": "each 1 that is added to the sum multiplies the result by 2.72",
    "softmax": "the sums are turned into chances that add up to 100%",
    "read as": "how an input is rescaled before it is used",
    "bounded": "kept within the limits shown",
}


def how_to_read(drawing: str) -> str:
    """For a diagram's SVG. Where it lists classes by their colours, those are not signs."""
    colours = (
        "In the small graphs, each colour is one of the answers: the higher it runs, the likelier that answer."
        if ">● " in drawing
        else "Along a blue line, more of one gives more of the next; along an orange line, less."
    )
    return (
        "Read it from left to right: the inputs come first, and the answer last. Each box works out one number from "
        f"those that lead into it. {colours} A thicker line counts for more."
    )


def terms_in(drawing: str) -> dict[str, str]:
    """The meanings of the terms that a diagram's SVG shows."""
    shown = " ".join(re.findall(r">([^<]*)</text>", drawing))
    return {term: meaning for term, meaning in _GLOSSARY.items() if re.search(rf"\b{term}\b", shown)}


def no_and_yes(model: Model, target: Target) -> tuple[str, ...]:
    """The two answers of an output that the spec makes a yes or no; else nothing."""
    return outcome_of(model, target.name).labels if target.positive or target.cutoff is not None else ()


def purpose(model: Model, inputs: str) -> str:
    """What the model estimates from these `inputs`."""

    def aim(target: Target) -> str:
        choices = target.classes or no_and_yes(model, target)[::-1]
        return label_of(model, target.name) + (f" ({series(choices, 'or')})" if choices else "")

    aims = series([aim(target) for target in model.encoding.targets], "and")
    learned = " It learned from examples, so it shows what went together in them, which need not be cause and effect."
    return f"This model estimates {aims} from {inputs}." + learned * is_trained(model.source.trained)


def recorded_scores(model: Model) -> Iterator[str]:
    """How each output did on the test rows beside a constant answer, by the record in [trained]."""
    recorded = model.source.trained.get("metrics", {}).get("test", {})
    for target in model.encoding.targets:
        stated = recorded.get(target.name, {})
        scores = {key: value for key, value in stated.items() if isinstance(value, int | float)}
        if "accuracy" in scores:
            found = f"was right for {scores['accuracy']:.0%} of them"
            if "majority" in scores:
                found += f"; always giving the commonest answer is right for {scores['majority']:.0%}"
        elif "rmse" in scores:
            found = f"typically missed by {number(scores['rmse'])}"
            if scores.get("r2", 1) < 1:
                guessed = scores["rmse"] / (1 - scores["r2"]) ** 0.5
                found += f"; always guessing the average misses by {number(guessed)}"
        else:
            continue
        rows = f"{scores.get('rows', 0):,} examples that it had not learned from"
        yield f"When it was trained, it was tried on {rows}. Its {label_of(model, target.name)} {found}."


def series(words: Sequence[str], joint: str, most: int = 6) -> str:
    *first, last = words if len(words) <= most else [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return f"{', '.join(first)} {joint} {last}" if first else last
