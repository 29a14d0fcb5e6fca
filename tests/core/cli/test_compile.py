import errno
from pathlib import Path

from edaforge.support import kernel_cache

PLUGINS = """
import numpy as np
import edaforge as ef

class Noting(ef.Learner):
    def fit(self, data, space, context):
        with open("rows.txt", "a") as file:
            print(data.dtype, file=file)
        return ef.plugin("univariate").fit(data, space, context)

class Broken(ef.Learner):
    def fit(self, data, space, context):
        raise ZeroDivisionError

@ef.hookimpl
def edaforge_learners():
    yield ef.Entry("noting", Noting, "Notes the types of its rows.")
    yield ef.Entry("broken", Broken, "Fails.")
"""


def test_a_third_partys_plugin_meets_every_type_of_row_even_beside_a_broken_one(cli):
    Path("mine.py").write_text(PLUGINS)
    done = cli("compile", "broken", "noting", "maxsat", "--plugin", "mine.py")
    assert set(Path("rows.txt").read_text().split()) >= {"uint8", "uint16", "float64"}
    assert done.status == 1
    assert "Not compiled: broken." in done.out
    assert done.out.count("skipped") == 1


def test_a_cache_that_cannot_be_written_is_an_error(cli, monkeypatch):
    monkeypatch.setattr(kernel_cache, "failures", [OSError(errno.EROFS, "Read-only", "/site")])
    done = cli("compile", "maxsat")
    assert done.status == 2
    assert "/site: Read-only" in done.err
