import itertools
import math
import shutil
from pathlib import Path

import numpy as np
import pytest

import edaforge as ef

pd = pytest.importorskip("pandas")

LAWN = """network "A lawn" { property author = nobody ; }
variable rain { type discrete [ 2 ] { yes, no }; }
variable hose { type discrete [ 3 ] { off, light spray, <5 }; property position = (1, 2) ; }
/* The grass
   comes last. */
variable wet { type discrete [ 2 ] { yes, no }; }
probability ( rain ) { table 0.2, 0.8; }
probability ( hose | rain ) {
  (no) 0.1, 0.2, 0.7;  // out of order
  (yes) 0.5, 0.25, 0.25;
}
probability ( wet | rain, hose ) {
  default 0.9, 0.1;
  (no, off) 0.0, 1.0;
}
"""
OLD_FORM = """network "A lawn" { }
variable "rain" { type discrete[2] { "yes" "no" }; }
variable "hose" { type discrete[3] { "off" "light spray" "<5" }; }
variable "wet" { type discrete[2] { "yes" "no" }; }
probability ( "rain" ) { table 0.2 0.8 ; }
probability ( "hose" "rain" ) { table 0.5 0.1 0.25 0.2 0.25 0.7 ; }
probability ( "wet" "rain" "hose" ) { table .9 .9 .9 0 .9 .9  .1 .1 .1 1 .1 .1 ; }
"""


def loaded(tmp_path, text):
    (tmp_path / "model.bif").write_text(text)
    return ef.load_model(tmp_path / "model.bif")


def learned():
    rng = np.random.default_rng(0)
    sky, dice = rng.choice(["sun", "light rain", "fog"], 2000), rng.choice([2, 4], 2000)
    wet = rng.random(2000) < np.where((sky == "light rain") & (dice == 2), 0.9, 0.1)
    frame = pd.DataFrame({"sky": sky, "w[0]": dice, "wet": wet})
    return frame, ef.plugin("bic").learn(frame)


@pytest.mark.parametrize("text", [LAWN, OLD_FORM])
def test_both_forms_are_read(tmp_path, text):
    model = loaded(tmp_path, text)
    assert model.states["hose"] == ["off", "light spray", "<5"]
    assert sorted(model.to_networkx().edges) == [("hose", "wet"), ("rain", "hose"), ("rain", "wet")]
    cases = [["no", "off", "no"], ["yes", "light spray", "yes"], ["no", "<5", "no"]]
    expected = [0.8 * 0.1 * 1, 0.2 * 0.25 * 0.9, 0.8 * 0.7 * 0.1]
    np.testing.assert_allclose(np.exp(model.log_probability(cases)), expected)


def test_names_states_and_their_types_come_back(tmp_path):
    frame, model = learned()
    ef.save_model(model, tmp_path / "model.bif")
    again = ef.load_model(tmp_path / "model.bif")
    assert (again.names, repr(again.states)) == (model.names, repr(model.states))
    np.testing.assert_allclose(again.log_probability(frame), model.log_probability(frame), 1e-14)
    drawn = [ef.plugin("pls").sample(each, 50, rng=1) for each in (model, again)]
    pd.testing.assert_frame_equal(*drawn)


def test_binned_columns_come_back_as_text_that_matches_their_frame(tmp_path):
    frame = pd.DataFrame({"age": pd.cut([5, 20, 30, 70], [0, 18, 65, 120])})
    ef.save_model(ef.plugin("univariate", smoothing=0).learn(frame), tmp_path / "model.bif")
    logs = ef.load_model(tmp_path / "model.bif").log_probability(frame)
    np.testing.assert_allclose(np.exp(logs), [0.25, 0.5, 0.5, 0.25])


def test_an_unnamed_model_stays_one_of_arrays(tmp_path):
    model = ef.BayesianNetwork(ef.Binary(2), [[1], []], [[[0.9, 0.1], [0.3, 0.7]], [0.6, 0.4]])
    for name in ("model.bif", "model.uai"):
        ef.save_model(model, tmp_path / name)
        assert ef.load_model(tmp_path / name).log_probability([1, 0]) == pytest.approx(
            math.log(0.06)
        )


def test_pgmpy_reads_what_is_written_and_the_other_way_round(tmp_path):
    readwrite = pytest.importorskip("pgmpy.readwrite")
    _, model = learned()
    assert len(model.parents(2)) == 2 or len(model.edges()) == 3
    ef.save_model(model, tmp_path / "ours.bif")
    theirs = readwrite.BIFReader(tmp_path / "ours.bif").get_model()
    back = loaded(tmp_path, str(readwrite.BIFWriter(theirs)))
    for values in itertools.product(*model.states.values()):
        x = dict(zip(model.names, values, strict=True))
        texts = {name: str(value) for name, value in x.items()}
        expected = math.prod(
            cpd.values[tuple(cpd.state_names[v].index(texts[v]) for v in cpd.variables)]
            for cpd in theirs.get_cpds()
        )
        assert math.exp(model.log_probability(x)) == pytest.approx(expected)
        assert math.exp(back.log_probability(texts)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.2, 0.8;", "0.2, 0.7;", "line 7: Expected probabilities that sum to 1"),
        ("0.2, 0.8;", "0,2, 0,8;", "line 7: Expected 2 numbers, not 4"),
        ("0.2, 0.8;", "nan, 0.8;", "line 7: .*sum to 1"),
        ("0.1, 0.2, 0.7;", "0.1, 0.2, 0.7", "line 9: Expected probabilities and then ';'"),
        ("(no) 0.1", "(maybe) 0.1", r"line 9: \(maybe\) is not a state"),
        ("(no) 0.1", "(yes) 0.1", "line 10: .* given before"),
        ("default 0.9, 0.1;", "", r"line 12: 'wet' has no probabilities for \(yes, off\)"),
        ("hose | rain", "hose | rian", "line 8: 'rian' is no variable. Did you mean 'rain'"),
        ("hose | rain", "hose | wet", "cycle through '(hose|wet)'"),
        ("[ 3 ]", "[ 4 ]", "line 3: 'hose' needs 4 different states"),
        ("probability ( rain ) { table 0.2, 0.8; }", "", "no probability block for 'rain'"),
        ("0.0, 1.0;\n}\n", "0.0, 1", "line 14: Expected ';'"),
        ("variable wet", "variable rain", "line 6: Expected the name of a new variable"),
        (LAWN, "<?xml version='1.0'?>", "line 1: Expected network, variable or probability"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(tmp_path, old, new, message):
    with pytest.raises(ef.InputError, match=message):
        loaded(tmp_path, LAWN.replace(old, new))


def test_a_name_never_promises_another_format_than_the_file_has(tmp_path):
    gaussian = ef.GaussianNetwork(ef.Real(0, 1, size=1), [[]], [[]])
    for name, message in [("m.bif", "not a gaussian-network"), ("m.xmlbif", "as .xmlbif")]:
        with pytest.raises(ef.InputError, match=message):
            ef.save_model(gaussian, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_format_1_model_opens_under_any_name(tmp_path):
    stored = Path(__file__).parents[1] / "storage" / "version_1" / "fitness-model.npz"
    shutil.copy(stored, tmp_path / "model.bif")
    assert ef.load_model(tmp_path / "model.bif").family == ef.load_model(stored).family


def test_decision_trees_are_written_as_tables(tmp_path, monkeypatch):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {"sky": rng.choice(["sun", "fog", "rain"], 900), "flag": rng.random(900) < 0.5}
    )
    frame["wet"] = (frame.sky == "rain") | (frame.flag & (frame.sky == "fog"))
    frame["alone"] = rng.integers(2, size=900)
    trees = ef.plugin("decision-trees").learn(frame)
    assert max(len(trees.parents(variable)) for variable in range(4)) == 2
    ef.save_model(trees, tmp_path / "trees.bif")
    every = pd.DataFrame(itertools.product(*trees.states.values()), columns=frame.columns)
    loaded = ef.load_model(tmp_path / "trees.bif")
    assert loaded.log_probability(every) == pytest.approx(trees.log_probability(every))
    monkeypatch.setattr("edaforge.models.decision_trees.MAX_TABLE_ENTRIES", 10)
    with pytest.raises(ef.InputError, match="more than 10 entries"):
        ef.save_model(trees, tmp_path / "trees.bif")
