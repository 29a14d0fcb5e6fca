"""Every built-in passes the kit."""

import sys

import pytest

import edaforge as ef
from edaforge.plugin.registry import registry
from edaforge.testing import check_plugin, parametrize_with_checks

FILES = {
    "maxcut": "3 2\n1 2 4\n2 3 -1\n",
    "qubo": "2 2\n1 1 -3\n1 2 2\n",
    "maxsat": "h 1 2 0\n3 -1 0\n2 -2 3 0\n",
    "uai": "MARKOV 2 2 3 1 2 0 1 6 1 2 3 4 5 6",
    "function": "import edaforge as ef\nspace = ef.Binary(4)\nobjective = sum\n",
}
# `mpi` and `executor` need a launcher or a pool, and meet the kit in the backends' own tests.
NEED_OPTIONS = {*FILES, "program", "mpi", "executor", "factorised", "portfolio"}
OURS = [item for item in registry().all() if item.provider.startswith("edaforge ")]
BUILT_IN = [item.entry.name for item in OURS]


@parametrize_with_checks(*(name for name in BUILT_IN if name not in NEED_OPTIONS))
def test_built_in(plugin, check):
    check(plugin)


@pytest.mark.parametrize("name", FILES)
def test_problem_from_a_file(name, tmp_path):
    file = tmp_path / ("instance.py" if name == "function" else "instance.txt")
    file.write_text(FILES[name])
    check_plugin(ef.plugin(name, file=file))


def test_factorised():
    check_plugin(ef.plugin("factorised", factors="0:1,1:2"))


def test_portfolio():
    check_plugin(ef.plugin("portfolio", members="eda,restarting"))


def test_program():
    command = f"'{sys.executable}' -IS -c 'print({{0}} + {{1}})'"
    check_plugin(ef.plugin("program", command=command, space="Integer(0, 9, size=2)"))
