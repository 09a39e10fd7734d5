"""The one error that drawing raises."""

from collections.abc import Collection, Sized


class RenderError(Exception):
    """A picture could not be made. The message gives the cause and the fix."""


def require_choice(what: str, found: object, choices: Collection[str]) -> None:
    if found not in choices:
        raise RenderError(f'there is no {what} "{found}"; choose one of {", ".join(choices)}')


def require_some(what: str, things: Sized) -> None:
    if len(things) == 0:
        raise RenderError(f"there are no {what} to plot; give at least one")
