"""`edaforge compare`: algorithms × problems × seeds."""

from __future__ import annotations

import argparse
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edaforge.cli import common
from edaforge.run.settings import Settings
from edaforge.support.errors import InputError
from edaforge.support.options import build_options, option

if TYPE_CHECKING:
    from edaforge.comparison import Comparison

_DEFAULT_SEEDS = 10
_EPILOG = """\
After a name, KEY=VALUE is one of its options, a setting of its own such as population=500
or target=136, or label=TEXT. A + joins plugins into one algorithm.

example:
  edaforge compare --problem ising n=100 --problem trap n=50 --seeds 30 --output study \\
      --algorithm umda ebna-bic --algorithm bic + lbp-map k=3 population=500
  edaforge compare --problem trap --sizes 20 40 80 --algorithm ebna-bic --bisect success=0.9
  edaforge compare --load study --plot ranks.pdf --figure ranks"""
_TABLES = ("summary", "runs", "pairs", "ranks", "scaling")
_FIGURES = ("overview", "run-times", "ranks", "scaling")
#: The flags that only say how to show a comparison.
_VIEW_FLAGS = {"load", "json", "csv", "table", "plot", "figure", "indicator"}


@dataclasses.dataclass(frozen=True)
class _Flags(Settings):
    seed: int | None = option(None, "The first seed (1).", minimum=0)
    seeds: int | None = option(None, f"Runs of each pair ({_DEFAULT_SEEDS}).", minimum=1)
    workers: int | None = option(None, "Runs at once (one per core).")
    json: bool = option(False, "Print all the tables as one JSON object.")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_plugin_flag(parser, "One or more problems.", "--problem")
    common.add_plugin_flag(parser, "One or more algorithms.", "--algorithm")
    common.add_plugin_flag(parser, "A backend, a part of every algorithm, or a file to load.")
    common.add_declared_flags(parser, _Flags)
    parser.add_argument(
        "--sizes", nargs="+", type=int, metavar="N", help="Run each problem with each of these n."
    )
    parser.add_argument(
        "--bisect",
        nargs="*",
        metavar="KEY=VALUE",
        help="Compare the smallest populations that succeed. "
        "The keys are success (1), tolerance (0.1), start (16) and largest (100000).",
    )
    paths = {
        "--output": ("DIR", "Keep the runs, tables and plot here. Finished runs are not repeated."),
        "--resume": ("DIR", "Go on with a stored comparison. It needs no other flag."),
        "--load": ("DIR", "Show a stored comparison, and run nothing."),
        "--csv": ("FILE", "Write a table here."),
        "--plot": ("FILE", "Write a figure here, as .png, .svg or .pdf."),
    }
    for flag, (metavar, meaning) in paths.items():
        parser.add_argument(flag, type=Path, metavar=metavar, help=meaning)
    parser.add_argument("--table", choices=_TABLES, help="Which one --csv writes (summary).")
    parser.add_argument("--figure", choices=_FIGURES, help="Which one --plot writes (overview).")
    parser.add_argument(
        "--indicator", choices=("hypervolume", "igd+"), help="What judges a front (hypervolume)."
    )
    parser.epilog = _EPILOG


def main(args: argparse.Namespace) -> int:
    comparison = _loaded(args) if args.load else _compared(args)
    if comparison is None:
        return 0
    if args.indicator:
        comparison = comparison.by(args.indicator)
    if args.json:
        common.print_json(comparison.to_dict())
    else:
        print(comparison)
    if args.csv:
        comparison.write_table(args.csv, args.table or _TABLES[0])
    if args.plot:
        comparison.write_plot(args.plot, args.figure or _FIGURES[0])
    return 0


def _loaded(args: argparse.Namespace) -> Comparison:
    from edaforge.comparison import load_comparison

    for name, value in vars(args).items():
        if name not in _VIEW_FLAGS and value is not None and (value != [] or name == "bisect"):
            flag = name.replace("_", "-")
            raise InputError(f"--load runs nothing, so it takes no --{flag}. Give --resume.")
    _check_paths(args)
    return load_comparison(args.load)


def _compared(args: argparse.Namespace) -> Comparison | None:
    """None on the processes that only serve another."""
    from tqdm import tqdm

    from edaforge.comparison import compare
    from edaforge.comparison.runner import backend_for_trials

    names = [field.name for field in dataclasses.fields(_Flags)]
    given = {name: value for name in names if (value := getattr(args, name)) is not None}
    flags = build_options(_Flags, given, "the comparison")
    with common.output_kept_clean(flags.json):
        plugins = common.read_plugins(args.plugin)
    backends = [part for part in plugins if part.kind == "backend"]
    workers = -1 if flags.workers is None and not backends else flags.workers
    backend = backend_for_trials(backends, workers)
    silent = None if backend.is_manager else True  # None: shown only on a terminal
    with (
        common.reported_once(backend),
        common.output_kept_clean(flags.json),
        tqdm(unit="run", leave=False, disable=silent) as bar,
    ):

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        _check_paths(args)
        keywords = _keywords(args, {name: getattr(flags, name) for name in given}, plugins)
        output = args.output or args.resume
        comparison = compare(**keywords, backend=backend, output=output, progress=show)
    return comparison if backend.is_manager else None


def _check_paths(args: argparse.Namespace) -> None:
    """Before the runs, which may take hours."""
    from edaforge.comparison.export import plot_format
    from edaforge.plots.canvas import matplotlib_module

    if args.output and args.resume and args.output.resolve() != args.resume.resolve():
        raise InputError("A comparison goes on in its own folder. Give --resume without --output.")
    for choice, flag in (("table", "csv"), ("figure", "plot")):
        if getattr(args, choice) and not getattr(args, flag):
            raise InputError(f"--{choice} chooses what --{flag} FILE writes. Give both.")
    for file in filter(None, (args.csv, args.plot)):
        if file.is_dir() or not (file.parent.is_dir() or file.parent == args.output):
            raise InputError(f"Cannot write {file}: expected a file in a folder that exists.")
    # Fixed now, since an objective may change the working directory.
    args.csv, args.plot = (file and file.absolute() for file in (args.csv, args.plot))
    if args.plot:
        plot_format(args.plot)
        matplotlib_module("figure")


def _keywords(
    args: argparse.Namespace, given: dict[str, Any], plugins: list[Any]
) -> dict[str, Any]:
    """The stored comparison, if there is one, with what the flags add to it."""
    from edaforge.comparison.design import SETTINGS
    from edaforge.comparison.folder import stored_keywords

    keywords: dict[str, Any] = {"algorithms": {}, "problems": {}}
    keywords |= stored_keywords(args.resume) if args.resume else {}
    seeds = keywords.setdefault("seeds", range(1, _DEFAULT_SEEDS + 1))
    if "seed" in given or "seeds" in given:
        first = given.get("seed", seeds[0])
        keywords["seeds"] = range(first, first + given.get("seeds", len(seeds)))
    if args.bisect is not None:
        options = (word.partition("=")[::2] for word in args.bisect)
        keywords["bisect"] = (keywords.get("bisect") or {}) | dict(options)
    if args.sizes and not args.problem:
        raise InputError("--sizes applies to the problems that --problem names. Name one.")
    pairs = zip(common.parse_plugins(args.plugin), plugins, strict=True)
    kinds = [(_spelled(*spec), part) for spec, part in pairs if part.kind != "backend"]
    shared = [part for _, part in kinds if part.kind not in ("problem", "algorithm")]
    problems = _entries(args.problem, args.sizes)
    problems += [(label, [part], {}) for label, part in kinds if part.kind == "problem"]
    algorithms = _entries(args.algorithm)
    algorithms += [(label, [part], {}) for label, part in kinds if part.kind == "algorithm"]
    if shared and args.resume and not algorithms:
        raise InputError(
            f"A stored algorithm cannot gain '{shared[0].name}'. Add one with --algorithm."
        )
    for side, entries in (("problems", problems), ("algorithms", algorithms)):
        labels = [label for label, _, _ in entries]
        for label, parts, settings in entries:
            if labels.count(label) > 1 or (side == "problems" and len(parts) > 1):
                raise InputError(f"Expected separate {side} with different labels, not '{label}'.")
            own = {part.kind for part in parts}
            extended = [*parts, *(part for part in shared if part.kind not in own)]
            what = {"objective": parts[0]} if side == "problems" else {"plugins": extended}
            keywords[side][label] = what | settings
        if not keywords[side]:
            example = "--problem ising" if side == "problems" else "--algorithm umda ebna-bic"
            raise InputError(f"Name the {side}, as in `{example}`. `edaforge plugins` lists them.")
    return keywords | {name: given[name] for name in SETTINGS if name in given}


def _spelled(name: str, options: dict[str, Any]) -> str:
    return " ".join([name, *(f"{key}={value}" for key, value in options.items())])


def _entries(
    groups: Sequence[Sequence[str]], sizes: Sequence[int] | None = None
) -> list[tuple[str, list[Any], dict[str, Any]]]:
    """The label, plugins and own settings of each problem or algorithm that the flags name."""
    from edaforge.comparison.design import SETTINGS
    from edaforge.plugin.registry import canonical, registry

    known = {canonical(name): name for name in (*SETTINGS, "label")}
    entries = []
    named = [entry for words in groups for entry in _split(words)]
    if sizes:
        named = [[[*first, f"n={n}"], *others] for first, *others in named for n in sizes]
    for joined in named:
        specs, plugins = common.parse_plugins(joined), []
        settings: dict[str, Any] = {}
        for name, options in specs:
            declared = dataclasses.fields(registry().find(name).load().Options)
            lent = known.keys() - {canonical(field.name) for field in declared}
            own = {key: value for key, value in options.items() if canonical(key) not in lent}
            settings |= {known[canonical(key)]: options[key] for key in options.keys() - own.keys()}
            plugins.append(common.build_plugin((name, own)))
        if sizes and "label" in settings:
            settings["label"] += f" {joined[0][-1]}"
        label = settings.pop("label", None) or " + ".join(_spelled(*spec) for spec in specs)
        if plugins:
            entries.append((label, plugins, settings))
    return entries


def _split(words: Sequence[str]) -> list[list[list[str]]]:
    """Entries, each a list of plugins, each a name and then its options."""
    entries: list[list[list[str]]] = []
    joining = False
    for word in words:
        if "=" in word and entries and not joining:
            entries[-1][-1].append(word)
            continue
        for name in word.replace("+", " + ").replace(",", " ").split():
            if name != "+" and joining:
                entries[-1].append([name])
            elif name != "+":
                entries.append([[name]])
            joining = name == "+" and bool(entries)
    return entries
