"""The API reference and the plugin guide cover the public interface."""

import dataclasses
import re
from pathlib import Path

import pytest

import edaforge as ef
from edaforge.cli.api_page import api_page

DOCS = Path(__file__).parents[3] / "docs"


def test_the_api_reference_is_current(cli):
    assert cli("plugins", "--api").out == (DOCS / "api.md").read_text(encoding="utf-8")


def test_it_has_signatures_fields_and_their_comments():
    page = api_page()
    assert "- `finished: bool = False`: It has nothing more to propose, now or later.\n" in page
    assert "- `tell(outcomes: Outcomes, context: Context) -> None`: *Implement this.*" in page
    assert "- `x0`: One starting solution, or several.\n" in page


@pytest.mark.parametrize(
    "kind",
    [
        ef.Context,
        ef.Population,
        ef.Plan,
        ef.Recipe,
        ef.Setting,
        ef.Proposal,
        ef.Outcomes,
        ef.Status,
    ],
)
def test_the_guide_names_every_field(kind):
    guide = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("writing-*.md"))
    named = set(re.findall(r"`(\w+)", guide))
    assert {item.name for item in dataclasses.fields(kind)} - named == set()
