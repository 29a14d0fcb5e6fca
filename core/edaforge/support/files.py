"""Reading text files that may be compressed."""

import bz2
import gzip
import lzma
import os
import tomllib
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from edaforge.support.errors import InputError

MAX_CHARACTERS = 2**28
"""The longest text that is read, after decompression."""

MAX_TOML_CHARACTERS = 2**26
_PIECE = 2**20
_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".lzma": lzma.open,
}


def read_text(path: str | os.PathLike[str], limit: int = MAX_CHARACTERS) -> str:
    """The UTF-8 text of a file, decompressed according to its suffix, with "\\n" line ends.

    A byte that is not UTF-8 becomes U+FFFD: harmless in a comment, and no number elsewhere.
    """
    opener = _OPENERS.get(Path(path).suffix.lower(), open)
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            # In pieces, since one read would reserve memory for the whole limit.
            text = "".join(file.read(_PIECE) for _ in range(limit // _PIECE + 1))
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from None
    if len(text) > limit:
        raise InputError(f"{path} is longer than the limit of {limit:,} characters.")
    if "\0" in text:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8 or, if it is compressed, "
            f"end its name in {', '.join(_OPENERS)}."
        )
    return text


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The tables of a TOML file."""
    text = read_text(path, MAX_TOML_CHARACTERS)
    # Unlike in a file of numbers, a stray byte could end up inside a name or a command.
    if "\ufffd" in text:
        raise InputError(f"{path} is not UTF-8 text, which TOML requires.")
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
