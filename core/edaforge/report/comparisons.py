"""The page about a comparison."""

from functools import partial
from xml.etree.ElementTree import Element

from edaforge import plots
from edaforge.comparison import Comparison
from edaforge.plots.ranks import ranks_inches
from edaforge.report.elements import add, add_panel, add_section, new_page
from edaforge.report.panels import Panel

_MOST_PROBLEMS_DRAWN = 50


def comparison_page(comparison: Comparison) -> Element:
    title = f"A comparison of {len(comparison.trials):,} runs"
    page, main = new_page(title)
    header = add(main, "header")
    add(header, "p", "edaforge report", css="note")
    add(header, "h1", title)
    card = add(add_section(main, "Tables and tests"), "div", css="card wide")
    add(card, "pre").text = str(comparison)
    for heading, panels in _sections(comparison):
        section = add_section(main, heading)
        for panel in panels:
            add_panel(section, panel)
    if comparison.problems[_MOST_PROBLEMS_DRAWN:]:
        add(main, "p", f"Only the first {_MOST_PROBLEMS_DRAWN} problems are drawn.", css="note")
    return page


def _sections(comparison: Comparison) -> list[tuple[str, list[Panel]]]:
    draw = partial(plots.run_time_distribution, comparison)
    overall = [Panel("Run-time distribution", "Over the runs on all problems.", draw)]
    if comparison.scaling():
        draw = partial(plots.scaling, comparison)
        overall.append(Panel("Evaluations against n", "With the fitted powers of n.", draw))
    if comparison.can_rank:
        caption = "A bar joins algorithms that the tests cannot tell apart."
        for on in ("value", "evaluations"):
            draw = partial(plots.critical_difference, comparison, on)
            overall.append(Panel(f"Ranks by {on}", caption, draw, ranks_inches(comparison)))
    drawn = comparison.problems[:_MOST_PROBLEMS_DRAWN]
    return [("All problems", overall), *((name, _panels(comparison, name)) for name in drawn)]


def _panels(comparison: Comparison, problem: str) -> list[Panel]:
    convergence = partial(plots.median_convergence, comparison, problem)
    final = partial(plots.final_values, comparison, problem)
    return [
        Panel("Convergence", "The median run, within the quartiles.", convergence),
        Panel("Final values", "A dot for each run, and a bar at the median.", final),
    ]
