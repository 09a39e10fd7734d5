"""Colours. The hues are Okabe and Ito's, which stay distinct under the common kinds of colour blindness."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Theme:
    paper: str
    ink: str
    muted: str
    line: str
    positive: str
    negative: str
    accent: str
    keyword: str
    """For "and", "or" and their like, which must be legible on a shaded node."""
    more: tuple[str, ...]

    @property
    def series(self) -> tuple[str, ...]:
        return (self.positive, self.negative, self.accent, *self.more)

    def signed(self, amount: float) -> str:
        return self.positive if amount > 0 else self.negative if amount < 0 else self.line

    def tint(self, colour: str, strength: float) -> str:
        """The opaque colour that lies `strength` of the way from the paper to `colour`."""
        pairs = zip(bytes.fromhex(self.paper[1:]), bytes.fromhex(colour[1:]), strict=True)
        return "#" + bytes(round(start + (end - start) * strength) for start, end in pairs).hex()


THEMES = {
    "light": Theme(
        paper="#ffffff",
        ink="#1c2430",
        muted="#556070",
        line="#8b95a3",
        positive="#0072b2",
        negative="#d55e00",
        accent="#008f68",
        keyword="#00694c",
        more=("#cc79a7", "#e69f00", "#56b4e9", "#556070"),
    ),
    "dark": Theme(
        paper="#14181f",
        ink="#eef1f5",
        muted="#b0bac7",
        line="#737f8f",
        positive="#56b4e9",
        negative="#f5893d",
        accent="#2fc79b",
        keyword="#6fe0bd",
        more=("#e39ac3", "#f0e442", "#3f86d6", "#b0bac7"),
    ),
}
