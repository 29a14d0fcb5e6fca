"""The model stops on a bent function of one weighted sum, and only there."""

import numpy as np
import pytest

import edaforge as ef
from edaforge_plugins.fitted_models.sparse_terms.ridge import is_bent_ridge

N = 48


def functions(rng):
    """Of rows of ±1. Those in the second half are sums of small terms."""
    weights, signed, couplings = rng.random(N), rng.normal(size=N), rng.normal(size=(N, N))

    def along(spins, direction=weights):
        return spins @ direction / np.linalg.norm(direction)

    def ring(spins):
        return along(spins * np.roll(spins, 1, axis=1), signed)

    return {
        "gap": lambda s: abs(along(s)),
        "log of a shifted gap": lambda s: np.log(abs(along(s) - 0.4)),
        "noisy gap": lambda s: abs(along(s)) + 0.05 * rng.normal(size=len(s)),
        "wave": lambda s: np.cos(1.5 * along(s, signed)),
    }, {
        "square": lambda s: (along(s) - 0.4) ** 2,
        "square and ring": lambda s: along(s) ** 2 + 0.2 * ring(s),
        "dense pairs": lambda s: (s @ couplings * s).sum(axis=1),
        "ring": ring,
        "gap of five": lambda s: abs(s[:, :5].sum(axis=1)),
        "constant": lambda s: np.zeros(len(s)),
    }


@pytest.mark.parametrize("seed", range(3))
def test_bent_ridges_are_told_from_sums_of_terms(seed):
    rng = np.random.default_rng(seed)
    rows = ef.Binary(N).sample(14 * N, rng)
    ridges, sums = functions(rng)
    verdicts = {name: is_bent_ridge(rows, f(2.0 * rows - 1)) for name, f in (ridges | sums).items()}
    assert verdicts == {name: name in ridges for name in verdicts}


@pytest.mark.parametrize(("name", "is_learning"), [("gap", False), ("square", True)])
def test_the_model_stops_learning_on_a_ridge(name, is_learning):
    rng, space, model = np.random.default_rng(0), ef.Binary(N), ef.plugin("sparse-terms")
    rows, (ridges, sums) = space.sample(12 * N, rng), functions(rng)
    model.fit(rows, (ridges | sums)[name](2.0 * rows - 1), ef.Context(space))
    assert model.is_learning == is_learning
