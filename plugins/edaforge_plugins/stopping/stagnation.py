from dataclasses import dataclass

import edaforge as ef


class Stagnation(ef.Stopping):
    """Stop once a number of evaluations in a row have not improved on the best, or on the front."""

    several_objectives = True

    @dataclass(frozen=True)
    class Options:
        evaluations: int = ef.option(100_000, "Evaluations without an improvement.", minimum=1)

    options: Options

    def check(self, context: ef.Context) -> str | None:
        idle = context.nfev - context.improved_at
        return f"Stagnated for {idle:,} evaluations." if idle >= self.options.evaluations else None
