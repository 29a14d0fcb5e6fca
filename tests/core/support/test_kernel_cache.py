"""Kernels of a plugin package, in processes of their own, through upgrades and failing disks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import edaforge
from edaforge.compiled import inline, kernel
from edaforge.support import kernel_cache
from edaforge.support.fingerprints import fingerprint

SOURCES = {
    "mine/__init__.py": "",
    "mine/overloads.py": """
from numba.extending import overload
def offset(): ...
overload(offset)(lambda: lambda: 100)
""",
    "mine/kernels.py": """
from edaforge.compiled import kernel
from mine.overloads import offset
from theirs import LANES
@kernel
def answer(x):
    return x * LANES + offset()
""",
    "theirs.py": "LANES = 32\n",
}
CALL = "from mine.kernels import answer; print(answer(1), len(answer.stats.cache_hits))"


@pytest.fixture
def site(tmp_path):
    for name, text in SOURCES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def start(site, code=CALL):
    kept = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_CACHE")}
    environment = kept | {"XDG_CACHE_HOME": str(site / "home"), "PYTHONPATH": str(site)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-B", "-c", code], env=environment, cwd=site, **pipes)


def output(process):
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    return out.strip()


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_an_upgrade_of_any_source_replaces_the_kernel(site):
    shutil.copytree(
        Path(edaforge.__file__).parent, site / "edaforge", ignore=shutil.ignore_patterns("__pyc*")
    )
    assert output(start(site)) == "132 0"
    assert output(start(site)) == "132 1"
    edit(site / "theirs.py", "32", "16")
    assert output(start(site)) == "116 0"
    edit(site / "mine/overloads.py", "100", "200")
    assert output(start(site)) == "216 0"
    edit(site / "edaforge/support/pipeline.py", "import", "import ")
    assert output(start(site)) == "216 0"
    assert len(list(site.rglob("*.kernel"))) == 1


def test_processes_that_compile_at_once_leave_every_kernel_whole(site):
    arguments = ["1", "1.5"]
    racing = [start(site, CALL.replace("answer(1)", f"answer({x})")) for x in arguments]
    assert [output(process) for process in racing] == ["132 0", "148.0 0"]
    both = CALL.replace("answer(1)", "answer(1), answer(1.5)")
    assert output(start(site, both)) == "132 148.0 2"


@pytest.mark.skipif(sys.platform != "linux", reason="sets the user's cache folder and a size limit")
@pytest.mark.parametrize("trouble", ["no folder", "full disk"])
def test_a_run_needs_no_cache(site, trouble):
    code = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (100, 100)); " + CALL
    if trouble == "no folder":  # Files stand in the way, since permissions do not stop root.
        (site / "home").touch()
        (site / "mine/__pycache__").touch()
        code = CALL
    process = start(site, code)
    out, err = process.communicate(timeout=300)
    assert out == "132 0\n", err
    assert err.count("NUMBA_CACHE_DIR") == 1
    assert not [*site.rglob("*.kernel"), *site.rglob("*.partial")]


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    for name in "CACHE_DIR", "CACHE_LOCATOR_CLASSES":
        value = str(tmp_path) if name == "CACHE_DIR" else ""
        monkeypatch.setenv(f"NUMBA_{name}", value)
        monkeypatch.setattr(f"numba.config.{name}", value)
    return tmp_path


def scaled(factor):
    return kernel(lambda x: x * factor)


def test_a_damaged_file_is_compiled_again(own_cache):
    scaled(3)(2)
    [file] = own_cache.rglob("*.kernel")
    file.write_bytes(file.read_bytes()[:-100])
    for hits in 0, 1:
        again = scaled(3)
        assert (again(2), len(again.stats.cache_hits)) == (6, hits)


def test_closures_keep_a_file_each(own_cache):
    assert [scaled(factor)(2) for factor in (3, 4, 3)] == [6, 8, 6]
    assert len(list(own_cache.rglob("*.kernel"))) == 2


def test_a_cache_that_cannot_be_written_is_still_read(own_cache, monkeypatch):
    scaled(5)(2)
    monkeypatch.setattr(kernel_cache, "_write_whole", lambda *_: pytest.fail("a write"))
    monkeypatch.setattr(Path, "mkdir", lambda *_, **__: pytest.fail("a write"))
    assert scaled(5)(2) == 10


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("C = 1", "C = 1.0"),
        ("C = np.zeros(3)", "C = np.ones(3)"),
        ("C = namedtuple('A', 'x y')", "C = namedtuple('B', 'x y')"),
        ("C = namedtuple('A', 'x y')", "C = namedtuple('A', 'y x')"),
        ("C = inline(lambda: 1)", "C = inline(lambda: 2)"),
        ("C = kernel(lambda: 1, cache=False)", "C = kernel(lambda: 1, cache=False, fastmath=True)"),
    ],
)
def test_whatever_a_kernel_names_is_in_its_fingerprint(first, second):
    def of(text):
        names = {"__name__": "script", "np": np, "inline": inline, "kernel": kernel}
        exec(f"from collections import namedtuple\n{text}\ndef f(): return C", names)
        return fingerprint(names["f"])

    assert of(first) == of(first) != of(second)
