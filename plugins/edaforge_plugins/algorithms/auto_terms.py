"""What `auto` runs on a problem that exposes its terms."""

import edaforge as ef

_POPULATION = 32
_MOST_FOR_TREE = 1024  # beyond it, the n² pairs cost more than the local search
_MOST_FOR_FLIPS = 256  # up to this many free bits, block moves are not worth compiling
_SWEEPS = 100
_GROWTH_OFFERS = 20_000
_FIRST_ROW_WORK = 5_000_000  # so that a huge problem soon has its first generation


def recipe(terms: ef.Terms) -> ef.Recipe:
    """A small, niched EDA whose rows are annealed and recombined on fitness differences."""
    learner = "tree" if terms.n <= _MOST_FOR_TREE else "univariate"
    restart = ef.plugin("doubling", factor=1, patience=8)
    steps = [learner, "pls", _annealing(terms), "restricted-tournament", restart]
    return ef.Recipe([ef.Eda(steps=steps, population=_POPULATION)], generations=1000, patience=1000)


def _annealing(terms: ef.Terms) -> ef.Plugin:
    passes = _FIRST_ROW_WORK // (terms.size + terms.n)
    is_small = terms.space.is_binary and terms.n <= _MOST_FOR_FLIPS
    return ef.plugin(
        "anneal",
        sweeps=min(_SWEEPS, max(passes, 10)),
        # A small problem needs few further sweeps, and a large one cannot afford many.
        growth=max(min(terms.n // 2, _GROWTH_OFFERS // terms.n), 2),
        mates=4 if passes >= 10 else 1,
        block_effort=0 if is_small and not terms.has_infinities else 1,
    )
