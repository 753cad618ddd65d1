"""Links that another aligner, or a person, has made."""

from __future__ import annotations

from pathlib import Path

import attrs
import numpy as np

from phraseloom.api import (
    Aligner,
    Alignment,
    Array,
    Corpus,
    InputError,
    Learned,
    Links,
    PipelineError,
    Ragged,
    Segmenter,
    Symmetriser,
    Text,
    Training,
    counted,
    notice,
    parse_links,
    read_lines,
)
from phraseloom.plugins.aligners.lexicon import Lexicon, count_links
from phraseloom.plugins.aligners.symmetrisers import GrowDiagFinalAnd, Union

_ADVICE = "Links that count the words between spaces need --tokenized, since a segmenter changes the words."


@attrs.frozen(kw_only=True)
class GivenLinks(Aligner):
    """Reads links from one file, or from a file for each direction, instead of learning them.

    A file has a line such as `0-0 1-2` for each line of the corpus, with the source position first. A pair's
    score is the share of its words that have a link. It can't align new text.

    path: Links to use as they are.
    forward: Links to symmetrise, with at most one for each target word, as from fast_align.
    reverse: Links to symmetrise, with at most one for each source word, as from fast_align -r.
    base: The index of a sentence's first word: 0 or 1.
    encoding: That of the files.
    """

    path: Path | None = None
    forward: Path | None = None
    reverse: Path | None = None
    base: int = attrs.field(default=0, validator=attrs.validators.in_((0, 1)))
    encoding: str = "utf-8"

    def __attrs_post_init__(self) -> None:
        if not (self.path is None) == (self.forward is not None) == (self.reverse is not None):
            raise ValueError(
                "set either 'path', or both 'forward' and 'reverse' (--set given-links.path=...)"
            )

    def train(self, training: Training) -> tuple[Learned, Alignment]:
        corpus = training.corpus
        given = [self._read(path, training) for path in (self.path, self.forward, self.reverse) if path]
        if training.plugins_of(Segmenter):
            notice(f"given-links takes its links to count the segmenter's units. {_ADVICE}")
        forward, reverse = given[0], given[-1]
        alignment = Alignment(forward, reverse, forward, np.empty(0, np.float32))
        union = Union().combine(alignment, corpus)
        counts = (count_links(corpus, forward) + count_links(corpus, reverse)) * np.float32(0.5)
        learned = {"lexicon": Lexicon.from_counts(counts)._asdict()}
        return learned, attrs.evolve(alignment, candidates=union, scores=_linked_share(union, corpus))

    def align(self, learned: Learned, corpus: Corpus) -> Alignment:
        raise PipelineError(
            "given-links has only the links of the corpus that it was trained on, so it can't align new "
            "text. Train another aligner, such as agreement-hmm."
        )

    def symmetriser(self) -> Symmetriser:
        return Union() if self.path else GrowDiagFinalAnd()

    def _read(self, path: Path, training: Training) -> Links:
        """The links of the training pairs. Other lines count as empty, so that errors have the right line."""
        lines = np.array(list(read_lines(path, self.encoding)), object)
        if len(lines) != training.line_count:
            raise InputError(
                f"{path} has {counted(len(lines), 'line')} but the corpus has {training.line_count:,}. "
                "Line N of one must go with line N of the other."
            )
        wanted = np.full(len(lines), "", object)
        wanted[training.lines] = lines[training.lines]
        corpus = Corpus(_spread(training.corpus.source, training), _spread(training.corpus.target, training))
        links = parse_links(
            wanted, str(path), base=self.base, corpus=corpus, option="given-links.base", advice=_ADVICE
        )
        return links.take(training.lines)


def _spread(text: Text, training: Training) -> Text:
    """A side of the training corpus, with an empty sentence for each line that was left out."""
    lengths = np.zeros(training.line_count, np.int64)
    lengths[training.lines] = text.lengths
    return Text(Ragged.from_lengths(text.ids.values, lengths), text.vocabulary)


def _linked_share(links: Links, corpus: Corpus) -> Array:
    linked = np.zeros(len(corpus), np.float32)
    for text, places in zip((corpus.source, corpus.target), links.tokens(corpus)):
        tokens = np.zeros(len(text.ids.values), np.bool_)
        tokens[places] = True
        linked += Ragged(tokens, text.ids.offsets).sums()
    linked /= corpus.source.lengths + corpus.target.lengths
    return linked
