"""Cases for each registered plugin, by its kind. Only its own stage is timed; the others are shared."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any, NamedTuple

import attrs

from cases import Case, UnavailableError, Watch, unseen
from cases.samples import Sample
from phraseloom import Corpus, Pipeline, limit_memory, registry, score
from phraseloom.segmenting import Chain
from phraseloom.trainer import Trainer
from phraseloom.workers import Workers


class Setting(NamedTuple):
    """What a plugin needs that its kind doesn't say."""

    corpus: str = "hansards"
    share: float = 1  # of the pairs that its kind is given, unless those are to translate
    unseen_share: float = 1  # of those to translate
    beside: tuple[str, ...] = ()  # other plugins
    options: Callable[[Sample], dict[str, Any]] = lambda _: {}
    mark: Callable[[str], str] = str  # changes a line to translate
    library: str = "phraseloom"  # an optional one


def _dictionary(sample: Sample) -> dict[str, Any]:
    return {"path": sample.dictionary}


def _tagged(line: str) -> str:
    first, _, rest = line.partition(" ")
    return f'<x translation="this||that">{first}</x> <wall/> {rest}'


_WITH_TREES, _JAPANESE = Setting("kyoto", 0.5), Setting("tatoeba", 0.5)
_FINDER = Setting("pud", beside=("structural",))
SETTINGS = {
    **dict.fromkeys(("ibm3", "ibm4", "ibm5", "bilingual-bracketing"), Setting(share=0.25)),
    **dict.fromkeys(("syntactic-phrases", "syntactic-weighting"), _WITH_TREES),
    **dict.fromkeys(("ist-itg", "tree-rotation", "sibling-order"), _WITH_TREES),
    **dict.fromkeys(("modality", "modality-manual", "modality-llr", "modality-ngram"), _JAPANESE),
    **dict.fromkeys(("numeral-match", "transliteration", "substring-cooccurrence"), _FINDER),
    **dict.fromkeys(("flexible-match", "posterior-match"), _FINDER),
    "dictionary-match": _FINDER._replace(options=_dictionary),
    "structural": Setting("pud", 0.1, beside=("posterior-match",)),
    "given-links": Setting(options=lambda sample: {"path": sample.links()}),
    "dictionary-phrases": Setting(options=_dictionary),
    "glossary": Setting(options=_dictionary),
    "joint-phrases": Setting(share=0.25),
    "joint-distortion": Setting("tatoeba", 0.25, beside=("joint-phrases",)),
    "tree-examples": Setting("kyoto", 0.25),
    "example-based": Setting("kyoto", 0.125, beside=("tree-examples",)),
    "stack": Setting(unseen_share=0.4),
    **dict.fromkeys(("mert", "mira"), Setting(options=lambda _: {"rounds": 3})),
    "xml-markup": Setting(mark=_tagged),
    "neural-joint": Setting(options=lambda _: {"effort": 0.02}),
    "words": Setting("kyoto-raw"),
    "characters": Setting("kyoto-raw"),
    "japanese": Setting("kyoto-raw", 0.25, library="fugashi"),
    "spacy": Setting("kyoto", library="en_core_web_sm"),
    "ter": Setting(share=0.5),
}


class _Timed(Trainer):
    """Runs some stages afresh under a watch, and takes the others from the cache."""

    timed: tuple[str, ...]
    watch: Watch

    def _run(self, name: str, key: Any, work: Callable[..., Any], *arguments: Any) -> Any:
        if name not in self.timed:
            return super()._run(name, key, work, *arguments)
        with self.watch.timing():
            result = work(*arguments)
        return super()._run(name, key, lambda: result)


@attrs.frozen
class Subject:
    """A plugin, and the ways to time one."""

    name: str
    kind: str
    setting: Setting

    def pipeline(self, sample: Sample) -> Pipeline:
        """The default with this plugin. An extractor or segmenter takes the place of the default's."""
        if not find_spec(self.setting.library):
            raise UnavailableError(f"{self.setting.library} is not installed")
        pipeline = sample.pipeline
        if self.kind in ("extractor", "segmenter"):
            pipeline = pipeline.remove(*(n for n, p in pipeline.plugins.items() if p.kind == self.kind))
        for name in self.setting.beside:
            pipeline = pipeline.add(name)
        return pipeline.add(self.name, **self.setting.options(sample))

    def _trainer(self, sample: Sample, watch: Watch, *stages: str) -> Trainer:
        trainer = _Timed(self.pipeline(sample), Workers(watch.jobs), 0, sample.samples.stages)
        trainer.timed, trainer.watch = stages, watch
        return trainer

    def parse(self, sample: Sample, watch: Watch) -> None:
        self._trainer(sample, watch, self.name).parse(Corpus.read(*sample.files))

    def segment(self, sample: Sample, watch: Watch) -> None:
        self._trainer(sample, watch, self.name).segment(sample.corpus)

    def join(self, sample: Sample, watch: Watch) -> None:
        trainer = self._trainer(sample, watch)
        units = trainer.segment(sample.corpus)
        with watch.timing():
            for side in "source", "target":
                chain = Chain.of({self.name: trainer.pipeline.plugins[self.name]}, trainer.learned, side)
                chain.join(getattr(units, side))

    def align(self, sample: Sample, watch: Watch) -> None:
        """A candidate finder's time includes that of the aligner beside it."""
        stage = "symmetrising" if self.kind == "symmetriser" else self.name
        trainer = self._trainer(sample, watch, stage, *self.setting.beside)
        trainer.align(trainer.prepare(sample.corpus)[0])

    def extract(self, sample: Sample, watch: Watch) -> None:
        trainer = self._trainer(sample, watch, self.name, *["counting"] * (self.kind == "extractor"))
        trainer.extract(trainer.align(trainer.prepare(sample.corpus)[0]))

    def train(self, sample: Sample, watch: Watch) -> None:
        self._trainer(sample, watch, self.name).untuned(sample.corpus)

    def translate(self, sample: Sample, watch: Watch) -> None:
        training = sample.training(self.setting.share)
        model, trees = training.untuned(self.pipeline(training)), sample.corpus.source_trees
        given = trees or [*map(self.setting.mark, sample.sources)]
        model.translate(trees.take(range(1)) if trees else given[:1])
        with watch.timing():
            model.translate(given, jobs=watch.jobs)

    def tune(self, sample: Sample, watch: Watch) -> None:
        model, dev = sample.training().model.using(self.pipeline(sample)), sample.corpus
        with watch.timing():
            model.tune(dev, jobs=watch.jobs)

    def score(self, sample: Sample, watch: Watch) -> None:
        texts = [sample.outputs, sample.targets]
        if registry.load(self.name).judges_links:
            links = (sample.links(way).read_text().splitlines() for way in ("forward", "reverse"))
            texts = [*links, sample.sources, sample.targets]
        with watch.timing():
            score(*texts, metrics=[self.name])

    def export(self, sample: Sample, watch: Watch) -> None:
        plugin, model = Pipeline([self.name]).plugins[self.name], sample.exportable_model
        with watch.timing():
            plugin.export(model, watch.folder / "exported")


_TRANSLATE = Subject.translate, unseen(200)
WAYS = {
    "parser": [(Subject.parse, 1000)],
    "segmenter": [(Subject.segment, 20_000), (Subject.join, 20_000)],
    "aligner": [(Subject.align, 10_000)],
    "candidate finder": [(Subject.align, 1000)],
    "symmetriser": [(Subject.align, 20_000)],
    "extractor": [(Subject.extract, 10_000)],
    "pruner": [(Subject.extract, 10_000)],
    "feature": [(Subject.train, 20_000), _TRANSLATE],
    "reordering": [(Subject.train, 20_000), _TRANSLATE],
    "marker": [_TRANSLATE],
    "decoder": [_TRANSLATE],
    "reranker": [_TRANSLATE],
    "tuner": [(Subject.tune, unseen(400))],
    "metric": [(Subject.score, 10_000)],
    "format": [(Subject.export, 5000)],
}
"""For each kind, the ways to time it and the pairs of their large inputs."""


def cases() -> Iterator[Case]:
    """Translating with the default's own features is timed once, as its decoder's case."""
    default = Pipeline.preset().plugins
    for kind, ways in WAYS.items():
        for name in registry.names():
            if registry.load(name).kind != kind:
                continue
            subject = Subject(name, kind, setting := SETTINGS.get(name, Setting()))
            for way, pairs in ways:
                if way is not Subject.translate or name not in default or kind == "decoder":
                    work = limit_memory()(functools.partial(way, subject))
                    size = int(pairs * (setting.share if pairs > 0 else setting.unseen_share))
                    yield Case(f"{name}: {way.__name__}", work, setting.corpus, size)


def without_case() -> list[str]:
    return [name for name in registry.names() if registry.load(name).kind not in WAYS]
