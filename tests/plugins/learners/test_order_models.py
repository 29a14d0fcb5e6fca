import itertools

import numpy as np
import pytest
from scipy import optimize, stats

import edaforge as ef
from edaforge.models import MallowsModel, PlackettLuceModel

SPACE = ef.Permutation(4)
EVERY = np.array(list(itertools.permutations(range(4))))
DATA = EVERY[[7, 7, 7, 6, 10, 1, 20, 7, 9]]
LEARNERS = [
    ef.plugin("edge-histogram", bias=0.2),
    ef.plugin("edge-histogram", bias=0.2, directed=True),
    ef.plugin("position-histogram", bias=0.2),
    ef.plugin("plackett-luce"),
    *(
        ef.plugin("mallows", distance=distance, generalised=generalised, max_spread=2)
        for distance in ("kendall", "cayley")
        for generalised in (False, True)
    ),
]


def assert_follows(rows, chances):
    counts = (rows[:, None] == EVERY).all(axis=2).sum(axis=0)
    assert counts[chances > 0].sum() == len(rows)
    assert stats.chisquare(counts[chances > 0], chances[chances > 0] * len(rows)).pvalue > 1e-3


def kendall(x, centre):
    places = np.argsort(centre)
    return sum(places[a] > places[b] for a, b in itertools.combinations(x, 2))


def cayley(x, centre):
    follow, cycles = dict(zip(centre, x, strict=True)), 0
    while follow:
        item, cycles = next(iter(follow)), cycles + 1
        while item in follow:
            item = follow.pop(item)
    return len(x) - cycles


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_probabilities_sum_to_one_and_samples_follow_them(learner, tmp_path):
    ef.save_model(learner.learn(DATA, SPACE), tmp_path / "model.npz")
    model = ef.load_model(tmp_path / "model.npz")
    chances = np.exp(model.log_probability(EVERY))
    assert np.isclose(chances.sum(), 1) and chances.max() > 2 * chances.min()
    assert_follows(ef.plugin("stagewise").sample(model, 30_000, 0), chances)


@pytest.mark.parametrize("distance", [kendall, cayley])
def test_mallows_decays_with_the_distance_and_its_spread_is_the_likeliest(distance):
    model = ef.plugin("mallows", distance=distance.__name__).learn(DATA, SPACE)
    assert model.centre.tolist() == EVERY[7].tolist()
    every, seen = ([distance(x, model.centre) for x in rows] for rows in (EVERY, DATA))
    odds = np.exp(-model.spreads[0] * np.array(every))
    assert np.allclose(np.exp(model.log_probability(EVERY)), odds / odds.sum())
    likeliest = optimize.minimize_scalar(
        lambda spread: spread * np.mean(seen) + np.log(np.exp(-spread * np.array(every)).sum())
    )
    assert np.allclose(model.spreads, likeliest.x, atol=1e-4)


@pytest.mark.parametrize("distance", ["kendall", "cayley"])
def test_generalised_mallows_is_recovered(distance):
    true = MallowsModel(np.array([3, 0, 4, 1, 2]), np.array([2.5, 1.0, 1.8, 0.7]), distance)
    rows = true.draw(20_000, np.random.default_rng(0))
    learner = ef.plugin("mallows", distance=distance, generalised=True)
    model = learner.learn(rows, true.space)
    assert np.array_equal(model.centre, true.centre)
    assert np.allclose(model.spreads, true.spreads, atol=0.08)


def test_plackett_luce_follows_its_formula_and_is_recovered():
    true = PlackettLuceModel(np.array([0.4, 2.0, 1.0, 0.6]))
    assert np.isclose(np.exp(true.log_probability([1, 3, 0, 2])), 2 / 4 * 0.6 / 2 * 0.4 / 1.4)
    model = ef.plugin("plackett-luce").learn(true.draw(20_000, np.random.default_rng(0)), SPACE)
    assert np.allclose(model.weights, true.weights, rtol=0.04)


def test_histograms_count():
    rows = [[0, 1, 2, 3], [0, 2, 1, 3]]
    edges = ef.plugin("edge-histogram", bias=1e-9).learn(rows, SPACE).weights
    assert edges.round().tolist() == [[0, 1, 1, 2], [1, 0, 2, 1], [1, 2, 0, 1], [2, 1, 1, 0]]
    places = ef.plugin("position-histogram", bias=1e-9).learn(rows, SPACE).weights
    assert places.round().tolist() == [[2, 0, 0, 0], [0, 1, 1, 0], [0, 1, 1, 0], [0, 0, 0, 2]]


@pytest.mark.parametrize("name", ["edge-histogram", "position-histogram"])
def test_templates_match_an_enumeration_of_the_cuts(name):
    model, chances = ef.plugin(name, bias=0.2).learn(DATA, SPACE), np.zeros(len(EVERY))
    for template, (cut, end) in itertools.product(DATA, itertools.permutations(range(4), 2)):
        places = np.roll(model.sequence, -cut)[: (end - cut) % 4]
        for items in itertools.permutations(template[places]):
            row, chance = template.copy(), 1 / 12 / len(DATA)
            row[places] = items
            for step, place in enumerate(places):
                odds = model.weights[row[place - 1] if name == "edge-histogram" else place]
                chance *= odds[items[step]] / odds[list(items[step:])].sum()
            chances[(row == EVERY).all(axis=1)] += chance
    assert_follows(ef.plugin("template", cuts=2).sample(model, 27_000, 0), chances)


@pytest.mark.parametrize(
    ("algorithm", "problem"),
    [
        ("ehbsa", "tsp"),
        (ef.plugin("ehbsa", cuts=0), "tsp"),
        ("nhbsa", "qap"),
        ("mallows-eda", "flow-shop"),
        (ef.plugin("mallows-eda", distance="kendall", generalised=True), "linear-ordering"),
        ("plackett-luce-eda", "linear-ordering"),
    ],
    ids=str,
)
def test_the_algorithms_beat_random_orders(algorithm, problem):
    problem = ef.plugin(problem, n=16)
    result = ef.optimize(problem, algorithm=algorithm, max_evaluations=5000, rng=0)
    random = problem.terms().evaluate(problem.space.sample(50_000, np.random.default_rng(0)))
    assert problem.terms().evaluate([result.x])[0] < random.min()


def test_one_to_one_lets_an_offspring_meet_only_its_own_parent():
    def rows(labels, costs):
        return ef.Population(
            np.array(labels)[:, None], np.array(costs, float), np.zeros(len(costs))
        )

    parents, offspring = rows([0, 1, 2], [1, 5, 9]), rows([3, 4, 5], [2, 5, 0])
    context = ef.Context(ef.Categorical([6]), population_size=3)
    assert ef.plugin("one-to-one").replace(parents, offspring, context).x[:, 0].tolist() == [
        5,
        0,
        4,
    ]
