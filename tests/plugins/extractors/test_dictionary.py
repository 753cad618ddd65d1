import pytest

from phrase_support import pairs_of
from phraseloom import Corpus, Model, Pipeline
from phraseloom.api import InputError
from phraseloom.cli.demo import phrasebook


def train(folder, entries, pipeline=None, **options):
    (folder / "terms.tsv").write_text(entries, "utf-8")
    pipeline = pipeline or Pipeline(["words", "phrase-probability", "cube"])
    pipeline = pipeline.add("dictionary-phrases", path=folder / "terms.tsv", **options)
    return pipeline.train(Corpus.from_pairs(phrasebook("train")), jobs=1, cache=False)


def test_entries_are_segmented_as_in_the_middle_of_a_sentence(tmp_path):
    table = train(
        tmp_path, "sí, claro\tyes, sure\nLa Haya\tThe Hague\n\nsí, claro\tyes, sure\n", count=2
    ).table
    assert dict(zip(pairs_of(table), table.counts)) == {
        ("sí ￭, claro", "yes ￭, sure"): 4,
        ("La Haya", "The Hague"): 2,
    }


def test_entries_are_spelled_out_for_a_model_of_characters(tmp_path):
    table = train(tmp_path, "a b\tcd\n", Pipeline(["characters", "phrase-probability", "cube"])).table
    assert pairs_of(table) == [("a ▁ b", "c d")]


def test_it_adds_words_that_the_corpus_lacks_to_a_model_that_outlives_the_file(tmp_path):
    train(tmp_path, "zarzamora\tblackberry\n", Pipeline.preset().remove("mira")).save(tmp_path / "model")
    (tmp_path / "terms.tsv").unlink()
    assert "blackberry" in Model.load(tmp_path / "model").translate("Quiero una zarzamora.")


def test_an_exported_lexicon_is_a_dictionary(tmp_path):
    assert pairs_of(train(tmp_path, "gato\tcat\t0.90000000\t1.00000000\n").table) == [("gato", "cat")]


def test_long_entries_are_left_out_with_a_notice(tmp_path, caplog):
    assert len(train(tmp_path, "a\tb\na b c\td\n", max_length=2).table) == 1
    assert "Left out 1 line" in caplog.text


def test_a_file_with_the_target_first_gets_a_notice(tmp_path, caplog):
    train(tmp_path, "maleta\tsuitcase\nzarzamora\tblackberry\n")
    assert "Swap its columns" not in caplog.text
    train(tmp_path, "suitcase\tmaleta\nblackberry\tzarzamora\n")
    assert "Swap its columns" in caplog.text


@pytest.mark.parametrize(("entries", "cause"), [("", "has no entry"), ("a\tb\nc d\n", "line 2")])
def test_a_bad_file_is_refused(tmp_path, entries, cause):
    with pytest.raises(InputError, match=cause):
        train(tmp_path, entries)
