"""A trained translator."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, overload

import attrs

from phraseloom import modelfolder
from phraseloom.arguments import items_of
from phraseloom.console import notice
from phraseloom.corpus import Corpus, LeftOut
from phraseloom.errors import InputError, ModelError, PipelineError
from phraseloom.files import FilePath
from phraseloom.hooks import (
    Decoder,
    Feature,
    Learned,
    Marker,
    Metric,
    Parser,
    Plugin,
    Reranker,
    Segmenter,
    Tuner,
    implements,
)
from phraseloom.lookup import Index
from phraseloom.options import options_of
from phraseloom.pipeline import Pipeline
from phraseloom.segmenting import Chain
from phraseloom.source import Reader
from phraseloom.summary import Stage, Summary
from phraseloom.table import PhraseTable
from phraseloom.translation import Translation
from phraseloom.translator import Translator
from phraseloom.trees import Trees
from phraseloom.weighted import Weights, lay_out
from phraseloom.workers import Workers, shards

_LINES_PER_BLOCK = 10_000
LONGEST_NBEST = 100_000


@attrs.frozen(eq=False, slots=False, repr=False)
class Model:
    """What `Pipeline.train` makes. It never changes, so any number of threads may use it."""

    pipeline: Pipeline
    table: PhraseTable
    learned: Mapping[str, Learned]  # by plugin
    weights: Weights
    summary: Summary = attrs.Factory(Summary)
    index: Index = attrs.Factory(lambda self: Index.of(self.table), takes_self=True)

    def __repr__(self) -> str:
        return f"<Model of {len(self.table):,} phrase pairs, from {self.pipeline}>"

    @classmethod
    def load(cls, path: FilePath, plugins: Iterable[type[Plugin] | str] = ()) -> Model:
        """Open a saved model. `plugins` are the classes or files of any that aren't installed."""
        saved = modelfolder.read(Path(path), "model", plugins=plugins)
        try:
            table, index = (
                saved.parts[modelfolder.TABLE]["table"],
                Index(**saved.parts[modelfolder.TABLE]["index"]),
            )
        except (KeyError, TypeError):
            raise ModelError(f"{path} is damaged: it has no phrase table.") from None
        learned = {name: part for name, part in saved.parts.items() if name != modelfolder.TABLE}
        weights = modelfolder.read_weights(Path(path), saved.pipeline)
        return cls(saved.pipeline, table, learned, weights, index=index)

    def save(self, path: FilePath) -> None:
        """Write a folder, whole or not at all. It may replace a model, but nothing else."""
        parts = {modelfolder.TABLE: {"table": self.table, "index": self.index._asdict()}, **self.learned}
        modelfolder.write(Path(path), "model", modelfolder.Saved(self.pipeline, parts), self.weights)

    @overload
    def translate(self, text: str, *, jobs: int | None = None) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, text: Iterable[str] | Trees, *, jobs: int | None = None) -> list[str]: ...
    def translate(self, text: str | Iterable[str] | Trees, *, jobs: int | None = None) -> str | list[str]:
        """Translate a string, keeping its lines, or each of several lines or trees."""
        if isinstance(text, str):
            return "\n".join(self.translate(text.split("\n"), jobs=jobs))
        return [best.text for (best,) in self.translations(text, jobs=jobs)]

    def explain(self, line: str) -> Translation:
        """The best translation of a line, with its score, phrases and features."""
        return self.nbest(line, 1)[0]

    def nbest(self, line: str, count: int) -> list[Translation]:
        """Up to `count` different translations of a line, best first."""
        return next(self.translations([line], nbest=count))

    def translations(
        self, lines: Iterable[str] | Trees, *, nbest: int = 1, jobs: int | None = None, first_line: int = 1
    ) -> Iterator[list[Translation]]:
        """For each line, up to `nbest` different translations. The lines are read as needed."""
        if not 1 <= nbest <= LONGEST_NBEST:
            raise PipelineError(f"nbest must be from 1 to {LONGEST_NBEST:,}, not {nbest}.")
        workers = Workers(jobs, self.pipeline.plugins)
        for block in _blocks(lines):
            yield from self.translator.translate(block, first_line, self.weights, nbest, workers)
            first_line += len(block)

    def tune(self, dev: Corpus, *, seed: int = 0, jobs: int | None = None) -> Model:
        """This model with its weights fitted to a dev set, starting from the present ones."""
        from phraseloom.tuning import tune

        if not (tuners := self.pipeline.of_kind(Tuner)):
            raise PipelineError("The pipeline has no tuner. Add one with --with.")
        ((name, tuner),) = tuners.items()
        started, translator = time.perf_counter(), self.translator
        workers = Workers(jobs, self.pipeline.plugins)
        reader = translator.reader
        with LeftOut("dev pair") as left_out:
            dev = dev.take(dev.usable(self.pipeline.max_length, left_out))
        if not len(dev):
            raise InputError("The dev set has no pair to tune on.")
        if self.table.runs_against(dev):
            notice(
                "The dev set seems to be the wrong way round: its source is in the model's target language. "
                "Swap its files, or choose its sides with --languages or --columns."
            )
        pieces, starts = reader.read(dev.source_trees or dev.source.lines(), 1)

        def search(weights: Any, nbest: int) -> Any:
            found = translator.candidates(pieces, starts, weights, nbest, workers)
            return attrs.evolve(found, text=reader.target.grouping().join(found.text))

        metrics = self.pipeline.metrics()
        tuned = tune(
            search,
            reader.target.ungrouped().split(dev.target.compact()),
            translator.vector(self.weights),
            tuner,
            [*metrics.values()],
            seed,
            workers,
        )
        stage = Stage(name, time.perf_counter() - started, cached=False)
        summary = Summary(stages=[stage], dev_scores=dict(zip(metrics, tuned.scores)))
        return attrs.evolve(self, weights=translator.named(tuned.weights), summary=summary)

    def using(self, pipeline: Pipeline) -> Model:
        """This model under a changed pipeline. It may lose features, gain or change plugins that learn
        nothing from the corpus, and change `adjustable` options. Anything else is refused."""
        old, new = self.pipeline.plugins, pipeline.plugins
        learned = {name: part for name, part in self.learned.items() if name in new}
        for name, plugin in {**old, **new}.items():
            if name in old and name in new and _fixed_options(old[name]) == _fixed_options(plugin):
                continue
            if isinstance(plugin, Marker) and name in new:
                learned[name] = plugin.load()
            elif not (_learns_nothing(plugin) or (isinstance(plugin, Feature) and name not in new)):
                raise PipelineError(f"{name} takes part in training, so a trained model can't change it.")
        if not pipeline.of_kind(Decoder) or not pipeline.of_kind(Feature):
            raise PipelineError("A model needs a decoder and a feature.")
        for plugin in new.values():
            plugin.check(new)
        weights = {
            name: {key: self.weights.get(name, {}).get(key, weight) for key, weight in starting.items()}
            for name, starting in pipeline.weights().items()
        }
        return attrs.evolve(self, pipeline=pipeline, learned=learned, weights=weights)

    @cached_property
    def translator(self) -> Translator:
        """The model's parts, put together for the search."""
        (decoder,) = self.pipeline.of_kind(Decoder).values()
        (reranker,) = self.pipeline.of_kind(Reranker).values() or [None]
        (parser,) = self.pipeline.of_kind(Parser).values() or [None]
        features = list(lay_out(self.pipeline.features(), self.learned))
        source, target = (
            Chain.of(self.pipeline.of_kind(Segmenter), self.learned, side) for side in ("source", "target")
        )
        return Translator(
            self.table, self.index, features, decoder, reranker, Reader(parser, features, source, target)
        )


def _blocks(lines: Iterable[str] | Trees) -> Iterator[list[str] | Trees]:
    if isinstance(lines, Trees):
        return (lines.take(rows) for rows in shards(len(lines), _LINES_PER_BLOCK) if rows)
    remaining = items_of(lines, "several lines of text")
    return iter(lambda: list(islice(remaining, _LINES_PER_BLOCK)), [])


def _fixed_options(plugin: Plugin) -> dict[str, Any]:
    return {name: value for name, value in options_of(plugin).items() if name not in plugin.adjustable}


def _learns_nothing(plugin: Plugin) -> bool:
    if isinstance(plugin, Feature):
        return not any(implements(plugin, hook) for hook in ("train", "score_pairs", "estimate_pairs"))
    return isinstance(plugin, Decoder | Parser | Reranker | Tuner | Metric)
