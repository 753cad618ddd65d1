"""`train` and `tune`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from phraseloom.cli import flags
from phraseloom.console import log, progress_bars
from phraseloom.errors import PhraseloomError


def train(
    context: typer.Context,
    source: flags.Source,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="The folder to write.")],
    target: flags.Target = None,
    dev: Annotated[
        tuple[str, str] | None, flags.corpus_option("Pairs to tune on.  [default: a slice of the corpus]")
    ] = None,
    pipeline: flags.PipelineName = "default",
    with_: flags.With = None,
    without: flags.Without = None,
    set_: flags.Set = None,
    tokenized: flags.Tokenized = False,
    max_length: flags.MaxLength = None,
    source_trees: flags.SourceTrees = None,
    target_trees: flags.TargetTrees = None,
    dev_trees: flags.DevTrees = None,
    blank: flags.Blank = None,
    sides: flags.Sides = None,
    encoding: flags.Encoding = "utf-8",
    jobs: flags.Jobs = None,
    memory: flags.Memory = None,
    cluster: flags.Cluster = None,
    seed: flags.Seed = 0,
    no_cache: flags.NoCache = False,
) -> None:
    """Train and tune a translator on parallel text."""
    from phraseloom.corpus import Corpus
    from phraseloom.modelfolder import check_destination
    from phraseloom.pairfiles import borrowed
    from phraseloom.pipeline import Pipeline
    from phraseloom.trees import SOURCE_TREES, TARGET_TREES

    plugins = Pipeline.named(pipeline)
    plugins = flags.changed(plugins.tokenized() if tokenized else plugins, with_, without, set_)
    plugins = plugins.with_max_length(max_length)
    plugins.check(given=[SOURCE_TREES] * bool(source_trees) + [TARGET_TREES] * bool(target_trees))
    if dev_trees and not dev:
        raise PhraseloomError("--dev-trees needs --dev.")
    check_destination(output, "model")
    flags.use_resources(context, cluster, memory)
    read = partial(Corpus.read, encoding=encoding, blank=blank or ())
    with progress_bars():
        dev_pairs = read(*flags.files(dev), sides=borrowed(sides)) if dev else None
        dev_pairs = dev_pairs and dev_pairs.with_trees(dev_trees, encoding=encoding)
        corpus = read(source, target, sides=sides)
        corpus = corpus.with_trees(source_trees, target_trees, encoding=encoding)
        model = plugins.train(corpus, dev_pairs, seed=seed, jobs=jobs, cache=not no_cache)
        model.save(output)
    log.info("%s\nSaved %s", model.summary, output)


def tune(
    context: typer.Context,
    folder: flags.ModelFolder,
    source: flags.Source,
    target: flags.Target = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="MODEL", help="Write here.  [default: in place]")
    ] = None,
    with_: flags.With = None,
    without: flags.Without = None,
    set_: flags.Set = None,
    max_length: Annotated[
        int | None, typer.Option(metavar="N", help="Leave out longer dev pairs.  [default: as in training]")
    ] = None,
    dev_trees: flags.DevTrees = None,
    blank: flags.Blank = None,
    sides: flags.Sides = None,
    encoding: flags.Encoding = "utf-8",
    jobs: flags.Jobs = None,
    cluster: flags.Cluster = None,
    seed: flags.Seed = 0,
) -> None:
    """Fit a saved model's weights to a new dev set."""
    from phraseloom.corpus import Corpus
    from phraseloom.modelfolder import check_destination

    model = flags.open_model(folder, with_, without, set_)
    model = model.using(model.pipeline.with_max_length(max_length))
    check_destination(output := output or folder, "model")
    flags.use_resources(context, cluster)
    with progress_bars():
        dev = Corpus.read(source, target, encoding=encoding, blank=blank or (), sides=sides)
        model = model.tune(dev.with_trees(dev_trees, encoding=encoding), seed=seed, jobs=jobs)
        model.save(output)
    log.info("%s\nSaved %s", model.summary, output)
