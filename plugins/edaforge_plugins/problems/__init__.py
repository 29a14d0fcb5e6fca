"""Objectives with their spaces."""

from collections.abc import Iterator

from edaforge import Entry, hookimpl


@hookimpl
def edaforge_problems() -> Iterator[Entry]:
    yield Entry("onemax", f"{__name__}.onemax:OneMax", "The number of ones in n bits.")
    yield Entry(
        "equal-products",
        f"{__name__}.equal_products:EqualProducts",
        "Split n factors into two equal products.",
    )
    yield Entry(
        "ising", f"{__name__}.ising:Ising", "A spin glass: a seeded ±1 torus, or an edge list."
    )
    reals = f"{__name__}.real_functions"
    yield Entry("sphere", f"{reals}:Sphere", "The sum of squares of n reals.")
    yield Entry("rosenbrock", f"{reals}:Rosenbrock", "A curved valley in n reals.")
    yield Entry("rastrigin", f"{reals}:Rastrigin", "A bowl with a grid of deep local minima.")
    yield Entry("ackley", f"{reals}:Ackley", "A narrow funnel in a rippled plain.")
    yield Entry("griewank", f"{reals}:Griewank", "A wide bowl with ripples that link variables.")
    yield Entry("hiff", f"{__name__}.hiff:Hiff", "Hierarchical if-and-only-if: blocks of blocks.")
    yield Entry(
        "knapsack", f"{__name__}.knapsack:Knapsack", "A 0-1 knapsack: seeded, or from a file."
    )
    yield Entry("trap", f"{__name__}.trap:Trap", "Deceptive blocks of bits, optionally shuffled.")
    yield Entry("nk", f"{__name__}.nk:NK", "A seeded NK landscape.")
    yield Entry(
        "maxcut", f"{__name__}.maxcut:MaxCut", "The heaviest cut of a graph, from an edge list."
    )
    yield Entry(
        "qubo", f"{__name__}.qubo:Qubo", "A quadratic function of bits, from a sparse matrix file."
    )
    yield Entry(
        "maxsat", f"{__name__}.maxsat:MaxSat", "Weighted partial MaxSAT, from a CNF or WCNF file."
    )
    yield Entry("uai", f"{__name__}.uai:Uai", "The most probable assignment of a UAI model.")
    yield Entry("function", f"{__name__}.function:Function", "Your own Python function.")
    yield Entry("program", f"{__name__}.program:Program", "Your own external program.")
    yield Entry("zdt", f"{__name__}.fronts:Zdt", "Five problems with two objectives.")
    yield Entry("dtlz", f"{__name__}.fronts:Dtlz", "Seven problems with 2 to 10 objectives.")
    yield Entry(
        "tsp",
        f"{__name__}.orders.problems:Tsp",
        "The shortest tour: seeded, or from a TSPLIB file.",
    )
    yield Entry(
        "qap",
        f"{__name__}.orders.problems:Qap",
        "Quadratic assignment: seeded, or from a QAPLIB file.",
    )
    yield Entry(
        "flow-shop",
        f"{__name__}.orders.problems:FlowShop",
        "The least makespan: seeded, or from a file of Taillard's.",
    )
    yield Entry(
        "linear-ordering",
        f"{__name__}.orders.problems:LinearOrdering",
        "The heaviest upper triangle: seeded, or from a LOLIB file.",
    )
