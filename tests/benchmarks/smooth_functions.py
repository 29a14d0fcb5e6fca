"""Functions on [−5, 5]ⁿ that are no polynomials. Each has a moved minimum of 0.

No setting was chosen on these.
"""

import numpy as np


def rotation(n, rng):
    return np.linalg.qr(rng.standard_normal((n, n)))[0]


def optimum(n, rng):
    return rng.uniform(-3.5, 3.5, n)


def correlated(rows, n, rng, correlation):
    """A design whose columns are correlated like neighbours in time, and then shuffled."""
    lags = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    design = rng.standard_normal((rows, n)) @ np.linalg.cholesky(correlation**lags).T
    return design[:, rng.permutation(n)]


def log_cosh_fit(n, rng):
    design, best = correlated(5 * n, n, rng, 0.9), optimum(n, rng)

    def function(x):
        residuals = design @ (x - best)
        return float((np.logaddexp(residuals, -residuals) - np.log(2)).sum())

    return function


def geman_mcclure_fit(n, rng):
    design, best = correlated(6 * n, n, rng, 0.5) / np.sqrt(n), optimum(n, rng)

    def function(x):
        squares = np.square(design @ (x - best))
        return float((squares / (4 + squares)).sum())

    return function


def saturating_fit(n, rng):
    doses, best = rng.exponential(1, (4 * n, n)) * (rng.random((4 * n, n)) < 0.3), optimum(n, rng)

    def responses(x):
        load = doses @ np.exp(x / 3) / (0.3 * n)
        return 10 * load / (1 + load)

    observed = responses(best)
    return lambda x: float(np.square(responses(x) - observed).sum())


def poisson_fit(n, rng):
    design, best = correlated(8 * n, n, rng, 0.7) / (2 * np.sqrt(n)), optimum(n, rng)
    counts = np.exp(design @ best)
    return lambda x: float(counts @ (np.expm1(design @ (x - best)) - design @ (x - best)))


def predator_calibration(n, rng):
    """The rates of n / 2 species that prey on their neighbours, from eight steps of their sizes."""
    best, order, start = optimum(n, rng), rng.permutation(n), rng.uniform(0.3, 1.5, n // 2)
    prey = np.roll(np.arange(n // 2), 1)

    def course(x):
        (growth, appetite), sizes, seen = np.exp(x[order] / 5).reshape(2, -1), start, []
        for _ in range(8):
            sizes = sizes * np.exp(0.15 * (growth - sizes - appetite * sizes[prey] / 2))
            seen.append(sizes)
        return np.concatenate(seen)

    observed = course(best)
    return lambda x: float(np.square(course(x) - observed).sum())


def narrow_cone(n, rng):
    axes, best = np.logspace(0, 2, n)[:, None] * rotation(n, rng), optimum(n, rng)
    return lambda x: float(np.linalg.norm(axes @ (x - best)))


def well(n, rng):
    axes, best = np.linspace(1, 8, n)[:, None] * rotation(n, rng) / np.sqrt(n), optimum(n, rng)
    return lambda x: float(np.arctan(np.square(axes @ (x - best)).sum() / 20))


def rooted_valley(n, rng):
    turn, best = rotation(n, rng), optimum(n, rng) / 2

    def function(x):
        z = turn @ (x - best) + 1
        return float(np.sqrt(1 + (100 * (z[1:] - z[:-1] ** 2) ** 2 + (1 - z[:-1]) ** 2).sum()) - 1)

    return function


def spiral_valley(n, rng):
    """Each pair of variables must follow a circle to its angle."""
    order, centre = rng.permutation(n), rng.uniform(-1.5, 1.5, n)
    goals = np.exp(2j * np.pi * rng.random(n // 2))

    def function(x):
        z = (x - centre)[order].view(complex) / 3
        return float((50 * np.square(np.abs(z) - 1) + np.square(np.abs(z - goals))).sum())

    return function


def fit_on_bounds(n, rng):
    """A third of the variables end on a bound."""
    design, best = correlated(3 * n, n, rng, 0.6), rng.uniform(-7.5, 7.5, n).clip(-5, 5)
    push = np.where(np.abs(best) == 5, -np.sign(best), 0)
    return lambda x: float((np.hypot(1, design @ (x - best)) - 1).sum() + push @ (x - best))


def kinked_fit(n, rng):
    design, best = correlated(3 * n, n, rng, 0.5), optimum(n, rng)
    return lambda x: float(np.abs(design @ (x - best)).mean())


def noisy_fit(n, rng):
    """The noise is 3% of the value, and is not declared."""
    function = log_cosh_fit(n, rng)
    return lambda x: function(x) * rng.lognormal(0, 0.03)


SMOOTH = (
    *(log_cosh_fit, geman_mcclure_fit, saturating_fit, poisson_fit, predator_calibration),
    *(narrow_cone, well, rooted_valley, spiral_valley, fit_on_bounds),
)
ROUGH = (kinked_fit, noisy_fit)
