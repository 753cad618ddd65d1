"""Cases for the Python API."""

from __future__ import annotations

import csv
import functools
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.sax.saxutils import escape

from cases import Case, Watch, unseen
from cases.samples import Row, Sample
from phraseloom import Corpus, Model, Study, WordAligner, read_trees
from phraseloom.ablation import Results, report
from phraseloom.evaluation import compare
from phraseloom.grids import write_page
from phraseloom.plugins.formats.moses import import_model

Call = Callable[[], object]
_CASES: list[Case] = []


def _case(name: str, pairs: int, corpus: str = "hansards") -> Callable[[Callable[..., Call]], None]:
    """For a function that prepares a call, which is then timed."""

    def add(prepare: Callable[[Sample, Watch], Call]) -> None:
        def work(sample: Sample, watch: Watch) -> None:
            call = prepare(sample, watch)
            with watch.timing():
                call()

        _CASES.append(Case(name, work, corpus, pairs))

    return add


def cases() -> list[Case]:
    return _CASES


# Reading


def _csv(row: Row) -> str:
    csv.writer(line := io.StringIO(), lineterminator="").writerow(row[:2])
    return line.getvalue()


def _tmx(rows: list[Row]) -> Iterator[str]:
    yield '<tmx version="1.4"><header srclang="fr"/><body>'
    for row in rows:
        sides = zip(("fr", "en"), map(escape, row))
        yield f"<tu>{''.join(f'<tuv xml:lang={code!r}><seg>{text}</seg></tuv>' for code, text in sides)}</tu>"
    yield "</body></tmx>"


def _penn(words: list[str]) -> str:
    if len(words) <= 1:
        return f"(NN {''.join(words).replace('(', '-LRB-').replace(')', '-RRB-')})"
    return f"(NP {_penn(words[: len(words) // 2])} {_penn(words[len(words) // 2 :])})"


_FORMATS: dict[str, Callable[[Sample], list[Path]]] = {
    "two files": lambda sample: [*sample.files],
    "gzip": lambda sample: [sample.file("fr.gz", sample.sources), sample.file("en.gz", sample.targets)],
    "bars": lambda sample: [sample.pairs_file],
    "TSV": lambda sample: [sample.file("pairs.tsv", ("\t".join(row[:2]) for row in sample.rows))],
    "CSV": lambda sample: [sample.file("pairs.csv", map(_csv, sample.rows))],
    "TMX": lambda sample: [sample.file("pairs.tmx", _tmx(sample.rows))],
}
for _format, _files in _FORMATS.items():
    _case(f"Corpus.read: {_format}", 50_000)(
        lambda sample, _, files=_files: functools.partial(Corpus.read, *files(sample))
    )


@_case("Corpus.from_pairs", 50_000)
def _(sample: Sample, _: Watch) -> Call:
    return functools.partial(Corpus.from_pairs, [row[:2] for row in sample.rows])


@_case("read_trees: CoNLL-U", 10_000, "kyoto")
def _(sample: Sample, _: Watch) -> Call:
    return functools.partial(read_trees, sample.column("source_trees"), sample.sources)


@_case("read_trees: Penn", 10_000, "kyoto")
def _(sample: Sample, _: Watch) -> Call:
    trees = sample.file("penn", (_penn(line.split()) for line in sample.sources))
    return functools.partial(read_trees, trees, sample.sources)


# Training, saving and loading


@_case("Pipeline.train", 10_000, "tatoeba")
def _(sample: Sample, watch: Watch) -> Call:
    return functools.partial(sample.pipeline.train, sample.corpus, jobs=watch.jobs, cache=False)


@_case("WordAligner.train", 10_000)
def _(sample: Sample, watch: Watch) -> Call:
    return functools.partial(WordAligner.train, sample.corpus, jobs=watch.jobs, cache=False)


@_case("Model.save", 20_000)
def _(sample: Sample, watch: Watch) -> Call:
    return functools.partial(sample.model.save, watch.folder / "model")


@_case("Model.load: the first time", 20_000)
def _(sample: Sample, watch: Watch) -> Call:
    sample.model.save(watch.folder / "model")
    return functools.partial(Model.load, watch.folder / "model")


@_case("WordAligner.save", 20_000)
def _(sample: Sample, watch: Watch) -> Call:
    return functools.partial(sample.aligner.save, watch.folder / "aligner")


@_case("WordAligner.load", 20_000)
def _(sample: Sample, _: Watch) -> Call:
    return functools.partial(WordAligner.load, sample.saved_aligner)


@_case("import_model", 5000)
def _(sample: Sample, watch: Watch) -> Call:
    return functools.partial(import_model, sample.moses_ini, jobs=watch.jobs)


# Translating and aligning


@_case("Model.translate: in bulk", unseen(2000))
def _(sample: Sample, watch: Watch) -> Call:
    return functools.partial(sample.training().model.translate, sample.sources, jobs=watch.jobs)


@_case("Model.translate: ten sentences a line", unseen(2000))
def _(sample: Sample, watch: Watch) -> Call:
    lines = map(" ".join, zip(*[iter(sample.sources)] * 10))
    return functools.partial(sample.training().model.translate, list(lines), jobs=watch.jobs)


@_case("Model.translate: raw text in bulk", unseen(2000), "tatoeba")
def _(sample: Sample, watch: Watch) -> Call:
    return functools.partial(sample.training().model.translate, sample.sources, jobs=watch.jobs)


@_case("Model.translate: a sentence a call", unseen(200))
def _(sample: Sample, _: Watch) -> Call:
    return functools.partial(list, map(sample.training().model.translate, sample.sources))


@_case("Model.translate: a raw sentence a call", unseen(200), "tatoeba")
def _(sample: Sample, _: Watch) -> Call:
    return functools.partial(list, map(sample.training().model.translate, sample.sources))


@_case("Model.translations: 100 best", unseen(200))
def _(sample: Sample, watch: Watch) -> Call:
    return functools.partial(
        list, sample.training().model.translations(sample.sources, nbest=100, jobs=watch.jobs)
    )


@_case("Model.explain: a sentence a call", unseen(200))
def _(sample: Sample, _: Watch) -> Call:
    return functools.partial(list, map(str, map(sample.training().model.explain, sample.sources)))


@_case("WordAligner.align_corpus", unseen(20_000))
def _(sample: Sample, watch: Watch) -> Call:
    return functools.partial(sample.training().aligner.align_corpus, sample.corpus, jobs=watch.jobs)


@_case("WordAligner.align: a pair a call", unseen(2000))
def _(sample: Sample, _: Watch) -> Call:
    return functools.partial(list, map(sample.training().aligner.align, sample.sources, sample.targets))


# Reports


@_case("compare", 2000)
def _(sample: Sample, _: Watch) -> Call:
    return functools.partial(compare, sample.outputs, sample.targets, against=sample.sources)


@_case("the alignment page", 300)
def _(sample: Sample, watch: Watch) -> Call:
    return functools.partial(write_page, watch.folder / "page.html", sample.aligner.trained_on)


@functools.cache
def _study(test: Sample) -> Results:
    train, dev = (test.samples.of(test.name, pairs).corpus for pairs in (1000, unseen(50)))
    study = Study(seeds=2).toggle("lexical-weighting")
    return study.run(train, dev, test.corpus, jobs=test.samples.jobs, cache=False)


@_case("an ablation's report", unseen(800), "tatoeba")
def _(sample: Sample, _: Watch) -> Call:
    return functools.partial(report.files, _study(sample))
