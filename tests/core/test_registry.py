import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest

import edaforge as ef
from edaforge.plugin.registry import Registry

pytestmark = pytest.mark.usefixtures("own_registry")


def hooks_for(*entries):
    class Hooks:
        @ef.hookimpl
        def edaforge_learners(self):
            yield from entries

    return Hooks()


class Tunable(ef.Observer):
    @dataclass(frozen=True)
    class Options:
        count: int | None = ef.option(1, "", minimum=0)
        rate: float = ef.option(0.5, "", above=0, below=1)
        flag: bool = False
        mode: Literal["fast-path", "slow"] = "slow"
        label: str = ""

    def observe(self, result):
        pass


def test_names_match_whatever_their_case_or_dashes():
    assert ef.plugin("EqualProducts").name == "equal-products"
    assert ef.plugin("LBP_MAP").name == "lbp-map"


def test_unknown_names_and_options_get_the_nearest():
    with pytest.raises(ef.PluginError, match="Did you mean 'ising'"):
        ef.plugin("isnig")
    with pytest.raises(ef.InputError, match="of 'bic'. Did you mean 'max_parents'"):
        ef.plugin("bic", max_parent=2)


def test_options_are_read_from_text():
    options = Tunable(count="1e3", RATE=".25", flag="Yes", mode="FAST_PATH", label="007").options
    assert tuple(vars(options).values()) == (1000, 0.25, True, "fast-path", "007")
    assert Tunable(count="None").options.count is None
    assert Tunable(count=str(2**70 + 1)).options.count == 2**70 + 1


@pytest.mark.parametrize(
    "bad",
    [{"count": -1}, {"count": 1.5}, {"count": True}, {"rate": 1}, {"rate": "nan"}, {"flag": 2}],
)
def test_bad_option_values(bad):
    with pytest.raises(ef.InputError, match=f"Option '{next(iter(bad))}'"):
        Tunable(**bad)


def test_a_name_conflict_names_both_providers_and_spares_the_rest():
    ef.load_plugins(hooks_for(ef.Entry("BIC", "rival:Bic")))
    with pytest.raises(ef.PluginError, match=r"both edaforge \S+ and Hooks"):
        ef.plugin("bic")
    assert ef.plugin("pc").kind == "learner"


@pytest.mark.parametrize(
    ("factory", "words"),
    [
        ("absent:Thing", "failed to import"),
        (dict, "not a subclass"),
        (Tunable, "is not one"),
        (ef.Learner, "implement fit"),
    ],
)
def test_a_broken_entry_fails_when_it_is_used(factory, words):
    ef.load_plugins(hooks_for(ef.Entry("broken", factory)))
    with pytest.raises(ef.PluginError, match=words):
        ef.plugin("broken")


def test_a_misspelt_hook_is_an_error():
    class Hooks:
        @ef.hookimpl
        def edaforge_lerners(self):
            return []

    with pytest.raises(ef.PluginError, match="edaforge_lerners"):
        ef.load_plugins(Hooks())


def test_a_package_that_fails_to_import_costs_a_warning(tmp_path, monkeypatch):
    info = tmp_path / "faulty-2.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: faulty\nVersion: 2.0\n")
    (info / "entry_points.txt").write_text("[edaforge]\nfaulty = faulty_module\n")
    (tmp_path / "faulty_module.py").write_text("1 / 0")
    monkeypatch.syspath_prepend(tmp_path)
    registry = Registry()
    with pytest.warns(RuntimeWarning, match="faulty 2.0.*ZeroDivisionError"):
        registry.add_entry_points()
    assert "bic" in registry


def test_listing_plugins_loads_nothing_heavy():
    code = "import sys, edaforge.cli as c; c.main(['plugins']); print(*sys.modules)"
    loaded = (
        subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1].split()
    )
    assert not {"numba", "scipy", "mpi4py", "matplotlib", "networkx"} & set(loaded)


def test_the_core_never_imports_a_plugin():
    sources = list(Path(ef.__file__).parent.rglob("*.py"))
    assert sources and not [
        path for path in sources if "edaforge_plugins" in path.read_text("utf-8")
    ]


class Ecga(ef.Learner):
    def fit(self, data, space, context):
        return ef.BayesianNetwork.fit(data, space, [[]] * space.n)


def test_an_object_runs_and_resumes_though_its_name_is_in_conflict(tmp_path):
    ef.load_plugins(hooks_for(ef.Entry("ecga", Ecga)))
    settings = {"plugins": Ecga(), "population": 10}
    ef.minimize(sum, ef.Binary(6), generations=1, output=tmp_path / "run", **settings)
    assert ef.minimize(sum, resume=tmp_path / "run", generations=2, **settings).nit == 2


def test_a_misfit_gets_advice_that_works():
    with pytest.raises(ef.PluginError, match="These fit") as refusal:
        ef.minimize(sum, ef.Binary(4), algorithm="fda")
    assert "fda" not in str(refusal.value).partition("These fit")[2]
    with pytest.raises(ef.PluginError, match="as the option `model`"):
        ef.minimize(sum, ef.Binary(4), plugins=["tabu-walk", "sparse-polynomial"])


def test_a_keyword_does_not_swap_a_problem_for_its_built_in_namesake():
    class Program(ef.Problem):
        space = ef.Binary(3)

        @dataclass(frozen=True)
        class Options:
            direction: str = "minimize"

        def evaluate(self, xs):
            return xs.sum(axis=1) + 7

    with pytest.raises(ef.InputError, match="minimize"):
        ef.optimize(Program(), direction="maximize")
