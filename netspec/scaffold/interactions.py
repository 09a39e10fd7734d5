"""Hidden nodes for a first model, and the cross-validation that keeps or drops them."""

from collections.abc import Collection
from dataclasses import replace
from math import ceil, sqrt

import numpy as np

from netspec.arrays import Bools, Floats
from netspec.data.dataset import Dataset
from netspec.data.encoding import Field
from netspec.data.scaling import rounded
from netspec.data.split import Splits
from netspec.model.model import Model
from netspec.scaffold.first_model import HIDDEN, FirstModel, Interactions, has_scales
from netspec.spec.columns import EMPTY_NUMBER, keeps_empty_numbers
from netspec.spec.names import unused
from netspec.spec.text import Document
from netspec.training.fit import fit, renumbered
from netspec.training.preparing import prepared

_RATE, _BATCH, _DECAY = 0.01, 128, 3.0
_UPDATES, _FEWEST_EPOCHS, _MOST_EPOCHS = 3000, 60, 500
_MOST_WORDS = 20  # of one input; with more, hidden nodes overfit the rare words
_LONG_TAIL, _MOST_RANKS = 2.0, 12
_RANKS = {0.0: -2.0, 0.1: -1.3, 0.3: -0.5, 0.5: 0.0, 0.7: 0.5, 0.9: 1.3, 0.99: 2.0}  # by quantile
_LEAST_GAIN = 0.01  # of the loss without them

_LARGE = 100_000  # training rows; the rest of these apply from there on
_LARGE_RANKS = _RANKS | {0.9999: 4.0}  # the last hundredth has rows enough to learn from
_LARGE_EPOCHS = 8  # at least, however soon a sample overfits
_ONE_FOLD_GAIN = 0.03  # so clear that no second fold is run


def skewness(values: Floats) -> float:
    centered = values - values.mean()
    size = np.abs(centered).max()
    return float(np.mean((centered / size) ** 3) / np.mean((centered / size) ** 2) ** 1.5) if size else 0.0


def sources_in(plain: Model) -> list[Field]:
    """The inputs, less any exposure."""
    return [field for field in plain.encoding.fields if field.features[0] in plain.graph.symbols.all_inputs]


def propose(
    plain: Model, train: Dataset, first: FirstModel, noise: float, stated: Collection[str], *, total: int
) -> Interactions:
    """`train` is a sample of `total` rows. `noise` scales the decay. `stated` keys of [train] are left to the user."""
    taken = set(plain.graph.symbols.spans)

    def free(name: str) -> str:
        taken.add(name := unused(name, "_", taken))
        return name

    ranked = _ranked(plain, train, _LARGE_RANKS if total >= _LARGE else _RANKS)
    ranks = {name: (free(f"{name} rank"), edge) for name, edge in ranked.items()}
    fields = sources_in(plain)
    high_cardinality = [field.name for field in fields if len(field.features) > _MOST_WORDS]
    sources: Document = {"inputs": {"curve": False} if first.segments else {}}
    sources |= dict.fromkeys(
        [*ranks, *(high_cardinality if len(high_cardinality) < len(fields) else ())], False
    )
    sources |= {name: {} for name, _ in ranks.values()}
    epochs = int(np.clip(_UPDATES * _BATCH // len(train), _FEWEST_EPOCHS, _MOST_EPOCHS))
    settings = {"optimizer": "adam", "rate": _RATE, "batch": _BATCH, "epochs": epochs}
    settings = {} if "optimizer" in stated else {k: v for k, v in settings.items() if k not in stated}
    return Interactions(
        hidden=free(HIDDEN),
        sums={name: free("interactions") for name in first.outputs},
        sources=sources,
        ranks=ranks,
        size=32 if len(train) < 2000 else 64,
        settings=settings | {"decay": float(f"{_DECAY * noise:.2g}")},
    )


def _ranked(plain: Model, train: Dataset, ranks: dict[float, float]) -> dict[str, Document]:
    """A fixed curve for each number that has empty cells, and for those with the longest tails."""
    edges, tails = {}, {}
    for field in () if has_scales(plain.source.document) else sources_in(plain):
        entry = plain.spec.inputs.get(field.name)
        values = train.matrix[field.features[0]]
        values = values[np.isfinite(values) & (values != EMPTY_NUMBER)]
        if not (entry and entry.is_number and not entry.labels and len(values) and np.ptp(values)):
            continue
        has_gaps = keeps_empty_numbers(entry, plain.spec.defaults.missing)
        tail = max(abs(skewness(values)), np.abs(values - values.mean()).max() / values.std() / 4)
        if has_gaps or (tail > _LONG_TAIL and len(np.unique(values)) > 2):
            tails[field.name] = np.inf if has_gaps else tail
            edges[field.name] = {"curve": _rank_points(values, ranks), "fixed": True}
            edges[field.name] |= {"empty": False} if has_gaps else {}
    longest = sorted(tails, key=lambda name: -tails[name])[:_MOST_RANKS]
    return {name: edge for name, edge in edges.items() if name in longest or tails[name] == np.inf}


def _rank_points(values: Floats, ranks: dict[float, float]) -> list[list[float]]:
    quantiles = np.quantile(values, list(ranks), method="nearest")
    gaps = np.diff(np.unique(quantiles))
    if not len(gaps):
        return [[float(values.min()), 0.0], [float(values.max()), 2.0]]
    knots, at = np.unique([rounded(x, gaps.min() * 100) for x in quantiles.tolist()], return_inverse=True)
    heights = np.bincount(at, list(ranks.values())) / np.bincount(at)
    return [[x, round(height, 1) + 0.0] for x, height in zip(knots.tolist(), heights.tolist(), strict=True)]


def cross_validated(
    first: FirstModel,
    plain: Model,
    train: Dataset,
    parts: list[tuple[Bools, Bools]],
    *,
    total: int,
    is_wanted: bool,
) -> tuple[FirstModel, str]:
    """The model with as many epochs as help most, or with no interactions; and a note that says which.

    `train` is a sample of `total` rows. `parts` are its folds: the rows that each trains on, and those that it scores.
    """
    own = first.interactions
    assert own is not None
    if "epochs" not in own.settings and is_wanted:
        return first, "Hidden nodes for interactions are trained as stated."
    trial = replace(first, interactions=replace(own, settings=_trial_settings(own)))
    model = prepared(Model(replace(plain.source, document=trial.laid_on(plain.source.document))), train)
    train, losses = renumbered(train, plain, model), []
    for kept, held in parts:
        splits = Splits(train.take(kept), train.take(held), train.take([]))
        result = fit(model, splits, threads=1)
        if result.stop == "interrupted":
            raise KeyboardInterrupt
        if "validation" in result.history and (later := result.history["stage"] == 2).any():
            losses.append(result.history["validation"][later])
        gain = _best(losses)[1].mean() if losses else 0.0
        is_clear = total >= _LARGE and gain > _ONE_FOLD_GAIN
        if is_clear or (len(losses) > 1 and not is_wanted and gain < _LEAST_GAIN / 4):
            break
    epochs, gains = _best(losses) if is_clear or len(losses) > 1 else (0, np.zeros(2))
    is_clear = is_clear or gains.mean() > max(_LEAST_GAIN, 2 * gains.std(ddof=1) / sqrt(len(gains)))
    if not (is_clear or is_wanted):
        return replace(first, interactions=None), "Cross-validation found no gain from interactions."
    # More rows make more updates in an epoch. They also overfit later, and gain from smaller steps.
    share = sqrt(len(train) / total)
    chosen = {"epochs": max(ceil(epochs * share), 1), "rate": float(f"{_RATE * share:.2g}")}
    if total >= _LARGE:
        chosen |= {"epochs": max(chosen["epochs"], _LARGE_EPOCHS), "batch": 2 * _BATCH}
    own = replace(own, settings={key: chosen.get(key, value) for key, value in own.settings.items()})
    note = f"Hidden nodes for interactions lower the cross-validated loss by {gains.mean():.0%}."
    return replace(first, interactions=own), note


def _trial_settings(own: Interactions) -> Document:
    epochs = own.settings.get("epochs", _FEWEST_EPOCHS)
    settings = {"optimizer": "adam", "rate": _RATE, "batch": _BATCH, "epochs": epochs}
    return settings | own.settings | {"patience": epochs // 4}


def _best(losses: list[Floats]) -> tuple[int, Floats]:
    """The best epoch, and each fold's gain there as a share of the loss at the start.

    One epoch may be lucky, so each is judged with its neighbours. A fold that stopped early stays as it ended.
    """
    length = max(map(len, losses))
    curves = np.array([np.pad(each, (0, length - len(each)), mode="edge") for each in losses])
    curves = np.nan_to_num(curves, nan=np.inf)
    nearby = [curves[:, epoch - epoch // 5 : epoch + epoch // 5 + 1].mean(axis=1) for epoch in range(length)]
    best = int(np.argmin(np.sum(nearby, axis=1)))
    return best, (curves[:, 0] - nearby[best]) / (curves[:, 0].mean() or 1)
