import numpy as np
import pytest

import edaforge as ef
from edaforge.run.race import Race


@pytest.mark.parametrize("objectives", [1, 2])
@pytest.mark.parametrize("first_feasible", [9, 14, 22])
def test_a_noisy_run_reports_its_only_feasible_solution(objectives, first_feasible):
    noise, seen = np.random.default_rng(0), {}

    def draw(x):
        number = seen.setdefault(x.tobytes(), len(seen))
        values = noise.normal(size=objectives).squeeze()
        return ef.Outcome(values, constraints=[float(number != first_feasible)])

    keywords = {"plugins": "univariate", "population": 4, "max_evaluations": 60, "rng": 1}
    result = ef.minimize(draw, [(0, 1)] * 2, objectives=objectives, noisy=True, **keywords)
    assert result.feasible and seen[np.ravel(result.x).tobytes()] == first_feasible


def test_infeasible_favourites_do_not_replace_a_feasible_contender():
    race, rows = Race(), np.eye(2)
    race.nominate(ef.Population(rows[:1], np.array([5.0]), np.array([0.0])))
    race.shortlist(ef.Population(rows[1:], np.array([1.0]), np.array([3.0])))
    assert np.array_equal(race.leader().x, rows[:1])
