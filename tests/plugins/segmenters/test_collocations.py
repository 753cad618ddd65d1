import math
from collections import Counter
from itertools import pairwise, product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import corpus_bleu

from phraseloom import Corpus, Pipeline, WordAligner
from phraseloom.api import Text
from phraseloom.cli.demo import phrasebook
from phraseloom.plugins.segmenters.collocations import Collocations


def test_worked_example():
    lines = ["x y"] * 8 + ["x"] * 2 + ["y"] * 12 + ["z"] * 970
    first, _ = Collocations().train(Text.from_lines(lines))["passes"]
    assert first["information"].tolist() == pytest.approx([5.3219], abs=1e-4)


def brute_force(lines, min_count, threshold):
    """One pass."""
    words = Counter(word for line in lines for word in line)
    pairs = Counter(pair for line in lines for pair in pairwise(line))
    information = {
        (x, y): math.log2(n * words.total() / (words[x] * words[y])) for (x, y), n in pairs.items()
    }
    for line in lines:
        tied, own = set(), list(pairwise(line))
        for at in sorted(range(len(own)), key=lambda at: -information[own[at]]):
            if (
                pairs[own[at]] >= min_count
                and information[own[at]] >= threshold
                and not tied & {at - 1, at + 1}
            ):
                tied.add(at)
        yield "".join(word + ("‿" if at in tied else " ") for at, word in enumerate(line)).split()


@given(
    st.lists(st.lists(st.sampled_from("abcd"), max_size=8), max_size=8),
    st.integers(1, 3),
    st.sampled_from([0, 0.7]),
)
def test_equals_brute_force(lines, min_count, threshold):
    plugin, text = Collocations(min_count=min_count, threshold=threshold), Text.from_sentences(lines)
    expected = list(brute_force(list(brute_force(lines, min_count, threshold)), min_count, threshold))
    assert list(plugin.split(plugin.train(text), text)) == expected


@given(st.lists(st.text("ab‿￮5￭. ", max_size=14), max_size=8))
def test_any_text_comes_back(lines):
    plugin, text = Collocations(min_count=1, threshold=0), Text.from_lines(lines)
    learned = plugin.train(text)
    assert plugin.join(learned, plugin.split(learned, text)).lines() == text.lines()


def test_punctuation_stays_alone():
    plugin, text = Collocations(min_count=1, threshold=0), Text.from_lines(["￬ new york ￭. </b> ▁ too"])
    assert plugin.split(plugin.train(text), text).lines() == ["￬ new‿york ￭. </b> ▁ too"]


@pytest.fixture(scope="module")
def model():
    pipeline = Pipeline.preset().remove("mira").add("collocations")
    return pipeline.train(Corpus.from_pairs(phrasebook("train")), cache=False)


def test_a_glossary_term_is_never_tied_to_its_neighbour(model, tmp_path):
    (tmp_path / "terms.tsv").write_text("favor\tkindness\n")
    marked = model.using(model.pipeline.add("glossary", path=tmp_path / "terms.tsv"))
    *_, (translation,) = marked.translations(["Un café.", "", "Un café, por favor."])
    imposed = [(phrase.source, phrase.target) for phrase in translation.phrases if phrase.origin == "imposed"]
    assert imposed == [(["favor"], ["kindness"])]


def test_tuning_judges_words_and_not_ties():
    train, dev = (Corpus.from_pairs(phrasebook(part)) for part in ("train", "dev"))
    model = (
        Pipeline.preset().tokenized().add("collocations").set("mira", rounds=2).train(train, dev, cache=False)
    )
    bleu = corpus_bleu(model.translate(dev.source.lines()), [dev.target.lines()], tokenize="none")
    assert model.summary.dev_scores["bleu"] == pytest.approx(bleu.score, abs=0.01)


def test_a_model_still_translates_each_sentence_apart_and_keeps_its_case(model):
    assert "por‿favor" in model.table.sources.vocabulary.words
    first, second = "Un café, por favor.", "¿Dónde está el hotel?"
    pieces, _ = model.translator.reader.read([f"{first} {second}", first.lower()], 1)
    assert len(pieces.units) == 4
    assert model.translate(f"{first} {second}") == f"{model.translate(first)} {model.translate(second)}"
    assert model.translate(first.lower()) == model.translate(first).lower()


@pytest.mark.parametrize("segmenters", [["collocations"], ["collocations", "words"]])
def test_every_member_gets_the_link(segmenters, tmp_path):
    pairs = [(f"new york s{n % 30}", f"t{n % 30} nueva york") for n in range(60)]
    pairs += [(f"s{a} s{b}", f"t{a} t{b}") for a, b in product(range(30), repeat=2)]
    aligner = WordAligner.train(Corpus.from_pairs(pairs), Pipeline([*segmenters, "ibm1", "intersection"]))
    aligner.save(tmp_path / "aligner")
    expected = [(0, 1), (0, 2), (1, 1), (1, 2), (2, 0)]
    assert "new‿york" in aligner.source_words.words
    assert aligner.trained_on.corpus.source[0] == ["new", "york", "s0"]
    assert aligner.trained_on.links[0] == WordAligner.load(tmp_path / "aligner").align(*pairs[0]) == expected
