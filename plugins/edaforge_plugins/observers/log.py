import sys
from dataclasses import dataclass

import edaforge as ef


class Log(ef.Observer):
    """Progress as plain lines on standard error, for batch jobs that have no terminal."""

    @dataclass(frozen=True)
    class Options:
        every: int = ef.option(1, "Generations between lines.", minimum=1)

    options: Options

    def observe(self, result: ef.Result) -> None:
        if result.nit % self.options.every == 0:
            print(
                f"generation {result.nit}: {result.headline()} "
                f"after {result.nfev:,} evaluations and {result.seconds:.2f} s",
                file=sys.stderr,
            )
