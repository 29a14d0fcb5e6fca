"""A file of plain arrays and one JSON document, as a NumPy `.npz` archive."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edaforge.storage.atomic import replacing
from edaforge.support.errors import InputError

FORMAT_VERSION = 2


class Container(NamedTuple):
    """`document` has the `content`, the format's `version`, and trees that refer to `arrays`."""

    document: dict[str, Any]
    arrays: dict[str, np.ndarray]

    @classmethod
    def of(cls, content: str, arrays: dict[str, np.ndarray], **trees: Any) -> "Container":
        return cls({"content": content, "version": FORMAT_VERSION, **trees}, arrays)

    def write(self, path: Path) -> None:
        """Replace the file, atomically."""
        text = np.frombuffer(json.dumps(self.document).encode(), np.uint8)
        arrays: dict[str, Any] = self.arrays | {"json": text}
        with replacing(path) as file:
            np.savez(file, **arrays)

    @classmethod
    def read(cls, path: Path, content: str) -> "Container":
        """A file of this format or an earlier one."""
        with reading(path, content), path.open("rb") as file:
            zipfile.ZipFile(file).close()  # NumPy would try other formats
            file.seek(0)
            arrays = dict(np.load(file, allow_pickle=False))
            document = json.loads(arrays.pop("json").tobytes())
            if document["version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {document['version']}, but this edaforge "
                    f"reads up to {FORMAT_VERSION}. Upgrade edaforge."
                )
            if document["content"] != content:
                raise InputError(f"{path} holds a {document['content']}, not a {content}.")
        return cls(document, arrays)


@contextmanager
def reading(path: Path, content: str) -> Iterator[None]:
    """Turns what a damaged file raises into an error that names it."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, EOFError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not an edaforge {content}: {error}") from None
