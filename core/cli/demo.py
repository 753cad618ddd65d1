"""`demo`."""

from importlib import resources

from phraseloom.cli import flags
from phraseloom.cli.tables import print_table
from phraseloom.console import log, progress_bars


def demo(jobs: flags.Jobs = None) -> None:
    """Train, tune and translate on a small built-in phrasebook."""
    from phraseloom.corpus import Corpus
    from phraseloom.pipeline import Pipeline

    log.info("Training Spanish to English on a small, model-written travel phrasebook.")
    with progress_bars():
        train, dev = Corpus.from_pairs(phrasebook("train")), Corpus.from_pairs(phrasebook("dev"))
        model = Pipeline.preset().train(train, dev, jobs=jobs, cache=False)
        sentences = [source for source, _ in phrasebook("test")]
        translations = model.translate(sentences)
    log.info("%s\n", model.summary)
    print_table(["Not in the phrasebook", "Translation"], list(zip(sentences, translations)))
    log.info("\nFor your own text: phraseloom train SOURCE TARGET -o MODEL, then phraseloom translate MODEL")


def phrasebook(part: str) -> list[tuple[str, str]]:
    """The Spanish and English pairs of "train", "dev" or "test"."""
    lines = (resources.files("phraseloom") / f"phrasebook/{part}.tsv").read_text("utf-8").splitlines()
    return [(source, target) for source, target in (line.split("\t") for line in lines)]
