"""`edaforge infer`: the MAP, marginals or partition function of a UAI or BIF model."""

from __future__ import annotations

import argparse
import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edaforge.cli import common
from edaforge.inference.settings import Settings, read_settings
from edaforge.support.errors import InputError
from edaforge.support.options import build_options, option

if TYPE_CHECKING:
    from edaforge.models.factor_graph import FactorGraph
    from edaforge.parallel.backend import Backend

_TUNING = (
    "schedule",
    "max_iterations",
    "tolerance",
    "damping",
    "comparisons",
    "cache_size",
    "max_messages",
)
_LIMITS = ("effort", "max_entries")
_SHOWN = 40  # variables in a summary


@dataclass(frozen=True)
class _Extras:
    top: int | None = option(None, "For map: list this many of the best assignments.", minimum=1)
    seed: int = option(0, "Seeds the MAP search and sampling.", minimum=0)
    workers: int | None = option(None, "Threads to propagate on.")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL.uai", help="The model: UAI, or .bif.")
    parser.add_argument(
        "--task",
        type=str.lower,
        choices=("map", "mar", "pr"),
        help="The most probable assignment (the default), marginals, or the partition function.",
    )
    parser.add_argument("--evidence", type=Path, metavar="FILE", help="Observed states.")
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="Settings in TOML (MODEL.toml, if it exists)."
    )
    parser.add_argument(
        "--plain",
        action="store_true",
        help="Only pass messages, as in the paper.",
    )
    for name in (*_TUNING, *_LIMITS):
        help = Settings.__dataclass_fields__[name].metadata["help"]
        parser.add_argument(f"--{name.replace('_', '-')}", metavar="VALUE", help=help)
    common.add_declared_flags(parser, _Extras)
    common.add_plugin_flag(parser, "A backend, with its options.")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="Print the result as one JSON object.")
    form.add_argument("--uai", action="store_true", help="Print the UAI competition's format.")
    parser.add_argument("--output", type=Path, metavar="FILE", help="Also write that format here.")
    parser.epilog = "example:\n  edaforge infer model.uai --task mar --evidence model.uai.evid"


def main(args: argparse.Namespace) -> int:
    from edaforge.inference.propagation import backend_for

    given = {name: value for name in _Extras.__dataclass_fields__ if (value := getattr(args, name))}
    extras = build_options(_Extras, given, "infer")
    backend = backend_for(common.read_plugins(args.plugin), extras.workers)
    with common.reported_once(backend):
        task, keywords = _keywords(args)
        if extras.top and task != "map":
            raise InputError("--top goes with --task map.")
        report = backend.run(lambda _: _solve(args, task, keywords, extras, backend))
    if backend.is_manager:
        if args.json:
            common.print_json(report)
        elif args.uai:
            print(_competition_format(report), end="")
        else:
            _print_summary(report)
        if args.output:
            args.output.write_text(_competition_format(report))
    return 0


def _keywords(args: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    """The task, and the settings of the file under those of the flags."""
    beside = [Path(f"{args.model}.toml"), args.model.parent / f"{args.model.stem}.toml"]
    args.config = args.config or next((path for path in beside if path.is_file()), None)
    keywords = read_settings(args.config) if args.config else {}
    keywords |= {name: value for name in (*_TUNING, *_LIMITS) if (value := getattr(args, name))}
    asks_marginals = "algorithm" in keywords and not Settings.checked(**keywords).maximise
    task = args.task or ("mar" if asks_marginals else "map")
    # Whoever says how messages are to pass wants them passed.
    keywords.setdefault("exact", keywords.keys() <= {"algorithm", "sample", *_LIMITS})
    if args.plain:
        keywords |= {"exact": False, "effort": 0}
    return task, keywords | {"algorithm": "max-product" if task == "map" else "sum-product"}


def _read(file: Path) -> tuple[FactorGraph, dict[str, Any]]:
    """The graph, and the names and states that a BIF file gives its variables."""
    from edaforge.inference import read_uai
    from edaforge.models.factor_graph import as_factor_graph
    from edaforge.storage.models import load_model

    if ".bif" not in [suffix.lower() for suffix in file.suffixes[-2:]]:
        return read_uai(file), {}
    network = load_model(file)
    return as_factor_graph(network), {"states": network.states} if network.states else {}


def _solve(
    args: argparse.Namespace, task: str, keywords: dict[str, Any], extras: _Extras, backend: Backend
) -> dict[str, Any]:
    from edaforge import inference

    settings = Settings.checked(**keywords)
    graph, naming = _read(args.model)
    evidence = inference.read_evidence(args.evidence, graph) if args.evidence else {}
    shared: dict[str, Any] = {"evidence": evidence, "rng": extras.seed, "backend": backend}
    answer = inference.infer(graph, settings, **shared)
    report: dict[str, Any] = {"task": task, **naming}
    if task == "mar":
        report["marginals"] = [belief.tolist() for belief in answer.beliefs]
        report["error"] = answer.error
        report["errors"] = None if answer.errors is None else answer.errors.tolist()
    elif task == "pr":
        report["log_partition"] = answer.log_partition
        report["error"] = answer.log_partition_error
    elif answer.assignment is None:
        raise InputError("No assignment of positive probability was found. Raise --effort.")
    else:
        best = [inference.Configuration(answer.assignment, answer.log_value, answer.optimal)]
        if extras.top:
            best = inference.most_probable(graph, extras.top, **shared, **keywords)
        listed = [each._asdict() | {"assignment": each.assignment.tolist()} for each in best]
        report |= listed[0] | ({"top": listed} if extras.top else {})
    for name in "converged", "iterations", "exact", "reason", "message":
        report[name] = getattr(answer, name)
    return report | {
        "variables": graph.n_variables,
        "factors": graph.n_factors,
        "observed": len(evidence),
        "config": args.config and str(args.config),
    }


def _competition_format(report: dict[str, Any]) -> str:
    """The task's name, then its numbers on one line. PR is in base 10."""
    if report["task"] == "pr":
        numbers = [report["log_partition"] / math.log(10)]
    elif report["task"] == "map":
        numbers = [report["variables"], *report["assignment"]]
    else:
        numbers = [report["variables"]]
        for marginal in report["marginals"]:
            numbers += [len(marginal), *marginal]
    return f"{report['task'].upper()}\n{' '.join(f'{number:.12g}' for number in numbers)}\n"


def _accuracy(report: dict[str, Any]) -> str:
    if report["exact"]:
        return "exact"
    if report["error"] is None:
        return "an approximation by sum-product, of unknown error"
    if report["task"] == "pr":
        return f"an estimate, with a standard error of {report['error']:.2g}"
    return f"an estimate, whose largest error is about {report['error']:.2g}"


def _print_summary(report: dict[str, Any]) -> None:
    size = report["variables"]
    names = list(report.get("states", ())) or [f"x{index}" for index in range(min(size, _SHOWN))]
    rows = [
        (
            "model",
            "{variables:,} variables, {factors:,} factors, {observed:,} observed".format(**report),
        )
    ]
    if report["config"]:
        rows.append(("settings", report["config"]))
    rows.append(("status", report["message"]))
    if report["iterations"]:
        rows.append(("iterations", f"{report['iterations']:,}"))
    if report["task"] == "map":
        proof = "proven optimal" if report["optimal"] else "the best found"
        for found in report.get("top", [report]):
            shown = found["assignment"][:_SHOWN]
            if known := report.get("states"):
                shown = [f"{name}={known[name][i]}" for name, i in zip(names, shown, strict=False)]
            states = " ".join(map(str, shown)) + " ..." * (size > _SHOWN)
            rows += [("log value", f"{found['log_value']:.6f}"), ("assignment", states)]
        rows.insert(len(rows) - 2 * len(report.get("top", [report])), ("result", proof))
    else:
        rows.append(("result", _accuracy(report)))
    if report["task"] == "pr":
        log = report["log_partition"]
        rows.append(("log partition", f"{log:.6f} (base 10: {log / math.log(10):.6f})"))
    for variable, marginal in enumerate(report.get("marginals", [])[:_SHOWN]):
        shares = [f"{share:.6f}" for share in marginal]
        if values := report.get("states", {}).get(names[variable]):
            shares = [f"{value}: {share}" for value, share in zip(values, shares, strict=True)]
        rows.append((names[variable], "  ".join(shares)))
    common.print_table(rows)
    if size > _SHOWN and report["task"] != "pr":
        print(f"These are the first {_SHOWN} variables. --json and --uai give them all.")
