"""The parts of a space, whether it is one order or a product."""

import edaforge as ef


def parts_of(space: ef.Space) -> list[tuple[ef.Space, slice]]:
    """Each plain space, with its columns."""
    if isinstance(space, ef.Product):
        return list(zip(space.parts, space.columns, strict=True))
    return [(space, slice(0, space.n))]


def orders_of(space: ef.Space, owner: ef.Search) -> list[tuple[ef.Permutation, slice]]:
    """The parts that are permutations. There must be one."""
    orders = [(part, own) for part, own in parts_of(space) if isinstance(part, ef.Permutation)]
    if not orders:
        raise ef.PluginError(f"Search '{owner.name}' needs a Permutation among the variables.")
    return orders
