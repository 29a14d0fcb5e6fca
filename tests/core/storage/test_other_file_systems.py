"""What network file systems and Windows do, played by mocks."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

import edaforge as ef
from edaforge.storage.atomic import write_text, write_view
from edaforge.storage.locking import locked_folder

KILLED_HOLDER = """
import fcntl, os, pathlib, sys
from edaforge.storage.locking import locked_folder
def refuse(*_):
    raise OSError(int(sys.argv[2]), "no flock")
fcntl.flock = refuse
with locked_folder(pathlib.Path(sys.argv[1])):
    os._exit(0)
"""


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_folder_has_one_writer_without_flock(code, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    subprocess.run([sys.executable, "-c", KILLED_HOLDER, tmp_path, str(code)], check=True)
    for _ in range(2):
        with locked_folder(tmp_path), pytest.raises(ef.InputError, match="Another run"):
            locked_folder(tmp_path)


def hold_open(monkeypatch, refusals):
    """As on Windows, the next `refusals` replacements fail."""
    left, replace = iter(range(refusals)), Path.replace

    def refuse(self, target):
        if next(left, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", refuse)


def test_a_write_waits_for_a_reader(tmp_path, monkeypatch):
    hold_open(monkeypatch, 3)
    write_text(tmp_path / "file", "new")
    assert (tmp_path / "file").read_text() == "new"


def test_a_file_that_stays_open_keeps_its_text(tmp_path, monkeypatch, caplog):
    path = tmp_path / "history.csv"
    path.write_text("old")
    with monkeypatch.context() as patch:
        hold_open(patch, 10**9)
        with pytest.raises(PermissionError, match="history.csv"):
            write_text(path, "new", patience=0.05)
        write_view(path, "new")
        write_view(path, "newer")
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["old"]
    assert len(caplog.records) == 1
    write_view(path, "newest")
    assert path.read_text() == "newest"
