import collections
import json
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef
from edaforge.storage.codec import ArrayTable, decoded, encoded


class Step(NamedTuple):
    size: float
    rows: np.ndarray


@ef.storable
@dataclass(frozen=True, slots=True)
class Slotted:
    held: object


@ef.storable
class Node:
    pass


class Coins(ef.Model):
    """A model as the manual has a third party write it."""

    family = "coins"

    def __init__(self, space, heads):
        self.space, self.step = space, Step(0.5, heads)

    def edges(self):
        return np.array([[0, 1]])

    def log_probability(self, xs):
        return np.log(np.where(xs, self.step.rows, 1 - self.step.rows)).sum(axis=-1)


def through_a_file(value):
    table = ArrayTable()
    text = json.dumps(encoded(value, table))
    return decoded(json.loads(text), {key: array.copy() for key, array in table.arrays.items()})


keys = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.binary(),
    lambda inner: st.tuples(inner, inner) | st.frozensets(inner, max_size=3),
    max_leaves=4,
)
values = st.recursive(
    keys | st.sets(keys, max_size=3),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(keys, inner),
    max_leaves=12,
)


@given(values)
def test_plain_data_comes_back_equal(value):
    back = through_a_file([value, value])
    assert back == [value, value] and type(back[0]) is type(value)


def test_types_and_shared_references_are_kept():
    node, rows, recent = Node(), np.eye(2, dtype=np.uint8), collections.deque([1], maxlen=2)
    node.itself, node.parts = node, {"array": "text", (1, 2): Slotted(rows)}
    state = [node, Step(np.float32(2), rows), recent, range(3), np.array([{"a": 1}, None])]
    node, step, recent, span, objects = through_a_file(state)
    assert node.itself is node and node.parts[1, 2].held is step.rows
    assert step.rows.dtype == np.uint8 and type(step.size) is np.float32
    assert (recent.maxlen, span, objects.tolist()) == (2, range(3), [{"a": 1}, None])


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937, np.random.Philox])
def test_a_generator_goes_on_and_spawns_as_it_would_have(bits):
    rng = np.random.Generator(bits(7))
    rng.spawn(2), rng.random(3, np.float32)
    back = through_a_file(rng)
    assert back.random() == rng.random() and back.spawn(1)[0].random() == rng.spawn(1)[0].random()


def test_a_model_is_stored_by_family_and_version_and_no_path(tmp_path):
    model, file = Coins(ef.Binary(2), np.array([0.2, 0.9])), tmp_path / "model.npz"
    ef.save_model(model, file)
    text = np.load(file)["json"].tobytes().decode()
    assert '"family": "coins"' in text and __name__.rpartition(".")[2] not in text
    assert ef.load_model(file).log_probability([1, 1]) == pytest.approx(np.log(0.18))


def test_a_model_of_another_version_is_upgraded_or_shows_only_its_graph(tmp_path, monkeypatch):
    ef.save_model(Coins(ef.Binary(2), np.array([0.2, 0.9])), tmp_path / "old.npz")
    monkeypatch.setattr(Coins, "state_version", 2)
    unknown = ef.load_model(tmp_path / "old.npz")
    assert unknown.edges().tolist() == [[0, 1]]
    with pytest.raises(ef.PluginError, match="Coins"):
        unknown.log_probability([1, 1])
    ef.save_model(unknown, tmp_path / "copy.npz")
    monkeypatch.setattr(Coins, "upgraded_state", lambda state, version: state | {"was": version})
    upgraded = ef.load_model(tmp_path / "copy.npz")
    assert upgraded.was == 1 and upgraded.step.rows.tolist() == [0.2, 0.9]


def test_a_model_keeps_the_names_and_values_of_its_space(tmp_path):
    space = {"c": ef.Choice(["a", "b", "c"]), "r": ef.Real(0.1, 9, log=True)}
    result = ef.minimize(lambda x: x["r"], space, algorithm="umda", population=20, generations=2)
    ef.save_model(result.model, tmp_path / "model.npz")
    loaded = ef.load_model(tmp_path / "model.npz")
    assert loaded.log_probability(result.x) == result.model.log_probability(result.x)
