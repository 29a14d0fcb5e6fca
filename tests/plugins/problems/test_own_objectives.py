"""The user's own function or program, from the command line."""

import json
import sys
from pathlib import Path

import pytest

import edaforge as ef

PYTHON = f"'{sys.executable}' -IS"
SHORT = ("--algorithm", "umda", "--population", 8, "--generations", 1, "--seed", 1, "--json")


def test_function_with_its_own_space_and_constraints(cli):
    Path("job.py").write_text(
        "import edaforge as ef\n"
        "space = {'k': ef.Integer(0, 9), 'c': ef.Choice([2, 3])}\n"
        "constraints = {'type': 'ineq', 'fun': lambda x: 7 - x['k']}\n"
        "def gain(x): return print('chatter') or x['k'] * x['c']\n"
    )
    outcome = cli(
        "--plugin", "function", "file=job.py", "name=gain", "direction=maximize", "--json"
    )
    assert json.loads(outcome.out)["x"] == {"k": 7, "c": 3}


def test_a_failing_function_keeps_its_traceback_and_the_best_is_printed(cli, capsys):
    Path("job.py").write_text(
        "calls = iter(range(5, 0, -1))\n"
        "def objective(x): return next(calls, None) or open('absent')\n"
    )
    with pytest.raises(FileNotFoundError):
        cli("--plugin", "function", "file=job.py", "space=[(-1, 1)] * 3", *SHORT)
    assert json.loads(capsys.readouterr().out)["fun"] == 1


def test_program_gets_hostile_text_as_one_argument_and_as_json(cli):
    text = "a b; touch hit $(touch hit) {k}"
    Path("sim.py").write_text(
        "import json, sys\n"
        "x = json.load(sys.stdin)\n"
        "assert sys.argv[1:] == ['--word=' + x['word'], str(x['k'])]\n"
        "print('chatter'); print(len(x['word']) + x['k'], end='\\r\\n\\n')\n"
    )
    space = f"space={{'word': Choice([{text!r}]), 'k': Integer(1, 2)}}"
    command = f"command={PYTHON} sim.py --word={{word}} {{k}}"
    assert (
        json.loads(cli("--plugin", "program", command, space, *SHORT).out)["fun"] == len(text) + 1
    )
    assert not Path("hit").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sh -c 'echo broken >&2; exit 3'", "status 3: broken"),
        ("echo 1,5", "must print a number"),
        ("sh -c 'sleep 60; echo 1'", "took more than"),
        ("no-such-program", "Cannot run"),
    ],
)
def test_program_failures(cli, command, message):
    outcome = cli(
        "--plugin", "program", f"command={command}", "space=Binary(2)", "timeout=1", *SHORT
    )
    assert outcome.status == 2 and message in outcome.err


def test_failed_calls_may_rank_worst():
    command = "sh -c 'test {0} -gt 2 && echo {0}'"
    problem = ef.plugin("program", command=command, space="Integer(0, 5)", failure="worst")
    assert ef.optimize(problem, rng=1).fun == 3


def test_the_runs_own_timeout_and_failure_hold_for_a_program():
    command = "sh -c 'case {0} in 0) sleep 60;; 1) kill -9 $$;; 2) exit 1;; *) echo {0};; esac'"
    problem = ef.plugin("program", command=command, space="Integer(0, 3)")
    result = ef.optimize(problem, timeout=0.5, failure="worst", rng=1)
    table = result.evaluations.to_pandas().sort_values("x0")
    assert table.status.tolist() == ["timeout", "crashed", "raised", "ok"]


def test_a_program_may_print_an_outcome():
    printed = '{"value": {0}, "constraints": [-{0}, 0], "info": {"word": "{0}"}}'
    problem = ef.plugin("program", command=f"echo '{printed}'", space="Integer(0, 3)")
    table = ef.optimize(problem, rng=1).evaluations.to_pandas().sort_values("x0")
    assert table.constraint0.tolist() == [0, -1, -2, -3] and "".join(table.word) == "0123"


@pytest.mark.parametrize(
    "space",
    [
        "__import__('os').getcwd()",
        "Real(0)",
        "[(0, 1)] * 10**9",
        "[(0, 1)] * 9999999999",
        "{'a': Binary(1), 'a': Binary(2)}",
        "Binary(",
    ],
)
def test_space_text_runs_no_code(space):
    with pytest.raises(ef.InputError, match="Cannot read the space"):
        ef.plugin("program", command="true", space=space)
