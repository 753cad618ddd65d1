"""The contracts of aligners, symmetrisers and extractors."""

from __future__ import annotations

from typing import Any

import numpy as np

from phraseloom.corpus import Corpus
from phraseloom.errors import PipelineError
from phraseloom.hooks import Aligner, Extractor, Symmetriser
from phraseloom.links import POSITION, Alignment, Links
from phraseloom.table import BOX, Occurrences
from phraseloom.testing.samples import UNKNOWN, RandomTrees
from phraseloom.testing.trial import Trial, close, is_array

_BY_ITSELF = "a pair's links depend on the pairs beside it, or on whether `learned` was saved."


def check_aligner(trial: Trial[Aligner]) -> None:
    """Links lie inside their pairs, and new text is aligned pair by pair."""
    plugin, trainings = trial.plugin, {jobs: trial.training(jobs) for jobs in (1, 2)}
    corpus = trainings[1].corpus
    with trial.keeping("the corpus", corpus):
        fresh, alignment = trial.repeatable("train", lambda jobs: plugin.train(trainings[jobs]))
    _check_alignment(trial, alignment, corpus)
    trial.require(isinstance(plugin.symmetriser(), Symmetriser), "symmetriser must give a Symmetriser.")

    with trial.doing("trusted"):
        rows = plugin.trusted(alignment.scores)
    trial.require(
        rows is None or (len(rows) and np.array_equal(rows, np.intersect1d(rows, range(len(corpus))))),
        "trusted must give None, or one or more of the corpus's rows in ascending order.",
        gave=rows,
    )

    new, learned = _new_text(corpus), trial.reloaded(fresh)
    used = [other for other in trainings[1].plugins if isinstance(other, plugin.uses)]
    with trial.doing("aligning new text, with words that are numbered past the vocabularies,"):
        try:
            together = plugin.align(plugin.prepare(fresh, used), new)
        except PipelineError:  # It says that it knows only its training corpus.
            return
    _check_alignment(trial, together, new)
    with trial.doing("prepare"):
        prepared = plugin.prepare(learned, used)
    for row in range(len(new)):
        with trial.doing(f"aligning {_pair(new, row)}"), trial.keeping("`learned`", learned):
            alone = plugin.align(prepared, new.take(range(row, row + 1)))
        for first, second in (alone.forward, together.forward), (alone.reverse, together.reverse):
            trial.require(
                first[0] == second[row],
                _BY_ITSELF,
                pair=_pair(new, row),
                alone=first[0],
                together=second[row],
            )
        trial.require(
            close(alone.scores[0], together.scores[row]),
            "a pair's score depends on the pairs beside it.",
            pair=_pair(new, row),
            alone=alone.scores[0],
            together=together.scores[row],
        )


def check_symmetriser(trial: Trial[Symmetriser]) -> None:
    """Links lie inside their pairs, and each pair is combined by itself."""
    with trial.doing("combine"):
        training = trial.training(1, aligned=True)
    corpus, alignment = training.corpus, training.alignment
    with trial.keeping("the alignment", alignment):
        links = trial.repeatable("combine", lambda _: trial.plugin.combine(alignment, corpus))
    _check_links(trial, "combine", links, corpus)
    directions = alignment.forward, alignment.reverse, alignment.candidates
    for row in range(0, len(corpus), 10):
        rows = range(row, row + 1)
        forward, reverse, candidates = (direction.take(rows) for direction in directions)
        with trial.doing(f"combining the links of {_pair(corpus, row)}"):
            one = Alignment(forward, reverse, candidates, alignment.scores[rows])
            alone = trial.plugin.combine(one, corpus.take(rows))[0]
        trial.require(
            alone == links[row], _BY_ITSELF, pair=_pair(corpus, row), alone=alone, together=links[row]
        )
    none, first = Links.from_pairs([[]]), corpus.take(range(1))
    with trial.doing("combining a pair that has no links"):
        links = trial.plugin.combine(Alignment(none, none, none, alignment.scores[:1]), first)
    _check_links(trial, "combine", links, first)


def check_extractor(trial: Trial[Extractor]) -> None:
    """Boxes lie inside their pairs, in order, in a corpus that is numbered as the training corpus is."""
    trainings = {jobs: trial.training(jobs, aligned=True) for jobs in (1, 2)}
    ours = trainings[1].corpus
    with trial.keeping("the corpus", ours):
        found = trial.repeatable("extract", lambda jobs: trial.plugin.extract(trainings[jobs]))
    trial.require(isinstance(found, Occurrences), "extract must give Occurrences.", gave=type(found).__name__)
    corpus, boxes = found.corpus, found.boxes
    for text, known in (corpus.source, ours.source.vocabulary), (corpus.target, ours.target.vocabulary):
        trial.require(
            text.vocabulary.words[: len(known)] == known.words,
            "its corpus isn't numbered as the training corpus is. Use Text.within.",
        )
    _check_links(trial, "extract", found.links, corpus)
    trial.require(getattr(boxes, "dtype", None) == BOX, "boxes must be an array of BOX.")
    last = 0
    for sentence, start, end, target_start, target_end in boxes.tolist():
        trial.require(
            last <= sentence < len(corpus),
            "boxes must be in the order of their corpus's sentences.",
            sentence=sentence,
            after=last,
        )
        last, source, target = sentence, corpus.source.ids.row(sentence), corpus.target.ids.row(sentence)
        if not (0 <= start < end <= len(source) and 0 <= target_start <= target_end <= len(target)):
            trial.fail(
                "a box lies outside its pair, or has an empty source span. Spans are half-open.",
                pair=_pair(corpus, sentence),
                box=f"source {start}:{end}, target {target_start}:{target_end}",
            )


def _new_text(corpus: Corpus) -> Corpus:
    """Some of the training pairs, pairs that aren't translations, and pairs with unknown words."""
    sources, targets = corpus.source.lines(), corpus.target.lines()
    pairs = [
        *zip(sources[:4], targets),
        *zip(sources[:4], reversed(targets)),
        (UNKNOWN, f"{UNKNOWN}s"),
        (f"{sources[0]} {UNKNOWN}", targets[0]),
        (UNKNOWN, f"{targets[-1]} {UNKNOWN}"),
    ]
    new = Corpus.from_pairs(pairs)
    return Corpus(
        new.source.within(corpus.source.vocabulary),
        new.target.within(corpus.target.vocabulary),
        corpus.source_trees and RandomTrees().parse(new.source.lines()),
        corpus.target_trees and RandomTrees().parse(new.target.lines()),
    )


def _check_alignment(trial: Trial[Aligner], alignment: Alignment, corpus: Corpus) -> None:
    trial.require(
        isinstance(alignment, Alignment), "it must give an Alignment.", gave=type(alignment).__name__
    )
    for name in "forward", "reverse", "candidates":
        _check_links(trial, f"`{name}`", getattr(alignment, name), corpus)
    for name, side, index in ("forward", "target", 1), ("reverse", "source", 0):
        for row in range(len(corpus)):
            links = getattr(alignment, name)[row]
            if len({link[index] for link in links}) < len(links):
                trial.fail(
                    f"`{name}` may link each {side} word only once.", pair=_pair(corpus, row), links=links
                )
    trial.require(
        is_array(alignment.scores, (len(corpus),)),
        "`scores` must hold a finite number for each pair.",
        gave=alignment.scores,
    )


def _check_links(trial: Trial[Any], what: str, links: Links, corpus: Corpus) -> None:
    trial.require(isinstance(links, Links), f"{what} must give Links.", gave=type(links).__name__)
    trial.require(
        len(links) == len(corpus), f"{what} needs a row for each pair.", pairs=len(corpus), rows=len(links)
    )
    columns = links.source, links.target, links.scores
    trial.require(
        [column.dtype for column in (*columns, links.offsets)] == [POSITION, POSITION, np.float32, np.int64]
        and {column.shape for column in columns} == {(links.offsets[-1],)},
        f"{what} must give each link two int16 positions and a float32 score, with int64 offsets.",
    )
    trial.require(
        ((links.scores >= 0) & (links.scores <= 1 + 1e-4)).all(),
        f"{what} has a link whose score isn't a probability.",
        scores=links.scores,
    )
    for row, (sources, targets) in enumerate(zip(corpus.source.lengths, corpus.target.lengths)):
        own = links[row]
        if not all(0 <= i < sources and 0 <= j < targets for i, j in own):
            trial.fail(f"{what} has a link outside its pair.", pair=_pair(corpus, row), links=own)
        if own != sorted(set(own)):
            trial.fail(f"{what} has links that are repeated or unsorted.", pair=_pair(corpus, row), links=own)


def _pair(corpus: Corpus, row: int) -> str:
    return repr(" ".join([*corpus.source[row], "|||", *corpus.target[row]]))
