"""The errors that a user can cause, and the hints that go with them."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A mistake in what the user gave. The command line prints its message as one line."""


class PluginError(InputError):
    """A plugin is unknown, broken, in conflict with another, or does not fit the run."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the known words, or else lists them."""
    words = sorted(known)
    nearest = difflib.get_close_matches(word, words, n=1)
    if nearest:
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(words)}." if words else "There are none."


def missing_extra(feature: str, package: str, extra: str) -> InputError:
    """The error for a feature whose optional dependency is not installed."""
    return InputError(
        f'{feature} needs {package}. Run `pip install ".[{extra}]"` in the edaforge checkout.'
    )
