import itertools
import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edaforge as ef
from edaforge.spaces.descriptions import description_of
from edaforge.spaces.encoding import encoding_of, encodings_of, from_description
from edaforge.spaces.mixed import Mixed
from edaforge_plugins.problems.space_text import parse_space
from tests.subsets import Subset

PIPELINE = {
    "depth": ef.Integer(1, 20, when={"model": ["tree", "forest"]}),
    "model": ef.Choice(["tree", "forest", "net"]),
    "width": ef.Integer(8, 1024, log=True, when={"model": "net"}),
    "solver": ef.Choice(["sgd", None], when={"model": "net"}),
    "momentum": ef.Real(1e-3, 1, log=True, when={"solver": "sgd"}),
    "share": ef.Real(0, 0.5, step=0.05),
}
SPACES = [
    PIPELINE,
    {"a": ef.Choice([1, 1.5, "1", True]), "b": ef.Integer(2, 11, step=3, when={"a": [1.5, True]})},
    {"bits": ef.Binary(3), "kinds": ef.Categorical([3, 4]), "w": ef.Real(-1, 1, size=2)},
    {"f": ef.Choice([min, lambda: 0, lambda: 1, (1, 2)]), "x": ef.Real(0, 1, when={"f": (1, 2)})},
    {"some": Subset(2, 4, when={"k": range(2, 4)}), "k": ef.Integer(1, 3), "all": Subset(2, 3)},
    {"some": Subset(2, 300), **PIPELINE},
    {"some": Subset(2, 5)},
    {"k": ef.Integer(-50, 50), "x": ef.Real(0, 1)},
    ef.Integer(1, 10**13, size=2, log=True),
    ef.Integer(-3, 3, size=3),
    ef.Real(-1, 1, size=2, step=0.3),
    ef.Real(1e-8, 10, size=2, log=True),
    ef.Real(0, 1, size=2),
    ef.Categorical([2, 300]),
    Subset(3, 6),
]
ENCODINGS = [encoding for space in SPACES for encoding in encodings_of(space)]
every_encoding = pytest.mark.parametrize("encoding", ENCODINGS, ids=lambda each: each.space.domain)


def sample(encoding, count=200):
    return encoding.space.sample(count, np.random.default_rng(1))


def texts(solutions):
    with np.printoptions(precision=17):
        return [repr(x) for x in solutions]


@every_encoding
def test_rows_are_equal_exactly_when_their_solutions_are(encoding):
    rows = sample(encoding)
    solutions, canonical = encoding.decode(rows), encoding.canonical(rows)
    assert canonical.dtype == encoding.space.dtype
    assert encoding.encode(solutions, "x").tobytes() == canonical.tobytes()
    assert texts(encoding.decode(canonical)) == texts(solutions)
    assert len({row.tobytes() for row in canonical}) == len(set(texts(solutions)))
    assert len(encoding.labels() or rows[0]) == encoding.space.n


@every_encoding
def test_neighbours_are_other_solutions_of_the_space(encoding):
    space, rows = encoding.space, sample(encoding, 60)
    drawn = space.random_neighbours(rows, np.random.default_rng(2))
    assert drawn.dtype == space.dtype and space.contains(drawn).all()
    assert (space.canonical(drawn) != space.canonical(rows)).any(axis=1).all()
    for row in rows[:10]:
        near = space.canonical(space.check(space.neighbours(row)))
        together = np.vstack((near, space.canonical(row[None])))
        assert len(np.unique(together, axis=0)) == len(near) + 1 > 1
        if space.domain == "discrete":
            assert len(near) == (space.states - 1)[space.active(row[None])[0]].sum()


@every_encoding
def test_descriptions_give_the_space_back(encoding):
    stored = json.loads(json.dumps(encoding.describe()))
    assert stored == encoding.describe()
    again = encoding_of(from_description(stored, exact=False), encoding.space.domain)
    assert again.space == encoding.space and again.column_names() == encoding.column_names()
    of_rows = json.loads(json.dumps(description_of(encoding.space)))
    assert description_of(from_description(of_rows)) == of_rows
    assert pickle.loads(pickle.dumps(encoding.space)) == encoding.space


@every_encoding
def test_tables_give_the_rows_back(encoding):
    rows = sample(encoding, 50)
    as_text = {
        name: ["" if cell is None else str(cell) for cell in cells.tolist()]
        for name, cells in reversed(encoding.to_columns(rows, plain=True).items())
    }
    for table in (encoding.to_columns(rows), as_text | {"value": ["?"] * 50}):
        read, inside = encoding.from_columns(table)
        assert inside.all()
        np.testing.assert_array_equal(read, encoding.canonical(rows))


def test_a_solution_holds_the_variables_that_apply():
    encoding = encoding_of(PIPELINE)
    solutions = encoding.decode(sample(encoding, 3000))
    for x in solutions:
        own = {"width", "solver"} if x["model"] == "net" else {"depth"}
        own |= {"momentum"} if x.get("solver") == "sgd" else set()
        assert x.keys() == {"model", "share"} | own
    assert {x["share"] for x in solutions} == {n / 100 for n in range(0, 51, 5)}
    widths = [x["width"] for x in solutions if "width" in x]
    assert {type(width) for width in widths} == {int}
    assert np.mean(np.array(widths) <= 88) == pytest.approx(0.5, abs=0.05)
    assert encoding.labels() == list(PIPELINE)
    assert encoding.space.states.tolist() == [0, 3, 0, 2, 0, 0]
    assert encoding.space.rounded.tolist() == [True, False, True, False, False, True]


@st.composite
def conditional_spaces(draw):
    """Each variable's values, the values that it needs of earlier ones, and the space."""
    values, needs, space = {}, {}, {}
    for name in "abcde"[: draw(st.integers(1, 5))]:
        parents = draw(st.sets(st.sampled_from(sorted(values)), max_size=2)) if values else ()
        needs[name] = {
            p: draw(st.sets(st.sampled_from(values[p]), min_size=1)) for p in sorted(parents)
        }
        values[name] = list(range(1, draw(st.integers(1, 3)) + 1))
        last, when = values[name][-1], needs[name]
        kinds = [
            ef.Choice(values[name], when=when),
            ef.Integer(1, last, when=when),
            ef.Integer(1, last, log=True, when=when),
            ef.Real(1, last, step=1, when=when),
        ]
        space[name] = draw(st.sampled_from(kinds))
    return values, needs, {name: space[name] for name in draw(st.permutations(list(space)))}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(conditional_spaces())
def test_solutions_are_counted_and_decoded_as_by_brute_force(drawn):
    values, needs, space = drawn
    full = [dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())]
    expected = []
    for x in full:
        expected.append(kept := {})
        for name, value in x.items():
            if all(kept.get(parent) in wanted for parent, wanted in needs[name].items()):
                kept[name] = value
    for encoding in encodings_of(space):
        assert encoding.decode(encoding.encode(full, "x")) == expected
        assert encoding.cardinality == len({tuple(x.items()) for x in expected})


def test_large_spaces_are_counted_quickly():
    switches = {f"s{i}": ef.Choice([0, 1]) for i in range(20)}
    settings = {f"v{i}": ef.Integer(1, 3, when={f"s{i}": 1}) for i in range(20)}
    assert encoding_of(switches | settings).cardinality == 4**20
    assert ef.Binary(100_000).cardinality == encoding_of(PIPELINE).cardinality == math.inf
    assert encoding_of(SPACES[4]).cardinality == (1 + 2 * 6) * 3


def test_the_relaxed_layout_is_the_one_that_stored_runs_have():
    space = {"c": ef.Choice(["a", "b", "c"]), "t": ef.Choice([0, 1]), "k": ef.Categorical([3])}
    relaxed = encoding_of(space | {"i": ef.Integer(2, 4), "x": ef.Real(0, 2)}, "real")
    assert relaxed.space.low.tolist() == [0, 0, 0, -0.5, -0.5, 1.5, 0]
    assert relaxed.space.high.tolist() == [1, 1, 1, 1.5, 2.5, 4.5, 2]
    assert relaxed.space.steps.tolist() == [0.5, 0.5, 0.5, 1, 1, 1, 0]
    row = np.array([[0.6, 0.9, 0.1, 1.5, 0.7, 4.5, 0.3]])
    assert relaxed.canonical(row).tolist() == [[0.25, 0.75, 0.25, 1, 1, 4, 0.3]]
    assert relaxed.labels() == ["c=a", "c=b", "c=c", "t", "k", "i", "x"]


def test_any_space_of_numbers_and_categories_can_be_seen_as_mixed():
    discrete = encoding_of(SPACES[1]).space
    mixed = Mixed.of(discrete)
    assert mixed.states.tolist() == [4, 0] and mixed.cardinality == discrete.cardinality == 10
    rows = mixed.sample(100, np.random.default_rng(0))
    np.testing.assert_array_equal(mixed.from_unit(mixed.to_unit(rows)), rows)
    np.testing.assert_array_equal(mixed.canonical(rows), discrete.canonical(discrete.check(rows)))


def choice(**when):
    return ef.Choice(["x", "y"], when=when)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: {"a": choice(b="x"), "b": choice(a="x")}, "cycle: '.' -> '.' -> '.'"),
        (lambda: {"a": choice(a="x")}, "cycle"),
        (lambda: {"model": choice(), "b": choice(modle="x")}, "unknown.*Did you mean 'model'"),
        (lambda: {"a": choice(), "b": choice(a=["x", "z"])}, "'z', which is not one of"),
        (lambda: {"a": choice(), "b": choice(a=[])}, "never apply"),
        (lambda: {"a": ef.Integer(1, 5), "b": choice(a=7)}, "7, which is not a whole number"),
        (lambda: {"a": ef.Integer(1, 5), "b": choice(a=range(10**12))}, "more than 65,536"),
        (lambda: {"a": ef.Real(0, 1), "b": choice(a=0.5)}, "not a Choice"),
        (lambda: {"a": ef.Real(0, 1, when="b")}, "must be a dict"),
        (lambda: ef.Real(0, 1, when={"a": 1}), "needs a dict space"),
        (lambda: ef.Integer(0, 9, log=True), "positive bounds"),
        (lambda: ef.Integer(1, 9, log=True, step=2), "not both"),
        (lambda: ef.Real(1, 9, log=True, step=2), "not both"),
        (lambda: ef.Integer(1, 9, step=1.5), "whole number"),
        (lambda: ef.Real(0, 1, step=0), "positive"),
        (lambda: ef.Real(0, 1, step=1e-20), "lost to rounding"),
    ],
)
def test_a_faulty_space_is_refused_with_its_cause(make, message):
    with pytest.raises(ef.InputError, match=message):
        encoding_of(make())


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ({"model": "tree", "share": 0.1}, "missing value for 'depth', which applies"),
        ({"model": "bush", "share": 0.1}, "'bush' for 'model'"),
        ({"model": "tree", "depth": 3, "share": 0.12}, "0.12 for 'share'.*steps of 0.05"),
        ({"model": "tree", "depth": 2.5, "share": 0.1}, "2.5 for 'depth'.*whole"),
        ({"model": "tree", "depth": np.ma.masked, "share": 0.1}, "nan for 'depth'"),
        ({"model": "tree", "dept": 3, "share": 0.1}, "as dicts of"),
    ],
)
def test_a_faulty_solution_is_refused_with_its_cause(x, message):
    with pytest.raises(ef.InputError, match=message):
        encoding_of(PIPELINE).encode([x], "x0")


@pytest.mark.parametrize("space", [ef.Binary(2), ef.Real(0, 1, size=2), ef.Integer(0, 99, size=2)])
def test_a_masked_value_is_not_the_number_under_its_mask(space):
    row = np.ma.array([1, 0], mask=[False, True])
    for solutions in (row[None], [row]):
        with pytest.raises(ef.InputError, match="nan"):
            encoding_of(space).encode(solutions, "x0")


def test_rows_of_a_table_outside_the_space_are_marked():
    table = {
        " Share ": ["0,1", "0,1", "0,7", "0,1", "0,1"],
        "model": ["tree", "bush", "tree", "forest", " net"],
        "depth": ["3,0", "3", "3", "", "99"],
        "width": ["", "", "", "", "16"],
    }
    encoding = encoding_of(PIPELINE)
    rows, inside = encoding.from_columns(table, number=lambda text: float(text.replace(",", ".")))
    assert inside.tolist() == [True, False, False, False, False]
    assert encoding.decode(rows[inside]) == [{"model": "tree", "depth": 3, "share": 0.1}]
    with pytest.raises(ef.InputError, match="Row 0 of the table has '3,0' for 'depth'"):
        encoding.from_columns(table)
    with pytest.raises(ef.InputError, match="no column 'share'"):
        encoding.from_columns({"model": ["tree"]})
    with pytest.raises(ef.InputError, match="'x2' of the table lies beyond"):
        encoding_of(ef.Binary(2)).from_columns({"x0": [0], "x1": [0], "x2": [0]})


def test_choices_are_read_as_spreadsheets_and_pandas_leave_them():
    encoding = encoding_of({"c": ef.Choice([True, None, 0.5, "7", 16])})
    rows, inside = encoding.from_columns({"c": ["TRUE", "", math.nan, "0.50", 7, 7.0, "16.0"]})
    assert inside.all()
    assert [x["c"] for x in encoding.decode(rows)] == [True, None, None, 0.5, "7", "7", 16]


def test_space_text_takes_conditions_steps_and_registered_spaces(own_registry):
    ef.load_plugins("tests.subsets")
    text = """{'k': Integer(2, 9, step=2),
        'w': Integer(1, 99, log=True, when={'k': range(2, 5, 2)}),
        's': Subset(2, of=5, when={'k': 8}), 't': k_subset(1, 2)}"""
    k, w, s, t = encoding_of(parse_space(text)).describe()["variables"]
    assert (k["step"], w["log"], w["when"], s["when"]) == (2, True, {"k": [2, 4]}, {"k": [8]})
    assert (s["arguments"], t["plugin"]) == ({"k": 2, "of": 5}, "Subset")
    with pytest.raises(ef.InputError, match="'function' is no kind of variable"):
        parse_space("function(module='os')")
