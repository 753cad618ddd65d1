from collections import Counter

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phraseloom import Pipeline, WordAligner
from phraseloom.api import Corpus, Links, PhraseloomError, Text, Training, Workers
from phraseloom.limits import LONGEST_PAIR
from phraseloom.plugins.aligners import em
from phraseloom.plugins.aligners.agreement_hmm import AgreementHmm
from phraseloom.plugins.aligners.forms import Language
from phraseloom.plugins.aligners.lexicon import Lexicon, count_links
from support import DATA

ALIGNER = AgreementHmm()
SOURCES, TARGETS = Text.from_lines(
    [
        "haus baum katze vogel milch stuhl wolke fenster lampe zucker berg feuer",
        "ie ki neko tori gyuunyuu isu kumo mado akari satou yama hi",
    ]
)


def as_bytes(alignment):
    columns = [attrs.astuple(links) for links in (alignment.forward, alignment.reverse, alignment.candidates)]
    return [array.tobytes() for arrays in (*columns, [alignment.scores]) for array in arrays]


def links_of(alignment, corpus):
    return list(ALIGNER.symmetriser().combine(alignment, corpus))


@pytest.fixture(scope="module")
def toy():
    """A language pair with a word for a word, in any order."""
    random = np.random.default_rng(0)
    pairs, links = [], []
    for _ in range(300):
        words = random.permutation(len(SOURCES))[: random.integers(2, 7)]
        order = random.permutation(len(words))
        pairs.append((" ".join(SOURCES[w] for w in words), " ".join(TARGETS[w] for w in words[order])))
        links.append(sorted((i, j) for j, i in enumerate(order.tolist())))
    corpus = Corpus.from_pairs(pairs)
    return corpus, links, *ALIGNER.train(Training(corpus))


def align(toy, *pairs):
    corpus, _, learned, _ = toy
    new = Corpus.from_pairs(pairs)
    new = Corpus(new.source.within(corpus.source.vocabulary), new.target.within(corpus.target.vocabulary))
    alignment = ALIGNER.align(learned, new)
    return links_of(alignment, new), alignment.scores


def test_finds_the_links_of_a_toy_language(toy):
    """No link is wrong. A few are missed, since the model distrusts jumps that it has seldom seen."""
    corpus, links, _, alignment = toy
    for found in links_of(alignment, corpus), alignment.forward, alignment.reverse:
        assert all(set(row) <= set(true) for row, true in zip(found, links, strict=True))
        assert sum(map(len, found)) > 0.98 * sum(map(len, links))


def test_the_lexicon_holds_both_directions(toy):
    corpus, _, learned, _ = toy
    lexicon = Lexicon.of(learned)
    for probabilities in lexicon.forward, lexicon.reverse:
        sure = zip(lexicon.source[probabilities > 0.9], lexicon.target[probabilities > 0.9])
        words = {(corpus.source.vocabulary.words[s], corpus.target.vocabulary.words[t]) for s, t in sure}
        assert words == set(zip(SOURCES, TARGETS))


def test_unseen_words_lean_on_stems_case_and_spelling(toy):
    links, _ = align(
        toy,
        ("Katzen BÄUME milch", "gyuunyuu Ki nekotachi"),
        ("Zürich haus 1368", "1368 zurich ie"),
        ("haus yoshimitsu baum", "ki ie ヨシミツ"),
    )
    assert links == [[(0, 2), (1, 1), (2, 0)], [(0, 1), (1, 2), (2, 0)], [(0, 1), (1, 2), (2, 0)]]


def test_true_pairs_score_highest(toy):
    _, (true, false, unseen) = align(toy, ("haus baum", "ie ki"), ("haus baum", "neko yama"), ("xx", "qq zz"))
    assert true > unseen > false > -np.inf


def test_a_pair_aligns_alone_as_it_did_in_training(toy):
    corpus, _, learned, alignment = toy
    for row in range(20):
        alone = ALIGNER.align(learned, corpus.take(range(row, row + 1)))
        assert alone.candidates[0] == alignment.candidates[row]
        assert alone.scores[0] == alignment.scores[row]


def test_no_pairs_and_very_long_pairs(toy):
    assert align(toy)[0] == []
    _, scores = align(toy, ("haus baum " * 300, "ie"), ("haus", "xx " * 600), ("haus " * 300, "neko " * 300))
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("cells", [500, 200], ids=["whole", "sampled"])
def test_same_bytes_for_any_number_of_workers(toy, monkeypatch, cells):
    monkeypatch.setattr(em, "_SHARD_CELLS", cells)
    one, three = (ALIGNER.train(Training(toy[0], Workers(jobs))) for jobs in (1, 3))
    assert as_bytes(one[1]) == as_bytes(three[1])
    assert one[0]["table"]["slots"].tobytes() == three[0]["table"]["slots"].tobytes()


def test_no_form_is_at_two_levels():
    """The levels fill the table side by side, so they must not share a form's slots."""
    forms = Language.of(Text.from_lines(["a abcdef ´ ¨ \u0301"])).words["forms"]
    assert sum(len(set(level)) for level in forms.T) == len(set(forms.ravel()))


sentences = st.lists(
    st.sampled_from(["a", "A", "ab", "猫", "´", "\u0301", "…"]), min_size=1, max_size=20
).map(" ".join)


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=4))
def test_any_corpus_gives_sound_links(pairs):
    corpus = Corpus.from_pairs(pairs)
    _, alignment = ALIGNER.train(Training(corpus, Workers(1)))
    assert np.isfinite(alignment.scores).all()
    assert ((alignment.candidates.scores > 0) & (alignment.candidates.scores <= 1)).all()
    for row, links in enumerate(alignment.candidates):
        assert links == sorted(set(links))
        assert all(i < len(corpus.source[row]) and j < len(corpus.target[row]) for i, j in links)
        assert len({j for _, j in alignment.forward[row]}) == len(alignment.forward[row])
        assert len({i for i, _ in alignment.reverse[row]}) == len(alignment.reverse[row])


def test_links_are_counted_by_word(toy):
    corpus, links, _, _ = toy
    source, target = corpus.source.ids.rows(), corpus.target.ids.rows()
    expected = Counter((source[row][i], target[row][j]) for row, pair in enumerate(links) for i, j in pair)
    assert dict(count_links(corpus, Links.from_pairs(links)).todok()) == expected


@pytest.mark.shared
@pytest.mark.parametrize(("name", "most"), [("en-fr", 14.1), ("ja-en", 59.2)])
def test_error_rate_from_the_gold_sentences_alone(name, most):
    folder = DATA / "gold" / name
    corpus = Corpus.read(*(folder / f"gold.{language}" for language in name.split("-")))
    found = links_of(ALIGNER.train(Training(corpus))[1], corpus)
    hits = size = 0
    for links, line in zip(found, (folder / "gold.align").read_text().splitlines(), strict=True):
        gold = set(line.split())
        hits += sum(2 * (f"{i}-{j}" in gold) or f"{i}?{j}" in gold for i, j in links)
        size += len(links) + line.count("-")
    assert 100 * (1 - hits / size) <= most


def test_a_pair_beyond_the_limit_is_refused_only_if_max_length_lets_it_in():
    corpus = Corpus.from_pairs([("a", "b"), ("a " * 2001, "b")])
    aligner = WordAligner.train(corpus, Pipeline(["agreement-hmm"], max_length=2000))
    unlimited = aligner.using(aligner.pipeline.with_max_length(10**9))
    assert unlimited.align("a", "b") == aligner.align("a", "b")
    with pytest.raises(PhraseloomError, match=r"line 2 has 2,001 units on a side.*--max-length 2000"):
        WordAligner.train(corpus, unlimited.pipeline)
    with pytest.raises(PhraseloomError, match="2,001 units on a side"):
        unlimited.align("a " * 2001, "b")


def test_a_pair_at_the_limit_of_length_is_aligned():
    """Its halves change places, which takes one long jump each way."""
    numbers = np.random.default_rng(0).integers(0, 300, (601, 4))
    pairs = [(" ".join(f"s{n}" for n in row), " ".join(f"t{n}" for n in row)) for row in numbers]
    long = numbers[: LONGEST_PAIR // 4].ravel()
    pairs[-1] = " ".join(f"s{n}" for n in long), " ".join(f"t{n}" for n in np.roll(long, 500))
    corpus = Corpus.from_pairs(pairs)
    learned, _ = ALIGNER.train(Training(corpus.take(range(600))))
    links = links_of(ALIGNER.align(learned, corpus), corpus)[-1]
    assert len(set(links) ^ {(i, (i + 500) % LONGEST_PAIR) for i in range(LONGEST_PAIR)}) < 20
