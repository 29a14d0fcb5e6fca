"""Small plugins: sound ones, and ones that are each broken in one way."""

import itertools
from dataclasses import dataclass

import numpy as np

import edaforge as ef
from tests.subsets import Subset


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
