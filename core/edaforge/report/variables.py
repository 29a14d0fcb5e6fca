"""The part of a report that says what the run has learned of its variables."""

import itertools
from functools import partial

from edaforge import plots
from edaforge.plots.variables import LEAST_TRUST
from edaforge.report.panels import Panel
from edaforge.steps.result import Result

_MOST_SHOWN, _MOST_OBJECTIVES = 6, 3
_WELL_TRUSTED = 0.9


def variable_sections(result: Result) -> dict[str, list[Panel]]:
    """A section for the value, or one for each of the first objectives."""
    if result.evaluations is None or not len(result.evaluations):
        return {}
    if (values := result.evaluations.values).ndim == 1:
        return {"Variables": _panels(plots.effects(result), _MOST_SHOWN)}
    return {
        f"Variables, for objective {objective}": _panels(plots.effects(result, objective), 2)
        for objective in range(min(values.shape[1], _MOST_OBJECTIVES))
    }


def _panels(found: plots.Effects, most_shown: int) -> list[Panel]:
    panels = []
    caption = "Each dot is an evaluation."
    if found.importance:
        matter = f"The share of the variance over the whole space. {_trust_in_words(found)}"
        interact = "The effect of one depends on the other, as a variable does on its condition."
        panels += [
            Panel("Which matter", matter, partial(plots.importance, found)),
            Panel("Which interact", interact, partial(plots.interactions, found)),
        ]
    if found.trust >= LEAST_TRUST:
        caption += " The model's mean is over random values of the other variables."
    else:
        most_shown = most_shown if found.importance else min(most_shown, 2)
        caption += " No model predicts them well enough to draw."
    for name in itertools.islice(found.importance or found.sample.names, most_shown):
        draw = partial(plots.value_against, found, name)
        panels.append(Panel(f"The value against {name}", caption, draw))
    return panels


def _trust_in_words(found: plots.Effects) -> str:
    verdict = "predicts well" if found.trust >= _WELL_TRUSTED else "gives a rough guide"
    if found.trust < LEAST_TRUST:
        verdict = "predicts poorly, so these are guesses"
    return f"The model, {found.model}, has a trust of {found.trust:.2f} out of 1: it {verdict}."
