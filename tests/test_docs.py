"""The code in the README and docs runs, links lead somewhere, and the reference is current."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
RUNNABLE = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if RUNNABLE.search(text_of(p))], ids=lambda p: p.name
)
def test_code_runs(page, cli):
    names = {"__name__": "__main__"}
    for language, code in RUNNABLE.findall(text_of(page)):
        if language == "python":
            if saved_as := re.match(r"# file: (\S+)", code):
                Path(saved_as[1]).write_text(code)
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *words = shlex.split(line, comments=True)
            outcome = cli(*words)
            assert (program, outcome.status) == ("edaforge", 0), outcome.err


def test_the_readmes_first_command_solves_its_spin_glass(cli):
    import edaforge as ef

    words = re.search(r"\.venv/bin/edaforge (.*)", text_of(ROOT / "README.md"))[1].split()
    assert cli(*words, "--output", "run").status == 0
    exact = ef.propagate(
        ef.plugin("ising", n=100).terms().to_factor_graph(), algorithm="max-product"
    )
    assert ef.load_run("run").result.fun == pytest.approx(exact.log_value)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", text_of(page), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_is_current(cli):
    assert cli("plugins", "--markdown").out == text_of(ROOT / "docs" / "reference.md")
