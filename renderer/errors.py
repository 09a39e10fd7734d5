"""The one error that drawing raises."""

from collections.abc import Collection


class RenderError(Exception):
    """A picture could not be made. The message gives the cause and the fix."""


def require_choice(what: str, found: object, choices: Collection[str]) -> None:
    if found not in choices:
        raise RenderError(f'there is no {what} "{found}"; choose one of {", ".join(choices)}')
