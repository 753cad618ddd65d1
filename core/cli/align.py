"""`align`."""

from __future__ import annotations

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phraseloom.cli import flags
from phraseloom.console import progress_bars
from phraseloom.defaults import PRIOR_WEIGHT
from phraseloom.errors import PhraseloomError
from phraseloom.files import name_of, read_blocks, read_lines

if TYPE_CHECKING:
    from phraseloom.aligning import Aligned


class Direction(StrEnum):
    both = "both"
    forward = "forward"
    reverse = "reverse"


def align(
    context: typer.Context,
    source: flags.Source,
    target: flags.Target = None,
    save: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the trained aligner.")] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Use a saved aligner or model; don't train.")
    ] = None,
    direction: Annotated[
        Direction, typer.Option(help="Symmetrised links, or one direction's.")
    ] = Direction.both,
    scores: Annotated[bool, typer.Option("--scores", help="Add a tab and the pair's score.")] = False,
    link_scores: Annotated[bool, typer.Option("--link-scores", help="Write links as 0-0:0.987.")] = False,
    text: Annotated[
        bool, typer.Option("--text", help="Put the words that links count first, with tabs.")
    ] = False,
    dictionary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A prior: source, tab, target.")
    ] = None,
    known_links: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A prior: links, line for line.")
    ] = None,
    prior_weight: Annotated[
        float, typer.Option(metavar="N", min=0, max=1e6, help="Links that an entry counts as.")
    ] = PRIOR_WEIGHT,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page of alignment grids.")
    ] = None,
    gold: Annotated[Path | None, typer.Option(metavar="FILE", help="Links to overlay on that page.")] = None,
    base: Annotated[
        int, typer.Option(metavar="0|1", min=0, max=1, help="Where links in files count from.")
    ] = 0,
    pipeline: flags.PipelineName = "align",
    with_: flags.With = None,
    without: flags.Without = None,
    set_: flags.Set = None,
    tokenized: Annotated[bool, typer.Option("--tokenized", hidden=True)] = False,
    max_length: flags.MaxLength = None,
    source_trees: flags.SourceTrees = None,
    target_trees: flags.TargetTrees = None,
    sides: flags.Sides = None,
    blank: flags.Blank = None,
    encoding: flags.Encoding = "utf-8",
    jobs: flags.Jobs = None,
    memory: flags.Memory = None,
    cluster: flags.Cluster = None,
    seed: flags.Seed = 0,
    no_cache: flags.NoCache = False,
) -> None:
    """Link the words of parallel text, a line for each pair."""
    from phraseloom import grids, modelfolder
    from phraseloom.aligning import WordAligner, aligning_part
    from phraseloom.corpus import Corpus, check_parallel
    from phraseloom.folders import check_file
    from phraseloom.hooks import Aligner, Segmenter
    from phraseloom.pharaoh import parse_links
    from phraseloom.pipeline import Pipeline, presets
    from phraseloom.priors import read_pairs
    from phraseloom.trees import SOURCE_TREES, TARGET_TREES

    if model and (save or dictionary or known_links or pipeline != "align"):
        raise PhraseloomError("--save, --pipeline and priors are for training, which --model skips.")
    if gold and not html:
        raise PhraseloomError("--gold is for --html. To judge links, use `phraseloom score`.")
    if save:
        modelfolder.check_destination(save, "aligner")
    if html:
        check_file(html, grids.is_page)
    aligner = WordAligner.load(model) if model else None
    plugins = aligner.pipeline if aligner else aligning_part(Pipeline.named(pipeline))
    if not aligner and (tokenized or pipeline in presets()):
        plugins = plugins.tokenized()
    plugins = flags.changed(plugins, with_, without, set_).with_max_length(max_length)
    plugins = aligning_part(plugins)
    for name in with_ or ():
        if name not in plugins.plugins and not aligner:  # A model may need a feature's file to load.
            chosen = "".join(f" by {own}" for own in plugins.of_kind(Aligner))
            raise PhraseloomError(f"'{name}' takes no part in alignment{chosen}.")

    flags.use_resources(context, cluster, memory)
    if aligner and not (html or source_trees or target_trees):
        if target and source.is_file() and target.is_file():  # A pipe can be read only once.
            first, second = (sum(map(len, read_blocks(path, encoding))) for path in (source, target))
            check_parallel(name_of(source), first, name_of(target), second)
        blocks = Corpus.stream(source, target, encoding=encoding, blank=blank or (), sides=sides)
        for aligned in aligner.using(plugins).stream(blocks, jobs=jobs):
            _print(aligned, direction, scores, link_scores, text)
        return

    if not aligner:
        plugins.check([Aligner], [SOURCE_TREES] * bool(source_trees) + [TARGET_TREES] * bool(target_trees))
    corpus = Corpus.read(source, target, encoding=encoding, blank=blank or (), sides=sides)
    corpus = corpus.with_trees(source_trees, target_trees, encoding=encoding)
    counted = None if plugins.of_kind(Segmenter) else corpus  # Links over units are checked once those exist.
    known, overlay = (
        None
        if path is None
        else parse_links(
            read_lines(path, encoding), name_of(path), base=base, corpus=counted, option="--base"
        )
        for path in (known_links, gold)
    )
    with progress_bars():
        aligner = (
            aligner.using(plugins)
            if aligner
            else WordAligner.train(
                corpus,
                plugins,
                dictionary=read_pairs(dictionary, encoding) if dictionary else (),
                known_links=known,
                prior_weight=prior_weight,
                seed=seed,
                jobs=jobs,
                cache=not no_cache,
            )
        )
        aligned = aligner.trained_on or aligner.align_corpus(corpus, jobs=jobs)
        if save:
            aligner.save(save)
        if html:
            grids.write_page(html, aligned, overlay)
    _print(aligned, direction, scores, link_scores, text)


def _print(aligned: Aligned, direction: Direction, scores: bool, link_scores: bool, text: bool) -> None:
    from phraseloom.pharaoh import format_links

    links = aligned.links if direction == Direction.both else getattr(aligned, direction)
    columns = [aligned.corpus.source.lines(), aligned.corpus.target.lines()] if text else []
    columns.append(format_links(links, scores=link_scores))
    if scores:
        columns.append([f"{score:.4f}" for score in aligned.scores.tolist()])
    sys.stdout.writelines("\t".join(cells) + "\n" for cells in zip(*columns))
    sys.stdout.flush()
