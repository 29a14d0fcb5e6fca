import gzip
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef
from edaforge.inference import read_evidence, read_uai, write_evidence, write_uai
from tests.benchmarks.propagation import public_models, reference_marginals
from tests.factor_graphs import flat, joint, random_tree

MODEL = "MARKOV\n2\n2 3\n2\n1 0\n2 0 1\n\n2\n0.5 2\n\n6\n1 2 3\n4 0 6\n"
VALUES = [[0.5, 1, 1.5], [8, 0, 12]]


def saved(folder, text, name="model.uai"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        MODEL,
        "\ufeff" + MODEL.replace("\n", "\r\n"),
        MODEL.lower().replace("\n", "\t"),
        "# a title\nc another\n" + MODEL.replace("MARKOV", "BAYES").replace("0.5", "5E-01"),
    ],
)
def test_the_last_variable_runs_fastest_however_the_file_is_saved(tmp_path, text):
    assert np.exp(joint(read_uai(saved(tmp_path, text)))) == pytest.approx(np.array(VALUES))


def test_a_compressed_model(tmp_path):
    (tmp_path / "model.uai.gz").write_bytes(gzip.compress(MODEL.encode()))
    assert read_uai(tmp_path / "model.uai.gz").n_factors == 2


@given(st.integers(0, 10**6), st.sampled_from([1, 5000]))
def test_round_trip_with_unequal_states_zeros_and_extremes(tmp_path, seed, scale):
    graph = random_tree(seed, zeros=0.2, scale=scale)
    write_uai(graph, tmp_path / "model.uai")
    for name, array in read_uai(tmp_path / "model.uai").get_state().items():
        assert array == pytest.approx(getattr(graph, name), rel=1e-12, abs=1e-12)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("MARKOV", "GRAPH", "line 1: Expected MARKOV or BAYES"),
        ("2 3\n", "2 0\n", "line 3: Expected a number of states"),
        ("MARKOV\n2", "MARKOV\n99999999999", "line 2: Expected the number of variables"),
        ("2 0 1", "2 0 2", "line 6: Expected a variable of a scope"),
        ("2 0 1", "2 1 1", "line 6: Factor 1 names variable 1 twice"),
        ("2 3\n", "40000 40000\n", "line 6: The tables need more than"),
        ("\n6\n", "\n5\n", "line 11: Table 1 should start with its length, 6"),
        ("0.5", "0,5", "line 9: Expected a number, but found '0,5'"),
        ("0.5", "nan", "line 9: Expected a number"),
        ("0.5", "-1", "line 9: A potential cannot be negative"),
        ("0.5", "-1e-999", "line 9: This potential is negative"),
        ("4 0 6\n", "4", "line 13: The file ends before the end of table 1"),
        ("4 0 6\n", "4 0 6\n7", "line 14: There are more numbers"),
    ],
)
def test_a_malformed_file_names_the_line(tmp_path, old, new, words):
    with pytest.raises(ef.InputError, match=f"model.uai, {words}"):
        read_uai(saved(tmp_path, MODEL.replace(old, new)))


def test_every_truncation_is_an_error(tmp_path):
    for length in range(len(MODEL) - 1):
        with pytest.raises(ef.InputError, match="line"):
            read_uai(saved(tmp_path, MODEL[:length]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [("0", {}), ("1\n0\n", {}), ("1 1 2", {1: 2}), ("1\n2 0 1 1 2\n", {0: 1, 1: 2})],
)
def test_both_forms_of_evidence(tmp_path, text, expected):
    assert read_evidence(saved(tmp_path, text, "e")) == expected
    write_evidence(expected, tmp_path / "e")
    assert read_evidence(tmp_path / "e") == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("2 0 1", "2 pairs"),
        ("1\n0 2", "line 2.*state 2"),
        ("2 0 0 0 1", "two different"),
        ("1 0 0.5", "whole"),
    ],
)
def test_bad_evidence(tmp_path, text, words):
    with pytest.raises(ef.InputError, match=words):
        read_evidence(saved(tmp_path, text, "e"), ef.FactorGraph([2, 3]))


def test_public_models_against_their_references(instances):
    compared = 0
    for path, graph, evidence, best, _ in public_models(instances):
        found = ef.propagate(graph, "max-product", evidence=evidence, effort=0.5)
        assert found.log_value >= best - 1e-5, path.name
        answer = ef.propagate(graph, evidence=evidence, exact=True, sample=False, effort=0.2)
        if answer.exact and path.with_suffix(".uai.MAR").exists():
            assert flat(answer) == pytest.approx(reference_marginals(path, graph), abs=1e-5)
            stated = float(path.with_suffix(".uai.PR").read_text().split()[1])
            assert answer.log_partition / math.log(10) == pytest.approx(stated, rel=1e-5)
            compared += 1
    assert compared >= 4


def test_a_few_bytes_cannot_claim_millions_of_states(tmp_path):
    (tmp_path / "idle.uai").write_text("MARKOV 2 2 60000000 1 1 0 2 1 1\n")
    with pytest.raises(ef.InputError, match="in no table"):
        ef.plugin("uai", file=tmp_path / "idle.uai")
