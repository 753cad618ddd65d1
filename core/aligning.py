"""Word alignment by itself: training an aligner, saving it, and aligning new text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import attrs
import numpy as np

from phraseloom import modelfolder
from phraseloom.arguments import check_line
from phraseloom.arrays import Array, offsets_of
from phraseloom.cache import StageCache
from phraseloom.console import notice
from phraseloom.corpus import Corpus, LeftOut
from phraseloom.defaults import PRIOR_WEIGHT
from phraseloom.errors import ModelError, PipelineError
from phraseloom.files import FilePath
from phraseloom.hooks import Aligner, Learned, Parser, Plugin, Segmenter, Symmetriser
from phraseloom.limits import LONGEST_PAIR
from phraseloom.links import Alignment, Links
from phraseloom.memory import limit_memory
from phraseloom.pipeline import Pipeline
from phraseloom.priors import Priors, link_entries
from phraseloom.segmenting import Chain, link_mover
from phraseloom.spools import gather
from phraseloom.text import Text, Vocabulary
from phraseloom.trainer import Trainer
from phraseloom.trees import SOURCE_TREES, TARGET_TREES, Tree, Trees
from phraseloom.workers import Workers, shards

UNALIGNED_SCORE = -100.0
"""The score of a pair that is empty on a side or too long: low enough for any filter to drop it."""
_CELLS_PER_SHARD = 500_000


@attrs.frozen(eq=False)
class Aligned:
    """A row for each pair of a corpus. A pair that is empty on a side or too long has no links."""

    corpus: Corpus  # in the units that the links count
    links: Links  # symmetrised
    forward: Links  # each target word has at most one
    reverse: Links  # each source word has at most one
    scores: Array  # higher for pairs that are more likely to be translations

    @classmethod
    def of(cls, corpus: Corpus, rows: Array, alignment: Alignment, links: Links) -> Aligned:
        """From the results for some rows of a corpus."""

        def spread(links: Links) -> Links:
            counts = np.zeros(len(corpus), np.int64)
            counts[rows] = np.diff(links.offsets)
            return attrs.evolve(links, offsets=offsets_of(counts))

        scores = np.full(len(corpus), UNALIGNED_SCORE, np.float32)
        scores[rows] = alignment.scores
        return cls(corpus, spread(links), spread(alignment.forward), spread(alignment.reverse), scores)

    def in_words(self, words: Corpus, chains: Sequence[Chain]) -> Aligned:
        """The same links between the words that each side's segmenters made the units of."""
        move = link_mover(self.corpus, words, chains)
        return Aligned(words, move(self.links), move(self.forward), move(self.reverse), self.scores)

    def ungrouped(self, chains: Sequence[Chain]) -> Aligned:
        """The same links, given to each member of any unit that a segmenter made of several."""
        source, target = (chain.grouping() for chain in chains)
        if not source.segmenters and not target.segmenters:
            return self
        members = Corpus(source.join(self.corpus.source), target.join(self.corpus.target))
        return self.in_words(members, [source, target])


def _chains(pipeline: Pipeline, parts: Mapping[str, Learned]) -> list[Chain]:
    return [Chain.of(pipeline.of_kind(Segmenter), parts, side) for side in ("source", "target")]


def aligning_part(pipeline: Pipeline) -> Pipeline:
    """A pipeline's parser, segmenters, aligner and symmetriser, and the plugins that those use."""
    kinds = Parser, Segmenter, Aligner, Symmetriser
    used = tuple(
        kind for plugin in pipeline.plugins.values() if isinstance(plugin, kinds) for kind in plugin.uses
    )
    return pipeline.remove(
        *(name for name, plugin in pipeline.plugins.items() if not isinstance(plugin, kinds + used))
    )


@attrs.frozen(eq=False, slots=False, repr=False)
class WordAligner:
    """A trained aligner. It never changes, so any number of threads may use it."""

    pipeline: Pipeline
    parts: Mapping[str, Learned]  # by plugin
    source_words: Vocabulary
    target_words: Vocabulary
    trained_on: Aligned | None = None  # the training corpus, unless this was loaded
    counts_words: bool = False  # whether links count the user's words even though there are segmenters

    @classmethod
    def train(
        cls,
        corpus: Corpus,
        pipeline: Pipeline | None = None,
        *,
        dictionary: Iterable[tuple[str, str]] = (),
        known_links: Links | None = None,
        prior_weight: float = PRIOR_WEIGHT,
        seed: int = 0,
        jobs: int | None = None,
        cache: bool | StageCache = True,
    ) -> WordAligner:
        """Train on a corpus, by default with the `align` preset.

        Each dictionary entry, and each of the corpus's `known_links`, counts as `prior_weight` links.
        """
        if not 0 <= prior_weight <= 1e6:
            raise PipelineError(f"The prior's weight must be from 0 to 1,000,000, not {prior_weight}.")
        pipeline = aligning_part(pipeline or Pipeline.preset("align"))
        pipeline.check([Aligner], corpus.provides)
        trainer = Trainer(
            pipeline,
            Workers(jobs, pipeline.plugins),
            seed,
            StageCache(cache) if isinstance(cache, bool) else cache,
        )
        units = trainer.segment(trainer.parse(corpus))
        rows = units.usable(pipeline.max_length)
        training = trainer.start(units, rows)
        fewer, more = sorted(len(text.ids.values) for text in (units.source, units.target))
        if more > 4 * fewer:
            notice("One side has far fewer words. If it is written without spaces, add --with words --text.")
        entries = training.split_phrases(Corpus.from_pairs(dictionary))
        known = [(entries, link_entries(entries))]
        if known_links is not None:
            known_links.check(units, "known_links")
            known.append((units, known_links))
        with limit_memory():
            training = trainer.align(
                attrs.evolve(training, priors=Priors.of(known, training.corpus, prior_weight))
            )
        chains = _chains(pipeline, trainer.learned)
        aligned = Aligned.of(units, rows, training.alignment, training.links).ungrouped(chains)
        return cls(
            pipeline,
            trainer.learned,
            training.corpus.source.vocabulary,
            training.corpus.target.vocabulary,
            aligned,
        )

    @classmethod
    def load(cls, path: FilePath, plugins: Iterable[type[Plugin] | str] = ()) -> WordAligner:
        """Open a saved aligner, or that of a saved model, whose links then count words and not units.

        `plugins` are the classes or files of any that aren't installed.
        """
        saved = modelfolder.read(Path(path), "aligner", "model", plugins=plugins)
        pipeline = aligning_part(saved.pipeline)
        if not pipeline.of_kind(Aligner):
            raise ModelError(f"{path} has no aligner.")
        parts = {name: saved.parts.get(name, {}) for name in pipeline.plugins}
        has_units = pipeline.of_kind(Segmenter) or pipeline.of_kind(Parser)
        counts_words = saved.parts.get(modelfolder.WORDS, {"counted": bool(has_units)}).get("counted", False)
        return cls(pipeline, parts, *modelfolder.vocabularies(saved.parts), counts_words=counts_words)

    def save(self, path: FilePath) -> None:
        """Write a folder, whole or not at all. It may replace an aligner, but nothing else."""
        words = {
            modelfolder.WORDS: {
                "source": self.source_words,
                "target": self.target_words,
                "counted": self.counts_words,
            }
        }
        modelfolder.write(Path(path), "aligner", modelfolder.Saved(self.pipeline, {**words, **self.parts}))

    @property
    def learned(self) -> Learned:
        """What the aligner plugin learned."""
        (name,) = self.pipeline.of_kind(Aligner)
        return self.parts[name]

    def using(self, pipeline: Pipeline) -> WordAligner:
        """This aligner with another symmetriser or `max_length`. Anything else is refused."""
        ours, theirs = (p.remove(*p.of_kind(Symmetriser)).plugins for p in (self.pipeline, pipeline))
        if Pipeline(ours.values()) != Pipeline(theirs.values()):
            raise PipelineError("A trained aligner can change only its symmetriser.")
        return attrs.evolve(self, pipeline=pipeline, trained_on=None)

    def align(self, source: str | Tree, target: str | Tree) -> list[tuple[int, int]]:
        """The (source position, target position) links of one pair, each side of it a line or a tree."""
        plugin, prepared, symmetriser, _ = self._stages
        for side in source, target:
            if not isinstance(side, Tree):
                check_line(side, 1)
        if self._takes_words and isinstance(source, str) and isinstance(target, str):
            texts = Text.from_line(source, self.source_words), Text.from_line(target, self.target_words)
            if all(0 < len(text.ids.values) <= min(self.pipeline.max_length, LONGEST_PAIR) for text in texts):
                return symmetriser.combine(plugin.align(prepared, pair := Corpus(*texts)), pair)[0]
        first, second = (side if isinstance(side, str) else "" for side in (source, target))
        trees = (None if isinstance(side, str) else Trees.of([side]) for side in (source, target))
        return self.align_corpus(Corpus.from_pairs([(first, second)]).with_trees(*trees), jobs=1).links[0]

    def align_corpus(self, corpus: Corpus, *, jobs: int | None = None) -> Aligned:
        """The links and scores of any number of pairs."""
        (aligned,) = self.stream([corpus], jobs=jobs)
        return aligned

    def stream(self, blocks: Iterable[Corpus], *, jobs: int | None = None) -> Iterator[Aligned]:
        """`align_corpus` for each block of one corpus, such as those of `Corpus.stream`."""
        with LeftOut() as left_out:
            for block in blocks:
                aligned = self._align(block, Workers(jobs, self.pipeline.plugins), left_out)
                chains = self._stages[3]
                yield aligned.in_words(block, chains) if self.counts_words else aligned.ungrouped(chains)

    def _align(self, corpus: Corpus, workers: Workers, left_out: LeftOut) -> Aligned:
        plugin, prepared, symmetriser, _ = self._stages
        units = self._in_units(corpus)
        rows = units.usable(self.pipeline.max_length, left_out)
        source, target = units.source.within(self.source_words), units.target.within(self.target_words)
        usable = attrs.evolve(units, source=source, target=target).take(rows)

        def align(shard: range) -> tuple[Alignment, Links]:
            alignment = plugin.align(prepared, usable.take(shard))
            return alignment, symmetriser.combine(alignment, usable.take(shard))

        cells = usable.source.lengths * usable.target.lengths
        return Aligned.of(units, rows, *gather(workers.spread(align, shards(cells, _CELLS_PER_SHARD))))

    def _in_units(self, corpus: Corpus) -> Corpus:
        """Parse and segment text as in training. A side that is segmented loses its trees."""
        plugin, _, _, (source, target) = self._stages
        for parser in self.pipeline.of_kind(Parser).values():
            if corpus.source_trees is None:
                corpus = corpus.with_trees(parser.parse(corpus.source.lines()))
        units = Corpus(
            source.split(corpus.source),
            target.split(corpus.target),
            None if source.segmenters else corpus.source_trees,
            None if target.segmenters else corpus.target_trees,
        )
        for need in SOURCE_TREES, TARGET_TREES:
            if need in plugin.needs and need not in units.provides:
                raise PipelineError(f"This aligner needs {need}. Give --{need.replace(' ', '-')}.")
        return units

    @cached_property
    def _takes_words(self) -> bool:
        """Whether a pair of lines goes to the plugin as it is."""
        prepares = self.pipeline.of_kind(Segmenter) or self.pipeline.of_kind(Parser)
        return not prepares and {SOURCE_TREES, TARGET_TREES}.isdisjoint(self._stages[0].needs)

    @cached_property
    def _stages(self) -> tuple[Aligner, Learned, Symmetriser, list[Chain]]:
        ((name, plugin),) = self.pipeline.of_kind(Aligner).items()
        chains = _chains(self.pipeline, self.parts)
        used = [other for other in self.pipeline.plugins.values() if isinstance(other, plugin.uses)]
        return plugin, plugin.prepare(self.parts[name], used), self.pipeline.symmetriser(), chains
