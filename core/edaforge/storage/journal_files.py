"""The journal on disk: blocks of evaluations, appended as they finish and never changed.

Each sitting of a run has one file of values, and numbered files of rows, which are deleted once
the run no longer keeps their rows. A block in the file of values is

    the length and CRC-32 of the rest; the length of a JSON header; the header; the columns

The header gives each column's type and shape, and where the block's rows are.
"""

import contextlib
import json
import math
import os
import re
import secrets
import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from edaforge.data.blocks import Block, joined, size_of, taken
from edaforge.spaces.descriptions import plain

ROW_FILE_BYTES = 1 << 26
_FILE_NAME = re.compile(r"journal-([0-9a-f]{8})-(?:values|rows-[0-9]+)\.bin")
_FRAME, _HEADER_LENGTH = struct.Struct("<QI"), struct.Struct("<I")


def _values_file(folder: Path, sitting: str) -> Path:
    return folder / f"journal-{sitting}-values.bin"


def _rows_file(folder: Path, sitting: str, number: int) -> Path:
    return folder / f"journal-{sitting}-rows-{number}.bin"


def new_sitting() -> str:
    """A name for the files of one sitting. No checkpoint of another can take them for its own."""
    return secrets.token_hex(4)


def journal_files(folder: Path) -> dict[Path, str]:
    """The journal's files, and the sitting of each."""
    matches = {file: _FILE_NAME.fullmatch(file.name) for file in folder.glob("journal-*")}
    return {file: match[1] for file, match in matches.items() if match}


class JournalWriter:
    """One thread at a time may call `append`. Any may call `sync` meanwhile."""

    def __init__(self, folder: Path, sitting: str) -> None:
        self._folder, self._sitting = folder, sitting
        # Unbuffered, so that a forked worker has nothing of ours to flush.
        self._values = _values_file(folder, sitting).open("wb", buffering=0)
        self._row_files: dict[int, BinaryIO] = {}
        self._last_ids: dict[int, int] = {}
        self._number = self._end = 0

    def append(self, block: Block, source_names: Sequence[str]) -> None:
        """The rows `x`, if the block has them, are packed already."""
        header: dict[str, Any] = {"sources": list(source_names), "columns": {}}
        columns = []
        for name, column in block.items():
            if name == "x":
                header["rows"] = self._append_rows(column, int(block["id"].max()))
            elif column.dtype.hasobject:
                header.setdefault("objects", {})[name] = plain(list(column))
            else:
                header["columns"][name] = _form(column)
                columns.append(_bytes_of(column))
        text = json.dumps(header).encode()
        payload = b"".join([_HEADER_LENGTH.pack(len(text)), text, *columns])
        self._values.seek(self._end)  # over a block that an error cut short
        _write_all(self._values, _FRAME.pack(len(payload), zlib.crc32(payload)) + payload)
        self._end = self._values.tell()

    def _append_rows(self, rows: np.ndarray, last_id: int) -> dict[str, Any]:
        file = self._row_files.get(self._number)
        if file is None or file.tell() >= ROW_FILE_BYTES:
            self._number += 1
            path = _rows_file(self._folder, self._sitting, self._number)
            file = self._row_files[self._number] = path.open("wb", buffering=0)
        self._last_ids[self._number] = max(last_id, self._last_ids.get(self._number, last_id))
        content, start = _bytes_of(rows), file.tell()
        _write_all(file, content)
        return {
            "file": self._number,
            "start": start,
            "crc": zlib.crc32(content),
            "form": _form(rows),
        }

    def sync(self) -> None:
        """Wait until the disk has what was appended."""
        for file in [*self._row_files.values(), self._values]:
            with contextlib.suppress(ValueError):  # it has just been dropped
                os.fsync(file.fileno())
                if hasattr(os, "posix_fadvise"):  # so that the next blocks reuse the cache's pages
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def drop_rows_before(self, first_id: int) -> None:
        """Delete the full files that hold only rows of lower ids."""
        for number, last_id in list(self._last_ids.items()):
            if last_id < first_id and number != self._number:
                del self._last_ids[number]
                self._row_files.pop(number).close()
                with contextlib.suppress(PermissionError):  # on Windows, while it is being read
                    _rows_file(self._folder, self._sitting, number).unlink()

    def close(self) -> None:
        for file in [*self._row_files.values(), self._values]:
            file.close()


def _form(array: np.ndarray) -> list[Any]:
    return [array.dtype.str, array.shape]


def _bytes_of(array: np.ndarray) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _write_all(file: BinaryIO, content: bytes | memoryview) -> None:
    rest = memoryview(content)
    try:
        while len(rest):
            rest = rest[file.write(rest) :]
    except OSError as error:
        raise OSError(error.errno, error.strerror, file.name) from error


def read_journal(folder: Path, sitting: str) -> tuple[Block, Block, list[str]]:
    """All evaluations by rising id, those that still have their packed rows, and the sources.

    Reading ends at a torn block.
    """
    blocks, with_rows, source_names = [], [], []
    for header, block in _blocks(_values_file(folder, sitting)):
        blocks.append(block)
        source_names = header["sources"]
        if "rows" in header and (rows := _rows(folder, sitting, header["rows"])) is not None:
            with_rows.append({"id": block["id"], "cost": block["cost"], "x": rows})
    return _by_id(joined(blocks)), _by_id(joined(with_rows)), source_names


def _by_id(block: Block) -> Block:
    """The first of each id: a call may be stored before its neighbours, and again with them."""
    if not size_of(block) or (np.diff(block["id"]) > 0).all():
        return block
    return taken(block, np.unique(block["id"], return_index=True)[1])


def _blocks(path: Path) -> Iterator[tuple[dict[str, Any], Block]]:
    content, start = memoryview(path.read_bytes() if path.exists() else b""), 0
    while start + _FRAME.size <= len(content):
        length, crc = _FRAME.unpack_from(content, start)
        payload = content[start + _FRAME.size : start + _FRAME.size + length]
        if not length or len(payload) < length or zlib.crc32(payload) != crc:
            return
        start += _FRAME.size + length
        position = _HEADER_LENGTH.size + _HEADER_LENGTH.unpack_from(payload)[0]
        header, block = json.loads(bytes(payload[_HEADER_LENGTH.size : position])), {}
        for name, form in header["columns"].items():
            block[name] = _array(payload[position:], form)
            position += block[name].nbytes
        for name, items in header.get("objects", {}).items():
            block[name] = np.fromiter(items, object, len(items))
        yield header, block


def _array(content: bytes | memoryview, form: list[Any]) -> np.ndarray:
    return np.frombuffer(content, form[0], math.prod(form[1])).reshape(form[1])


def _rows(folder: Path, sitting: str, place: dict[str, Any]) -> np.ndarray | None:
    dtype, shape = place["form"]
    try:
        with _rows_file(folder, sitting, int(place["file"])).open("rb") as file:
            file.seek(place["start"])
            content = file.read(np.dtype(dtype).itemsize * math.prod(shape))
    except FileNotFoundError:
        return None
    return _array(content, place["form"]) if zlib.crc32(content) == place["crc"] else None
