import itertools

import attrs
import pytest

from commands import run
from phraseloom import Corpus, Pipeline
from phraseloom.cli.demo import phrasebook
from phraseloom.plugins.decoders.cube import Cube
from phraseloom.plugins.decoders.stack import Stack
from phraseloom.plugins.features.modality.ngram import ModalityNgram
from phraseloom.plugins.features.modality.pairs import ModalityManual
from phraseloom.plugins.reordering.distortion import Distortion
from toys import UNPRUNED, Bigrams, listed_model

NAMES = "modality-manual", "modality-llr", "modality-ngram"
PURSE = {("財布 は", "the purse"): 1, ("どこ に あり ます", "Where is"): 1, ("か ?", "?"): 1}
CUES = "source negation ません\nsource question ませんか\nsource neutral かもしれません\n"

decoders = pytest.mark.parametrize("decoder", [Cube(**UNPRUNED), Stack(**UNPRUNED)], ids=["cube", "stack"])


@pytest.fixture
def cues(tmp_path):
    def write(text):
        (tmp_path / "cues").write_text(text, "utf-8")
        return tmp_path / "cues"

    return write


def values(model, line, name):
    """The feature's (negation, question) for every translation of a line."""
    found = model.nbest(line, 1000)
    for translation in found:
        assert translation.score == pytest.approx(sum(share.score for share in translation.shares), abs=1e-4)
    return {t.text: tuple(share.value for share in t.shares if share.feature == name) for t in found}


@decoders
def test_worked_counts_of_shared_questions(decoder, cues):
    def count(**options):
        model = listed_model(PURSE, ModalityManual(**options), decoder)
        return values(model, "財布 は どこ に あり ます か ?", "modality-manual")

    assert count()["Where is the purse ?"] == (0, 1)
    assert count(target_only=True)["Where is the purse ?"] == (0, 2)
    with_where = count(path=cues("source question どこ\nsource question ?\n"))
    assert with_where["Where is the purse ?"] == (0, 2)
    assert with_where["the purse Where is ?"] == (0, 1)


def test_a_pair_counts_once_and_a_copy_counts_too():
    model = listed_model({("な い ま せ ん", "no , don 't"): 1}, ModalityManual, Cube)
    assert values(model, "な い ま せ ん ？", "modality-manual")["no , don 't ？"] == (1, 1)


def test_a_source_cue_with_a_capital_must_start_the_source(cues):
    plugin = ModalityManual(path=cues("source question Is\ntarget question か\n"))
    model = listed_model({("is", "か"): 1, ("it", "それ"): 1}, plugin, Cube)
    assert values(model, "is it", "modality-manual")["それ か"] == (0, 1)
    assert values(model, "it is", "modality-manual")["それ か"] == (0, 0)


@decoders
@pytest.mark.parametrize(("ending", "wanted"), [("", (1, 0)), (" か", (0, 1))])
def test_every_output_pays_for_its_mismatches(decoder, cues, ending, wanted):
    targets = {"行き": ["go", "never go"], "ませ": ["will", "not"], "ん": [".", "?"], "か": ["you", "?"]}
    table = {(source, target): 0.5 for source, some in targets.items() for target in some}
    model = listed_model(table, ModalityNgram(path=cues(CUES)), decoder)
    line = f"行き ませ ん{ending}"
    found = values(model, line, "modality-ngram")
    orders = itertools.permutations(targets[word] for word in line.split())
    assert found.keys() == {" ".join(parts) for order in orders for parts in itertools.product(*order)}
    for text, penalties in found.items():
        flags = "not" in text or "never" in text, "?" in text or text.startswith("will")
        assert penalties == tuple(-float(has != want) for has, want in zip(flags, wanted))


def test_a_doubtful_source_pays_less(cues):
    plugin = ModalityNgram(path=cues("source negation +4.5 a\nsource negation +1.5 b\n"))
    model = listed_model(dict.fromkeys(itertools.product("ab", ["so", "not"]), 0.5), plugin, Cube)
    assert values(model, "a", "modality-ngram") == {"so": (-0.5, 0), "not": (0, 0)}
    assert values(model, "b", "modality-ngram") == {"so": (0, 0), "not": (-0.5, 0)}


def test_the_outlook_keeps_a_negation_in_a_narrow_beam(cues, monkeypatch):
    table = {("ません", "so"): 0.6, ("ません", "not"): 0.4, ("x", "p"): 0.9, ("x", "q"): 0.8, ("y", "r"): 1}
    model = listed_model(table, ModalityNgram(path=cues(CUES)), Bigrams, Distortion(limit=0), Stack(beam=2))
    assert model.translate("ません x y") == "not p r"
    steps = ModalityNgram.steps
    monkeypatch.setattr(ModalityNgram, "steps", lambda *given: attrs.evolve(steps(*given), outlook=None))
    assert model.translate("ません x y") == "so p r"


@pytest.fixture(scope="module", params=["raw", "lower-cased"])
def spanish(request):
    """The preset with all three features, untuned, and what to do to a line before it is translated."""
    prepare = str.lower if request.param == "lower-cased" else str
    corpus = Corpus.from_pairs([tuple(map(prepare, pair)) for pair in phrasebook("train")])
    pipeline = Pipeline.preset("ideue-2012").add("modality-manual").add("modality-ngram").remove("mira")
    return pipeline.train(corpus, cache=False), prepare


def test_cues_are_learned_for_another_source_language(spanish):
    model, prepare = spanish
    denial, question = (
        model.explain(prepare(line)) for line in ("No quiero el mapa.", "¿Dónde está el hotel?")
    )
    assert denial.text == prepare("I do not want the map.")
    for name in NAMES[1:]:
        assert denial.remarks[name][0].startswith("source: a negation (no")
        assert any(line.startswith("source: a question") for line in question.remarks[name])
    assert denial.remarks["modality-manual"] == ["output: a negation (not)"]
    assert model.translate(["", "?", "zzz"])[:2] == ["", "?"]


@pytest.mark.parametrize("name", NAMES[1:])
def test_printed_cues_train_the_same_feature(name, tmp_path, monkeypatch):
    monkeypatch.setattr("phraseloom.registry._unpackaged", {})
    (file := tmp_path / "idle.py").write_text("from phraseloom.api import Feature\nclass Idle(Feature): ...")
    corpus, pipeline = Corpus.from_pairs(phrasebook("train")), Pipeline.preset().remove("mira")
    model = pipeline.add(name).add(str(file)).train(corpus)
    model.save(tmp_path / "model")
    command = "cues", tmp_path / "model", "--with", file
    (tmp_path / "cues").write_text(run(*command)[0], "utf-8")
    again = pipeline.add(name, path=tmp_path / "cues").train(corpus)
    assert again.learned[name]["cues"] == model.learned[name]["cues"]
    assert f"has cues: {name}" in run(*command, "cube", status=1)[1]


def test_source_cues_that_never_match_are_reported(cues, caplog):
    table = {("no", "not"): 1, ("?", "?"): 1}
    listed_model(table, ModalityManual(target_only=True), Cube)
    assert " cue" not in caplog.text
    listed_model(table, ModalityManual, Cube)
    assert "No source phrase has a negation cue" in caplog.text
    assert "question cue" not in caplog.text
    listed_model(table, ModalityNgram(path=cues(CUES)), Cube)
    assert "No source sentence has a negation cue" in caplog.text


@pytest.mark.parametrize("name", NAMES[1:])
def test_a_corpus_without_cues_is_reported_and_translates(name, caplog):
    assert listed_model({("a", "b"): 1}, name, Cube).translate("a") == "b"
    assert "No target sentence has a negation cue" in caplog.text
