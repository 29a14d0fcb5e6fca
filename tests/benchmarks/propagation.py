"""Belief propagation beside PGMax: messages per second, and MAP values on the public UAI files.

`python -m tests.benchmarks.propagation` prints the tables of docs/benchmarks/inference.md.
"""

import csv
import functools
import time

import numpy as np

import edaforge as ef
from edaforge import inference
from tests.benchmarks.harness import Row, best_time, instance_folder

DAMPING = 0.5


def grid_blocks(side, states=2, arity=2, seed=0, strength=0.5):
    """Normal log potentials on each cell, and on each straight run of `arity` cells."""
    rng = np.random.default_rng(seed)
    cells = np.arange(side * side).reshape(side, side)
    windows = np.lib.stride_tricks.sliding_window_view
    scopes = np.concatenate([windows(cells, arity, axis).reshape(-1, arity) for axis in (0, 1)])
    return [
        (cells.reshape(-1, 1), rng.normal(size=(side * side, states))),
        (scopes, rng.normal(0, strength, (len(scopes), *[states] * arity))),
    ]


def grid(side, states=2, arity=2, seed=0):
    """The factor graph of `grid_blocks`."""
    blocks = grid_blocks(side, states, arity, seed)
    return ef.FactorGraph.from_blocks(np.full(side * side, states), blocks, log=True)


def _pgmax():
    import jax.extend.backend
    import jax.lib

    jax.lib.xla_bridge = jax.extend.backend
    from pgmax import factor, fgraph, fgroup, infer, vgroup

    return jax, factor, fgraph, fgroup, infer, vgroup


def pgmax_on_grid(blocks, temperature):
    """A compiled function from iterations to PGMax's beliefs, with the graph already built."""
    jax, _, fgraph, fgroup, infer, vgroup = _pgmax()
    (_, unary), (scopes, tables) = blocks
    variables = vgroup.NDVarArray(num_states=unary.shape[1], shape=(len(unary),))
    graph = fgraph.FactorGraph(variable_groups=variables)
    members = [[variables[cell] for cell in scope] for scope in scopes.tolist()]
    if scopes.shape[1] == 2:
        graph.add_factors(fgroup.PairwiseFactorGroup(members, log_potential_matrix=tables))
    else:
        configurations = np.array(list(np.ndindex(tables.shape[1:])))
        graph.add_factors(
            fgroup.EnumFactorGroup(members, configurations, tables.reshape(len(tables), -1))
        )
    solver = infer.build_inferer(graph.bp_state, backend="bp")
    arrays = solver.init(evidence_updates={variables: unary})

    @functools.partial(jax.jit, static_argnums=1)
    def run(arrays, iterations):
        done = solver.run(arrays, num_iters=iterations, damping=DAMPING, temperature=temperature)
        return jax.nn.softmax(solver.get_beliefs(done)[variables])

    return lambda iterations: np.asarray(run(arrays, iterations))


def pgmax_map(graph, evidence):
    """The log value of PGMax's assignment after 1,000 damped max-product iterations."""
    _, factor, fgraph, _, infer, vgroup = _pgmax()
    variables = vgroup.NDVarArray(num_states=graph.cardinalities, shape=(graph.n_variables,))
    theirs = fgraph.FactorGraph(variable_groups=variables)
    merged = {}  # PGMax allows one factor on a set of variables
    for scope, table in graph.log_factors():
        key = tuple(sorted(scope))
        merged[key] = merged.get(key, 0) + table.transpose(np.argsort(scope))
    factors = [
        factor.EnumFactor(
            variables=[variables[member] for member in scope],
            factor_configs=np.argwhere(table > -np.inf),
            log_potentials=table[table > -np.inf],
        )
        for scope, table in merged.items()
    ]
    theirs.add_factors(factors)
    fields = np.zeros((graph.n_variables, graph.cardinalities.max()))
    for variable, state in evidence.items():
        fields[variable] = np.where(np.arange(fields.shape[1]) == state, 0, -1e5)
    solver = infer.build_inferer(theirs.bp_state, backend="bp")
    arrays = solver.run(
        solver.init(evidence_updates={variables: fields}),
        num_iters=1000,
        damping=DAMPING,
        temperature=0.0,
    )
    states = np.array(infer.decode_map_states(solver.get_beliefs(arrays))[variables])
    states[list(evidence)] = list(evidence.values())
    return graph.log_value(states)


def public_models(folder):
    """Each file's path, graph, evidence, best known MAP value, and whether that is proven."""
    with (folder / "manifest.csv").open() as file:
        records = [record for record in csv.DictReader(file) if record["path"].endswith(".uai")]
    for record in records:
        path = folder / record["path"]
        beside = [
            each
            for each in (path.with_suffix(".uai.evid"), path.with_suffix(".evid"))
            if each.exists()
        ]
        evidence = inference.read_evidence(beside[0]) if beside else {}
        yield (
            path,
            inference.read_uai(path),
            evidence,
            float(record["best_known"]),
            record["proven"] == "yes",
        )


def reference_marginals(path, graph):
    """The marginals in the .MAR file beside a model, end to end."""
    numbers = np.array(path.with_suffix(".uai.MAR").read_text().split()[2:], float)
    return np.delete(numbers, np.cumsum(graph.cardinalities + 1) - graph.cardinalities - 1)


def _speed_row(settings, name, algorithm, shape, iterations, must, aim):
    blocks = grid_blocks(*shape, seed=settings.seed)
    graph = grid(*shape, seed=settings.seed)
    keywords = {"tolerance": 0, "damping": DAMPING}

    def run_ours(count):
        return ef.propagate(graph, algorithm, max_iterations=count, **keywords).beliefs

    run_theirs = pgmax_on_grid(blocks, float(algorithm == "sum-product"))
    # Early, before max-product's oscillations can magnify PGMax's single precision.
    difference = np.abs(run_ours(20) - run_theirs(20)).max()
    ours, _ = best_time(lambda: run_ours(iterations))
    theirs, _ = best_time(lambda: run_theirs(iterations))
    messages = blocks[1][0].size * iterations / 1e6
    quality = f"beliefs after 20 iterations differ by {difference:.0e}"
    return Row(
        name,
        messages / ours,
        messages / theirs,
        "PGMax",
        "M messages/s",
        must,
        aim,
        True,
        quality,
        difference < 1e-3,
    )


def rows(settings):
    workloads = [
        ("100 × 100 binary grid", (100, 2, 2), 1000),
        ("40 × 40 grid, 16 states", (40, 16, 2), 100),
        ("60 × 60 grid, 3 states, triples", (60, 3, 3), 200),
    ]
    for label, shape, iterations in workloads:
        for algorithm, targets in ("max-product", (5, 10)), ("sum-product", (3, 8)):
            if settings.wants(name := f"{algorithm}, {label}"):
                must, aim = targets if shape[1:] == (2, 2) else (2, 5)
                yield _speed_row(settings, name, algorithm, shape, iterations, must, aim)
    if settings.instances and settings.wants("MAP on UAI files"):
        yield from _map_rows(settings)


def _map_rows(settings):
    matched, optimal, values = [], [], []
    for path, graph, evidence, best, proven in public_models(settings.instances):
        ours = ef.propagate(graph, "max-product", evidence=evidence, rng=settings.seed).log_value
        theirs = pgmax_map(graph, evidence)
        matched.append(ours >= theirs - 1e-9)
        values.append(f"{path.stem} {ours:.2f} / {theirs:.2f}")
        if proven:
            optimal.append(ours >= best - 1e-5)
    shared = {"peer": "", "unit": "files", "higher_is_better": True}
    quality = "ours / PGMax: " + "; ".join(values)
    yield Row(
        "MAP on UAI files: at least PGMax's",
        sum(matched),
        len(matched),
        must=1,
        quality=quality,
        **shared,
    )
    yield Row(
        "MAP on UAI files: the proven optimum",
        sum(optimal),
        len(optimal),
        must=0.8,
        aim=1,
        **shared,
    )


def _timed(graph, algorithm, **keywords):
    ef.propagate(graph, algorithm, **keywords)
    start = time.process_time()
    answer = ef.propagate(graph, algorithm, **keywords)
    return answer, f"{1e3 * (time.process_time() - start):.1f}"


def map_lines(folder):
    for path, graph, evidence, best, proven in public_models(folder):
        answer, milliseconds = _timed(graph, "max-product", evidence=evidence, exact=True)
        cells = [path.stem, graph.n_variables, f"{best:.3f}" + ("" if proven else " ‡")]
        cells += [f"{answer.log_value:.3f}", milliseconds, f"{pgmax_map(graph, evidence):.3f}"]
        yield "| " + " | ".join(map(str, cells)) + " |"


def marginal_lines(folder):
    """Plain messages, the default, and the default with elimination capped lower and lower."""
    for path, graph, evidence, _, _ in public_models(folder):
        if not path.with_suffix(".uai.MAR").exists():
            continue
        truth, cells, slowest = reference_marginals(path, graph), [path.stem], 0.0
        for cap in 0, None, 1e5, 1e4:
            start = time.process_time()
            answer = ef.propagate(graph, evidence=evidence, exact=cap != 0, max_entries=cap)
            slowest = max(slowest, time.process_time() - start)
            errors = np.abs(np.concatenate(list(answer.beliefs)) - truth)
            stated = "" if answer.error is None else f" ({answer.error:.3f})"
            cells.append(
                "exact" if answer.exact else f"{errors.mean():.4f}, {errors.max():.3f}{stated}"
            )
        yield "| " + " | ".join([*cells, f"{slowest:.1f}"]) + " |"


if __name__ == "__main__":
    for lines in map_lines, marginal_lines:
        print(*lines(instance_folder()), "", sep="\n")
