"""How much of the targets each input and node of a network accounts for by itself."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from netspec.analysis.domain import thinned
from netspec.arrays import Floats
from netspec.data.dataset import Dataset
from netspec.model.grouping import grouping
from netspec.model.model import Model
from netspec.sparse import PartlySparse, sparse_features

_CELLS, _LEAST_ROWS = 10_000_000, 500
_ROUNDING = 1e-12


def explained(model: Model, data: Dataset) -> Floats:
    """[group]: the squared correlation with a target, averaged over the targets and their classes.

    A group's members are standardised, and added up in proportion to their own correlations: this is the first
    component of partial least squares. Groups are in the order of `grouping`.
    """
    groups, is_word = grouping(model), sparse_features(data.matrix)
    words, members = np.flatnonzero(is_word), np.concatenate(groups.members)
    kept, weight = thinned(data.weight, max(_CELLS // (model.graph.plan.nodes - len(words)), _LEAST_ROWS))
    members, inputs = members[~np.isin(members, words)], model.fitted_encoding.filled(data.matrix[:, kept])
    values, (run, of) = Model.run(model, inputs, members), np.unique(groups.of[members], return_inverse=True)
    shares = []
    for target in data.targets[:, kept]:
        if (known := ~np.isnan(target) & (weight > 0)).any():
            w = weight[known] / weight[known].sum()
            x, (y,) = _standard(values[:, known], w), _standard(target[None, known], w)
            combined = csr_array((x @ (w * y), (of, np.arange(len(of))))) @ x
            share = np.zeros(len(groups.names))
            share[run] = np.square(_standard(combined, w) @ (w * y))
            if isinstance(inputs, PartlySparse):
                share[groups.of[words]] = _explained_by_words(inputs.sparse[:, known], y, w)
            shares.append(share)
    return np.mean(shares, axis=0) if shares else np.zeros(len(groups.names))


def _explained_by_words(words: Any, y: Floats, weight: Floats) -> Floats:
    """[word], from a sparse matrix of 0 and 1, [word, row], and a standardised target."""
    mean = words @ weight
    variance = mean * (1 - mean)
    return np.asarray(np.square(words @ (weight * y)) / np.where(variance > _ROUNDING, variance, np.inf))


def group_graph(model: Model) -> Any:
    """A networkx graph of the groups that reach an output, in which the classes of an output are one node.

    Each node has a `kind`, a `label`, and its place `at` among the shares that `explained` gives.
    """
    import networkx as nx

    groups, plan, graph = grouping(model), model.graph.plan, nx.DiGraph()
    reaches, names = model.graph.upstream(model.encoding.scored), list(groups.names)
    for at, members in enumerate(groups.members):
        kind = "hidden" if groups.is_hidden[at] else "input" if members[0] < plan.inputs else "output"
        label = groups.labels[at]
        if kind == "output" and (entry := model.graph.entry(members[0])).name in model.spec.outputs:
            names[at], label = entry.name, entry.settings.label or entry.name
        if reaches[members].any():
            graph.add_node(names[at], kind=kind, label=label, at=at)
    links = groups.links(plan.source[reaches[plan.target]], plan.target[reaches[plan.target]])
    ends = ((names[a], names[b]) for a, b in zip(links.source.tolist(), links.target.tolist(), strict=True))
    graph.add_edges_from(pair for pair in ends if pair[0] != pair[1])
    return graph


def _standard(values: Floats, weight: Floats) -> Floats:
    """[any, row], with mean 0 and variance 1. What is not finite, or varies only by rounding, becomes 0."""
    known = np.isfinite(values)
    values = np.where(known, values, 0.0)
    with np.errstate(all="ignore"):
        mean = (values @ weight / (known @ weight))[:, None]
        centred = np.where(known, values - mean, 0.0)
        spread = np.sqrt(np.square(centred) @ weight)[:, None]
        return np.where(spread > _ROUNDING * abs(mean), centred / spread, 0.0)
