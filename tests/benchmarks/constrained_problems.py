"""Problems with constraints: CEC 2006, three designs, their rough twins, and knapsacks."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Design:
    """`outputs(x)` is the cost, the inequalities (met at 0 or less) and the equalities."""

    name: str
    outputs: Callable
    low: np.ndarray
    high: np.ndarray
    optimum: float
    solution: np.ndarray
    #: The variables that are whole numbers.
    whole: tuple = ()
    #: The deviation of the noise on the cost, and how near the optimum counts, both relative.
    noise: float = 0.0
    accuracy: float = 1e-4

    @property
    def size(self):
        return max(abs(self.optimum), 1)


def cec(number):
    from pymoo.problems import get_problem

    problem = get_problem(f"g{number}")

    def outputs(x):
        out = {}
        with np.errstate(all="ignore"):
            problem._evaluate(x[None].copy(), out)
        cost, *sides = (np.ravel(out.get(key, [])).astype(float) for key in "FGH")
        return float(cost[0]), *sides

    optimum, solution = problem.pareto_front().item(), np.atleast_2d(problem.pareto_set())[0]
    return Design(f"g{number}", outputs, problem.xl * 1.0, problem.xu * 1.0, optimum, solution)


def _vessel(x):
    shell, head, radius, length = x
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    cost += 3.1661 * shell**2 * length + 19.84 * shell**2 * radius
    volume = np.pi * radius**2 * (length + 4 / 3 * radius)
    return cost, np.array([0.0193 * radius - shell, 0.00954 * radius - head, 1296e3 - volume]), ()


def _spring(x):
    wire, coil, turns = x
    shear = (4 * coil**2 - wire * coil) / (12566 * (coil * wire**3 - wire**4) or 1e-30)
    limits = [
        1 - coil**3 * turns / (71785 * wire**4),
        shear + 1 / (5108 * wire**2) - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (wire + coil) / 1.5 - 1,
    ]
    return (turns + 2) * coil * wire**2, np.array(limits), ()


def _welded_beam(x):
    weld, length, height, width = x
    arm = np.hypot(length / 2, (weld + height) / 2)
    inertia = 2 * np.sqrt(2) * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    direct, torsion = 6000 / (np.sqrt(2) * weld * length), 6000 * (14 + length / 2) * arm / inertia
    shear = np.sqrt(direct**2 + direct * torsion * length / arm + torsion**2)
    buckling = 4.013 * 30e6 * height * width**3 / 6 / 196 * (1 - height / 28 * np.sqrt(30 / 48))
    bar = 0.04811 * height * width * (14 + length)
    limits = [
        shear - 13600,
        504000 / (width * height**2) - 30000,
        weld - width,
        0.10471 * weld**2 + bar - 5,
        0.125 - weld,
        2.1952 / (height**3 * width) - 0.25,
        6000 - buckling,
    ]
    return 1.10471 * weld**2 * length + bar, np.array(limits), ()


def designs():
    """With the best published costs and solutions."""
    rows = [
        ("pressure vessel", _vessel, [0.0625, 0.0625, 10, 10], [6.1875, 6.1875, 200, 200]),
        ("spring", _spring, [0.05, 0.25, 2], [2, 1.3, 15]),
        ("welded beam", _welded_beam, [0.1] * 4, [2, 10, 10, 2]),
    ]
    best = [
        (5885.3328, [0.7781686, 0.3846492, 40.3196187, 200]),
        (0.01266523, [0.05168906, 0.3567177, 11.288966]),
        (1.7248523, [0.2057296, 3.4704887, 9.0366239, 0.2057296]),
    ]
    return [
        Design(name, outputs, np.array(low, float), np.array(high, float), cost, np.array(x))
        for (name, outputs, low, high), (cost, x) in zip(rows, best, strict=True)
    ]


def noisy(design):
    """Noise of a thousandth of the optimum. A solution's true cost must come as near."""
    return replace(design, name=f"{design.name}, noise", noise=1e-3, accuracy=1e-3)


def stepped(design):
    """The cost is rounded down to stairs, each a thousandth of the optimum high."""
    stair = 1e-3 * design.size

    def outputs(x):
        cost, *sides = design.outputs(x)
        return design.optimum + stair * np.floor((cost - design.optimum) / stair), *sides

    return replace(design, name=f"{design.name}, steps", outputs=outputs)


def kinked(design):
    """Kinks in skew directions run through the optimum, and the inequalities become one `max`."""
    n, widths = len(design.low), design.high - design.low
    skew = np.linalg.qr(np.random.default_rng(n).normal(size=(n, n)))[0][: (n + 1) // 2]

    def outputs(x):
        cost, limits, equalities = design.outputs(x)
        kinks = np.abs(skew @ ((x - design.solution) / widths)).sum()
        pairs = [max(limits[at : at + 2]) for at in range(0, len(limits), 2)]
        return cost + design.size * kinks, np.array(pairs), equalities

    return replace(design, name=f"{design.name}, kinks", outputs=outputs)


def partly_whole(design):
    """Every other variable lies on a grid of about 40 values, which passes through the optimum."""
    whole = np.arange(0, len(design.low), 2)
    cell, at = (design.high - design.low)[whole] / 40, design.solution[whole]
    low, high = design.low.copy(), design.high.copy()
    low[whole] = np.ceil((low[whole] - at) / cell - 1e-9)
    high[whole] = np.floor((high[whole] - at) / cell + 1e-9)
    # A published solution is rounded, and no real may be left to make up for that.
    rounding = np.maximum(design.outputs(design.solution)[1], 0) + 1e-9

    def outputs(x):
        x = x.copy()
        x[whole] = (at + cell * x[whole]).clip(design.low[whole], design.high[whole])
        cost, limits, equalities = design.outputs(x)
        return cost, limits - rounding, equalities

    name = f"{design.name}, integers"
    return replace(design, name=name, outputs=outputs, low=low, high=high, whole=tuple(whole))


def penalised(design):
    """The user's own steep penalty is in the cost, beside the constraints."""

    def outputs(x):
        cost, limits, equalities = design.outputs(x)
        return cost + 1e6 * design.size * np.maximum(limits, 0).sum(), limits, equalities

    return replace(design, name=f"{design.name}, penalty", outputs=outputs)


@dataclass(frozen=True)
class Knapsack:
    """Maximise profits · x + bonuses of chosen pairs, with weights @ x at most the capacities."""

    name: str
    profits: np.ndarray
    weights: np.ndarray
    capacities: np.ndarray
    pairs: np.ndarray
    bonuses: np.ndarray

    def profit(self, x):
        return float(self.profits @ x + self.bonuses @ x[self.pairs].prod(axis=1))

    def exact_optimum(self):
        from scipy.optimize import Bounds, LinearConstraint, milp

        n, count = len(self.profits), len(self.pairs)
        ties = np.zeros((2 * count, n + count))
        ties[np.arange(2 * count), self.pairs.ravel()] = -1
        ties[np.arange(2 * count), n + np.arange(count).repeat(2)] = 1
        matrix = np.vstack((np.pad(self.weights, ((0, 0), (0, count))), ties))
        found = milp(
            -np.append(self.profits, self.bonuses),
            integrality=np.arange(n + count) < n,
            bounds=Bounds(0, 1),
            constraints=LinearConstraint(
                matrix, ub=np.append(self.capacities, np.zeros(2 * count))
            ),
            options={"mip_rel_gap": 1e-9, "presolve": False},
        )
        return self.profit(np.rint(found.x[:n]))


def random_knapsack(n, limits=1, pairs=0, seed=0):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 1000, (limits, n))
    profits = weights.mean(axis=0).round() + rng.integers(1, 500, n)
    every = np.column_stack(np.triu_indices(n, 1))
    chosen = every[rng.choice(len(every), pairs, replace=False)]
    name = f"{n} items, {limits} limit{'s' * (limits > 1)}" + f", {pairs} pairs" * (pairs > 0)
    capacities = weights.sum(axis=1) // 4
    return Knapsack(name, profits, weights, capacities, chosen, rng.integers(1, 500, pairs) * 1.0)


def feature_selection(n, seed):
    """The held-out error of a regression on the chosen columns, which are correlated."""
    rng = np.random.default_rng(seed)
    data = rng.normal(size=(400, n)) + rng.normal(size=(400, 20)) @ rng.normal(size=(20, n)) / 4
    target = data[:, rng.choice(n, 20, replace=False)] @ rng.normal(size=20)
    target += rng.normal(size=400)
    gram, moments = data[:250].T @ data[:250], data[:250].T @ target[:250]

    def error(x):
        at = np.flatnonzero(x)
        slopes = np.linalg.solve(gram[np.ix_(at, at)] + np.eye(len(at)), moments[at])
        return float(np.square(data[250:, at] @ slopes - target[250:]).mean())

    return error


def facility_location(n, seed):
    """The mean distance from 300 customers to the nearest of the chosen sites."""
    rng = np.random.default_rng(seed)
    distances = np.linalg.norm(rng.random((n, 1, 2)) - rng.random((300, 2)), axis=2)
    return lambda x: float(distances[x.astype(bool)].min(axis=0, initial=2).mean())
