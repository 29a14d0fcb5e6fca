import functools
import random

import numpy as np
import pytest

import edaforge as ef
from edaforge.support.generators import reseeded
from tests.core.run.test_driver import backend_named

GLOBAL = np.random.default_rng(0)


def from_a_global(x):
    return [GLOBAL.random() for _ in "x"][0]  # noqa: RUF015


class Simulator:
    def __init__(self):
        self.parts = {"noise": [np.random.RandomState(0)]}

    def __call__(self, x):
        return self.parts["noise"][0].rand()

    def by_a_helper(self, x):
        return from_a_global(x)


def closure(rng):
    return lambda x: rng.random()


OBJECTIVES = [
    from_a_global,
    Simulator(),
    Simulator().by_a_helper,
    closure(np.random.default_rng(0)),
    closure(random.Random(0)),
    functools.partial(lambda draw, x: draw(), np.random.default_rng(0).random),
    lambda x: np.random.rand(),  # noqa: NPY002
    lambda x: random.random(),
]


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_generator_is_seeded_afresh(objective):
    def draw():
        with reseeded(objective):
            return objective(None)

    assert draw() != draw()


def test_a_generator_goes_on_afterwards_where_it_was():
    generator = np.random.default_rng(5)
    with reseeded(closure(generator)):
        generator.random()
    assert generator.random() == np.random.default_rng(5).random()


@pytest.mark.parametrize("name", ["processes", "executor"])
def test_the_copies_of_a_noisy_objective_draw_their_own_numbers(name):
    held = closure(np.random.default_rng(0))

    def objective(x):
        return ef.Outcome(held(x), info={"global": from_a_global(x)})

    keywords = {"algorithm": "umda", "population": 100, "max_evaluations": 300, "noisy": True}
    with backend_named(name, 2) as backend:
        result = ef.minimize(objective, ef.Binary(9), plugins=[backend], **keywords)
    table = result.evaluations.to_pandas()
    assert table.value.nunique() == table["global"].nunique() == 300
    assert not set(table.value) & set(np.random.default_rng(0).random(300))
