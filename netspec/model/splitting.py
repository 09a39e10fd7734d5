"""A spec's own rows on their splits: as [data] says, and so that no test row is known to the network."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from netspec.data.dataset import Dataset
from netspec.data.encoding import Encoding
from netspec.data.split import TEST, VALIDATION, Splits, hold_out, leaks
from netspec.data.tables import Table
from netspec.errors import DataError, Problem, listed, quoted
from netspec.model import provenance, rows
from netspec.spec.source import Source

_SPLITS = ("train", "validation", "test")
_USUAL_TEST = 0.25


def split(source: Source, encoding: Encoding, table: Table | None = None) -> Splits:
    """`table` has the spec's own rows, if they have been read already."""
    parts = _read(source, encoding, rows.own_table(source, encoding) if table is None else table)
    splits = _drawn(source, encoding, parts)
    if provenance.is_trained(source.trained):
        splits = _verified(source, encoding, splits, parts)
    validation = splits.validation.take(~leaks(splits.validation, splits.train))
    leaked = leaks(splits.test, splits.train) | leaks(splits.test, validation)
    test = splits.test.take(~leaked) if leaked.any() else splits.test
    splits = replace(splits, validation=validation, test=test)
    return replace(
        splits,
        problems=source.locate_all(
            [*parts[0].table.warnings, *_doubts(source, encoding, splits, sum(map(len, parts)))]
        ),
    )


def _read(source: Source, encoding: Encoding, own: Table) -> list[Dataset]:
    """The data, and then any test file."""
    data, tables = source.spec.data, [own]
    if data.test_file is not None:
        tables.append(rows.read(source, encoding, source.existing_file("data", "test_file")))
    with source.locating():
        for table in tables:
            table.require(list(filter(None, (data.group, data.time))))
    parts = [rows.dataset(source, encoding, tables[0], complete=True)]
    parts += [rows.dataset(source, encoding.with_labels(tables[0]), t, complete=False) for t in tables[1:]]
    if data.time and len(tables) > 1:
        parts[1] = replace(parts[1], time=tables[1].times(data.time))
    return rows.clustered(source, encoding, *parts)


def _drawn(source: Source, encoding: Encoding, parts: list[Dataset]) -> Splits:
    data, (train, *others) = source.spec.data, parts
    validation = train.take([])
    if data.split is not None:
        codes = train.table.codes(data.split, _SPLITS)
        if (codes < 0).any():
            raise DataError(
                train.table.problem(int(codes.argmin()), data.split, "is empty", "write train or test")
            )
        train, validation, test = (train.take(codes == code) for code in range(len(_SPLITS)))
    elif others:
        (test,) = others
    else:
        share = data.test if data.test is not None else _USUAL_TEST if data.file else 0.0
        train, test = hold_out(train, encoding.targets, share, data.seed, TEST)
        if not len(test) and round(share * len(train)) and (column := data.time or data.group):
            key = "time" if data.time else "group"
            message = f"no test rows can be held out: column {quoted(column)} does not tell the rows apart"
            raise DataError(source.located(Problem(message, f"name another, or remove {key}", ("data", key))))
    return _with_validation(source, encoding, Splits(train, validation, test))


def _with_validation(source: Source, encoding: Encoding, splits: Splits) -> Splits:
    if len(splits.validation):
        return splits
    data = source.spec.data
    train, validation = hold_out(splits.train, encoding.targets, data.validation, data.seed, VALIDATION)
    return replace(splits, train=train, validation=validation)


def _verified(source: Source, encoding: Encoding, splits: Splits, parts: list[Dataset]) -> Splits:
    """The splits of a network that was trained already."""
    record, data, everything = source.trained, source.spec.data, parts[0]

    def is_as_trained(splits: Splits) -> bool:
        seen = splits.train.joined(splits.validation), rows.usable(encoding, splits.train)
        return any(provenance.is_trained_on(record, each) for each in seen)

    if is_as_trained(splits):
        return splits
    if everything.cluster.any() and data.split is None and data.test_file is None:
        # Training may not have kept these clusters together. What leaks is then left out of its test rows.
        plain = _drawn(source, encoding, [replace(everything, cluster=np.zeros_like(everything.cluster))])
        if is_as_trained(plain):
            return plain.mapped(lambda part: everything.take(part.rows))
    splits, unseen = replace(splits, is_as_trained=False), provenance.is_listed(record, splits.test)
    if (past := provenance.past(record, everything)) is not None:
        unseen |= ~leaks(splits.test, past)
    if unseen.all():
        return splits
    if (
        data.split is None
        and data.test_file is None
        and (held := provenance.is_listed(record, everything)).any()
    ):
        rest = everything.take(~held)
        redrawn = Splits(rest, rest.take([]), everything.take(held), provenance.is_trained_on(record, rest))
        return _with_validation(source, encoding, redrawn)
    return (
        replace(splits, test=splits.test.take(unseen)) if unseen.any() else replace(splits, is_unseen=False)
    )


def _doubts(source: Source, encoding: Encoding, splits: Splits, total: int) -> Iterator[Problem]:
    """What the user should know before trusting a score on the rows held out."""
    data = source.spec.data
    if len(splits.test):
        yield from rows.no_positives(encoding, splits.test)
    if len(splits.test) and not splits.is_unseen:
        message = "the network may have been trained on these rows, so none of them is a test row"
        hint = "they are not the rows that it records; for a test score, train the spec that you wrote"
        yield Problem.warning("other rows", message, hint, ("data",))
    elif len(splits.test) and not splits.is_as_trained:
        message = "the rows have changed since training, so only those that it surely never saw are test rows"
        yield Problem.warning(
            "other rows", message, "for a fresh split, train the spec that you wrote", ("data",)
        )
    if left_out := total - sum(map(len, splits)):
        roles = [key for key in ("group", "time") if getattr(data, key)]
        causes = ["are copies of training rows"] if data.split or data.test_file or not roles else []
        causes += [f"share their {quoted(data.group)} with another split"] * bool(data.group)
        causes += ["would let training see the future"] * bool(data.time)
        causes += ["may have been trained on"] * (not splits.is_as_trained)
        message = f"{left_out:,} of {total:,} rows are left out: they {' or '.join(causes)}"
        hint = f"to use them, remove {listed(roles)} from [data]" if roles else "they are not scored"
        yield Problem.warning("seen rows", message, hint, ("data", *roles[:1]))
