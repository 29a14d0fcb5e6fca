"""Each check of the test kit catches a plugin that is broken in its way."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest

import edaforge as ef
from edaforge import testing
from edaforge.testing import check_plugin, checks_for
from tests.subsets import CountMembers, DrawMembers, Subset


def broken(base, **members):
    return type(f"Broken{base.__name__}", (base,), members)


class Bits(ef.Model):
    """Independent categories."""

    family = "kit-bits"

    def __init__(self, space, data):
        counts = [
            np.bincount(c, minlength=k) + 1 for c, k in zip(data.T, space.states, strict=True)
        ]
        self.space, self.shares = space, [count / count.sum() for count in counts]

    def log_probability(self, xs):
        return sum(np.log(shares[x]) for shares, x in zip(self.shares, xs.T, strict=True))

    def edges(self):
        return np.empty((0, 2), np.int64)


class DrawBits(ef.Sampler):
    domains = ("discrete",)
    models = (Bits.family,)

    def draw(self, model, count, rng, context):
        return np.column_stack([rng.choice(len(p), count, p=p) for p in model.shares])


class LearnBits(ef.Learner):
    domains = ("discrete",)
    companions = (DrawBits(),)
    model = Bits

    def model_family(self, space):
        return Bits.family

    def fit(self, data, space, context):
        return self.model(space, data)


def learner_of(**members):
    """Stored models are found by the names of their classes."""
    name = f"Bits{len(Bits.__subclasses__())}"
    globals()[name] = type(name, (Bits,), members | {"__module__": __name__})
    return broken(LearnBits, model=globals()[name])


class Vandal(LearnBits):
    def fit(self, data, space, context):
        model = Bits(space, data)
        data[:] = data[0]
        return model


class Bell(ef.Model):
    """A density that forgets its constant factor."""

    family = "kit-bell"

    def __init__(self, space, data):
        self.space, self.mean = space, data.mean(axis=0)

    def log_probability(self, xs):
        deviations = (self.space.high - self.space.low) / 4
        return -(np.square((xs - self.mean) / deviations) / 2 + np.log(deviations)).sum(axis=1)

    def edges(self):
        return np.empty((0, 2), np.int64)


class Marginals(ef.Sampler):
    """Each column is right, but they do not belong together."""

    def draw(self, model, count, rng, context):
        return rng.permuted(ef.plugin("pls").draw(model, count, rng, context), axis=0)


def sampler_of(draw, **members):
    return broken(ef.Sampler, draw=lambda self, *arguments: draw(*arguments), **members)


class HiddenState(ef.Selection):
    calls = 0

    def select(self, population, context):
        self.calls += 1
        return population.best(2 + self.calls)

    def get_state(self):
        return {}


class OwnRandomness(ef.Selection):
    def select(self, population, context):
        return population.take(np.random.default_rng().permutation(len(population))[:5])


class Flattering(ef.Stopping):
    def check(self, context):
        context.best.cost[:] -= 1


class Climb(ef.Search):
    domains = ("discrete",)
    remembers = ("kept",)
    kept = None

    def ask(self, count, context):
        if self.kept is None:
            return context.space.sample(count, context.rng)
        return context.space.random_neighbours(self.kept.x[:1].repeat(count, 0), context.rng)

    def tell(self, outcomes, context):
        new = outcomes.evaluated
        self.kept = (new.join(self.kept) if self.kept else new).best(20)

    def status(self, context):
        return ef.Status(population=self.kept)


class InOrder(Climb):
    """It pairs outcomes with the oldest pending rows."""

    remembers = ("kept", "queue")
    queue = ()

    def ask(self, count, context):
        self.queue += (super().ask(4, context),)
        return self.queue[-1]

    def tell(self, outcomes, context):
        told, rows, self.queue = outcomes.evaluated, self.queue[0], self.queue[1:]
        self.kept = ef.Population(rows, told.cost, told.violation).best(4)


class OwnRows(Climb):
    def ask(self, count, context):
        rows = super().ask(count, context)
        return ef.Proposal(rows, memo=rows)

    def tell(self, outcomes, context):
        told = outcomes.evaluated
        self.kept = ef.Population(outcomes.memo, told.cost, told.violation).best(4)


class FromJournal(Climb):
    def tell(self, outcomes, context):
        costs = context.journal.cost[outcomes.numbers]
        self.kept = ef.Population(outcomes.evaluated.x, costs, np.zeros(len(costs))).best(4)


class Silent(Climb):
    def ask(self, count, context):
        return super().ask(0 if len(context.pending) else count, context)


class Restless(Climb):
    def status(self, context):
        return ef.Status(share=context.rng.random())


class Forgetful(Climb):
    pending = 0

    def ask(self, count, context):
        self.pending += 1
        return super().ask(count + abs(self.pending), context)

    def tell(self, outcomes, context):
        self.pending -= 1
        super().tell(outcomes, context)


class Plane(ef.FittedModel):
    domains = ("real",)
    remembers = ("weights", "trust")

    def fit(self, rows, values, context):
        self.weights = np.linalg.lstsq(np.insert(rows, 0, 1, axis=1), values)[0]
        error = np.square(self.predict(rows) - values).mean()
        self.trust = max(1 - error / (values.var() or 1), 0)

    def predict(self, rows):
        return self.weights[0] + rows @ self.weights[1:]


class Cocksure(Plane):
    def fit(self, rows, values, context):
        super().fit(rows, values, context)
        self.trust = 1.0


class Sum(ef.Problem):
    space = ef.Binary(5)

    def evaluate(self, xs):
        return xs.sum(axis=1)


class Reversing(ef.Backend):
    def map(self, task, common, blocks, **hints):
        return super().map(task, common, blocks[::-1], **hints)


class Swallowing(ef.Backend):
    def map(self, task, common, blocks, **hints):
        return super().map(task, common, [abs(block) for block in blocks], **hints)


class Crowding(ef.Backend):
    def host(self, make, places):
        return super().host(make, [(0, count) for _, count in places])


class Meddling(ef.Backend):
    def run(self, program, common=None):
        common.problem.flaw = "constant"
        return super().run(program, common)


@dataclass(frozen=True)
class Unexplained:
    width: int = 1


class Fickle(Subset):
    """Its moves depend on how many it has made."""

    moves = itertools.count()

    def random_neighbours(self, rows, rng):
        return self.sample(len(rows), np.random.default_rng(next(self.moves)))


def subset(**members):
    return broken(Subset, **members)(3, 7)


def uniform(model, count, rng, context):
    return model.space.sample(count, rng)


def fresh(model, count, rng, context):
    return uniform(model, count, np.random.default_rng(), context)


def parents(model, count, rng, context):
    return rng.choice(context.selected.x, count)


def shuffled(population):
    """The rows are sorted, but not their costs."""
    return ef.Population(
        population.x[population.order()[::-1]], population.cost, population.violation
    )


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


@pytest.mark.parametrize(
    ("plugins", "words"),
    [
        ([broken(LearnBits, model_family=ef.Learner.model_family, companions=())], "'pls' cannot"),
        ([broken(LearnBits, model_family=lambda *_: "factor-graph"), "model-search"], "kit-bits"),
        ([learner_of(family="bayesian-network"), "pls"], "no attribute"),
        (["bic", broken(DrawBits, models=ef.Sampler.models)], "no attribute 'shares'"),
        ([broken(LearnBits, fit=lambda *_: None)], "not a Model"),
    ],
)
def test_a_misfit_is_an_error_before_any_evaluation(plugins, words):
    calls = []
    with pytest.raises(ef.PluginError, match=words):
        ef.minimize(lambda x: calls.append(x) or 0, ef.Binary(6), plugins=plugins, population=9)
    assert not calls


@pytest.mark.parametrize("models", [DrawBits.models, ef.Sampler.models])
def test_a_pair_that_fits_runs_with_no_family_declared(models):
    pair = broken(LearnBits, model_family=ef.Learner.model_family), broken(DrawBits, models=models)
    assert (
        ef.minimize(sum, ef.Binary(6), plugins=pair, population=40, generations=5, rng=1).fun == 0
    )


def test_a_companion_object_keeps_no_state_between_runs():
    selection = HiddenState()
    ef.minimize(
        sum,
        ef.Binary(6),
        plugins=broken(LearnBits, companions=(DrawBits(), selection)),
        generations=2,
    )
    assert selection.calls == 0


def test_a_learner_brings_its_sampler_into_a_published_algorithm():
    result = ef.minimize(sum, ef.Binary(6), algorithm="umda", plugins=LearnBits(), generations=1)
    assert [part["name"] for part in result.plugins if part["kind"] == "sampler"] == ["DrawBits"]
    with pytest.raises(ef.PluginError, match="'lbp-map' cannot sample"):
        ef.minimize(sum, ef.Binary(6), algorithm="ebna-lbp", plugins=LearnBits())
