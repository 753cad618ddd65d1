import json
import shutil

import pytest

from phraseloom import Corpus, Model, PhraseloomError, Pipeline
from phraseloom.cli.demo import phrasebook
from phraseloom.pieces import LONGEST_PIECE
from toys import listed_model

SENTENCES = [source for source, _ in phrasebook("test")]
TRAIN, DEV = Corpus.from_pairs(phrasebook("train")), Corpus.from_pairs(phrasebook("dev"))


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def saved(phrasebook_model, tmp_path):
    phrasebook_model.save(tmp_path / "a model")
    return tmp_path / "a model"


def test_translates_sentences_it_was_not_trained_on(phrasebook_model):
    assert not set(SENTENCES) & {source for part in ("train", "dev") for source, _ in phrasebook(part)}
    right = [
        out == reference
        for out, (_, reference) in zip(phrasebook_model.translate(SENTENCES), phrasebook("test"))
    ]
    assert sum(right) >= 6


def test_the_same_bytes_for_any_jobs_and_from_the_cache(tmp_path):
    for name, jobs, cache in ("one", 1, False), ("three", 3, True), ("cached", 2, True):
        model = Pipeline.preset().train(TRAIN, DEV, jobs=jobs, cache=cache)
        model.save(tmp_path / name)
    assert all(stage.cached for stage in model.summary.stages)
    assert contents(tmp_path / "one") == contents(tmp_path / "three") == contents(tmp_path / "cached")


def test_only_changed_stages_run_again_and_damaged_ones_are_rebuilt(stage_cache, tmp_path):
    def fresh(pipeline, corpus=TRAIN):
        return [stage.name for stage in pipeline.train(corpus).summary.stages if not stage.cached]

    more = tmp_path / "more.txt"
    more.write_text("Hello there.\n")
    pipeline = Pipeline.preset().remove("mira").set("ngram-lm", text=more)
    everything = fresh(pipeline)
    assert fresh(pipeline.set("ngram-lm", order=2)) == ["ngram-lm"]
    more.write_text("Goodbye now.\n")
    assert fresh(pipeline) == ["ngram-lm"]
    assert fresh(pipeline, TRAIN.take(range(100))) == everything
    for file in stage_cache.glob("*/index.json"):
        file.write_text("{")
    assert fresh(pipeline) == everything
    assert fresh(pipeline) == []


def test_the_cache_keeps_to_its_limit(stage_cache, monkeypatch):
    monkeypatch.setenv("PHRASELOOM_CACHE_GB", str(2**-13))
    stage_cache.mkdir(parents=True)
    (stage_cache / ".DS_Store").touch()
    Pipeline.preset().remove("mira").train(TRAIN)
    assert 0 < sum(map(len, contents(stage_cache).values())) <= 2**17


def test_empty_and_long_pairs_change_nothing(caplog, tmp_path):
    pipeline, pairs = Pipeline.preset().tokenized().remove("mira").with_max_length(30), phrasebook("train")
    untidy = pipeline.train(
        Corpus.from_pairs([("nuevo", " "), *pairs[:5], ("a " * 31, "b"), ("", ""), *pairs[5:]])
    )
    assert "2 pairs with an empty side: lines 1, 8" in caplog.text
    assert "1 pair with more than 30 units (--max-length): line 7" in caplog.text
    assert (untidy.summary.pairs_used, untidy.summary.pairs_dropped) == (len(pairs), 3)
    untidy.save(tmp_path / "untidy")
    pipeline.train(TRAIN).save(tmp_path / "clean")
    assert contents(tmp_path / "untidy") == contents(tmp_path / "clean")


def test_without_a_dev_set_a_slice_is_held_out(caplog):
    summary = Pipeline.preset().train(TRAIN).summary
    assert summary.pairs_held_out == len(TRAIN) // 20
    assert "held out" in caplog.text
    assert summary.dev_scores["bleu"] > 0


def test_one_pair_is_enough_and_none_is_not():
    assert Pipeline.preset().train(Corpus.from_pairs([("casa", "house")])).translate("casa") == "house"
    with pytest.raises(PhraseloomError, match="no pair"):
        Pipeline.preset().train(Corpus.from_pairs([("casa", "")]))


def test_a_moved_model_gives_the_same_results(phrasebook_model, saved, tmp_path):
    moved = Model.load(saved.rename(tmp_path / "elsewhere"))
    assert str(tmp_path) not in (tmp_path / "elsewhere/manifest.json").read_text()
    for line in SENTENCES:
        expected = [(t.text, t.score) for t in phrasebook_model.nbest(line, 5)]
        assert [(t.text, t.score) for t in moved.nbest(line, 5)] == expected


def test_text_that_looks_like_syntax_is_text(tmp_path):
    pairs = [("|||", "a|b"), ("<s>", "</s>"), ("x", "<unk>")]
    Pipeline.preset().tokenized().train(Corpus.from_pairs(pairs)).save(tmp_path / "m")
    assert Model.load(tmp_path / "m").translate([source for source, _ in pairs]) == [
        target for _, target in pairs
    ]


def test_saving_replaces_only_a_model(phrasebook_model, saved, tmp_path):
    phrasebook_model.save(saved)
    (saved / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    for path in saved, saved / "notes.txt", saved / "notes.txt" / "below", tmp_path:
        with pytest.raises(PhraseloomError):
            phrasebook_model.save(path)
    assert contents(tmp_path) == before


def test_any_damaged_file_is_an_error(saved):
    for file in saved.glob("*/*"):
        whole = file.read_bytes()
        file.write_bytes(whole[:-3])
        with pytest.raises(PhraseloomError, match="damaged"):
            Model.load(saved)
        file.write_bytes(whole)
    shutil.rmtree(saved / "ngram-lm")
    with pytest.raises(PhraseloomError, match="damaged"):
        Model.load(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "newer phraseloom"),
        ({"pipeline": {"plugins": ["exotic"]}}, "needs the plugin 'exotic'"),
    ],
)
def test_a_model_that_cant_be_used_says_why(saved, change, message):
    manifest = saved / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(PhraseloomError, match=message):
        Model.load(saved)


def test_weights_can_be_edited_and_typos_are_caught(saved):
    file = saved / "weights.toml"
    text, old = file.read_text(), Model.load(saved).weights["distortion"]["distance"]
    file.write_text(text.replace(f"distance = {old}", "distance = 7"))
    assert Model.load(saved).weights["distortion"] == {"distance": 7}
    for wrong, message in (
        ("distnce = 1", "closest is 'distance'"),
        ("distance = nan", "finite"),
        ("", "finite"),
    ):
        file.write_text(text.replace(f"distance = {old}", wrong))
        with pytest.raises(PhraseloomError, match=message):
            Model.load(saved)


def test_using_allows_only_what_needs_no_training(phrasebook_model):
    pipeline = phrasebook_model.pipeline
    changed = phrasebook_model.using(
        pipeline.add("stack").set("distortion", limit=0).remove("phrase-penalty")
    )
    starts = [phrase.start for phrase in changed.explain("maleta roja hotel grande").phrases]
    assert starts == sorted(starts)
    for other in pipeline.set("ngram-lm", order=2), pipeline.tokenized():
        with pytest.raises(PhraseloomError, match="takes part in training"):
            phrasebook_model.using(other)


def test_line_n_stays_line_n(phrasebook_model):
    first, second = phrasebook_model.translate(SENTENCES[:2])
    lines = ["", SENTENCES[0], " \t", SENTENCES[1].replace(" ", "\u2028 "), ""] * 200
    assert phrasebook_model.translate(lines) == ["", first, "", second, ""] * 200
    assert phrasebook_model.translate("\n".join(lines[:5])) == f"\n{first}\n\n{second}\n"
    assert phrasebook_model.translate([]) == []


def test_a_paragraph_is_translated_sentence_by_sentence(phrasebook_model):
    whole = phrasebook_model.nbest(" ".join(SENTENCES[:2]), 6)
    first, second = (phrasebook_model.nbest(line, 6) for line in SENTENCES[:2])
    assert whole[0].text == f"{first[0].text} {second[0].text}"
    sums = sorted((a.score + b.score for a in first for b in second), reverse=True)
    assert [t.score for t in whole] == pytest.approx(sums[:6])
    assert sum(share.score for share in whole[3].shares) == pytest.approx(whole[3].score, abs=1e-4)


@pytest.mark.parametrize("pattern", ["a a .", "a , a", "a"])
def test_a_line_of_any_length_is_translated_whole(pattern):
    model = listed_model({("a", "x"): 1}, "distortion", "cube")
    line = " ".join([pattern] * 5 * LONGEST_PIECE)
    assert model.translate(line) == line.replace("a", "x")


def test_the_mark_of_a_small_letter_is_never_translated():
    pairs = [*phrasebook("train"), *[("hola", "Junk hello.")] * 3]
    model = Pipeline.preset().remove("mira").train(Corpus.from_pairs(pairs))
    translation = model.explain("no quiero una maleta.")
    assert translation.text == "I do not want a suitcase."
    assert translation.score > -100


def test_faults_of_tuning_are_found_before_training(stage_cache):
    with pytest.raises(PhraseloomError, match="dev set has no pair"):
        Pipeline.preset().train(TRAIN, Corpus.from_pairs([("", "a")]))
    with pytest.raises(PhraseloomError, match="weight above 0"):
        Pipeline.preset().set("bleu", weight=0).train(TRAIN, DEV)
    assert not stage_cache.exists()


@pytest.mark.parametrize("is_swapped", [False, True])
def test_a_dev_set_that_is_the_wrong_way_round_gets_a_notice(phrasebook_model, caplog, is_swapped):
    phrasebook_model.tune(DEV.swapped() if is_swapped else DEV, jobs=1)
    assert ("wrong way round" in caplog.text) == is_swapped
