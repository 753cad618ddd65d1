from pathlib import Path

import attrs
import numpy as np
import pytest

from phraseloom import Corpus, PhraseloomError, Pipeline, WordAligner
from phraseloom.plugins.aligners.given import GivenLinks
from phraseloom.plugins.formats.lexicon import Lexicon
from phraseloom.plugins.formats.shortlist import Shortlist

PAIRS = [("a", "x")] * 3 + [("a", "y"), ("▁b", "y"), ("▁b", "y"), ("▁b", "y")]


def save_aligner(folder, pairs, links, *segmenters):
    (folder / "links").write_text("".join(f"{line}\n" for line in links))
    pipeline = Pipeline([*segmenters, GivenLinks(path=folder / "links")])
    WordAligner.train(Corpus.from_pairs(pairs), pipeline).save(folder / "aligner")
    return folder / "aligner"


@pytest.fixture
def aligner(tmp_path):
    return save_aligner(tmp_path, PAIRS, ["0-0"] * len(PAIRS))


def rows(plugin, folder, separator="\t"):
    plugin.export(folder, folder.parent / "out")
    lines = (folder.parent / "out").read_text("utf-8").splitlines()
    return [(*row[:2], *map(float, row[2:])) for row in (line.split(separator) for line in lines)]


def test_the_lexicon_has_both_probabilities_and_is_pruned(aligner):
    best = [("a", "x", 0.75, 1), ("▁b", "y", 1, 0.75)]
    assert rows(Lexicon(), aligner) == [best[0], ("a", "y", 0.25, 0.25), best[1]]
    assert rows(Lexicon(threshold=0.3), aligner) == rows(Lexicon(translations=1), aligner) == best


def test_the_shortlist_has_the_target_first(aligner):
    assert rows(Shortlist(), aligner, " ") == [("x", "a", 0.75), ("y", "a", 0.25), ("y", "▁b", 1)]
    assert rows(Shortlist(translations=1), aligner, " ") == [("x", "a", 0.75), ("y", "▁b", 1)]


def test_a_space_is_no_word(tmp_path):
    folder = save_aligner(tmp_path, [("a\u3000b", "x\ty")], ["0-0 1-1 2-2 2-1"], "characters")
    assert rows(Lexicon(), folder) == [("a", "x", 1, 1), ("b", "y", 1, 1)]


def test_a_model_gives_plain_words(phrasebook_model, tmp_path):
    phrasebook_model.save(tmp_path / "model")
    found = rows(Lexicon(threshold=0, translations=1000), tmp_path / "model")
    assert any("￭" in unit for unit in phrasebook_model.table.sources.vocabulary.words)
    assert all(word and not set(word) & set("￭￬") for row in found for word in row[:2])
    assert len({row[:2] for row in found}) == len(found)
    assert sum(row[2] for row in found) == pytest.approx(len({row[0] for row in found}))


def test_a_model_without_an_aligner_gives_its_one_word_phrases(tmp_path):
    corpus = Corpus.from_pairs([*PAIRS, ("c d", "z")])
    (tmp_path / "links").write_text("0-0\n" * len(PAIRS) + "0-0 1-0\n")
    plugins = [GivenLinks(path=tmp_path / "links"), "consistent-phrases", "word-penalty", "stack"]
    model = Pipeline(plugins).train(corpus)
    model = attrs.evolve(model, pipeline=model.pipeline.remove("given-links"), learned={})
    model.save(tmp_path / "model")
    assert rows(Lexicon(threshold=0.3), tmp_path / "model") == [("a", "x", 0.75, 1), ("▁b", "y", 1, 0.75)]
    uncounted = attrs.evolve(model.table, counts=np.ones_like(model.table.counts))
    attrs.evolve(model, table=uncounted).save(tmp_path / "model")
    with pytest.raises(PhraseloomError, match="no counts"):
        rows(Lexicon(), tmp_path / "model")


@pytest.mark.parametrize("text", ["my notes", "x a 0.7500000\n", "a\tx\t0.75000000\t1.00000000\n"])
def test_nothing_but_an_earlier_export_is_replaced(aligner, tmp_path, text):
    (tmp_path / "mine").write_text(text)
    for destination in tmp_path / "mine", aligner:
        with pytest.raises(PhraseloomError, match="won't be replaced"):
            Shortlist().export(aligner, destination)
    assert (tmp_path / "mine").read_text() == text


def test_standard_output(aligner, capsysbinary):
    Shortlist(threshold=1).export(aligner, Path("-"))
    assert capsysbinary.readouterr().out.decode() == "y ▁b 1.00000000\n"
