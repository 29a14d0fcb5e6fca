from typing import Any

import edaforge as ef


class Uniform(ef.Initialiser):
    """Every solution of the space is equally likely."""

    domains = None

    @ef.on_packed_rows
    def initialise(self, count: int, context: ef.Context) -> Any:
        space = context.space
        if type(space) is ef.Binary:
            return ef.PackedRows.from_octets(space.random_octets(count, context.rng), space.n)
        return space.sample(count, context.rng)
