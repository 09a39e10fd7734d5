"""Networks as SNNS, JavaNNS and RSNNS save them: a header, and then sections that are tables."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from netspec.errors import listed, quoted
from netspec.formats.draft import Draft, finite, free_name, refusal, whole
from netspec.formats.simulators.units import CUT_SHORT, STEPS, Sum, Unit, assembled
from netspec.spec.text import Document

# The activation, and whether the unit's bias is added to its sum.
_ACTIVATIONS = {
    "Act_Logistic": ("sigmoid", True),
    "Act_TanH": ("tanh", True),
    "Act_Identity": ("linear", False),
    "Act_IdentityPlusBias": ("linear", True),
}
_IN_STEPS = ("Synchonous_Order", "Synchronous_Order")  # SNNS writes the first
# Under these, units do only what their own functions say; others pick a winner. Each tells whether a unit may read
# another one too early, and get its value for the pattern before: from their numbers, and the source's type.
_UPDATES: dict[str, Callable[[int, int, str], bool]] = {
    **dict.fromkeys(("Topological_Order", "CC_Order"), lambda source, target, kind: False),
    "JE_Order": lambda source, target, kind: kind == "sh",  # context units are updated last
    "Serial_Order": lambda source, target, kind: source > target,
    **dict.fromkeys((*_IN_STEPS, "Random_Order", "Random_Permutation"), lambda source, target, kind: True),
}
_SKIP_SPECIAL = ("Topological_Order", "JE_Order")
"""These never update a unit of the plain type "s", so it keeps the activation that it was saved with."""


class _Row(NamedTuple):
    line: int
    cells: dict[str, str]


def draft(lines: list[str]) -> Draft:
    """Units keep their names. One with no name, or with another's, is called unit7 after its number."""
    header = {
        " ".join(key.split()): value.strip()
        for key, _, value in (line.partition(":") for line in lines[::-1])
    }
    sections = _sections(lines)
    if "unit definition" not in sections:
        raise refusal("has no unit definition section", CUT_SHORT)
    if "time delay" in sections:
        raise refusal("has time delays, which netspec cannot represent")
    if (update := header.get("update function") or "Topological_Order") not in _UPDATES:
        message = f"has the update function {quoted(update)}, which netspec cannot represent"
        raise refusal(message, f"it has {listed(list(_UPDATES))}")
    for line, cells in [*sections["unit definition"], *sections.get("connection definition", [])]:
        if site := cells.get("sites") or cells.get("site"):
            raise refusal(
                f"has the site {quoted(site.rstrip(','))}, which netspec cannot represent", line=line
            )
    rows = {
        whole(row.cells.get("no.", ""), "a unit's number", row.line): row
        for row in sections["unit definition"]
    }
    names = _names(rows)
    links = _links(sections.get("connection definition", []), names)
    for what, count in (("units", len(rows)), ("connections", sum(map(len, links.values())))):
        if (stated := whole(header.get(f"no. of {what}", ""), f"no. of {what}")) != count:
            raise refusal(f"has {count:,} {what}, but its header says {stated:,}", CUT_SHORT)

    defaults = next((row.cells for row in sections.get("unit default", [])), {})
    types = {row.cells.get("name"): row.cells for row in sections.get("type definition", [])}
    readers: dict[str, list[int]] = {}
    for target, sources in links.items():
        for source, _ in sources:
            readers.setdefault(source, []).append(target)
    inputs, outputs, units, skipped, has_steps = {}, {}, [], [], False
    for number, (line, own) in rows.items():
        name, unit = names[number], Unit(names[number])
        if "typeName" in own and own["typeName"] not in types:
            raise refusal(f"unit {quoted(name)} has the unknown type {quoted(own['typeName'])}", line=line)
        cells = defaults | types.get(own.get("typeName", ""), {}) | own
        kind = _one_of(cells, "st", ("i", "h", "o", "s", "si", "sh", "so"), name, line)[-1]
        _one_of(cells, "out func", ("Out_Identity",), name, line)
        if kind == "i":
            inputs[name] = dict[str, str]()
            if number in links:
                raise refusal(f"a connection leads into the input unit {quoted(name)}", line=line)
            continue
        if kind == "s" and update in _SKIP_SPECIAL:
            units.append(
                (unit, Sum(bias=finite(cells.get("act"), f"the activation of {quoted(name)}", line)))
            )
            skipped.append(name)
            continue
        if cells["st"].startswith("s") and update == "CC_Order":
            message = (
                f"unit {quoted(name)} is a candidate of cascade correlation, which netspec cannot represent"
            )
            raise refusal(message, "let SNNS finish training, and save again", line)
        for target in readers.get(name, []):
            if update in _IN_STEPS:
                has_steps = True
            elif _UPDATES[update](number, target, cells["st"]):
                message = (
                    f"under the update function {quoted(update)}, unit {quoted(names[target])} can get the value"
                    f" that {quoted(name)} had a step before, a delay which netspec cannot represent"
                )
                hint = "for the values that a steady input settles to, change it to Synchonous_Order"
                raise refusal(message, hint, line)
        if update in _IN_STEPS and name in readers:
            unit.start = finite(cells.get("act"), f"the activation of {quoted(name)}", line)
        activation, has_bias = _ACTIVATIONS[_one_of(cells, "act func", tuple(_ACTIVATIONS), name, line)]
        bias = finite(cells.get("bias"), f"the bias of {quoted(name)}", line) if has_bias else 0.0
        units.append((unit, unit(activation, Sum.of(links.get(number, []), bias))))
        if kind == "o":
            outputs[name] = dict[str, str]()
    notes = (
        [f"SNNS never updates {listed(skipped)} (type s), so the saved activation stays."] if skipped else []
    )
    notes += [STEPS.format("one update, from the saved activations")] * has_steps
    tables: dict[str, Document] = {"loops": {}} if has_steps else {}
    return assembled(inputs, units, outputs, header.get("network name", ""), notes, **tables)


def _sections(lines: list[str]) -> dict[str, list[_Row]]:
    """Each table has a line of headings, and its rows between two rules. A row with no bar goes on the last."""
    sections: dict[str, list[_Row]] = {}
    title, headings, rules = "", list[str](), 2
    for at, line in enumerate(lines, 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if rules >= 2:
            if found := re.fullmatch(r"\s*([\w ]{1,40}) section\s*:\s*", line):
                title, headings, rules = found[1], [], 0
                sections[title] = []
        elif re.fullmatch(r"\s*--[-|\s]*", line):
            rules += 1
        elif not rules:
            headings = [" ".join(cell.split()) for cell in line.split("|")]
        elif headings:
            cells = line.split("|") if "|" in line else [""] * (len(headings) - 1) + [line]
            sections[title].append(
                _Row(at, {h: c.strip() for h, c in zip(headings, cells, strict=False) if c.strip()})
            )
    if rules < 2:
        raise refusal(f"the {title} section does not end", CUT_SHORT, len(lines))
    return sections


def _names(rows: dict[int, _Row]) -> dict[int, str]:
    counts = Counter(row.cells.get("unitName") for row in rows.values())
    names: dict[int, str] = {}
    taken: set[str] = set()
    for number, row in rows.items():
        own = row.cells.get("unitName")
        names[number] = free_name(own if own and counts[own] == 1 else f"unit{number}", taken)
        taken.add(names[number])
    return names


def _links(rows: list[_Row], names: dict[int, str]) -> dict[int, list[tuple[str, float]]]:
    def unit(text: str, line: int) -> int:
        if (number := whole(text, "a unit's number", line)) not in names:
            raise refusal(f"there is no unit {number}", line=line)
        return number

    links: dict[int, list[tuple[str, float]]] = {}
    target = ""
    for line, cells in rows:
        target = cells.get("target", target)
        for link in filter(str.strip, cells.get("source:weight", "").split(",")):
            source, _, weight = link.partition(":")
            links.setdefault(unit(target, line), []).append(
                (names[unit(source, line)], finite(weight, "a weight", line))
            )
    return links


def _one_of(cells: dict[str, str], key: str, known: tuple[str, ...], name: str, line: int) -> str:
    if (value := cells.get(key, "")) not in known:
        message = f"unit {quoted(name)} has the {key} {quoted(value)}, which netspec cannot represent"
        raise refusal(message, f"it has {listed(known)}", line)
    return value
