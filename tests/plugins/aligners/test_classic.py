"""What all seven aligners promise."""

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phraseloom.api import Corpus, Priors, Training, Workers
from phraseloom.plugins.aligners.classic import em
from phraseloom.plugins.aligners.classic.diagonal import Diagonal
from phraseloom.plugins.aligners.classic.hmm import Hmm
from phraseloom.plugins.aligners.classic.ibm1 import Ibm1
from phraseloom.plugins.aligners.classic.ibm2 import Ibm2
from phraseloom.plugins.aligners.classic.ibm3 import Ibm3
from phraseloom.plugins.aligners.classic.ibm4 import Ibm4
from phraseloom.plugins.aligners.classic.ibm5 import Ibm5
from phraseloom.plugins.aligners.lexicon import Lexicon
from phraseloom.storage import read_tree, write_tree

KINDS = Ibm1, Ibm2, Diagonal, Hmm, Ibm3, Ibm4, Ibm5


def toy_language():
    """Word `s3` is `t3`, and so on. The order is kept, but for one swap of neighbours in half the pairs."""
    random = np.random.default_rng(0)
    pairs, links = [], []
    for row in range(300):
        words = random.permutation(15)[: random.integers(2, 8)]
        order = np.arange(len(words))
        if row % 2:
            place = random.integers(len(words) - 1)
            order[[place, place + 1]] = place + 1, place
        pairs.append((" ".join(f"s{w}" for w in words), " ".join(f"t{w}" for w in words[order])))
        links.append(sorted((i, j) for j, i in enumerate(order.tolist())))
    return Corpus.from_pairs(pairs), links


CORPUS, LINKS = toy_language()


def as_bytes(alignment):
    columns = [attrs.astuple(links) for links in (alignment.forward, alignment.reverse, alignment.candidates)]
    return [array.tobytes() for arrays in (*columns, [alignment.scores]) for array in arrays]


def hasty(kind):
    return kind(**dict.fromkeys(attrs.fields_dict(kind), 2))


def new_text(*pairs):
    new = Corpus.from_pairs(pairs)
    return Corpus(new.source.within(CORPUS.source.vocabulary), new.target.within(CORPUS.target.vocabulary))


def check_sound(alignment, corpus):
    assert np.isfinite(alignment.scores).all()
    assert len(alignment.scores) == len(alignment.candidates) == len(corpus)
    assert ((alignment.candidates.scores > 0) & (alignment.candidates.scores <= 1)).all()
    for row, links in enumerate(alignment.candidates):
        forward, reverse = alignment.forward[row], alignment.reverse[row]
        assert links == sorted({*links, *forward, *reverse})
        sources, targets = corpus.source.lengths[row], corpus.target.lengths[row]
        assert all(0 <= i < sources and 0 <= j < targets for i, j in links)
        assert len({j for _, j in forward}) == len(forward)
        assert len({i for i, _ in reverse}) == len(reverse)


@pytest.fixture(scope="module", params=KINDS)
def trained(request):
    aligner = request.param()
    return aligner, *aligner.train(Training(CORPUS))


def test_finds_the_links_of_a_toy_language(trained):
    """With so few words, the HMM finds the empty word likelier than a jump back, and misses some links."""
    aligner, _, alignment = trained
    for found in aligner.symmetriser().combine(alignment, CORPUS), alignment.forward, alignment.reverse:
        assert all(set(row) <= set(true) for row, true in zip(found, LINKS, strict=True))
        assert sum(map(len, found)) > (0.85 if isinstance(aligner, Hmm) else 0.9) * sum(map(len, LINKS))


def test_the_lexicon_holds_both_directions(trained):
    lexicon = Lexicon.of(trained[1])
    for probabilities in lexicon.forward, lexicon.reverse:
        sure = zip(lexicon.source[probabilities > 0.8], lexicon.target[probabilities > 0.8])
        words = {(CORPUS.source.vocabulary.words[s], CORPUS.target.vocabulary.words[t]) for s, t in sure}
        assert words == {(f"s{w}", f"t{w}") for w in range(15)}


def test_a_saved_aligner_aligns_as_it_did_in_training(trained, tmp_path):
    aligner, learned, alignment = trained
    write_tree(tmp_path / "saved", learned)
    assert as_bytes(aligner.align(read_tree(tmp_path / "saved"), CORPUS)) == as_bytes(alignment)


def test_new_text_with_unseen_words(trained):
    aligner, learned, _ = trained
    new = new_text(("s1 s2", "t1 t2"), ("s1 s2", "t3 t4"), ("s1 xx s2", "t1 yy t2"), ("xx", "yy zz"))
    alignment = aligner.align(learned, new)
    check_sound(alignment, new)
    assert alignment.scores.argmax() == 0
    assert {(0, 0), (2, 2)} <= set(aligner.symmetriser().combine(alignment, new)[2])


def test_no_pairs_and_lopsided_or_very_long_pairs(trained):
    aligner, learned, _ = trained
    for new in (
        new_text(),
        new_text(("s1 s2 " * 200, "t1"), ("s1", "xx " * 400), ("s1 " * 120, "t1 t2 " * 60)),
    ):
        check_sound(aligner.align(learned, new), new)


@pytest.mark.parametrize("kind", KINDS)
def test_same_bytes_for_any_number_of_workers(kind, monkeypatch):
    monkeypatch.setattr(em, "_SHARD_CELLS", 1500)
    one, three = (hasty(kind).train(Training(CORPUS, Workers(jobs))) for jobs in (1, 3))
    assert as_bytes(one[1]) == as_bytes(three[1])
    assert one[0]["table"]["probabilities"].tobytes() == three[0]["table"]["probabilities"].tobytes()


@pytest.mark.parametrize("kind", KINDS)
def test_priors_settle_what_the_corpus_cannot(kind):
    corpus = Corpus.from_pairs([("a b", "x y")])
    priors = Priors(np.int32([0, 1, 1]), np.int32([1, 0, 0]), np.float32([50, 25, 25]))
    alignment = kind().train(Training(corpus, priors=priors))[1]
    assert alignment.forward[0] == alignment.reverse[0] == [(0, 1), (1, 0)]


def test_priors_are_kept_for_words_that_never_met():
    corpus = Corpus.from_pairs([("a", "x"), ("b", "y")])
    learned, _ = Ibm1().train(Training(corpus, priors=Priors(np.int32([0]), np.int32([1]), np.float32([5]))))
    assert (0, 1, 5) in zip(*Lexicon.of(learned))


sentences = st.lists(st.sampled_from("abcd"), min_size=1, max_size=25).map(" ".join)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=12)
@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=4))
def test_any_corpus_gives_sound_links(kind, pairs):
    corpus = Corpus.from_pairs(pairs)
    check_sound(hasty(kind).train(Training(corpus, Workers(1)))[1], corpus)
