"""`score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from phraseloom.cli import flags
from phraseloom.files import name_of, read_lines


def score(
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help="What a system wrote.")],
    references: Annotated[
        list[Path], typer.Argument(metavar="REFERENCE...", help="What it should have written.")
    ],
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
    """Judge output against references, in percent."""
    from phraseloom import evaluation
    from phraseloom.corpus import check_parallel
    from phraseloom.pipeline import Pipeline

    metrics = Pipeline(evaluation.named_metrics(dict.fromkeys(metric or ())).values())
    metrics = flags.changed(metrics, None, None, set_)
    lines, *others = (list(read_lines(path, encoding)) for path in (output, *references))
    for path, reference in zip(references, others):
        check_parallel(name_of(output), len(lines), name_of(path), len(reference))
    scores = evaluation.score(
        lines, *others, metrics=metrics.plugins.values(), tokenized=tokenized, lowercase=lowercase
    )
    if as_json:
        print(json.dumps({name: round(value, 2) for name, value in scores.items()}))
    else:
        print("\n".join(f"{name}\t{value:.2f}" for name, value in scores.items()))
