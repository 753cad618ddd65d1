"""`translate` and `explain`."""

import sys
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from phraseloom.cli import flags
from phraseloom.cli.tables import print_table
from phraseloom.console import progress_bars, task
from phraseloom.files import read_blocks


def translate(
    folder: flags.ModelFolder,
    file: Annotated[
        Path, typer.Argument(metavar="[FILE]", help="Text to translate.", show_default=False)
    ] = Path("-"),
    scores: Annotated[bool, typer.Option("--scores", help="Add a tab and the model score.")] = False,
    nbest: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Print up to N translations a line, with their features."),
    ] = None,
    with_: flags.With = None,
    without: flags.Without = None,
    set_: flags.Set = None,
    encoding: flags.Encoding = "utf-8",
    jobs: flags.Jobs = None,
) -> None:
    """Translate a file or standard input, line for line."""
    model = flags.open_model(folder, with_, without, set_)
    numbers = count()
    is_watched = sys.stdout.isatty() or str(file) == "-"
    with nullcontext() if is_watched else progress_bars(), task("translating") as advance:
        for lines in read_blocks(file, encoding):
            for translations, number in zip(model.translations(lines, nbest=nbest or 1, jobs=jobs), numbers):
                for translation in translations:
                    if nbest:
                        print(translation.nbest_line(number))
                    else:
                        print(f"{translation.text}\t{translation.score:.4f}" if scores else translation.text)
                advance()
            sys.stdout.flush()


def explain(
    folder: flags.ModelFolder,
    sentence: Annotated[str, typer.Argument(metavar="SENTENCE", help="Text to translate.")],
    with_: flags.With = None,
    without: flags.Without = None,
    set_: flags.Set = None,
) -> None:
    """Show a translation's phrases, their order, and each feature's share of its score."""
    translation = flags.open_model(folder, with_, without, set_).explain(sentence)
    print(translation.text, end="\n\n")
    phrases = [
        (f"{p.start}-{p.end - 1}", " ".join(p.source), " ".join(p.target), "copied" * p.copied)
        for p in translation.phrases
    ]
    print_table(["span", "source", "target", ""], phrases)
    print()
    shares = [(s.feature, s.name, s.value + 0.0, s.weight, s.score + 0.0) for s in translation.shares]
    print_table(
        ["feature", "", "value", "weight", "share"], [*shares, ("score", "", "", "", translation.score)]
    )
