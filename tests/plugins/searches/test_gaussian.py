import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kstest, multivariate_normal

import edaforge as ef
from edaforge_plugins.searches.box import Box
from edaforge_plugins.searches.gaussian.linkage import Linkage
from edaforge_plugins.searches.gaussian.mirrored import mirrored_steps
from edaforge_plugins.searches.gaussian.model import GroupedGaussian
from edaforge_plugins.searches.gaussian.shape import Shape

quick = settings(max_examples=40, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32)


def random_box(rng):
    low = rng.normal(size=6) * 10.0 ** rng.integers(-30, 30, 6)
    return Box(ef.Real(low, low + np.abs(low) * rng.choice([0, 0.01, 3], 6)))


@quick
@given(seeds)
def test_any_point_folds_into_the_bounds_and_unfolds_to_itself(seed):
    rng = np.random.default_rng(seed)
    box = random_box(rng)
    points = box.low + box.width * rng.normal(0, 3, (20, box.n))
    rows = box.space.check(box.fold(points))
    if (box.high > box.low).all():
        for point, row in zip(points, rows, strict=True):
            assert np.abs((box.unfold(row, near=point) - point) / box.width).max() < 1e-6


@quick
@given(seeds)
def test_a_chart_leads_back_to_its_rows(seed):
    rng = np.random.default_rng(seed)
    box = Box(ef.Real(-2, 7, size=5))
    centre, row = rng.normal(0, 20, 5), box.space.sample(1, rng)[0]
    assert box.from_chart(box.chart(row, centre), centre) == pytest.approx(row)


def test_merged_and_stretched_groups_give_the_density_of_the_dense_covariance():
    rng = np.random.default_rng(0)
    shape = Shape.independent(7).merged(np.array([[0, 5], [1, 2], [2, 6]]))
    covariance, factors = np.eye(7), []
    for block in shape.blocks:
        (members,) = block.members
        factors.append(np.cov(rng.normal(size=(len(members), 6)))[None])
        covariance[np.ix_(members, members)] = factors[-1][0]
    shape, scale = shape.stretched(factors)
    rows, box = rng.normal(size=(5, 7)), Box(ef.Real(-100, 100, size=7))
    expected = multivariate_normal(np.zeros(7), covariance).logpdf(rows)
    for same in (shape, shape.merged(np.array([[0, 3]])), shape.all_merged()):
        model = GroupedGaussian(box, np.zeros(7), scale, same)
        assert model.log_probability(rows) == pytest.approx(expected)


def test_variables_that_do_not_interact_are_seldom_merged():
    rng, shape, linkage = np.random.default_rng(0), Shape.independent(30), Linkage()
    for _ in range(200):
        steps = rng.normal(size=(7, 30))
        linkage.add(steps, np.square(steps).sum(axis=1))
        if linkage.is_due(30):
            shape = linkage.regroup(shape)
    assert len(shape.pairs) <= 1


def test_ranks_alone_find_the_rotated_blocks():
    rng = np.random.default_rng(0)
    blocks = rng.permutation(30).reshape(10, 3)
    axes = np.logspace(0, 2, 3)[:, None] * np.linalg.qr(rng.normal(size=(10, 3, 3)))[0]

    def cost(xs):
        return np.square(axes @ (xs[:, blocks, None] - 1)).sum(axis=(1, 2, 3))

    result = ef.minimize(
        cost,
        [(-5, 5)] * 30,
        vectorized=True,
        plugins="adaptive-gaussian",
        rng=0,
        target=1e-8,
        max_evaluations=15_000,
    )
    assert result.success
    groups = [set(group) for group in result.model.groups()]
    assert all(any(group >= set(block) for group in groups) for block in blocks.tolist())
    assert len(groups) >= 7


def test_a_monotone_transform_changes_nothing_within_one_group():
    def run(transform):
        return ef.minimize(
            lambda x: transform(np.abs(x - 1).sum()),
            [(-5, 5)] * 4,
            plugins="adaptive-gaussian",
            population=9,
            generations=30,
            rng=0,
        )

    assert np.array_equal(run(np.log).x, run(np.square).x)


@pytest.mark.parametrize(("count", "n"), [(0, 3), (1, 1), (7, 2), (8, 20), (50, 3)])
def test_steps_come_in_opposite_pairs(count, n):
    steps = mirrored_steps(count, n, np.random.default_rng(0))
    assert steps.shape == (count, n)
    assert np.array_equal(steps[1::2], -steps[: count // 2 * 2 : 2])


def test_pairs_are_orthogonal_and_each_row_is_standard_normal():
    rng = np.random.default_rng(0)
    draws = np.array([mirrored_steps(6, 4, rng)[::2] for _ in range(1000)])
    assert np.triu(draws[0] @ draws[0].T, 1) == pytest.approx(0, abs=1e-12)
    for values in draws.reshape(1000, -1).T:
        assert kstest(values, "norm").pvalue > 1e-4
