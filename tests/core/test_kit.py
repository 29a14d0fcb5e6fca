"""Each check of the test kit catches a plugin that is broken in its way."""

import numpy as np
import pytest

import edaforge as ef
from edaforge import testing
from edaforge.testing import check_plugin, checks_for
from tests.broken_plugins import (
    Bell,
    Bits,
    Climb,
    Cocksure,
    Crowding,
    DrawBits,
    Fickle,
    Flattering,
    Forgetful,
    FromJournal,
    HiddenState,
    InOrder,
    LearnBits,
    Marginals,
    Meddling,
    OwnRandomness,
    OwnRows,
    Plane,
    Restless,
    Reversing,
    Silent,
    Sum,
    Swallowing,
    Unexplained,
    Vandal,
    broken,
    fresh,
    learner_of,
    parents,
    sampler_of,
    shuffled,
    subset,
    uniform,
)
from tests.subsets import CountMembers, DrawMembers, Subset

ZERO_TERMS = ef.Terms(Sum.space, [([0], np.zeros(2))])
FAULTS = {
    "check_declarations": [
        (broken(LearnBits, domains="discrete"), "as a tuple"),
        (broken(LearnBits, Options=Unexplained), "no help"),
    ],
    "check_learns_from_any_rows": [
        (broken(LearnBits, domains=("tours",), fit=lambda *_: 1 / 0), "no case to run.*'tours'"),
        (broken(LearnBits, domains=("discrete", "tours")), "no case to run.*'tours'"),
        (broken(LearnBits, domains=()), "no case to run"),
        (broken(LearnBits, domains=("permutation",), fit=lambda *_: 1 / 0), "ZeroDivisionError"),
        (broken(LearnBits, model_family=ef.Learner.model_family), "misstates model_family"),
        (Vandal, "changed its data"),
        (learner_of(edges=lambda _: np.array([[0, 1], [1, 0]])), "a cycle"),
        (learner_of(edges=lambda _: np.array([[0, 99]])), "do not exist"),
    ],
    "check_model_is_a_distribution": [
        (learner_of(log_probability=lambda m, xs: Bits.log_probability(m, xs) + 0.01), "sum to 1"),
        (broken(LearnBits, domains=("real",), model=Bell), "sum to 1"),
        (
            broken(LearnBits, fit=lambda _, data, space, __: Bits(space, data[:0])),
            "follow its data",
        ),
    ],
    "check_model_is_storable": [
        (learner_of(get_state=lambda _: {"rule": abs}), "Cannot store"),
        (learner_of(get_state=lambda m: {"shares": [p[::-1] for p in m.shares]}), "is stored"),
    ],
    "check_its_model_is_sampled": [
        (broken(LearnBits, companions=()), "no sampler takes"),
        (broken(LearnBits, companions=(sampler_of(uniform)(),)), "ignores the model"),
    ],
    "check_samples_stay_in_the_space": [
        (sampler_of(fresh), "for one seed"),
        (sampler_of(lambda *arguments: uniform(*arguments) + 1), "left the space"),
        (DrawBits, "no learner makes"),
    ],
    "check_samples_follow_the_model": [
        (sampler_of(uniform), "ignores the model"),
        (sampler_of(parents, follows_model=False), "ignores the model"),
        (Marginals, "does not follow"),
        (broken(Marginals, domains=("real",)), "does not follow"),
    ],
    "check_prefers_the_true_parent": [(broken(ef.Score, local=lambda *_: 0.0), "better parent")],
    "check_result_is_true": [
        (Flattering, "changed a solution or its value"),
        (broken(Climb, status=lambda *_: ef.Status(finished=True)), "before any evaluation"),
    ],
    "check_one_seed_one_result": [(OwnRandomness, "for one seed")],
    "check_resumes_exactly": [(HiddenState, "get_state omits")],
    "check_rows_keep_their_costs": [
        (broken(ef.Replacement, replace=lambda _, __, new, ___: shuffled(new)), "not those of"),
        (broken(ef.Selection, select=lambda _, rows, __: shuffled(rows)), "not those of"),
        (broken(ef.Restart, plan=lambda _, rows, __: ef.Plan(shuffled(rows), 9, 9)), "not those"),
    ],
    "check_takes_outcomes_in_any_order": [(InOrder, "not those of its rows"), (Silent, "no row")],
    "check_takes_changed_rows": [(OwnRows, "not those of its rows")],
    "check_takes_rows_without_a_value": [(FromJournal, "got no value")],
    "check_status_changes_nothing": [(Restless, "changes its course")],
    "check_resumes_with_proposals_pending": [(Forgetful, "`remembers` omits")],
    "check_fits_any_rows": [
        (broken(Plane, deviation=lambda _, rows: -np.ones(len(rows))), "deviation"),
        (broken(Plane, predict=lambda _, rows: rows[:, 0] * np.nan), "predicts no number"),
    ],
    "check_predicts_a_slope": [
        (broken(Plane, predict=lambda m, rows: rows @ m.weights[1:]), "does not predict")
    ],
    "check_distrusts_noise": [(Cocksure, "in pure noise")],
    "check_its_forms_agree": [
        (broken(Plane, derivatives=lambda m, x: (m.predict(x), -m.weights[1:], 0)), "derivatives")
    ],
    "check_fit_is_stored": [(broken(Plane, remembers=("weights",)), "`remembers` omits")],
    "check_samples_are_solutions": [
        (subset(contains=lambda _, rows: rows[:, 0] > 0), "does not contain")
    ],
    "check_cardinality_is_true": [
        (subset(cardinality=34), "more solutions"),
        (subset(cardinality=36), "too few"),
        (subset(contains=lambda _, rows: rows[:, 0] < 7), "not among its solutions"),
    ],
    "check_neighbours_are_solutions": [
        (subset(neighbours=lambda _, row: row[None, ::-1]), "does not contain")
    ],
    "check_description_rebuilds_it": [(subset(describe=lambda _: {"k": 3, "of": 9}), "another")],
    "check_runs_and_resumes": [(Fickle(4, 30), "keeps state")],
    "check_one_value_per_row": [
        (broken(Sum, evaluate=lambda _, xs: xs.sum(axis=1) / len(xs)), "when it is alone")
    ],
    "check_compiled_promise": [
        (broken(Sum, compiled=True, evaluate=lambda _, xs: (xs - 1)[:, 0]), "type or size")
    ],
    "check_terms_match_the_values": [(broken(Sum, terms=lambda _: ZERO_TERMS), "do not sum")],
    "check_runs_within_its_optimum": [(broken(Sum, optimum=4.5), "beyond its optimum")],
    "check_map_keeps_order": [(Reversing, "reordered")],
    "check_errors_reach_the_caller": [(Swallowing, "swallowed")],
    "check_teams_keep_state_and_mail": [(Crowding, "state or mail")],
    "check_equals_serial": [(Meddling, "another result")],
}


@pytest.mark.parametrize(
    ("name", "faulty", "words"),
    [(name, *fault) for name, faults in FAULTS.items() for fault in faults],
)
def test_the_check_catches(name, faulty, words):
    plugin = faulty() if isinstance(faulty, type) else faulty
    (check,) = (check for check in checks_for(plugin) if check.__name__ == name)
    with pytest.raises(AssertionError, match=words):
        check(plugin)


def test_every_check_has_a_broken_plugin():
    names = {check.__name__ for checks in testing._BY_KIND.values() for check in checks}
    assert names | {"check_declarations"} == FAULTS.keys()


@pytest.mark.parametrize("sound", [LearnBits, Climb, Plane, Sum, Subset(3, 7)])
def test_the_plugins_pass_before_they_are_broken(sound):
    check_plugin(sound)


def test_a_plugin_brings_its_own_space_and_partner():
    with pytest.raises(AssertionError, match="no case to run"):
        check_plugin(DrawMembers(), partners=[CountMembers()])
    check_plugin(DrawMembers(), spaces=[Subset(3, 7)], partners=[CountMembers()])
    with pytest.raises(AssertionError, match="do not sum to 1"):
        check_plugin(CountMembers(), spaces=[Subset(3, 7)], partners=[DrawMembers()])
