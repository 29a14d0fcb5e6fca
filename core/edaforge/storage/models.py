"""A model in a file of its own, in the format that the file's name asks for."""

import os
import zipfile
from pathlib import Path

from edaforge import inference
from edaforge.models.base import Model
from edaforge.storage import format_1
from edaforge.storage.atomic import write_text
from edaforge.storage.codec import ArrayTable, decoded, encoded
from edaforge.storage.container import Container, reading
from edaforge.support.errors import InputError
from edaforge.support.files import read_text

#: Endings that promise a format which is not written.
_OTHER_FORMATS = {
    *(".bifxml", ".dot", ".dsc", ".net", ".xdsl", ".xml", ".xmlbif"),
    *(".bz2", ".csv", ".gz", ".json", ".lzma", ".pickle", ".pkl", ".txt", ".xz"),
}


def save_model(model: Model, file: str | os.PathLike[str]) -> None:
    """Write `model` to `file`: as BIF for `.bif`, as UAI for `.uai`, and else in our own `.npz`."""
    path = Path(file)
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"Cannot write a model as {suffix}. End the name in .npz, .bif or .uai.")
    if suffix == ".bif":
        from edaforge.models.bif import bif_text

        write_text(path, bif_text(model))
    elif suffix == ".uai":
        inference.write_uai(model, path)
    else:
        table = ArrayTable()
        Container.of("model", table.arrays, model=encoded(model, table)).write(path)


def load_model(file: str | os.PathLike[str]) -> Model:
    """The model that `save_model` or a run wrote. A BIF or UAI file may be compressed."""
    path = Path(file)
    suffixes = [] if zipfile.is_zipfile(path) else [each.lower() for each in path.suffixes[-2:]]
    if ".bif" in suffixes:
        from edaforge.models.bif import parse_bif

        return parse_bif(read_text(path), str(path))
    if ".uai" in suffixes:
        return inference.read_uai(path)
    container = Container.read(path, "model")
    with reading(path, "model"):
        if container.document["version"] == 1:
            return format_1.tree_in(container)["model"]
        return decoded(container.document["model"], container.arrays)
