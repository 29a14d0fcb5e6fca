import math
import pickle

import numpy as np
import pytest

optuna = pytest.importorskip("optuna")
from optuna.testing import pytest_samplers  # noqa: E402

from edaforge.integrations.optuna import OptunaSampler  # noqa: E402
from edaforge.integrations.optuna.study_space import StudySpace  # noqa: E402

optuna.logging.set_verbosity(optuna.logging.ERROR)


class TestOptunasOwnSuite(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return OptunaSampler


def objective(trial):
    rate = trial.suggest_float("rate", 1e-6, 1, log=True)
    depth = trial.suggest_int("depth", 2, 40, step=2)
    width = trial.suggest_int("width", 1, 500, log=True)
    kind = trial.suggest_categorical("kind", ["a", None, 3])
    return -((math.log10(rate) + 3) ** 2 + abs(depth - 12) + abs(width - 20) / 20 + (kind != 3))


def best_of(sampler, trials=300, **keywords):
    study = optuna.create_study(sampler=sampler, direction="maximize")
    study.optimize(objective, n_trials=trials, **keywords)
    return study


def test_it_finds_a_mixed_optimum_that_random_search_misses():
    ours = best_of(OptunaSampler(1, max_evaluations=300)).best_value
    assert ours > -0.1 > best_of(optuna.samplers.RandomSampler(1)).best_value


def test_one_seed_one_study():
    first, second = (best_of(OptunaSampler(7), 40) for _ in range(2))
    assert [trial.params for trial in first.trials] == [trial.params for trial in second.trials]


def test_a_pickled_study_goes_on_with_parallel_trials():
    study = pickle.loads(pickle.dumps(best_of(OptunaSampler(1), 30)))
    study.optimize(objective, n_trials=60, n_jobs=3)
    assert sum(trial.state.name == "COMPLETE" for trial in study.trials) == 90


def branches(trial):
    """0 at a net of two layers. The other models stay above 0.3."""
    model = trial.suggest_categorical("model", ["tree", "net", "linear"])
    if model == "linear":
        return 0.6
    if model == "tree":
        return 0.3 + abs(trial.suggest_int("depth", 1, 20) - 7) / 20
    layers = trial.suggest_int("layers", 1, 3)
    units = [trial.suggest_float(f"units{layer}", 0, 1) for layer in range(layers)]
    return abs(layers - 2) / 10 + sum((each - 0.3) ** 2 for each in units) / 2


def run(function, trials, sampler=None, study=None, **keywords):
    study = study or optuna.create_study()
    study.sampler = sampler or OptunaSampler(1)
    study.optimize(function, n_trials=trials, **keywords)
    return study


def distinct(study):
    return len({tuple(trial.params.items()) for trial in study.trials})


def test_the_conditions_are_inferred_from_another_samplers_trials():
    space = StudySpace.of(run(branches, 60, optuna.samplers.RandomSampler(0)).trials)
    assert not space.erratic and space.conditions == {
        "model": {},
        "depth": {"model": [0]},
        "layers": {"model": [1]},
        "units0": {"model": [1]},
        "units1": {"layers": [1, 2]},
        "units2": {"layers": [2]},
    }


def test_conditional_parameters_are_searched_without_repeats():
    study = run(branches, 45)
    assert study.best_value < 1e-3 and distinct(study) == 45


def test_constraints_are_kept():
    def small_disc(trial):
        x, y = (trial.suggest_float(name, -5, 5) for name in "xy")
        trial.set_constraint("disc", (x - 2) ** 2 + (y - 2) ** 2 - 1)
        return x + y

    if not hasattr(optuna.Trial, "set_constraint"):
        pytest.skip("This Optuna has no constraints.")
    assert run(small_disc, 35).best_value == pytest.approx(4 - 2**0.5, abs=0.02)


def bowl(trial):
    return math.hypot(trial.suggest_float("x", -5, 5) - 2, trial.suggest_int("k", -20, 20) / 4 + 1)


def test_sittings_of_one_trial_repeat_nothing_and_converge():
    studies = [optuna.create_study() for _ in range(3)]
    for _ in range(30):
        for seed, study in enumerate(studies):
            run(bowl, 1, OptunaSampler(seed), study)
    assert [distinct(study) for study in studies] == [30] * 3
    assert np.median([study.best_value for study in studies]) < 0.1


def test_it_takes_over_a_study_and_goes_on_past_its_budget():
    study = run(bowl, 30, optuna.samplers.RandomSampler(0))
    run(bowl, 16, OptunaSampler(1, max_evaluations=33), study)
    assert np.median([trial.value for trial in study.trials[-8:]]) < 0.3 and distinct(study) == 46


@pytest.mark.parametrize("processes", [1, 6])
def test_parallel_trials_differ_and_are_good(processes):
    def grid(trial):
        return abs(trial.suggest_int("a", 0, 30) - 9) + abs(trial.suggest_int("b", 0, 30) - 20)

    storage = optuna.storages.InMemoryStorage()
    shared = {"storage": storage, "study_name": "one", "load_if_exists": True}
    views = [optuna.create_study(sampler=OptunaSampler(1), **shared) for _ in range(processes)]
    for _ in range(6):
        trials = [views[index % processes].ask() for index in range(6)]
        for trial, value in zip(trials, [grid(trial) for trial in trials], strict=True):
            trial.study.tell(trial, value)
    assert distinct(views[0]) == 36 and views[0].best_value == 0


def test_huge_and_moving_ranges_are_searched():
    def job(trial):
        seed, wide = trial.suggest_int("seed", 0, 2**63 - 1), trial.suggest_float("", -1e300, 1e300)
        high = trial.suggest_float("high", 1, 3)
        low = trial.suggest_float("low", 0, high)
        return (
            (seed / 2**63 - 0.8) ** 2 + (wide / 1e300) ** 2 + (low - 0.5) ** 2 + (high - 2.5) ** 2
        )

    assert run(job, 40).best_value < 0.01


def test_a_sampler_serves_a_second_study_of_the_same_name_afresh():
    sampler = OptunaSampler(1)
    run(lambda trial: -bowl(trial), 12, sampler, optuna.create_study(study_name="same"))
    second = run(bowl, 12, sampler, optuna.create_study(study_name="same"))
    assert [t.params for t in second.trials] == [t.params for t in run(bowl, 12).trials]


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_the_rest_is_searched_round_fixed_and_enqueued_parameters():
    study = run(bowl, 6)
    study.enqueue_trial({"x": -4.0})
    run(bowl, 3, study.sampler, study)
    run(bowl, 14, optuna.samplers.PartialFixedSampler({"k": -4}, study.sampler), study)
    assert study.best_value < 0.1


def test_pruned_and_failed_trials_are_steered_clear_of():
    def job(trial):
        x = trial.suggest_float("x", -5, 5)
        if x < 1:
            raise optuna.TrialPruned if x < -2 else ValueError
        return abs(x - 3) + abs(trial.suggest_float("y", -5, 5))

    assert run(job, 35, catch=[ValueError]).best_value < 0.2


def test_a_space_that_is_used_up_says_so_and_repeats_the_best(caplog):
    study = run(lambda trial: abs(trial.suggest_int("k", 0, 4) - 1), 8)
    assert distinct(study) == 5 and [trial.value for trial in study.trials[5:]] == [0, 0, 0]
    assert caplog.text.count("repeat the best") == 1
