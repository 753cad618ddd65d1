"""`ablate`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phraseloom.cli import flags
from phraseloom.cli.tables import print_table
from phraseloom.console import counted, log, progress_bars
from phraseloom.errors import PhraseloomError, PipelineError

if TYPE_CHECKING:
    from phraseloom.ablation.plan import Plan
    from phraseloom.ablation.results import Results

_VALUE = re.compile(r"\[.*?\](?=,|$)|[^,]+")
"""One of several values between commas. A list in brackets keeps its own."""


def ablate(
    context: typer.Context,
    source: Annotated[
        Path | None, typer.Argument(metavar="SOURCE", help="Text to train on, unless the study names it.")
    ] = None,
    target: Annotated[
        Path | None, typer.Argument(metavar="TARGET", help="Its translation, line for line.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help="For the results. A study resumes from it."),
    ] = None,
    dev: Annotated[tuple[str, str] | None, flags.corpus_option("Pairs to tune on.")] = None,
    test: Annotated[tuple[str, str] | None, flags.corpus_option("Pairs to judge on.")] = None,
    gold: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Judge aligners by these links of the corpus, or of --test."),
    ] = None,
    reference: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A further translation of the test set.")
    ] = None,
    toggle: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Try without this plugin or, if it is absent, with it."),
    ] = None,
    swap: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW,NEW", help="Try other plugins in place of one.")
    ] = None,
    vary: Annotated[
        list[str] | None, typer.Option(metavar="NAME.OPTION=A,B", help="Try each value of an option.")
    ] = None,
    sizes: Annotated[
        str | None, typer.Option(metavar="N,N,all", help="Train each system on these prefixes of the corpus.")
    ] = None,
    unused_target: Annotated[
        str | None,
        typer.Option(metavar="NAME.OPTION", help="Give this the target text that a prefix leaves out."),
    ] = None,
    study: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A study in TOML. Flags add to it and override it.")
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="How often each system is tuned.  [default: 3]")
    ] = None,
    metric: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A metric to report.  [default: the baseline's]")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the study and print its plan.")] = False,
    pipeline: Annotated[
        str | None, typer.Option(metavar="PRESET|FILE", help="The plugins to start from.  [default: default]")
    ] = None,
    with_: flags.With = None,
    without: flags.Without = None,
    set_: flags.Set = None,
    tokenized: flags.Tokenized = False,
    max_length: flags.MaxLength = None,
    source_trees: flags.SourceTrees = None,
    target_trees: flags.TargetTrees = None,
    dev_trees: flags.DevTrees = None,
    test_trees: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Trees of the test set's source.")
    ] = None,
    sides: flags.Sides = None,
    blank: flags.Blank = None,
    encoding: flags.Encoding = "utf-8",
    jobs: flags.Jobs = None,
    memory: flags.Memory = None,
    cluster: flags.Cluster = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="The first seed.  [default: 0]")
    ] = None,
    no_cache: flags.NoCache = False,
) -> None:
    """Compare pipelines, and tell their differences from noise."""
    from phraseloom.ablation import report, running
    from phraseloom.ablation.settings import overridden, plan_of, read_settings
    from phraseloom.pipeline import Pipeline

    given = {
        "train": source and [source, *filter(None, [target])],
        "dev": dev and flags.files(dev),
        "test": test and flags.files(test),
        "gold": gold,
        "references": reference or None,
        "source_trees": source_trees,
        "target_trees": target_trees,
        "dev_trees": dev_trees,
        "test_trees": test_trees,
        "pipeline": Pipeline.named(pipeline) if pipeline else None,
        "with": with_,
        "without": without,
        "set": flags.settings(set_),
        "tokenized": tokenized or None,
        "max_length": max_length,
        "toggle": toggle,
        "swap": [
            (old, new)
            for old, text in flags.assignments("--swap", "OLD=NEW", swap)
            for new in text.split(",")
        ],
        "vary": _values(vary),
        "sizes": sizes and [int(n) if n.isdecimal() else n for n in map(str.strip, sizes.split(","))],
        "unused_target": unused_target,
        "seeds": seeds,
        "seed": seed,
        "metrics": metric or None,
    }
    given = {key: value for key, value in given.items() if value is not None}
    settings = overridden(read_settings(study) if study else {}, given)
    if not output and not dry_run:
        raise PhraseloomError("ablate needs -o DIR, a folder for the results.")
    plan = plan_of(settings, encoding, blank or (), sides)
    if dry_run or not output:
        _print_plan(plan, output)
        return
    flags.use_resources(context, cluster, memory)
    with progress_bars():
        results = running.run(plan, output, jobs=jobs, cache=not no_cache)
    _print_results(results)
    log.info("Saved %s", output / report.REPORT)
    if results[plan.study.baseline.name].error:
        raise PhraseloomError("The baseline failed, so nothing is compared with it.")


def _values(vary: list[str] | None) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for option, text in flags.assignments("--vary", "NAME.OPTION=A,B", vary):
        values.setdefault(option, []).extend(_VALUE.findall(text))
        if not values[option]:
            raise PipelineError(f"--vary {option}= needs values, with commas between them.")
    return values


def _print_plan(plan: Plan, output: Path | None) -> None:
    from phraseloom.ablation.running import announce, open_folder

    folder, rows, total = open_folder(plan, output), [], 0
    announce(plan)
    for system in plan.systems:
        left = sum(not (folder and folder.cell(key)) for key in system.cells.values())
        state = "fails" if system.error else f"{left} to run" if left else "done"
        against = system.against[0] if system.against else ""
        rows.append([system.name, f"{system.size:,}", " ".join(map(str, system.cells)), against, state])
        total += left
    print_table(["system", "pairs", "seeds", "against", "state"], rows)
    baseline = plan.systems[0].pipeline
    print(f"\n{plan.systems[0].name}: {', '.join(baseline.plugins if baseline else ())}")
    print(f"{counted(total, 'run')} to do, judged by {', '.join(plan.metrics)}.")


def _print_results(results: Results) -> None:
    from phraseloom.ablation import tables

    for table in tables.score_tables(results):
        header, *rows = table.padded()
        print_table(header, rows)
        print()
    print(tables.legend(results), *tables.failures(results), sep="\n")
