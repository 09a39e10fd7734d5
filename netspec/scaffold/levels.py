"""Words that plainly have an order."""

import re

from netspec.data.tables.spelling import fold

_SCALES = [
    {word: rank for rank, alike in enumerate(scale.split()) for word in alike.split("/")}
    for scale in (
        "none vlow/verylow low med/medium/mid/moderate/normal/average high vhigh/veryhigh/severe extreme",
        "none/normal/absent minimal mild med/medium/moderate severe/high verysevere extreme/critical",
        "tiny/verysmall small med/medium big/large verylarge huge",
        "xxs xs s m l xl xxl",
        "verybad/verypoor bad/poor fair/average/ok good vgood/verygood excellent",
        "never rarely/seldom occasionally/sometimes often/frequently usually always",
        "stronglydisagree disagree neutral agree stronglyagree",
        "cold cool mild warm hot",
        "young middleaged old",
        "short medium long",
    )
]
"""Words with a slash between them have no sure order."""
_RANKED = re.compile(
    r"(?:(<)?=? ?(\d+(?:\.\d+)?)(?: ?[-–] ?\d+(?:\.\d+)?| ?(?:\+|more|or more))?|>=? ?(\d+))(?: ([^\W\d]+?)s?)?|more"
)


def in_order(words: list[str]) -> list[str] | None:
    """The words from least to most; None if there is any doubt."""
    keys = {word: re.sub(r"[\s_-]", "", fold(word)) for word in words}
    for scale in _SCALES:
        if len({scale[key] for key in keys.values() if key in scale}) == len(words):
            return sorted(words, key=lambda word: scale[keys[word]])
    ranks, units = {}, set()
    for word in words:  # 2, 4, more; 5more; <10, 10-19, 20+; 9 years, 10+ years
        if not (found := _RANKED.fullmatch(fold(word))):
            return None
        ranks[word] = (float(found[2] or found[3] or "inf"), bool(found[3]) - bool(found[1]), word)
        units.add(found[4])
    return sorted(words, key=ranks.__getitem__) if len(units - {None}) < 2 else None
