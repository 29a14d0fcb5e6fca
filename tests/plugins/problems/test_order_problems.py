import csv
import itertools
import math
import tracemalloc

import numpy as np
import pytest

import edaforge as ef

MATRIX = np.array([[0, 3, 8, 21], [3, 0, 5, 13], [8, 5, 0, 34], [21, 13, 34, 0]])
POINTS = "DIMENSION: 3\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 3 4\n3 3 0\nEOF\n"
SHOP = "number of jobs, number of machines :\n 3 2 7 9 8\nprocessing times :\n 1 2 3\n 4 5 6\n"
NAMES = {"tsp": "tsp", "qap": "qap", "flowshop": "flow-shop", "ordering": "linear-ordering"}


@pytest.mark.parametrize("side", ["UPPER", "LOWER"])
@pytest.mark.parametrize("diagonal", ["", "_DIAG"])
@pytest.mark.parametrize("way", ["ROW", "COL"])
def test_every_triangle(from_text, side, diagonal, way):
    cells = [(i, j) if way == "ROW" else (j, i) for i in range(4) for j in range(4)]
    kept = [(i, j) for i, j in cells if (diagonal if i == j else (i < j) == (side == "UPPER"))]
    numbers = "".join(f"{MATRIX[cell]}{' ' if k % 4 else chr(10)}" for k, cell in enumerate(kept))
    head = f"DIMENSION : 4\nEDGE_WEIGHT_TYPE:EXPLICIT\nEDGE_WEIGHT_FORMAT: {side}{diagonal}_{way}\n"
    cost = from_text("tsp", f"{head}EDGE_WEIGHT_SECTION\n{numbers}").terms()
    assert np.array_equal(cost.distances(*np.indices((4, 4))), MATRIX)


@pytest.mark.parametrize(
    ("kind", "point", "distance"),
    [
        ("EUC_2D", "1.5 2", 3),
        ("CEIL_2D", "3 4.1", 6),
        ("EUC_3D", "2 3 6.2", 7),
        ("MAN_2D", "-1.3 2.3", 4),
        ("MAN_3D", "1.3 2.3 -1", 5),
        ("MAX_2D", "-7.5 2", 8),
        ("MAX_3D", "1 2 -9.4", 9),
        ("ATT", "10 0", 4),
        ("GEO", "0 -1.30", int(6378.388 * math.radians(1.5) + 1)),
        ("XRAY1", "350 4 6", 1000),
        ("XRAY2", "350 15 6", 1000),
    ],
)
def test_every_distance(from_text, kind, point, distance):
    origin = " ".join("0" * len(point.split()))
    text = f"DIMENSION: 2\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n2 {point}\n1 {origin}\n"
    assert from_text("tsp", text).evaluate_one([0, 1]) == 2 * distance


def test_the_direction_of_each_matrix(from_text):
    head = "TYPE: ATSP\nDIMENSION: 3\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\n"
    matrix = "99 1 2\n4 99 8\n16 32 99\n"
    directed = from_text("tsp", f"{head}EDGE_WEIGHT_SECTION\n{matrix}")
    assert directed.evaluate_one([0, 1, 2]) == 1 + 8 + 16
    assert from_text("linear-ordering", f"A title\n3\n{matrix}").evaluate_one([2, 0, 1]) == 49
    assert from_text("qap", f"3\n\n0 1 0 0\n0 0 0 0 0\n\n{matrix}").evaluate_one([2, 0, 1]) == 16


@pytest.mark.parametrize(
    "text",
    [SHOP, SHOP.replace("\n", "\r\n"), "3,2\n1,2,3\n4,5,6", "3 2\n0 1 1 4\n0 2 1 5\n0 3 1 6"],
)
def test_layouts_of_a_flow_shop(from_text, text):
    assert from_text("flow-shop", text).terms().times.tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("tsp", POINTS.replace("3 3 0\n", ""), "line 5: .*announces 3 cities.* has 2"),
        ("tsp", POINTS.replace("EOF", "4 1 1"), "line 7: .*announces 3 cities.* has 4"),
        ("tsp", POINTS[:-7], "line 6: expected the 3 numbers"),
        ("tsp", POINTS.replace("3 3 0", "2 3 0"), "line 6: city 2 comes twice"),
        ("tsp", POINTS.replace("3 4", "3 x"), "line 5: expected a number"),
        ("tsp", POINTS.replace("3 4", "3 inf"), "line 5: .*2\\^53"),
        ("tsp", POINTS.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"), "line 7: FIXED_EDGES"),
        ("tsp", POINTS.replace("EUC_2D", "SPECIAL"), "line 2: .*'SPECIAL' is not supported"),
        ("tsp", "TYPE: CVRP\n" + POINTS, "line 1: TYPE 'CVRP' is not supported"),
        ("tsp", POINTS.replace(": 3", ": 3000000000"), "line 1: .*limits"),
        ("tsp", POINTS[:37], "line 2: .*without NODE_COORD_SECTION"),
        ("qap", "2\n1 2\n3 4\n5 6\n", "line 4: .*announces 8 numbers.* has 6"),
        ("qap", "", "line 1: found no header"),
        ("linear-ordering", "2\n1 2\n3 4\n5\n", "line 4: .*announces 4 numbers.* has 5"),
        ("flow-shop", SHOP[:-3], "line 5: .*announces 6 numbers.* has 5"),
        ("flow-shop", SHOP + SHOP, "line 6: .*one instance"),
        ("flow-shop", "3 2\n1 4\n2 5\n3 6\n", "line 2: .*a row for each job"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(from_text, name, text, words):
    with pytest.raises(ef.InputError, match=words):
        from_text(name, text)


@pytest.mark.parametrize("name", NAMES.values())
def test_auto_solves_a_small_instance_by_its_differences(name):
    problem = ef.plugin(name, n=8, seed=3)
    result = ef.optimize(problem, max_evaluations=20, rng=0)
    values = problem.evaluate(np.array(list(itertools.permutations(range(8)))))
    assert result.fun == (values.max() if problem.direction == "maximize" else values.min())
    assert result.differences > 0


def test_a_large_tour_needs_no_matrix():
    ef.optimize(ef.plugin("tsp"), max_evaluations=2, rng=0)
    tracemalloc.start()
    result = ef.optimize(ef.plugin("tsp", n=10_000), max_evaluations=3, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    assert result.fun < 1.15 * 0.7124 * math.sqrt(10_000) * 1e6  # the law for uniform points


def test_public_instances_reach_but_never_pass_their_optima(instances):
    with (instances / "manifest.csv").open(newline="") as manifest:
        entries = [row for row in csv.DictReader(manifest) if row["path"].split("/")[0] in NAMES]
    assert entries
    for entry in entries:
        problem = ef.plugin(NAMES[entry["path"].split("/")[0]], file=instances / entry["path"])
        best, n = float(entry["best_known"]), problem.space.n
        result = ef.optimize(problem, max_evaluations=3 if n > 100 else 15, target=best, rng=0)
        gap = (result.fun / best - 1) * (1 if problem.direction == "minimize" else -1)
        assert gap < (0.25 if "chr" in entry["path"] else 0.05), entry["path"]
        assert gap >= 0 or entry["proven"] != "yes", entry["path"]
