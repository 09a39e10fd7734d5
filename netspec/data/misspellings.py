"""Whether a label is a misspelling of another."""

from netspec.data.tables import fold

_RARER = 4


def is_misspelling(word: str, count: int, other: str, other_count: int) -> bool:
    """Stray punctuation always is. One wrong letter is only in a far rarer word: "vgood" is not "good"."""
    word, other = fold(word), fold(other)
    if word.strip(".,;:!'\"` ") == other.strip(".,;:!'\"` ") != "":
        return True
    if count * _RARER > other_count or max(len(word), len(other)) < 3:
        return False
    while word and word[:1] == other[:1]:
        word, other = word[1:], other[1:]
    while word and word[-1:] == other[-1:]:
        word, other = word[:-1], other[:-1]
    is_one_edit = max(len(word), len(other)) == 1 or (len(word) == 2 and word == other[::-1])
    return is_one_edit and (word + other).isalpha()
