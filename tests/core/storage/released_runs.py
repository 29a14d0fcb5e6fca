"""The runs in `version_1/`. Version 0.1.0 wrote them by running this file; never run it again."""

import json
from pathlib import Path

import numpy as np

import edaforge as ef

FOLDER = Path(__file__).parent / "version_1"
BITS, REALS = ef.Binary(24), ef.Real(-2, 3, size=5)
MIXED = {"a": ef.Real(0.01, 5, log=True), "b": ef.Integer(0, 40), "c": ef.Choice([0, 1.5, 4])}
FEW = {"type": "ineq", "fun": lambda x: 9 - x.sum()}


def cost(x):
    numbers = np.array(list(x.values())) if isinstance(x, dict) else x
    return float(np.abs(np.diff(numbers) - 0.5).sum() + numbers[0])


def rugged(x):
    return float((x**2 - 10 * np.cos(7 * x) + np.abs(x)).sum())


def _published(space, **keywords):
    return cost, space, {"population": 30, "max_evaluations": 300, "rng": 5} | keywords


#: Each was ended by an error in its 100th call, in the middle of a generation.
PUBLISHED = {
    "ebna-lbp": _published(BITS, algorithm="ebna-lbp"),
    "ebna-pc-constrained": _published(BITS, algorithm="ebna-pc", constraints=FEW),
    "pbil-categories": _published(ef.Categorical(3, size=10), algorithm="pbil", x0=[1] * 10),
    "umda-noisy": _published(REALS, algorithm="umda", noisy=True),
    "emna-mixed": _published(MIXED, algorithm="emna"),
    "mimic-doubling": _published(ef.Binary(6), plugins=["chain", "doubling"], max_evaluations=600),
}
#: Each was saved by an `Optimizer`, after one value of a generation of the kind that it names.
AUTO = {
    "auto-survey": (cost, REALS, {"rng": 1}),
    "auto-axis-search": (rugged, ef.Real(-2, 3, size=2), {"rng": 1}),
    "auto-constrained": (cost, BITS, {"rng": 1, "constraints": FEW}),
    "auto-noisy": (cost, MIXED, {"rng": 1, "noisy": True}),
}


def _failing_at(call, function):
    calls = iter(range(1, 10_000))
    return lambda x: 1 / 0 if next(calls) == call else function(x)


def _is_under_way(name, optimizer):
    plugins = optimizer.get_state()["loop"]["plugins"]
    if name == "auto-survey":
        return "survey" in plugins["learner guided-gaussian"]["roles"]
    if name == "auto-axis-search":
        return plugins["local-search axis-search"]["sweep"] is not None
    return optimizer.result.nfev > 150


def _summary(result):
    rows = result.model.space.sample(3, np.random.default_rng(0))
    return {key: result.to_dict()[key] for key in ("x", "fun", "nfev", "nit", "feasible")} | {
        "means": result.history["mean"].tolist(),
        "edges": result.model.edges().tolist(),
        "directed": bool(result.model.directed),
        "rows": rows.tolist(),
        "log_probability": result.model.log_probability(rows).tolist(),
    }


def _write():
    expected = {}
    for name, (function, space, keywords) in PUBLISHED.items():
        try:
            ef.minimize(_failing_at(100, function), space, output=FOLDER / name, **keywords)
        except ZeroDivisionError as error:
            unbroken = ef.minimize(function, space, **keywords)
            expected[name] = {"stored": _summary(ef.load_run(FOLDER / name).result)}
            expected[name]["unbroken"] = _summary(unbroken)
            assert error.result.nfev == 100
    for name, (function, space, keywords) in AUTO.items():
        optimizer = ef.Optimizer(space, **keywords)
        while len(xs := optimizer.ask()) < 2 or not _is_under_way(name, optimizer):
            optimizer.tell(xs, [function(x) for x in xs])
        optimizer.tell(xs[:1], [function(xs[0])])
        optimizer.save(FOLDER / f"{name}.npz")
        expected[f"{name}.npz"] = {"stored": _summary(optimizer.result)}
    problem = ef.plugin("ising", n=36)
    result = ef.optimize(problem, max_evaluations=80, rng=1, output=FOLDER / "auto-terms")
    expected["auto-terms"] = {"stored": _summary(result)}
    learned = {"plugins": "fitness-network", "population": 60, "generations": 2, "rng": 1}
    result = ef.minimize(cost, ef.Binary(12), **learned)
    ef.save_model(result.model, FOLDER / "fitness-model.npz")
    expected["fitness-model.npz"] = {"model": _summary(result)}
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    _write()
