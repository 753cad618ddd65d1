"""Every extractor, with what may come beside it and after it."""

import pytest

from phrase_support import pairs_of
from phraseloom import Corpus, Model, Pipeline
from phraseloom.cli.demo import phrasebook
from phraseloom.spools import arrays_in
from phraseloom.testing.samples import RandomTrees

EXTRACTORS = [
    "alignment-templates",
    "bracket-phrases",
    "hmm-phrases",
    "isa",
    "joint-phrases",
    "syntactic-phrases",
    "tree-examples",
    "word-pairs",
]
PLAIN = Pipeline.preset("moses").remove("consistent-phrases", "mira").add(RandomTrees)
CORPUS = Corpus.from_pairs(phrasebook("train")[::3])
LINES = ["quiero uno dos", "", "tres la maleta cuatro quiero", "quiero una zarzamora"]


@pytest.fixture
def terms(tmp_path):
    (tmp_path / "terms.tsv").write_text("zarzamora\tblackberry\n")
    return tmp_path / "terms.tsv"


def outputs(model, lines):
    return [[(t.text, t.score) for t in found] for found in model.translations(lines, nbest=3, jobs=1)]


@pytest.mark.parametrize("name", EXTRACTORS)
def test_merged_pruned_and_saved(name, terms, tmp_path):
    whole = PLAIN.add("dictionary-phrases", path=terms).add(name).add("syntactic-weighting")
    whole = whole.add("isa-probability", conversion="context")
    model = whole.add("significance-pruning").train(CORPUS, jobs=1)
    assert {*pairs_of(model.table)} < {*pairs_of(whole.train(CORPUS, jobs=1).table)}
    best = model.explain(LINES[-1])
    assert "blackberry" in best.text
    assert best.score == pytest.approx(sum(share.score for share in best.shares), abs=1e-3)
    origins = {share.feature: share.value for share in best.shares if share.name == "origin"}
    assert origins == {"dictionary-phrases": 1, name: len(best.phrases) - 1}
    model.save(tmp_path / "model")
    assert outputs(Model.load(tmp_path / "model"), LINES) == [outputs(model, [line])[0] for line in LINES]


def test_all_at_once_with_examples_put_in_afterwards(terms):
    pipeline = PLAIN.add("dictionary-phrases", path=terms).set("distortion", limit=None)
    for name in EXTRACTORS:
        pipeline = pipeline.add(name)
    model = pipeline.train(CORPUS, jobs=1).using(pipeline.add("example-based"))
    best = model.explain(LINES[-1])
    assert "blackberry" in best.text
    assert best.score == pytest.approx(sum(share.score for share in best.shares), abs=1e-3)
    assert outputs(model, LINES) == [outputs(model, [line])[0] for line in LINES]


@pytest.mark.parametrize("name", EXTRACTORS)
def test_a_corpus_with_no_link_still_gives_a_model(name, tmp_path):
    (tmp_path / "links").write_text("\n\n")
    pipeline = PLAIN.add("given-links", path=tmp_path / "links").add(name).add("significance-pruning")
    model = pipeline.train(Corpus.from_pairs([("a", "x"), ("b c", "y")]), jobs=1)
    assert model.translate("unseen") == "unseen"


@pytest.mark.parametrize("name", EXTRACTORS)
def test_what_goes_to_disk_comes_back_the_same(name, monkeypatch):
    for module in "blocks", "meetings":
        monkeypatch.setattr(f"phraseloom.plugins.extractors.{module}._SHARD_CELLS", 3000)

    def trained():
        model = PLAIN.add(name).train(CORPUS, jobs=1, cache=False)
        return [array.tobytes() for _, array in arrays_in([model.table, model.learned])]

    in_memory = trained()
    monkeypatch.setattr("phraseloom.spools._SHARE", 1e-7)
    assert trained() == in_memory
