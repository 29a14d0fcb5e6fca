"""How well `auto` keeps 32 workers busy, on objectives that sleep a log-normal time."""

import statistics
import time
import zlib

import numpy as np

import edaforge as ef
from tests.benchmarks.harness import Row

WORKERS = 32
#: The mean time of a call. Beside it, the search's own time counts against the workers.
CALL_SECONDS = 0.05
MOST_EVALUATIONS = 20_000


def ellipsoid(rng, n=20):
    """Rotated, with a moved optimum, and bent so that it is no polynomial."""
    rotation, centre = np.linalg.qr(rng.normal(size=(n, n)))[0], rng.uniform(-3, 3, n)
    scales = np.logspace(0, 1, n)

    def value(x):
        return float(np.log1p(np.sqrt(1 + (scales * (rotation @ (x - centre))) ** 2).sum() - n))

    return value, [(-5, 5)] * n, 1e-4


def kinked(rng, n=20):
    """As `ellipsoid`, but with no gradient along any of its axes."""
    rotation, centre = np.linalg.qr(rng.normal(size=(n, n)))[0], rng.uniform(-3, 3, n)
    scales = np.logspace(0, 1, n)
    return lambda x: float(np.abs(scales * (rotation @ (x - centre))).sum()), [(-5, 5)] * n, 0.1


def traps(rng, n=64):
    """Deceptive blocks of four bits, shuffled and flipped, under a square root."""
    order, flips = rng.permutation(n), rng.integers(2, size=n)

    def value(x):
        ones = (x ^ flips)[order].reshape(-1, 4).sum(axis=1)
        return float(np.sqrt(np.where(ones == 4, 0, ones + 1).sum()))

    return value, ef.Binary(n), 0.0


def sleeping(value, sigma, mean):
    def objective(x):
        normal = np.random.default_rng(zlib.crc32(x.tobytes())).normal()
        started = time.time()
        time.sleep(mean * np.exp(sigma * normal - sigma**2 / 2))
        return ef.Outcome(value(x), info={"started": started})

    return objective


def measure(job, seed, sigma=0.5, backend="threads", **keywords):
    """The share of the workers' time in use, and how many times sooner the target is reached.

    One worker needs the time of its own run without sleep, and a mean call for each evaluation.
    """
    value, space, target = job(np.random.default_rng(seed))
    limits = {"target": target, "max_evaluations": MOST_EVALUATIONS, "rng": seed}
    ef.minimize(value, space, **limits)  # compiles
    alone = ef.minimize(value, space, **limits)
    parts = [ef.plugin(backend, workers=WORKERS)]
    many = ef.minimize(
        sleeping(value, sigma, CALL_SECONDS), space, plugins=parts, **limits | keywords
    )
    table = many.evaluations.to_pandas()
    in_use = table.seconds.sum() / (WORKERS * many.seconds)
    first, last = table.started.min(), table.started.max()
    steady = np.minimum(table.seconds, last - table.started).sum() / (WORKERS * (last - first))
    sooner = (alone.seconds + alone.nfev * CALL_SECONDS) / many.seconds if many.success else 0.0
    return 100 * in_use, 100 * steady, sooner, many.nfev, alone.nfev


def rows(settings):
    cases = [("σ = 0.5", {}, 0.75, 0.9)]
    cases += [("σ = 1, asynchronous", {"sigma": 1, "asynchronous": True}, 0.9, 0.98)]
    for name, job in (
        ("20 reals, smooth", ellipsoid),
        ("20 reals, kinked", kinked),
        ("64 bits", traps),
    ):
        for case, keywords, must, aim in cases:
            if not settings.wants(title := f"{name}, {case}"):
                continue
            seeds = range(settings.seed, settings.seed + settings.runs)
            runs = [measure(job, seed, **keywords) for seed in seeds]
            in_use, steady, sooner, many, alone = map(statistics.median, zip(*runs, strict=True))
            until = f"{steady:.0f}% from the start of the first call to that of the last"
            yield Row(f"{title}: in use", in_use, 100, "all the time", "%", must, aim, True, until)
            counts = f"{many:,.0f} evaluations, against {alone:,.0f}"
            yield Row(f"{title}: sooner", sooner, 1, "one worker", "×", 12, 20, True, counts)
