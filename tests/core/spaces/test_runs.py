import numpy as np
import pytest

import edaforge as ef
from tests.core.spaces.test_encoding import PIPELINE
from tests.subsets import CountMembers, DrawMembers, Subset


def loss(x):
    if x["model"] != "net":
        return 1 + abs(x["depth"] - 7) + x["share"]
    rest = abs(np.log(x["momentum"] / 0.1)) if x["solver"] else 0.5
    return abs(np.log(x["width"] / 100)) + abs(x["share"] - 0.15) + rest


@pytest.mark.parametrize(
    ("plugins", "family"),
    [
        ("bic", "mixed-network"),
        ("univariate", "mixed-network"),
        (ef.plugin("univariate", learning_rate=0.5), "mixed-network"),
        ("egna-bic", "gaussian-network"),
        ("emna", "gaussian-network"),
    ],
)
def test_the_plain_loop_runs_on_the_best_encoding_that_its_steps_take(plugins, family):
    result = ef.minimize(loss, PIPELINE, plugins=plugins, population=200, generations=20, rng=1)
    assert result.model.family == family
    assert result.fun == loss(result.x) < 0.2 and "depth" not in result.x
    assert "width" in result.model.to_networkx()
    assert np.isfinite(result.model.log_probability(result.x))


def test_auto_tries_each_solution_of_a_small_conditional_space_once():
    space = {"on": ef.Choice([False, True]), "size": ef.Integer(1, 40, log=True, when={"on": True})}
    seen = []
    result = ef.minimize(lambda x: seen.append(x) or x.get("size", 9), space, rng=1)
    assert sorted(x.get("size", 0) for x in seen) == list(range(41))
    assert result.message == "Evaluated every solution."


def test_a_told_solution_that_lost_digits_retires_its_own_row():
    optimizer = ef.Optimizer(PIPELINE, plugins="bic", population=40, rng=1)
    asked = optimizer.ask()
    last = [x for x in asked if "momentum" in x][-1]
    optimizer.tell(last | {"momentum": round(last["momentum"], 6)}, [1.0])
    assert optimizer.ask() == [x for x in asked if x is not last]


def test_the_plain_steps_accept_a_third_partys_space():
    steps = [CountMembers, DrawMembers, "tournament", "doubling", "stagnation"]
    result = ef.minimize(sum, Subset(3, 30), plugins=steps, population=50, generations=25, rng=1)
    assert result.x.tolist() == [0, 1, 2] and result.x.dtype == np.int64


@pytest.mark.parametrize("x0", [[3, 2, 1], [1, 2, 2.5], [-1, 2, 3], [1, 2, 65_539]])
def test_a_start_outside_a_third_partys_space_is_refused(x0):
    with pytest.raises(ef.InputError, match=r"Row 0 of x0.*not in Subset\(k=3, of=30\)"):
        ef.Optimizer(Subset(3, 30), plugins=[CountMembers, DrawMembers], x0=x0)


def test_auto_walks_on_a_third_partys_space_until_none_is_left():
    seen = []
    result = ef.minimize(lambda x: seen.append(tuple(x)) or x.sum(), Subset(2, 6), rng=1)
    assert len(seen) == len(set(seen)) == 15 and result.message == "Evaluated every solution."
    assert ef.minimize(sum, Subset(5, 40), max_evaluations=1500, rng=1).fun == 10


def test_auto_walks_on_a_dict_that_holds_a_third_partys_space():
    space = {"team": Subset(3, 12, when={"model": "net"}), **PIPELINE}

    def cost(x):
        return loss(x) + (x["team"].sum() / 100 if "team" in x else 0)

    def repair(x):
        return x | {"share": min(x["share"], 0.3)}

    result = ef.minimize(cost, space, repair=repair, max_evaluations=2000, rng=1)
    assert result.x["team"].tolist() == [0, 1, 2] and result.fun == cost(result.x) < 0.1


def test_bounds_of_one_pair_repeat_for_each_variable_of_the_start():
    from scipy.optimize import Bounds

    for x0 in ([0.5] * 3, [[0.5] * 3, [0.25] * 3]):
        result = ef.minimize(sum, Bounds(0, 1), x0=x0, plugins="univariate", generations=1)
        assert result.x.shape == (3,)
    for space in ([(0, 1)], ef.Real(0, 1)):
        with pytest.raises(ef.InputError, match="one variable, but x0 has 3 values"):
            ef.minimize(sum, space, x0=[0.5] * 3)


def test_a_program_gets_empty_text_for_a_variable_that_does_not_apply():
    space = "{'on': Choice([0, 1]), 'k': Integer(2, 8, step=3, when={'on': 1})}"
    problem = ef.plugin("program", command="echo 1{k}", space=space)
    assert problem.evaluate([{"on": 0}, {"on": 1, "k": 5}]) == [1, 15]


@pytest.mark.parametrize("plugins", ["bic", "emna"])
def test_workers_decode_whichever_layout_the_run_chose(plugins):
    same = {"plugins": plugins, "population": 30, "generations": 2, "rng": 1}
    alone, shared = (ef.minimize(loss, PIPELINE, workers=count, **same) for count in (1, 2))
    assert shared.evaluations.x == alone.evaluations.x
    assert shared.fun == loss(shared.x)
