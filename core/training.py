"""What a plugin sees while it trains."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import attrs
import numpy as np

from phraseloom import registry
from phraseloom.arrays import Array
from phraseloom.cache import StageCache, key_of
from phraseloom.corpus import Corpus
from phraseloom.errors import PipelineError
from phraseloom.hooks import Learned, Plugin
from phraseloom.links import Alignment, Links
from phraseloom.priors import Priors
from phraseloom.table import Phrases
from phraseloom.text import Text
from phraseloom.workers import Workers

T = TypeVar("T")


def _unchanged(text: T) -> T:
    return text


@attrs.frozen(eq=False)
class Training:
    """The corpus, and what earlier stages made of it."""

    corpus: Corpus  # in units, without empty or over-long pairs
    workers: Workers = attrs.Factory(Workers)
    seed: int = 0
    plugins: Sequence[Plugin] = ()
    split_phrases: Callable[[Corpus], Corpus] = _unchanged  # segments terms, as if in mid-sentence
    split_target: Callable[[Text], Text] = _unchanged  # segments more sentences, as the corpus was segmented
    learned: Mapping[str, Learned] = attrs.Factory(dict)  # by the plugins of earlier stages, by name
    priors: Priors = attrs.Factory(Priors.none)
    lines: Array = attrs.Factory(lambda self: np.arange(len(self.corpus)), takes_self=True)
    """The line of each pair in the user's files, from 0."""
    line_count: int = attrs.Factory(lambda self: len(self.corpus), takes_self=True)
    _cache: StageCache = attrs.Factory(lambda: StageCache(enabled=False))
    _alignment: Alignment | None = None
    _links: Links | None = None
    _phrases: Phrases | None = None

    @property
    def alignment(self) -> Alignment:
        """Both directions of the aligner, and its link probabilities."""
        return _needed(self._alignment, "word links")

    @property
    def links(self) -> Links:
        """The symmetrised links of the corpus."""
        return _needed(self._links, "word links")

    @property
    def phrases(self) -> Phrases:
        """The phrase table, and where its pairs occur."""
        return _needed(self._phrases, "phrase pairs")

    def take(self, rows: Array) -> Training:
        """Some of the aligned pairs, with the same vocabularies."""
        corpus, alignment, links = self.corpus.take(rows), self.alignment.take(rows), self.links.take(rows)
        return attrs.evolve(self, corpus=corpus, lines=self.lines[rows], alignment=alignment, links=links)

    def cached(self, work: Callable[[], T], *plugins: Plugin) -> T:
        """The result of work that depends only on some plugins and their files, kept for any later corpus."""
        result: T = self._cache.fetch(key_of(work.__qualname__, *plugins), work)[0]
        return result

    def plugins_of(self, kind: type[T]) -> list[T]:
        """The pipeline's plugins of one kind, in order."""
        return [plugin for plugin in self.plugins if isinstance(plugin, kind)]

    def learned_by(self, kind: type[Plugin]) -> Learned:
        """What the pipeline's segmenter, aligner or extractor of some class learned."""
        found = (self.learned.get(registry.register(type(plugin))) for plugin in self.plugins_of(kind))
        return _needed(next(found, None), f"what {kind.__name__} learned")


def _needed(value: T | None, need: str) -> T:
    if value is None:
        raise PipelineError(f"A plugin asked for {need}, which no earlier stage has made. Check its `needs`.")
    return value
