from collections import Counter, defaultdict

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrase_support import golden_fields, golden_training, linked_pairs, pairs_of, parse_links, trained_on
from phraseloom.api import BOX, Corpus, Occurrences, PhraseloomError, Workers
from phraseloom.counting import count_phrases


@st.composite
def any_occurrences(draw):
    """Boxes that links may leave or miss, with a vocabulary of their own and perhaps fractional counts."""
    triples = draw(st.lists(linked_pairs(3), max_size=6))
    corpus = Corpus.from_pairs(triple[:2] for triple in triples)
    boxes = []
    for sentence, (n, m) in enumerate(zip(corpus.source.lengths.tolist(), corpus.target.lengths.tolist())):
        for _ in range(draw(st.integers(0, 4))):
            s, a = draw(st.integers(0, n - 1)), draw(st.integers(0, m))
            boxes.append((sentence, s, draw(st.integers(s + 1, n)), a, draw(st.integers(a, m))))
    counts = draw(st.none() | st.just(np.resize(np.float32([0.25, 1, 2.5]), len(boxes))))
    return Occurrences(corpus, parse_links(triple[2] for triple in triples), np.array(boxes, BOX), counts)


def contents(found):
    """The pair, inner links and count of each occurrence."""
    for place, (sentence, s, t, a, b) in enumerate(found.boxes.tolist()):
        pair = " ".join(found.corpus.source[sentence][s:t]), " ".join(found.corpus.target[sentence][a:b])
        links = tuple((i - s, j - a) for i, j in found.links[sentence] if s <= i < t and a <= j < b)
        yield pair, links, 1 if found.counts is None else found.counts[place]


def moses_choice(counts, side):
    """The commonest links, and of those the greatest list of partners for each word of one side."""

    def partners(links):
        return [sorted(link[1 - side] for link in links if link[side] == word) for word in range(6)]

    return list(max(counts, key=lambda links: (counts[links], partners(links))))


@given(st.lists(any_occurrences(), min_size=1, max_size=3))
def test_equals_counting_in_dictionaries(occurrences):
    phrases = count_phrases(occurrences, Workers(1))
    table, pairs = phrases.table, pairs_of(phrases.table)
    expected = defaultdict(Counter)
    for found, rows in zip(occurrences, phrases.rows, strict=True):
        for (pair, links, count), row in zip(contents(found), rows, strict=True):
            expected[pair][links] += count
            assert pairs[row] == pair

    assert sorted(pairs) == sorted(expected)
    assert table.counts.tolist() == [expected[pair].total() for pair in pairs]
    assert [table.patterns[p] for p in table.pattern] == [moses_choice(expected[pair], 1) for pair in pairs]
    assert phrases.varied.tolist() == [row for row, pair in enumerate(pairs) if len(expected[pair]) > 1]
    assert table.source.tolist() == sorted(table.source)
    assert table.sources.ids.hashes().tolist() == sorted(set(table.sources.ids.hashes().tolist()))


@given(st.lists(st.sets(st.sampled_from(["0-0", "0-1", "1-0", "1-1", "2-0", "2-1"])), min_size=2, max_size=6))
def test_ties_between_links_fall_as_in_moses(patterns):
    corpus, links = (
        Corpus.from_pairs([("a b c", "x y")] * len(patterns)),
        parse_links(map(" ".join, patterns)),
    )
    boxes = np.array([(sentence, 0, 3, 0, 2) for sentence in range(len(corpus))], BOX)
    phrases = count_phrases([Occurrences(corpus, links, boxes)], Workers(1))
    table, counts = phrases.table, Counter(tuple(links[sentence]) for sentence in range(len(links)))
    assert table.patterns[table.pattern[0]] == moses_choice(counts, 1)
    if len(counts) > 1:
        variants = [tuple(table.patterns[pattern]) for pattern in phrases.variants.row(0)]
        assert dict(zip(variants, phrases.variant_counts)) == counts
        assert table.patterns[phrases.commonest(range(1), by_source=True)[0]] == moses_choice(counts, 0)


def test_extractors_may_extend_the_vocabulary_differently():
    training = trained_on(("a", "x", "0-0"))

    def entry(source, target):
        new, known = Corpus.from_pairs([(source, target)]), training.corpus
        corpus = Corpus(
            new.source.within(known.source.vocabulary), new.target.within(known.target.vocabulary)
        )
        return Occurrences(corpus, parse_links([""]), np.array([(0, 0, 1, 0, 1)], BOX))

    found = [entry("b", "y"), *training.phrases.occurrences, entry("c", "y")]
    table = count_phrases(found, Workers(1)).table
    assert sorted(pairs_of(table)) == [("a", "x"), ("b", "y"), ("c", "y")]
    assert table.sources.vocabulary.words == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"boxes": np.array([(0, 0, 3, 0, 1)], BOX)}, "source span"),
        ({"boxes": np.array([(0, 1, 1, 0, 1)], BOX)}, "source span"),
        ({"boxes": np.array([(0, 0, 1, -1, 1)], BOX)}, "target span"),
        ({"boxes": np.array([(2, 0, 1, 0, 1)], BOX)}, "order"),
        ({"boxes": np.array([(1, 0, 1, 0, 1), (0, 0, 1, 0, 1)], BOX)}, "order"),
        ({"boxes": np.zeros((1, 5), int)}, "BOX"),
        ({"links": parse_links(["0-1", ""])}, "0-1 is outside its pair"),
        ({"links": parse_links([""])}, "has 1 line but the corpus has 2"),
        ({"counts": np.float32([1, 1])}, "different lengths"),
        ({"counts": np.float32([np.nan])}, "positive"),
    ],
)
def test_faulty_occurrences_are_refused(change, fault):
    corpus = Corpus.from_pairs([("a b", "x")] * 2)
    found = Occurrences(corpus, parse_links(["0-0", ""]), np.array([(0, 0, 1, 0, 1)], BOX))
    with pytest.raises(PhraseloomError, match=fault):
        count_phrases([attrs.evolve(found, **change)], Workers(1))


@pytest.mark.shared
def test_counts_and_links_equal_moses():
    table = golden_training().phrases.table
    fields = golden_fields("phrase-table.plain.gz", table)
    assert table.counts.tolist() == [float(counts.split()[2]) for _, _, counts, *_ in fields]
    ours, theirs = table.patterns.take(table.pattern), parse_links(links for _, links, *_ in fields)
    for column in "source", "target", "offsets":
        assert np.array_equal(getattr(ours, column), getattr(theirs, column))


@pytest.mark.shared
def test_any_number_of_workers_gives_the_same_bytes():
    def columns(jobs):
        phrases = golden_training(20, jobs).phrases
        table = phrases.table
        arrays = (
            *table.sources.ids,
            *table.targets.ids,
            table.source,
            table.target,
            table.pattern,
            table.counts,
        )
        return [array.tobytes() for array in (*arrays, *phrases.rows, *phrases.variants)]

    assert columns(1) == columns(3)
