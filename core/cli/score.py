"""`score`."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phraseloom.cli import flags
from phraseloom.cli.tables import print_table
from phraseloom.files import name_of, read_lines

if TYPE_CHECKING:
    from phraseloom.evaluation import Comparison


def score(
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help="What a system wrote.")],
    references: Annotated[
        list[Path],
        typer.Argument(
            metavar="REFERENCE...",
            help="What it should have written. Gold links may be followed by their source and target.",
        ),
    ],
    against: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Another system's output: test the difference.")
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A metric to report.  [default: the default preset's]"),
    ] = None,
    set_: flags.Set = None,
    tokenized: flags.Tokenized = False,
    lowercase: Annotated[bool, typer.Option("--lowercase", help="Ignore case.")] = False,
    encoding: flags.Encoding = "utf-8",
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object.")] = False,
) -> None:
    """Judge output against references, in percent, or compare two outputs."""
    from phraseloom import evaluation
    from phraseloom.corpus import check_parallel
    from phraseloom.pipeline import Pipeline

    metrics = Pipeline(evaluation.named_metrics(dict.fromkeys(metric or ())).values())
    metrics = flags.changed(metrics, None, None, set_)
    lines = list(read_lines(output, encoding))

    def read_beside(path: Path) -> list[str]:
        other = list(read_lines(path, encoding))
        check_parallel(name_of(output), len(lines), name_of(path), len(other))
        return other

    texts, plugins = [lines, *map(read_beside, references)], metrics.plugins.values()
    if against:
        comparisons = evaluation.compare(
            *texts, against=read_beside(against), metrics=plugins, tokenized=tokenized, lowercase=lowercase
        )
        (_print_json if as_json else _print_table)(comparisons)
        return
    scores = evaluation.score(*texts, metrics=plugins, tokenized=tokenized, lowercase=lowercase)
    if as_json:
        print(json.dumps({name: round(value, 2) for name, value in scores.items()}))
    else:
        print("\n".join(f"{name}\t{value:.2f}" for name, value in scores.items()))


def _print_json(comparisons: Mapping[str, Comparison]) -> None:
    figures = {
        name: {
            "score": round(ours, 2),
            "against": round(theirs, 2),
            "difference": round(difference.value, 2),
            "interval": [round(difference.low, 2), round(difference.high, 2)],
            "p": difference.p,
            "sentence_t": sentences.t if math.isfinite(sentences.t) else None,
            "sentence_p": sentences.p,
        }
        for name, (ours, theirs, difference, sentences) in comparisons.items()
    }
    print(json.dumps(figures))


def _print_table(comparisons: Mapping[str, Comparison]) -> None:
    from phraseloom.evaluation import format_difference
    from phraseloom.significance import format_p

    header = ["metric", "output", "against", "difference", "95% interval", "p", "sentence t", "sentence p"]
    rows = [
        [
            *(name, f"{ours:.2f}", f"{theirs:.2f}", *format_difference(difference), format_p(difference.p)),
            *(f"{sentences.t:+.2f}", format_p(sentences.p)),
        ]
        for name, (ours, theirs, difference, sentences) in comparisons.items()
    ]
    print_table(header, rows)
