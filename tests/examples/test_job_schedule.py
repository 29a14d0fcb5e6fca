import itertools
import runpy
from pathlib import Path

import numpy as np


def test_it_finds_the_best_of_all_schedules(capsys):
    example = runpy.run_path(
        Path(__file__).parents[2] / "examples/job_schedule.py", None, "__main__"
    )
    orders = np.array(list(itertools.permutations(range(8))))
    darkness, hours, due, penalty = np.array([job[1:] for job in example["JOBS"]]).T[:, orders]
    cleaning, least = np.maximum(-np.diff(darkness, prepend=0), 0), np.inf
    for pace in np.linspace(1, 1.5, 6):
        late = (cleaning + hours / pace).cumsum(axis=1) - due
        costs = (penalty * np.maximum(late, 0)).sum(axis=1) + 400 * (pace - 1)
        least = min(least, costs[late[orders == example["RUSH"]] <= 0].min())
    assert capsys.readouterr().out.startswith(f"cost {least:.2f} ")
