"""The example jobs, against answers found another way."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from scipy.optimize import minimize

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(script, *words):
    return subprocess.check_output([sys.executable, EXAMPLES / script, *map(str, words)], text=True)


def test_feature_selection_beats_all_features():
    pytest.importorskip("sklearn")
    every, chosen = re.findall(r"merit (\S+),", run("feature_selection.py", "--evaluations", 120))
    assert float(chosen) > float(every)


def test_beam_design_matches_slsqp_on_every_material_and_wall():
    beam = runpy.run_path(str(EXAMPLES / "beam_design.py"))
    costs = []
    for material in beam["MATERIALS"]:
        for wall in range(2, 13):
            named = lambda x, m=material, w=wall: dict(material=m, wall=w, width=x[0], height=x[1])  # noqa: E731, C408
            found = minimize(
                lambda x, named=named: beam["objective"](named(x)).value,
                [100, 150],
                bounds=[(30, 200), (30, 300)],
                constraints={
                    "type": "ineq",
                    "fun": lambda x, named=named: [
                        -c for c in beam["objective"](named(x)).constraints
                    ],
                },
            )
            costs += [found.fun] if found.success else []
    cost = re.search(r"cost (\S+), feasible: True", run("beam_design.py"))[1]
    assert float(cost) == pytest.approx(min(costs), rel=1e-3)


def test_slow_simulator_resumes_and_improves(tmp_path):
    outputs = [
        run("slow_simulator.py", "--evaluations", n, "--folder", tmp_path) for n in (20, 300)
    ]
    first, second = (float(re.search(r"misfit (\S+)", output)[1]) for output in outputs)
    assert second < first and "after 300 runs" in outputs[1]
