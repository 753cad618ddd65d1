"""`translate` and `explain`."""

from __future__ import annotations

import re
import sys
from contextlib import nullcontext
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phraseloom.cli import flags
from phraseloom.cli.tables import print_table
from phraseloom.console import progress_bars, task
from phraseloom.files import read_blocks, read_lines

if TYPE_CHECKING:
    from phraseloom.translation import Translation


def translate(
    context: typer.Context,
    folder: flags.ModelFolder,
    file: Annotated[
        Path, typer.Argument(metavar="[FILE]", help="Text to translate.", show_default=False)
    ] = Path("-"),
    scores: Annotated[bool, typer.Option("--scores", help="Add a tab and the model score.")] = False,
    nbest: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Print up to N translations a line, with their features."),
    ] = None,
    phrases: Annotated[
        bool, typer.Option("--phrases", help="Print units, with |0-1| after each phrase.")
    ] = False,
    links: Annotated[bool, typer.Option("--links", help="Add a tab and the word links.")] = False,
    source_trees: flags.SourceTrees = None,
    with_: flags.With = None,
    without: flags.Without = None,
    set_: flags.Set = None,
    encoding: flags.Encoding = "utf-8",
    jobs: flags.Jobs = None,
    cluster: flags.Cluster = None,
) -> None:
    """Translate a file or standard input, line for line."""
    from phraseloom.treefiles import read_trees

    model = flags.open_model(folder, with_, without, set_)
    flags.use_resources(context, cluster)
    blocks = (
        [read_trees(source_trees, read_lines(file, encoding), encoding)]
        if source_trees
        else read_blocks(file, encoding)
    )
    done = 0
    is_watched = sys.stdout.isatty() or str(file) == "-"
    with nullcontext() if is_watched else progress_bars(), task("translating") as advance:
        for lines in blocks:
            for translations in model.translations(lines, nbest=nbest or 1, jobs=jobs, first_line=done + 1):
                layout = _layout(translations[0]) if nbest else ""
                for translation in translations:
                    text = _phrases(translation) if phrases else translation.text
                    linked = [" ".join(f"{i}-{j}" for i, j in translation.links)] if links else []
                    if nbest:
                        features, score = layout % tuple(translation.values), f"{translation.score:.7g}"
                        print(" ||| ".join([str(done), _without_bars(text), features, score, *linked]))
                    else:
                        print("\t".join([text, *[f"{translation.score:.4f}"] * scores, *linked]))
                done += 1
                advance()
            sys.stdout.flush()


def _phrases(translation: Translation) -> str:
    return " ".join(unit for p in translation.phrases for unit in (*p.target, f"|{p.start}-{p.end - 1}|"))


def _without_bars(text: str) -> str:
    """Spell the bars of anything like a separator as Moses does."""
    return re.sub(r"\|{3,}", lambda bars: "&#124;" * len(bars[0]), text)


def _layout(translation: Translation) -> str:
    """A format for its values: `feature= value value feature= value`, as in Moses's n-best lists."""
    return " ".join(
        feature.replace("%", "%%") + "=" + " %.7g" * len(list(shares))
        for feature, shares in groupby(translation.shares, lambda share: share.feature)
    )


def explain(
    folder: flags.ModelFolder,
    sentence: Annotated[
        str, typer.Argument(metavar="SENTENCE", parser=flags.text, help="Text to translate.")
    ],
    source_trees: flags.SourceTrees = None,
    with_: flags.With = None,
    without: flags.Without = None,
    set_: flags.Set = None,
) -> None:
    """Show a translation's phrases, their order, and each feature's share of its score."""
    from phraseloom.treefiles import read_trees

    model = flags.open_model(folder, with_, without, set_)
    ((translation,),) = model.translations(
        read_trees(source_trees, [sentence]) if source_trees else [sentence]
    )
    print(translation.text, end="\n\n")
    phrases = [
        (f"{p.start}-{p.end - 1}", " ".join(p.source), " ".join(p.target), p.origin)
        for p in translation.phrases
    ]
    print_table(["span", "source", "target", "from"], phrases)
    for feature, lines in translation.remarks.items():
        print(f"\n{feature}", *lines, sep="\n  ")
    print()
    shares = [(s.feature, s.name, s.value, s.weight, s.score + 0.0) for s in translation.shares]
    print_table(
        ["feature", "", "value", "weight", "share"], [*shares, ("score", "", "", "", translation.score)]
    )
