import itertools
import math

import numpy as np
import pytest
from scipy import stats

import edaforge as ef
from edaforge.spaces.encoding import encoding_of

SPACE = {
    "kind": ef.Choice(["a", "b", "c"]),
    "flag": ef.Choice([False, True]),
    "x": ef.Real(-50, 50),
    "y": ef.Real(-50, 50),
    "noise": ef.Real(-50, 50),
    "z": ef.Real(-50, 50, when={"kind": ["a", "b"]}),
    "mode": ef.Choice([0, 1], when={"kind": "a"}),
}
ROWS = encoding_of(SPACE).space
SLOPES, INTERCEPTS, DEVIATIONS = np.array([[2, -1, 0], [0, 5, -5], [0.5, 1, 2]])


def data(count=4000, seed=0):
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=count)
    flag = rng.random(count) < np.array([0.2, 0.5, 0.9])[kind]
    x, error, noise, own = rng.normal(size=(4, count))
    y = INTERCEPTS[kind] + SLOPES[kind] * x + DEVIATIONS[kind] * error
    mode = rng.random(count) < np.where(flag, 0.9, 0.1)
    return ROWS.canonical(np.column_stack((kind, flag, x, y, noise, 3 * x + own, mode)))


def test_bic_finds_the_graph_in_the_users_names():
    model = ef.plugin("bic").learn(encoding_of(SPACE).decode(data()), SPACE)
    links = {frozenset(edge) for edge in model.to_networkx().edges}
    pairs = ["kind flag", "kind y", "x y", "x z", "flag mode"]
    assert links == {frozenset(pair.split()) for pair in pairs}
    assert model.to_networkx().nodes["kind"]["states"] == ["a", "b", "c"]


def test_fit_density_and_score_agree_with_least_squares():
    rows = data()
    model = ef.MixedNetwork.fit(rows, ROWS, [[], [0], [], [0, 2], [], [2], [1]], smoothing=0)
    for kind in range(3):
        x, y = rows[rows[:, 0] == kind, 2:4].T
        slope, intercept = np.polyfit(x, y, 1)
        expected = [intercept, slope, (y - intercept - slope * x).std()]
        np.testing.assert_allclose(model.tables[3][kind], expected, rtol=1e-6, atol=1e-8)
    applies = rows[rows[:, 0] < 2]
    assert model.tables[5][0, 1] == pytest.approx(np.polyfit(applies[:, 2], applies[:, 5], 1)[0])
    score = ef.plugin("bic-score")
    total = sum(score.local(rows, ROWS, child, model.parents(child)) for child in range(7))
    counts = {4000: 2 + 3 + 2 + 9 + 2, len(applies): 3, np.sum(rows[:, 0] == 0): 2}
    penalty = sum(free * math.log(count) / 2 for count, free in counts.items())
    assert total == pytest.approx(model.log_probability(rows).sum() - penalty, abs=1e-3)


def test_the_density_leaves_out_what_does_not_apply():
    space = encoding_of({"c": ef.Choice([0, 1]), "x": ef.Real(-9, 9, when={"c": 1})}).space
    model = ef.MixedNetwork(space, [[], []], [[0.3, 0.7], [1.0, 2.0]])
    expected = [math.log(0.3), math.log(0.7) + stats.norm.logpdf(4, 1, 2)]
    np.testing.assert_allclose(model.log_probability([[0, 4], [1, 4]]), expected)


def test_gains_are_differences_of_the_local_score():
    rows, score = data(60), ef.plugin("bic-score")
    scorer = score.scorer(rows, ROWS, ef.Backend())
    families = [(3, ()), (3, (0, 2)), (5, (0, 1, 4)), (6, (1,)), (1, ()), (2, (3, 4))]
    for (child, parents), other in itertools.product(families, range(7)):
        mask = np.isin(np.arange(7), parents)[None]
        if other != child:
            changed = score.local(rows, ROWS, child, tuple(sorted({*parents} ^ {other})))
            expected = max(changed - score.local(rows, ROWS, child, parents), 0)
            gain = scorer.gains(np.array([child]), mask, 7)[0, other]
            assert max(gain, 0) == pytest.approx(expected, abs=1e-3)


def test_samples_follow_the_model():
    parents = [[], [0], [], [0, 2], [], [2], [1]]
    model = ef.MixedNetwork.fit(data(), ROWS, parents)
    again = ef.MixedNetwork.fit(ef.plugin("pls").sample(model, 60_000, rng=1), ROWS, parents)
    for table, refitted in zip(model.tables, again.tables, strict=True):
        np.testing.assert_allclose(refitted, table, atol=0.04)


@pytest.mark.parametrize("name", ["bic", "univariate"])
@pytest.mark.parametrize("rows", [data(1), data(3), data(1).repeat(50, axis=0)])
def test_degenerate_data_gives_a_usable_model(name, rows):
    model = ef.plugin(name).learn(rows, ROWS)
    assert np.isfinite(model.log_probability(rows)).all()
    assert ROWS.contains(ef.plugin("pls").sample(model, 20, rng=0)).all()


def test_a_number_cannot_be_the_parent_of_a_category():
    with pytest.raises(ef.InputError, match="'x' cannot be a parent of the category 'kind'"):
        ef.plugin("bic", required="x:kind").learn(data(50), ROWS)
