"""`train` and `tune`."""

from pathlib import Path
from typing import Annotated

import typer

from phraseloom.cli import flags
from phraseloom.console import log, progress_bars


def train(
    source: flags.Source,
    target: flags.Target,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="The folder to write.")],
    dev: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="SOURCE TARGET", help="Pairs to tune on.  [default: a slice of the corpus]"),
    ] = None,
    pipeline: flags.PipelineName = "default",
    with_: flags.With = None,
    without: flags.Without = None,
    set_: flags.Set = None,
    tokenized: flags.Tokenized = False,
    max_length: flags.MaxLength = None,
    blank: flags.Blank = None,
    encoding: flags.Encoding = "utf-8",
    jobs: flags.Jobs = None,
    seed: flags.Seed = 0,
    no_cache: flags.NoCache = False,
) -> None:
    """Train and tune a translator on parallel text."""
    from phraseloom.corpus import Corpus
    from phraseloom.modelfolder import check_destination

    plugins = flags.named_pipeline(pipeline)
    plugins = flags.changed(plugins.tokenized() if tokenized else plugins, with_, without, set_)
    plugins = plugins.with_max_length(max_length)
    plugins.check()
    check_destination(output, "model")
    with progress_bars():
        dev_pairs = dev and Corpus.read(*dev, encoding=encoding, blank=blank or ())
        corpus = Corpus.read(source, target, encoding=encoding, blank=blank or ())
        model = plugins.train(corpus, dev_pairs, seed=seed, jobs=jobs, cache=not no_cache)
        model.save(output)
    log.info("%s\nSaved %s", model.summary, output)


def tune(
    folder: flags.ModelFolder,
    source: flags.Source,
    target: flags.Target,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="MODEL", help="Write here.  [default: in place]")
    ] = None,
    with_: flags.With = None,
    without: flags.Without = None,
    set_: flags.Set = None,
    encoding: flags.Encoding = "utf-8",
    jobs: flags.Jobs = None,
    seed: flags.Seed = 0,
) -> None:
    """Fit a saved model's weights to a new dev set."""
    from phraseloom.corpus import Corpus
    from phraseloom.modelfolder import check_destination

    model = flags.open_model(folder, with_, without, set_)
    check_destination(output := output or folder, "model")
    with progress_bars():
        model = model.tune(Corpus.read(source, target, encoding=encoding), seed=seed, jobs=jobs)
        model.save(output)
    log.info("%s\nSaved %s", model.summary, output)
