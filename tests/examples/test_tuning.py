import re
import runpy

import pytest

from tests.examples.test_jobs import EXAMPLES


def test_the_tuned_pipeline_classifies_held_out_digits(capsys):
    pytest.importorskip("sklearn")
    runpy.run_path(str(EXAMPLES / "tune_pipeline.py"))["main"](25, None)
    assert float(re.search(r"held out (\S+)", capsys.readouterr().out)[1]) > 0.96
