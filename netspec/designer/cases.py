"""The case that flows through the diagram: from the controls, or from a row of the data."""

from collections.abc import Mapping

import numpy as np

from netspec.designer.design import Design
from netspec.designer.documents import refusal
from netspec.model import rows
from netspec.spec.columns import EMPTY_NUMBER
from netspec.spec.text import Document

Case = dict[str, float | str]
EMPTY = ""


def whole_case(design: Design, moved: Mapping[str, float | str]) -> Case:
    """The inputs that were not `moved` are where their controls start."""
    return {
        control.name: EMPTY if moved.get(control.name) == EMPTY else control.held(moved.get(control.name))
        for control in design.survey.controls
    }


def still_held(design: Design, hold: Mapping[str, float] | None) -> dict[str, float]:
    """The page may still hold a node that an edit has taken away."""
    return {name: value for name, value in (hold or {}).items() if len(design.network.graph.nodes(name))}


def controls_json(design: Design) -> list[Document]:
    net, seen = design.net, design.survey.seen
    if net is None:
        return []
    optional, switches = set(), set()
    for field in net.encoding.fields:
        names = {net.graph.names[at]: at for at in field.features}
        if field.missing in ("mean", "value"):
            optional |= {field.name, *names}
        if seen is not None and not field.words:
            switches |= {name for name, at in names.items() if np.isin(seen[at], (0, 1)).all()}
    return [
        {
            **(each._replace(step=1) if each.name in switches else each)._asdict(),
            "mayBeEmpty": each.name in optional,
        }
        for each in design.survey.controls
    ]


def row_case(design: Design, row: int) -> Document:
    """The inputs of a row, counted from 1, and what the data says its outputs are."""
    net, splits = design.network, design.survey.splits
    table = splits["train"].table if "train" in splits else rows.own_table(net.source, net.encoding)
    if not 1 <= row <= len(table):
        raise refusal(f"the data has rows 1 to {len(table):,}")
    one, case = table.take([row - 1]), Case()
    raw = net.encoding.read(one)[:, 0]
    is_empty = np.isnan(raw) | (raw == EMPTY_NUMBER)
    for field in net.encoding.fields:
        features = list(field.features)
        if field.words:
            case[field.name] = EMPTY if is_empty[features].any() else field.word(raw[features])
        else:
            case |= {net.graph.names[at]: EMPTY if is_empty[at] else float(raw[at]) for at in features}
    known = [target for target in net.encoding.targets if one.find(target.column)]
    return {"case": case, "actual": {target.name: one.head(target.column, 1)[0] for target in known}}
