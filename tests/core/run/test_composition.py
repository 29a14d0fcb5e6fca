"""Plugins that are named beside an algorithm."""

import numpy as np
import pytest

import edaforge as ef
from tests.subsets import CountMembers, DrawMembers, Subset

BOX = ef.Real(-1, 2, size=3)
RUN = {"algorithm": "auto", "max_evaluations": 3000, "generations": 40, "rng": 1}


def names_in(result):
    return {part["name"] for part in result.plugins}


@pytest.mark.parametrize(
    "steps", [["tournament"], ["elitist", "doubling"], ["pls"], ["univariate", "pls"]]
)
def test_steps_beside_auto_on_reals_get_one_loop_and_displace_nothing(steps):
    result = ef.minimize(lambda x: abs(x).sum(), BOX, plugins=steps, **RUN)
    assert names_in(result) >= names_in(ef.Optimizer(BOX, **RUN).result) | set(steps)
    assert [part["name"] for part in result.plugins].count("eda") == 1
    assert {"eda"} < set(result.evaluations.to_pandas().source)


def test_a_third_partys_steps_join_auto_on_its_space():
    result = ef.minimize(np.sum, Subset(3, 30), plugins=[CountMembers(), DrawMembers()], **RUN)
    assert {"eda", "neighbour-walk"} <= set(result.evaluations.to_pandas().source)


def test_a_search_that_runs_alone_takes_no_step():
    with pytest.raises(ef.PluginError, match="no place for the selection"):
        ef.Optimizer(ef.Binary(9), plugins=["tabu-walk", "tournament"])
