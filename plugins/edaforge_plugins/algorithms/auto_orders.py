"""What `auto` runs on a space that holds a permutation."""

import edaforge as ef
from edaforge_plugins.algorithms.orders import histogram_steps, population_for

_MOST_FOR_HISTOGRAMS = 500
_ROWS_A_PAIR_BEFORE_THE_EDA = 10
_WALKED_ROWS_A_SLICE = 6

#: A search, its share, and the evaluations after which it joins.
Member = tuple[ef.Plugin, float, int]


def orders_in(space: ef.Space) -> list[ef.Space]:
    """The space's permutations."""
    parts = space.parts if isinstance(space, ef.Product) else [space]
    return [part for part in parts if isinstance(part, ef.Permutation)]


def recipe(setting: ef.Setting) -> ef.Recipe:
    """A walk, beside a search on the exposed cost, or else on a fitted one and an EDA."""
    space, is_exposed = setting.space, setting.terms is not None
    members = _on_exposed_cost() if is_exposed else _on_black_box(space)
    searches, shares, delays = zip(*members, strict=True)
    # The exposed cost's search gains seldom, but it is the one that can.
    adaptation = 1 if is_exposed else 2
    portfolio = ef.plugin(
        "portfolio", members=searches, shares=shares, delays=delays, adaptation=adaptation
    )
    pairs = 0 if is_exposed else sum(min(order.n, 300) ** 2 for order in orders_in(space))
    return ef.Recipe(
        [portfolio],
        unique=True,
        generations=None,
        max_evaluations=20_000 if is_exposed else 1_000_000,
        patience=2000 if is_exposed else 20_000 + 2 * pairs,
    )


def _on_exposed_cost() -> list[Member]:
    """The walk sees what the cost does not: constraints and repairs."""
    return [(ef.plugin("order-anneal"), 1, 0), (ef.plugin("order-walk"), _WALKED_ROWS_A_SLICE, 0)]


def _on_black_box(space: ef.Space) -> list[Member]:
    members: list[Member] = [(ef.plugin("order-walk"), 1, 0)]
    for index, order in enumerate(orders_in(space)):
        if _can_be_modelled(order):
            # Other variables stay fixed while it fits, so they get some time to settle.
            delay = order.n + 50 * (space.n - order.n) ** 0.5
            members.append((ef.plugin("fitted-orders", order=index), 1, int(delay)))
    if isinstance(space, ef.Product):
        members.append((ef.plugin("neighbour-walk"), 0.15, 0))
        # No random move of a real meets an equality. This sits out until there are constraints.
        if not space.is_finite and (descent := ef.plugin("constrained-descent")).can_take(space):
            members.append((descent, 1, 0))
    elif space.n <= _MOST_FOR_HISTOGRAMS:
        eda = ef.Eda(
            steps=histogram_steps("edge-histogram", 3), population=population_for(space, 2)
        )
        late = _ROWS_A_PAIR_BEFORE_THE_EDA * space.n**2
        members.append((ef.plugin("restarting", search=eda, patience=100), 0.04, late))
    return members


def _can_be_modelled(order: ef.Space) -> bool:
    try:
        ef.plugin("order-terms").check_space(order)
    except ef.InputError:
        return False
    return order.n > 3
