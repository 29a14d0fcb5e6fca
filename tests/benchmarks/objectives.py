"""Several objectives: `auto` beside pymoo's NSGA-II and NSGA-III, and beside Optuna's TPE."""

import functools
import statistics
import time
import warnings

import numpy as np

import edaforge as ef
from tests.benchmarks import trade_offs
from tests.benchmarks.harness import Row

PEERS_BUDGET, OUR_BUDGET, TRIALS = 12_000, 4000, 200
TIMED = ("ZDT2", "DTLZ2, 3", "DTLZ2, 5", "truss", "spin glasses", "knapsacks", "partitions")


def timed(call, *arguments, **keywords):
    started = time.process_time()
    return call(*arguments, **keywords), time.process_time() - started


def volume_rows(settings, seeds):
    for name, make in (trade_offs.HELD_OUT | trade_offs.TUNED).items():
        if not settings.wants(title := f"volume: {name}"):
            continue
        ratios = []
        for seed in seeds:
            case = make(np.random.default_rng(seed))
            theirs = trade_offs.run_pymoo(case, seed, PEERS_BUDGET)
            ours = trade_offs.run_ours(case, seed, OUR_BUDGET)
            ratios.append([trade_offs.volume_ratio(part, theirs) for part in (ours, ours[:1200])])
        late, early = map(statistics.median, zip(*ratios, strict=True))
        yield Row(
            title,
            late,
            1.0,
            "NSGA-II" if case.objectives < 4 else "NSGA-III",
            "of its volume",
            higher_is_better=True,
            quality=f"{late:.4f}; {early:.3f} after 1,200",
        )


def time_rows(settings):
    for name in (name for name in TIMED if settings.wants(f"time: {name}")):
        case = (trade_offs.HELD_OUT | trade_offs.TUNED)[name](np.random.default_rng(settings.seed))
        seconds = []
        for run in (trade_offs.run_ours, trade_offs.run_pymoo):
            run(case, settings.seed, 2000)  # loads what it needs
            seconds.append(timed(run, case, settings.seed, PEERS_BUDGET)[1])
        yield Row(f"time: {name}", *seconds, "pymoo")


def keeping_rows(settings):
    """No solution dominates another, so the front is as large as the run."""

    def plane(xs):
        return xs / xs.sum(axis=1, keepdims=True)

    for objectives in (2, 5):
        run = functools.partial(ef.minimize, plane, [(0.1, 1)] * objectives, objectives=objectives)
        run = functools.partial(run, vectorized=True, rng=settings.seed, callback=lambda _: None)
        for label, parts in {"umda": {"algorithm": "umda", "population": 100}, "auto": {}}.items():
            if settings.wants(title := f"keeping: {objectives} objectives, {label}"):
                run(max_evaluations=2000, **parts)
                _, short = timed(run, max_evaluations=10_000, **parts)
                result, long = timed(run, max_evaluations=100_000, **parts)
                quality = f"a front of {len(result.x):,}"
                yield Row(f"{title}, 100,000", long, short, "10,000 evaluations", quality=quality)


@functools.cache
def data(name):
    from sklearn import datasets

    features, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    features = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-9)
    order = np.random.default_rng(0).permutation(len(labels))[:700]
    return [(features[part], labels[part]) for part in np.array_split(order, 2)]


def error_of(model, name):
    train, test = data(name)
    with warnings.catch_warnings(action="ignore"):  # some settings do not converge
        return 1 - model.fit(*train).score(*test)


def tree(x):
    from sklearn.tree import DecisionTreeClassifier

    model = DecisionTreeClassifier(random_state=0, **x)
    return error_of(model, "digits"), model.tree_.node_count


def support_vectors(x):
    from sklearn.svm import SVR

    model = SVR(max_iter=3000, **x)
    return min(error_of(model, "diabetes"), 1.5), len(model.support_)


def projected_neighbours(x):
    from sklearn.decomposition import PCA
    from sklearn.neighbors import KNeighborsClassifier

    (features, labels), (tests, answers) = data("digits")
    projection = PCA(x["components"], whiten=x["whiten"], svd_solver="full").fit(features)
    model = KNeighborsClassifier(x["k"], weights=x["weights"], algorithm="brute")
    model.fit(projection.transform(features[: x["rows"]]), labels[: x["rows"]])
    return 1 - model.score(projection.transform(tests), answers), x["rows"] * x["components"]


def elastic_net(x):
    from sklearn.linear_model import ElasticNet

    model = ElasticNet(max_iter=200, **x)
    return error_of(model, "breast_cancer"), np.count_nonzero(model.coef_)


#: Each is an error against a size.
TUNING = {
    tree: {
        "max_depth": ef.Integer(1, 20),
        "min_samples_leaf": ef.Integer(1, 40, log=True),
        "max_features": ef.Real(0.05, 1),
        "ccp_alpha": ef.Real(1e-4, 0.2, log=True),
        "criterion": ef.Choice(["gini", "entropy"]),
    },
    support_vectors: {
        "kernel": ef.Choice(["rbf", "poly", "sigmoid"]),
        "C": ef.Real(0.1, 1e4, log=True),
        "epsilon": ef.Real(1, 200, log=True),
        "gamma": ef.Real(1e-4, 1, log=True),
        "degree": ef.Integer(1, 4, when={"kernel": "poly"}),
    },
    projected_neighbours: {
        "components": ef.Integer(1, 28),
        "rows": ef.Integer(30, 350, log=True),
        "k": ef.Integer(1, 25, log=True),
        "whiten": ef.Choice([False, True]),
        "weights": ef.Choice(["uniform", "distance"]),
    },
    elastic_net: {
        "alpha": ef.Real(1e-4, 1, log=True),
        "l1_ratio": ef.Real(0.01, 1),
        "tol": ef.Real(1e-5, 0.1, log=True),
        "positive": ef.Choice([False, True]),
    },
}


def run_tpe(function, space, seed):
    import optuna

    def objective(trial):
        x = {}
        for name, variable in space.items():
            if any(x[parent] != value for parent, value in (variable.when or {}).items()):
                continue
            if isinstance(variable, ef.Choice):
                x[name] = trial.suggest_categorical(name, list(variable.values))
            else:
                suggest = (
                    trial.suggest_int if isinstance(variable, ef.Integer) else trial.suggest_float
                )
                ends = (np.ravel(end)[0].item() for end in (variable.low, variable.high))
                x[name] = suggest(name, *ends, log=bool(variable.log))
        return function(x)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed)
    study = optuna.create_study(directions=["minimize"] * 2, sampler=sampler)
    study.optimize(objective, n_trials=TRIALS)
    return np.array([trial.values for trial in study.trials])


def tuning_rows(settings, seeds):
    for function, space in TUNING.items():
        if not settings.wants(title := f"tuning: {function.__name__.replace('_', ' ')}"):
            continue
        ratios = []
        for seed in seeds:
            theirs = run_tpe(function, space, seed)
            result = ef.minimize(function, space, objectives=2, max_evaluations=TRIALS, rng=seed)
            ours = result.evaluations.values
            ratios.append([trade_offs.volume_ratio(part, theirs) for part in (ours, ours[:100])])
        late, early = map(statistics.median, zip(*ratios, strict=True))
        quality = f"{late:.4f}; {early:.3f} after 100"
        yield Row(title, late, 1.0, "TPE", "of its volume", higher_is_better=True, quality=quality)


def rows(settings):
    seeds = range(settings.seed, settings.seed + settings.runs)
    yield from volume_rows(settings, seeds)
    yield from tuning_rows(settings, seeds)
    yield from time_rows(settings)
    yield from keeping_rows(settings)
