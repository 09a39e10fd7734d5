"""Run a spec's `[[checks]]`: prove each one, or find a case that breaks it, or say how hard that was tried."""

from dataclasses import replace
from functools import cache

import numpy as np

from netspec.analysis import domain
from netspec.analysis.checking.cases import Domain
from netspec.analysis.checking.claims import Claim, read_claim
from netspec.analysis.checking.proofs import decide_quickly, search
from netspec.analysis.checking.verdict import Verdict
from netspec.data.encoding import Encoding
from netspec.model import rows
from netspec.model.model import Model
from netspec.sparse import Matrix


def validate_checks(net: Model) -> list[Claim]:
    """Raise for a check that names a word or an input wrongly. It needs no weights and no data."""
    return _claims(net, net.encoding)


def _claims(net: Model, encoding: Encoding) -> list[Claim]:
    if not net.spec.checks:
        return []
    everything = Domain(net, encoding)
    return [read_claim(everything, at) for at in range(len(net.spec.checks))]


def run_checks(net: Model, *, seen: Matrix | None = None, effort: float = 1.0) -> list[Verdict]:
    """Prove or refute each of a spec's `[[checks]]`.

    Parameters
    ----------
    net
        The network.
    seen
        The unscaled inputs of the training rows, [input, row], to save reading them again.
    effort
        Scales the search for a proof.

    Returns
    -------
    list[Verdict]
        Each has a `status`: "proved", "held" (on samples), "failed" or "waiting" (for training).

    Examples
    --------
    >>> net = netspec.load(netspec.new("car.toml", example="car").path)
    >>> netspec.run_checks(net)[0].status
    'proved'
    """
    claims, names = validate_checks(net), [check.name for check in net.spec.checks]
    if np.isnan(net.values).any() or not (net.encoding.is_fitted or rows.has_data(net.source)):
        unset = "some weights are unset" if np.isnan(net.values).any() else "a scale or fill is not fitted"
        return [Verdict(name, "waiting", f"waits for training: {unset}") for name in names]

    if claims and net.encoding.unfitted_fills:
        claims = _claims(net, net.fitted_encoding)

    @cache
    def known() -> Domain:
        return Domain(net, net.fitted_encoding, domain.known_inputs(net) if seen is None else seen)

    verdicts = []
    for at, claim in enumerate(claims):
        verdict = decide_quickly(claim)
        if verdict is None:
            if any(axis.limits == "none" for axis in claim.space.axes):
                claim = read_claim(known(), at)
                verdict = decide_quickly(claim)
            verdict = verdict or search(claim, effort)
            axes = [claim.space.axes[k] for k in claim.space.declared_order]
            if not verdict.failed:
                verdict = replace(verdict, within_rows=[axis.name for axis in axes if axis.limits == "rows"])
        verdicts.append(replace(verdict, name=names[at]))
    return verdicts
