"""`match(input, position, 'pattern')`, as one condition for each letter of the pattern."""

import re

from netspec.errors import listed, quoted
from netspec.spec.columns import Input
from netspec.spec.formula import FormulaError, Term
from netspec.spec.names import member

_NUCLEOTIDE_CODES = {"r": "ag", "y": "ctu", "m": "ac", "k": "gtu", "s": "cg", "w": "atu"}
_NUCLEOTIDE_CODES |= {"b": "cgtu", "d": "agtu", "h": "actu", "v": "acg"}
_USAGE = "write match(input, position, 'letters'), with . for any letter"


def is_match(term: Term) -> bool:
    return term.op == "call" and term.value.lower() == "match"


def letters_of(term: Term, inputs: dict[str, Input | None]) -> tuple[Term, ...]:
    """Terms of op "letter". Each has a value such as "-37c", and the members that satisfy it as its args."""
    if len(term.args) != 3 or term.args[2].op != "word":
        raise FormulaError(term, "calls match wrongly", _USAGE)
    name, start, pattern = term.args
    entry = inputs.get(name.value) if name.op == "name" else None
    if entry is None or not entry.sequence:
        raise FormulaError(name, "matches what is not a sequence", "name an input that has `sequence`")
    places, alphabet = entry.places, {letter.lower(): letter for letter in entry.sequence}
    number = start.args[0] if start.op == "negative" else start
    first = float(number.value) * (1 if number is start else -1) if number.op == "number" else 0.5
    span = f"its positions run from {places[0]} to {places[-1]}" + ", with no 0" * (
        places[0] < 0 < places[-1]
    )
    if first not in places:
        raise FormulaError(start, f"starts a match at no position of {quoted(name.value)}", span)
    places = places[places.index(int(first)) :]
    items = re.findall(r"\[[^\[\]]+\]|\S", pattern.value.lower())
    if len(items) > len(places):
        raise FormulaError(pattern, f"has a pattern that runs past the end of {quoted(name.value)}", span)
    is_nucleic = set(alphabet) in (set("acgt"), set("acgu"))
    found = []
    for place, item in zip(places, items, strict=False):
        if item == "." or (is_nucleic and item == "n"):
            continue
        letters = set(item[1:-1] or item)
        if is_nucleic and item in _NUCLEOTIDE_CODES:
            letters = alphabet.keys() & _NUCLEOTIDE_CODES[item]
        if unknown := sorted(letters - alphabet.keys()):
            message = f"has {quoted(unknown[0])}, which is not a letter of {quoted(name.value)}"
            raise FormulaError(pattern, message, f"use {listed(list(entry.sequence))}, or . for any letter")
        members = (member(name.value, f"{place}{alphabet[letter]}") for letter in sorted(letters))
        args = tuple(name._replace(value=each) for each in members)
        found.append(term._replace(op="letter", args=args, value=f"{place}{item}"))
    if not found:
        raise FormulaError(pattern, "has a pattern that names no letter", _USAGE)
    return tuple(found)
