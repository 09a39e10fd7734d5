"""What to draw, and how."""

from collections.abc import Sequence
from dataclasses import dataclass

from renderer.errors import RenderError, require_choice
from renderer.themes import THEMES
from renderer.views import VIEWS


@dataclass(frozen=True)
class Options:
    """The choices behind one diagram.

    Parameters
    ----------
    view
        "structure", "weights", "case", "change" or "importance". "auto" is "case" if nodes have values,
        "weights" if any weight is set, and otherwise "structure".
    theme
        "light" or "dark".
    legend
        Whether to explain the styles that occur.
    around, depth
        Draw only what lies within `depth` edges upstream or downstream of this node or group, or of
        these. A label serves as a name.
    through
        Draw only the paths through these nodes or groups. If they would not fit a page, the weaker ones
        upstream are left out.
    top
        Draw only this many edges, the strongest by the view's measure.
    fold
        True folds every group into a box, False folds nothing, None folds what would be illegible.
    """

    view: str = "auto"
    theme: str = "light"
    legend: bool = True
    around: str | Sequence[str] | None = None
    depth: int = 1
    top: int | None = None
    fold: bool | None = None
    through: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        require_choice("view", self.view, ["auto", *VIEWS])
        require_choice("theme", self.theme, THEMES)
        if self.depth < 0:
            raise RenderError(f"depth counts edges, so it must be 0 or more, not {self.depth}")
        if self.top is not None and self.top < 1:
            raise RenderError(f"top counts the edges to keep, so it must be 1 or more, not {self.top}")
