"""Refining a theory with few rows (Towell, Shavlik and Noordewier): promoters and splice junctions."""

import numpy as np
from netspec.examples.reporting import Study

import netspec

study = Study(__file__, __doc__, kbann="UCI's promoters.data and splice.data")
if not study.options.kbann:
    raise SystemExit("this study needs UCI's promoters.data and splice.data: give their folder with --kbann")


def read(name):
    """[row, column]: the class, the name and the sequence."""
    try:
        lines = (study.options.kbann / name).read_text("utf-8").splitlines()
    except (OSError, UnicodeError) as error:
        raise SystemExit(f"cannot read {name}: {error}") from None
    rows = [[cell.strip() for cell in line.split(",")] for line in lines if line.strip()]
    if not rows or any(len(row) != 3 for row in rows):
        raise SystemExit(f"each line of {name} must hold a class, a name and a sequence")
    return np.array(rows)


def columns(rows):
    return {"class": rows[:, 0], "dna": rows[:, 2]}


def plain(theory, size):
    """The same inputs and outputs, with one hidden layer in place of the rules."""
    document = theory.source.document
    nodes = {"hidden": {"from": "inputs", "size": size}} | {
        name: {"from": "hidden"} for name in document["outputs"]
    }
    return netspec.from_dict({**document, "nodes": nodes})


def promoter_errors(net, rows):
    return int(((net.predict(columns(rows))["promoter"] >= 0.5) != (rows[:, 0] == "+")).sum())


def promoters():
    """Leave one out; at the reduced size, four folds."""
    rows, theory = read("promoters.data"), study.load("promoters")
    fold = np.arange(len(rows)) % (4 if study.quick else len(rows))
    table = [{"model": "the theory, untrained", "errors": promoter_errors(theory, rows), "by seed": ""}]
    for name, net in {"the theory, trained": theory, "16 hidden nodes": plain(theory, 16)}.items():
        errors = [
            sum(
                promoter_errors(net.train(columns(rows[fold != k]), seed=seed).network, rows[fold == k])
                for k in np.unique(fold)
            )
            for seed in range(1 if study.quick else 3)
        ]
        table.append({"model": name, "errors": np.mean(errors), "by seed": ", ".join(map(str, errors))})
    study.table("promoters", table)


def splice_error(net, rows):
    answer = net.predict(columns(rows))
    scores = [np.full(len(rows), 0.5), answer["donor"], answer["acceptor"]]
    return np.mean(np.array(["N", "EI", "IE"])[np.argmax(scores, axis=0)] != rows[:, 0])


def splice():
    """On every other row, from the first. The others served to choose how soft rules decay."""
    rows, theory = read("splice.data")[::2], study.load("splice").overlay({"data.test": 0})
    draws = [np.random.default_rng(seed).permutation(rows) for seed in range(2 if study.quick else 10)]
    errors = {"the theory, untrained": [splice_error(theory, draw[50:]) for draw in draws]}
    for name, net in {"the theory, trained": theory, "16 hidden nodes": plain(theory, 16)}.items():
        errors[name] = [splice_error(net.train(columns(draw[:50])).network, draw[50:]) for draw in draws]
    table = [{"model": k, "error": np.mean(e), "least": min(e), "most": max(e)} for k, e in errors.items()]
    study.table("splice", table, percent="error|least|most")


splice()
promoters()
