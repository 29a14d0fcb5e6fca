"""The usual test functions of reals, each of which can be shifted and rotated."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import edaforge as ef
from edaforge_plugins.problems.summed import MAX_GENERATED

MAX_ROTATED = 2000
_INNER_SHARE = 0.8  # of the box, in which a random optimum lies
# Streams of their own, so that a run with the problem's seed does not draw its optimum.
_SHIFT_STREAM, _ROTATION_STREAM = 1, 2
_NO_PAIRS = np.empty((0, 2), np.int64)


class RealFunction(ef.Problem):
    """f(R (x - x*) + c), where f is least at c, x* is `solution`, and R is `rotation`."""

    domains = ("real",)
    compiled = True
    optimum = 0.0
    #: The name of f in `kernels`, the half-width of the box, and each coordinate of c.
    kernel: ClassVar[str]
    bound: ClassVar[float]
    centre: ClassVar[float] = 0.0

    @dataclass(frozen=True)
    class Options:
        n: int = ef.option(20, "The number of variables.", minimum=1, maximum=MAX_GENERATED)
        shift: float | bool = ef.option(
            False, "Move the optimum: by this much in each variable, or at random if true."
        )
        rotate: bool = ef.option(False, "Turn the function about its optimum, at random.")
        seed: int = ef.option(0, "Chooses the random shift and the rotation.", minimum=0)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.space = ef.Real(-self.bound, self.bound, size=self.options.n)
        #: Where the optimum lies.
        self.solution = self._solution()
        self.rotation = self._rotation() if self.options.rotate else None

    def _solution(self) -> np.ndarray:
        n, shift = self.options.n, self.options.shift
        if shift is True:
            rng = np.random.default_rng([self.options.seed, _SHIFT_STREAM])
            return _INNER_SHARE * rng.uniform(-self.bound, self.bound, n)
        if not abs(self.centre + shift) <= self.bound:
            raise ef.InputError(
                f"shift={shift:g} moves the optimum of '{self.name}' out of ±{self.bound:g}."
            )
        return np.full(n, self.centre + shift)

    def _rotation(self) -> np.ndarray:
        """Uniform over the orthogonal matrices: a Gaussian matrix's Q, with R's diagonal > 0."""
        n = self.options.n
        if n > MAX_ROTATED:
            raise ef.InputError(f"rotate=true takes at most {MAX_ROTATED:,} variables, not {n:,}.")
        rng = np.random.default_rng([self.options.seed, _ROTATION_STREAM])
        with ef.single_threaded_blas():
            orthogonal, triangle = np.linalg.qr(rng.standard_normal((n, n)))
        return np.ascontiguousarray(orthogonal * np.sign(triangle.diagonal()))

    def evaluate(self, xs: Any) -> np.ndarray:
        from edaforge_plugins.problems import kernels

        rows = self.space.check(xs, "the solutions", bounded=False)
        if self.rotation is not None:
            rows = kernels.rotated(rows - self.solution, self.rotation) + self.centre
        elif self.options.shift:
            rows = rows - self.solution + self.centre
        values = np.empty(len(rows))
        getattr(kernels, self.kernel)(rows, values)
        return values


class Sphere(RealFunction):
    """Minimise sum_i x_i² on [-600, 600]^n."""

    kernel, bound = "sphere", 600

    def interactions(self) -> np.ndarray:
        return _NO_PAIRS


class Rosenbrock(RealFunction):
    """Minimise sum_i 100 (x_{i+1} - x_i²)² + (1 - x_i)² on [-10, 10]^n."""

    kernel, bound, centre = "rosenbrock", 10, 1.0

    @dataclass(frozen=True)
    class Options(RealFunction.Options):
        n: int = ef.option(20, "The number of variables.", minimum=2, maximum=MAX_GENERATED)

    def interactions(self) -> np.ndarray | None:
        return None if self.options.rotate else np.arange(self.options.n - 1)[:, None] + [0, 1]


class Rastrigin(RealFunction):
    """Minimise 10 n + sum_i x_i² - 10 cos(2π x_i) on [-5.12, 5.12]^n."""

    kernel, bound = "rastrigin", 5.12

    def interactions(self) -> np.ndarray | None:
        return None if self.options.rotate else _NO_PAIRS


class Ackley(RealFunction):
    """Minimise 20 + e - 20 exp(-0.2 sqrt(mean x_i²)) - exp(mean cos(2π x_i)) on ±32.768."""

    kernel, bound = "ackley", 32.768


class Griewank(RealFunction):
    """Minimise 1 + sum_i x_i² / 4000 - prod_i cos(x_i / sqrt(i)) on [-600, 600]^n."""

    kernel, bound = "griewank", 600
