"""The fitness model, against dense linear algebra and functions whose terms are known."""

import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edaforge as ef
from edaforge_plugins.fitted_models.sparse_terms.basis import Basis, contrast_matrix, no_terms
from edaforge_plugins.fitted_models.sparse_terms.candidates import find_candidates
from edaforge_plugins.fitted_models.sparse_terms.columns import Columns
from edaforge_plugins.fitted_models.sparse_terms.evidence import Evidence
from edaforge_plugins.fitted_models.sparse_terms.link import ranks
from edaforge_plugins.fitted_models.sparse_terms.prior import CLASSES
from tests import hard_functions as hard

quick = settings(max_examples=25, deadline=None, derandomize=True)


def learned(value, space, count, seed=0):
    rows = space.sample(count, np.random.default_rng(seed))
    cost = -np.array([value(x) for x in rows.astype(int)])
    context = ef.Context(space, selected=ef.Population(rows, cost, np.zeros(count)))
    return ef.plugin("fitness-network").learn(rows, space, context)


def edges_of(model):
    return set(map(tuple, model.edges().tolist()))


def random_terms(basis, count, rng):
    terms = no_terms(count)
    free = np.unique(basis.variable)
    for term in terms:
        variables = np.sort(rng.permutation(free)[: rng.integers(1, 4)])
        term[-len(variables) :] = [
            rng.choice(np.flatnonzero(basis.variable == v)) for v in variables
        ]
    return terms[np.unique(basis.keys(terms), return_index=True)[1]]


def dense(signs, terms):
    return np.column_stack([(1.0 - 2 * signs[:, term[term >= 0]]).prod(axis=1) for term in terms])


@pytest.mark.parametrize("states", [2, 3, 4, 5, 6, 7, 12, 17, 33, 100])
def test_contrasts_are_signs_and_well_conditioned(states):
    matrix = contrast_matrix(states)
    assert (np.abs(matrix) == 1).all()
    assert (matrix[:, 0] == 1).all()
    assert np.linalg.cond(matrix) < 8


@quick
@given(st.lists(st.integers(1, 5), min_size=1, max_size=6), st.integers(1, 200), st.integers(0, 99))
def test_packed_products_and_factors_equal_the_dense_matrix(states, count, seed):
    rng, space = np.random.default_rng(seed), ef.Categorical([*states, 2])
    basis, rows = Basis(space), space.sample(count, rng)
    terms, signs = random_terms(basis, 8, rng), basis.signs(rows)
    matrix, columns = dense(signs, terms), Columns.of(signs, terms)
    weights, values = rng.normal(size=len(terms)), rng.normal(size=count)
    assert columns.combine(weights) == pytest.approx(matrix @ weights)
    assert columns.correlate(values) == pytest.approx(values @ matrix)
    graph = ef.FactorGraph.from_blocks(space.states, basis.factors(terms, weights), log=True)
    assert graph.log_value(rows) == pytest.approx(matrix @ weights)


def test_ridge_steps_reach_the_normal_equations():
    rng, basis = np.random.default_rng(1), Basis(ef.Binary(12))
    signs, terms = basis.space.sample(150, rng), random_terms(basis, 30, rng)
    matrix, penalties = dense(signs, terms), rng.random(len(terms)) * 20
    targets, columns = rng.normal(size=150), Columns.of(signs, terms)
    weights, residual = np.zeros(len(terms)), targets
    for _ in range(30):
        weights, residual = columns.ridge(weights, residual, penalties, 5)
    exact = np.linalg.solve(matrix.T @ matrix + np.diag(penalties), targets @ matrix)
    assert weights == pytest.approx(exact, abs=1e-6)


def test_the_scan_scores_every_small_term_as_a_dot_product_does():
    rng, basis = np.random.default_rng(2), Basis(ef.Categorical([2, 3, 2, 4, 2]))
    signs, residual = basis.signs(basis.space.sample(3000, rng)), rng.normal(size=3000)
    found = find_candidates(basis, signs, residual, no_terms(1), np.zeros(CLASSES), 0, math.inf)
    subsets = (itertools.combinations(basis.space.states - 1, size) for size in (1, 2, 3))
    assert len(found.terms) == sum(map(math.prod, itertools.chain(*subsets)))
    exact = np.abs(residual @ dense(signs, found.terms)) / np.linalg.norm(residual)
    assert found.z == pytest.approx(exact, abs=0.4)


def test_equal_values_share_their_rank():
    assert ranks(np.array([5.0, 7.0, 5.0, 9.0])).tolist() == [0.25, 0.625, 0.25, 0.875]


@pytest.mark.parametrize("states", [2, 5])
def test_near_copies_are_left_out_of_the_evidence(states):
    rng, space = np.random.default_rng(3), ef.Categorical(states, size=100)
    apart = space.sample(50, rng)
    rows = np.vstack((apart, space.random_neighbours(apart, rng)))
    evidence = Evidence(Basis(space))
    for count in (9, 45, 70, 100):
        evidence.extend(rows[:count], np.zeros(count), space)
    assert evidence.positions.tolist() == list(range(50))


def fitted(rows, values, space, model=None):
    model = model or ef.plugin("sparse-terms")
    model.fit(rows, values, ef.Context(space))
    return model


@pytest.mark.parametrize("states", [[2] * 200, [3, 1, 2, 7, 4] * 4])
def test_a_linear_function_is_known_from_one_row_and_its_neighbours(states):
    rng, space = np.random.default_rng(10), ef.Categorical(states)
    tables, start = 1e6 + rng.normal(size=(space.n, 7)), space.sample(1, rng)
    rows = np.vstack((start, space.neighbours(start[0]), space.sample(50, rng)))
    values, known = tables[np.arange(space.n), rows].sum(axis=1), len(rows) - 50
    model = fitted(rows[:known], values[:known], space)
    assert model.terms().evaluate(rows) == pytest.approx(values, abs=1e-4)
    assert model.trust == 0
    assert fitted(rows[: known + 4], values[: known + 4], space, model).trust == 1
    assert not model.is_learning
    values[-1] += 1
    assert fitted(rows, values, space, model).trust < 1


@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e12])
def test_terms_and_predictions_are_in_the_units_of_the_output(scale):
    function, space = hard.adjacent_nk(20, 2, np.random.default_rng(4)), ef.Binary(20)
    rows = space.sample(400, np.random.default_rng(5))
    values = scale * (np.array([function.value(x) for x in rows.astype(int)]) - 50)
    model = fitted(rows[:300], values[:300], space)
    assert model.predict(rows) == pytest.approx(values, rel=1e-6, abs=0)
    assert model.terms().evaluate(rows) == pytest.approx(values, rel=1e-6, abs=0)


def test_a_level_divides_the_rows_of_a_transformed_sum_as_its_value_does():
    rng, space = np.random.default_rng(6), ef.Binary(30)
    rows = space.sample(800, rng)
    values = np.exp(rows @ rng.normal(size=30))
    model, bound = fitted(rows[:600], values[:600], space), np.quantile(values, 0.3)
    assert np.mean((model.terms().evaluate(rows) <= model.level(bound)) == (values <= bound)) > 0.97
    assert np.median(np.abs(np.log(np.abs(model.predict(rows)) / values))) < 0.1


@pytest.mark.parametrize("count", [300, 301])
@pytest.mark.parametrize("factor", [-1, 3])
def test_a_fit_to_other_values_forgets_the_first(count, factor):
    space = ef.Binary(10)
    rows = space.sample(301, np.random.default_rng(7))
    values = 1.0 * rows[:, 0] * rows[:, 1] + 0.3 * rows[:, 2]
    model = fitted(
        rows[:count], factor * values[:count], space, fitted(rows[:300], values[:300], space)
    )
    assert model.predict(rows) == pytest.approx(factor * values, abs=1e-5)


@pytest.mark.parametrize(
    ("n", "k", "states", "count"), [(60, 2, 2, 900), (30, 4, 2, 1200), (16, 2, 3, 700)]
)
def test_a_sparse_function_is_recovered_exactly(n, k, states, count):
    function = hard.adjacent_nk(n, k, np.random.default_rng(4), states)
    space = ef.Categorical(states, size=n)
    model = learned(function.value, space, count)
    assert edges_of(model) == function.edges
    assert model.trust > 0.99
    fresh = space.sample(100, np.random.default_rng(5)).astype(int)
    values = [function.value(x) for x in fresh]
    assert np.corrcoef(model.log_value(fresh), values)[0, 1] > 1 - 1e-9


def test_every_pair_is_fitted_once_the_rows_outnumber_them():
    couplings = np.triu(np.random.default_rng(9).choice([-1, 1], (30, 30)), 1)
    model = learned(lambda x: (2 * x - 1) @ couplings @ (2 * x - 1), ef.Binary(30), 700)
    assert model.trust > 0.99
    assert model.n_factors == 435


def test_triples_are_found_where_no_pair_gives_them_away():
    triples = np.random.default_rng(6).permutation(30).reshape(-1, 3)
    model = learned(lambda x: (x[triples].sum(axis=1) % 2).sum(), ef.Binary(30), 400)
    assert {model.scope(f) for f in range(model.n_factors)} == set(
        map(tuple, np.sort(triples).tolist())
    )


@pytest.mark.parametrize(
    "rising", [lambda v: math.exp(20 * v), lambda v: -1 / v, lambda v: (v - 20) ** 3]
)
def test_a_monotone_transform_does_not_hide_the_terms(rising):
    function = hard.adjacent_nk(40, 2, np.random.default_rng(7))
    model = learned(lambda x: rising(function.value(x)), ef.Binary(40), 900)
    assert model.trust > 0.97
    assert len(edges_of(model) ^ function.edges) <= 8


def test_noise_alone_earns_no_trust_and_few_terms():
    rng = np.random.default_rng(8)
    model = learned(lambda x: rng.normal(), ef.Binary(40), 1000)
    assert model.trust < 0.2
    assert model.n_factors < 10


def test_the_model_keeps_its_trust_through_a_pickle():
    model = learned(sum, ef.Binary(10), 100)
    twin = pickle.loads(pickle.dumps(model))
    assert twin.trust == model.trust > 0


def test_it_asks_for_costs_and_states_its_limit():
    with pytest.raises(ef.InputError, match="needs costs"):
        ef.plugin("fitness-network").learn([[0, 1]], ef.Binary(2))
    with pytest.raises(ef.InputError, match="up to 4,096 variables"):
        ef.Optimizer(ef.Binary(5000), plugins="fitness-network")
