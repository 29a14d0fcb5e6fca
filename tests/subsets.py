"""A third party's space, with a learner and a sampler, written against the public names alone."""

import itertools
import math

import numpy as np

import edaforge as ef


class Subset(ef.Space):
    """`k` of the numbers below `of`, in rising order."""

    domain = "subset"
    dtype = np.dtype(np.uint16)

    def __init__(self, k, of, *, when=None):
        super().__init__(when=when)
        self.n, self.of = k, of

    def sample(self, count, rng):
        chosen = rng.random((count, self.of)).argsort(axis=1)[:, : self.n]
        return np.sort(chosen).astype(self.dtype)

    def contains(self, rows):
        return (rows[:, 1:] > rows[:, :-1]).all(axis=1) & (rows[:, -1] < self.of)

    def describe(self):
        return {"k": self.n, "of": self.of}

    @property
    def cardinality(self):
        return math.comb(self.of, self.n)

    def neighbours(self, row):
        swaps = itertools.product(range(self.n), sorted(set(range(self.of)) - set(row.tolist())))
        rows = [sorted([*row[:place], new, *row[place + 1 :]]) for place, new in swaps]
        return np.array(rows, self.dtype).reshape(-1, self.n)


class Popularity(ef.Model):
    family = "popularity"

    def __init__(self, space, weights):
        self.space, self.weights = space, weights

    def log_probability(self, xs):
        return np.log(self.weights[xs]).sum(axis=-1)

    def edges(self):
        return np.empty((0, 2), np.int64)


class CountMembers(ef.Learner):
    domains = ("subset",)

    def fit(self, data, space, context):
        return Popularity(space, np.bincount(data.ravel(), minlength=space.of) + 1.0)

    def model_family(self, space):
        return "popularity"


class DrawMembers(ef.Sampler):
    domains = ("subset",)
    models = ("popularity",)

    def draw(self, model, count, rng, context):
        keys = rng.exponential(size=(count, len(model.weights))) / model.weights
        return np.sort(keys.argsort(axis=1)[:, : model.space.n])


@ef.hookimpl
def edaforge_spaces():
    yield ef.Entry("k-subset", Subset, "Some of the first numbers.")
