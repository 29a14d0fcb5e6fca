"""Twelve tuning jobs: seven scikit-learn models on small data, and five formulas.

No setting of `auto` was chosen on these. Each is a dict space and a function to minimise.
"""

import functools
import math
import warnings
import zlib

import numpy as np

from edaforge import Choice, Integer, Real

JOBS = {}


def job(**space):
    def register(function):
        JOBS[function.__name__.replace("_", " ")] = space, function
        return function

    return register


def log(low, high, **when):
    return Real(low, high, log=True, when=when or None)


@functools.cache
def split(name, count):
    """`count` rows to train on, and up to 400 others to test on, scaled to the first."""
    from sklearn import datasets

    if name == "friedman":
        x, y = datasets.make_friedman1(count + 400, 8, noise=0.5, random_state=0)
    else:
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    order = np.random.default_rng(11).permutation(len(x))[: count + 400]
    x, y = x[order], y[order]
    x = (x - x[:count].mean(axis=0)) / (16 if name == "digits" else x[:count].std(axis=0))
    return x[:count], y[:count], x[count:], y[count:]


def loss(model, name, count, measure="error"):
    import sklearn

    x, y, test_x, test_y = split(name, count)
    quick = sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
    with warnings.catch_warnings(), quick:
        warnings.simplefilter("ignore")
        model.fit(x, y)
        if measure == "log loss":
            chances = model.predict_proba(test_x)[np.arange(len(test_y)), test_y]
            return float(-np.log(chances.clip(1e-15)).mean())
        if measure == "squares":
            return float(np.mean((model.predict(test_x) - test_y) ** 2))
        return float(np.mean(model.predict(test_x) != test_y))


@job(
    kernel=Choice(["rbf", "poly", "sigmoid"]),
    C=log(1e-2, 1e4),
    gamma=log(1e-5, 10),
    epsilon=log(1e-3, 10),
    degree=Integer(2, 5, when={"kernel": "poly"}),
    coef0=Real(-1, 3, when={"kernel": ["poly", "sigmoid"]}),
)
def support_vector_regression(x):
    from sklearn.svm import SVR

    return loss(SVR(max_iter=3000, **x), "friedman", 100, "squares")


@job(
    learning_rate=log(1e-3, 1),
    max_depth=Integer(1, 8),
    min_samples_leaf=Integer(1, 40, log=True),
    subsample=Real(0.2, 1),
    max_features=Real(0.1, 1),
    n_estimators=Integer(3, 20),
)
def gradient_boosting(x):
    from sklearn.ensemble import GradientBoostingRegressor

    return loss(GradientBoostingRegressor(random_state=0, **x), "friedman", 150, "squares")


@job(
    hidden_layer_sizes=Integer(4, 64, log=True),
    activation=Choice(["relu", "tanh", "logistic"]),
    alpha=log(1e-6, 10),
    learning_rate_init=log(1e-4, 1),
    batch_size=Integer(30, 150, log=True),
    beta_1=Real(0.3, 0.99),
)
def neural_network(x):
    from sklearn.neural_network import MLPClassifier

    return loss(MLPClassifier(max_iter=6, random_state=0, **x), "digits", 150, "log loss")


@job(
    criterion=Choice(["squared_error", "poisson"]),
    splitter=Choice(["best", "random"]),
    max_depth=Integer(1, 15),
    min_samples_split=Integer(2, 60, log=True),
    min_samples_leaf=Integer(1, 40, log=True),
    max_features=Real(0.1, 1),
    ccp_alpha=log(1e-5, 1),
)
def decision_tree(x):
    from sklearn.tree import DecisionTreeRegressor

    return loss(DecisionTreeRegressor(random_state=0, **x), "friedman", 300, "squares")


@job(
    penalty=Choice(["l1", "l2", "elasticnet"]),
    alpha=log(1e-7, 1),
    l1_ratio=Real(0, 1, when={"penalty": "elasticnet"}),
    learning_rate=Choice(["constant", "invscaling", "optimal"]),
    eta0=log(1e-4, 10, learning_rate=["constant", "invscaling"]),
    power_t=Real(0.05, 0.9, when={"learning_rate": "invscaling"}),
    average=Choice([False, True]),
)
def stochastic_gradient(x):
    from sklearn.linear_model import SGDClassifier

    model = SGDClassifier("log_loss", max_iter=5, tol=None, random_state=0, **x)
    return loss(model, "breast_cancer", 150, "log loss")


@job(
    model=Choice(["svm", "neighbours", "discriminant"]),
    n_components=Integer(2, 40),
    whiten=Choice([False, True]),
    C=log(1e-2, 1e3, model="svm"),
    gamma=log(1e-4, 10, model="svm"),
    n_neighbors=Integer(1, 25, when={"model": "neighbours"}),
    weights=Choice(["uniform", "distance"], when={"model": "neighbours"}),
    shrinkage=Real(0, 1, when={"model": "discriminant"}),
)
def choice_of_classifier(x):
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import SVC

    own = dict(x)
    reduce = PCA(own.pop("n_components"), whiten=own.pop("whiten"), svd_solver="full")
    discriminant = functools.partial(LinearDiscriminantAnalysis, "lsqr")
    makers = {"svm": SVC, "neighbours": KNeighborsClassifier, "discriminant": discriminant}
    return loss(make_pipeline(reduce, makers[own.pop("model")](**own)), "digits", 120)


@job(
    kernel=Choice(["rbf", "laplacian"]),
    gamma=log(1e-4, 10),
    alpha=log(1e-5, 100),
    **{f"weight{index}": log(0.03, 3) for index in range(8)},
)
def weighted_kernel_ridge(x):
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    weights = np.array([x[f"weight{index}"] for index in range(8)])
    ridge = KernelRidge(x["alpha"], kernel=x["kernel"], gamma=x["gamma"])
    model = make_pipeline(FunctionTransformer(lambda rows: rows * weights), ridge)
    return loss(model, "friedman", 100, "squares")


def numbers(x, count):
    return np.array([x[f"x{index}"] for index in range(count)], float)


def jitter(x):
    """Noise from -1/2 to 1/2 that is fixed for a solution, as that of a seeded training is."""
    return zlib.crc32(repr(sorted(x.items())).encode()) / 2**32 - 0.5


@job(x0=Real(-5, 10), x1=Real(0, 15), shift=Choice(range(4)), k=Integer(0, 30))
def mixed_branin(x):
    place = x["shift"]
    u, v = x["x0"] - place / 2, x["x1"]
    valley = (v - 5.1 * u**2 / (4 * math.pi**2) + 5 * u / math.pi - 6) ** 2
    branin = valley + 10 * (1 - 1 / (8 * math.pi)) * math.cos(u) + 10
    return branin * (1.5, 1.2, 1, 2)[place] + (2, 1, 0, 0.5)[place] + abs(x["k"] - 26) / 5


@job(
    **{f"x{index}": Real(-10, 10) if index < 6 else Integer(-10, 10) for index in range(9)},
    **{f"c{index}": Choice(range(4)) for index in range(3)},
)
def root_of_levy(x):
    w = 1 + (numbers(x, 9) - [8, -3, 5.5, -9, 1, 6.5, -7, 2, 9]) / 4
    levy = np.sum((w - 1) ** 2 * (1 + 3 * np.sin(np.pi * w + 1) ** 2))
    return float(math.sqrt(levy + 2 * sum(x[f"c{i}"] != i for i in range(3))))


_TURN = np.linalg.qr(np.random.default_rng(12).normal(size=(16, 16)))[0]
_CORNER = np.random.default_rng(13).uniform(-5, 5, 16)


@job(
    **{f"x{index}": Real(-5, 5) for index in range(16)},
    **{f"c{index}": Choice(range(3)) for index in range(4)},
)
def rotated_and_rough(x):
    turned = (numbers(x, 16) - _CORNER) @ _TURN * 0.75 ** np.arange(16)
    wrong = sum(x[f"c{index}"] != index % 3 for index in range(4))
    return float((np.abs(turned).sum() + wrong / 2) * (1 + 0.1 * jitter(x)))


_LEAVES = np.random.default_rng(14).uniform(0, 1, (4, 3))


@job(
    root=Choice([0, 1]),
    left=Choice([0, 1], when={"root": 0}),
    right=Choice([2, 3], when={"root": 1}),
    shared=Real(0, 1),
    **{
        f"leaf{leaf}{part}": Real(0, 1, when={("left", "right")[leaf // 2]: leaf})
        for leaf in range(4)
        for part in "ab"
    },
)
def nested_choices(x):
    leaf = x.get("left", x.get("right"))
    point = np.array([x[f"leaf{leaf}a"], x[f"leaf{leaf}b"], x["shared"]])
    return float((0.3, 0.1, 0.4, 0.2)[leaf] + 1 - np.exp(-2 * np.sum((point - _LEAVES[leaf]) ** 2)))


@job(
    shell=Integer(1, 60),
    head=Integer(1, 60),
    radius=Real(10, 100),
    length=Real(10, 240),
    steel=Choice(["plain", "strong", "cheap"]),
)
def penalised_vessel(x):
    price, strength = {"plain": (1, 1), "strong": (1.3, 1.45), "cheap": (0.8, 0.7)}[x["steel"]]
    shell, head, radius, length = x["shell"] / 16, x["head"] / 16, x["radius"], x["length"]
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    cost += 3.1661 * shell**2 * length + 19.84 * shell**2 * radius
    volume = math.pi * radius**2 * (length + 4 * radius / 3)
    needs = (0.0193 * radius / shell / strength, 0.00954 * radius / head / strength)
    shortfall = sum(max(need - 1, 0) for need in (*needs, 1_296_000 / volume))
    return price * cost + 20_000 * shortfall
