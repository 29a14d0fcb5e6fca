"""What the journal costs on a very cheap objective: `python -m tests.benchmarks.journal`."""

import tempfile
import time
from pathlib import Path

import numpy as np

import edaforge as ef

EVALUATIONS = 1_000_000
REPEATS = 3
SPACES = {"20 reals": ef.Real(-5, 5, size=20), "64 bits": ef.Binary(64)}


def one_microsecond_each(xs):
    """A sum, and then busy until a microsecond has gone by for each row."""
    end = time.perf_counter() + 1e-6 * len(xs)
    values = xs @ np.arange(1.0, xs.shape[1] + 1)
    while time.perf_counter() < end:
        pass
    return np.cos(values)


def seconds(space, evaluations, **keywords):
    """Wall time, and the processor time of all threads."""
    wall, processor = time.perf_counter(), time.process_time()
    settings = {"algorithm": "umda", "max_evaluations": evaluations, "rng": 1}
    ef.minimize(one_microsecond_each, space, vectorized=True, **settings, **keywords)
    return time.perf_counter() - wall, time.process_time() - processor


def main():
    print("| space | without `output` | with | share of wall time | of processor time |")
    print("| --- | --- | --- | --- | --- |")
    for name, space in SPACES.items():
        plain, stored = [], []
        for evaluations in (10_000, *[EVALUATIONS] * REPEATS):
            with tempfile.TemporaryDirectory() as folder:
                plain.append(seconds(space, evaluations))
                stored.append(seconds(space, evaluations, output=Path(folder)))
        plain, stored = np.min(plain[1:], axis=0), np.min(stored[1:], axis=0)
        wall, processor = 1 - plain / stored
        print(f"| {name} | {plain[0]:.2f} s | {stored[0]:.2f} s | {wall:.0%} | {processor:.0%} |")


if __name__ == "__main__":
    main()
