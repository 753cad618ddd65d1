import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.nist_score import corpus_nist

from phraseloom import score
from phraseloom.api import Text
from phraseloom.plugins.metrics.nist import Nist

LINE = st.lists(st.sampled_from("abc"), max_size=8)


def ngrams(words, n):
    return Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1))


def by_definition(outputs, references):
    """`references` has a list of lines for each output."""
    every = [line for lines in references for line in lines]
    counts = sum(
        (ngrams(line, n) for line in every for n in range(1, 6)), Counter({(): sum(map(len, every))})
    )
    total = 0
    for n in range(1, 6):
        information = 0
        for output, lines in zip(outputs, references):
            for ngram, count in ngrams(output, n).items():
                if matches := min(count, max(ngrams(line, n)[ngram] for line in lines)):
                    information += matches * math.log2(counts[ngram[:-1]] / counts[ngram])
        total += information / max(1, sum(ngrams(output, n).total() for output in outputs))
    if not total:
        return 0
    ratio = min(1, sum(map(len, outputs)) / (counts[()] / len(references[0])))
    return total * math.exp(math.log(0.5) / math.log(2 / 3) ** 2 * math.log(ratio) ** 2)


def test_a_worked_example():
    found = score(
        ["the cat sat on mat", "the dog ran"], ["the cat sat on the mat", "the dog ran"], metrics=["nist"]
    )
    assert found["nist"] == pytest.approx(3.1144, abs=1e-4)
    assert sum(found[f"nist-{n}"] for n in range(1, 6)) == pytest.approx(found["nist"])


def test_it_equals_nltk_with_one_reference():
    random = np.random.default_rng(0)
    references = [random.choice(list("abcdef"), 12).tolist() for _ in range(30)]
    outputs = [[word for word in line if random.random() < 0.85] for line in references]
    found = score(map(" ".join, outputs), map(" ".join, references), metrics=["nist"], tokenized=True)
    assert found["nist"] == pytest.approx(corpus_nist([[line] for line in references], outputs))


@given(st.lists(st.tuples(st.lists(st.sampled_from("abcx"), max_size=8), LINE, LINE), max_size=5))
def test_it_follows_the_definition_with_two_references(rows):
    texts = ([" ".join(row[column]) for row in rows] for column in range(3))
    found = score(*texts, metrics=["nist"], tokenized=True)["nist"]
    assert found == pytest.approx(by_definition([row[0] for row in rows], [row[1:] for row in rows]))


def test_candidates_are_judged_by_their_own_sentence_with_information_from_all():
    references, outputs = [Text.from_lines(["a b a", "c", "b c d"])], Text.from_lines(["a b", "c", "c d"])
    whole = Nist().statistics(outputs, np.arange(3), references)
    some = Nist().statistics(outputs.take(np.array([0, 0, 2])), np.array([0, 0, 2]), references)
    assert some.tolist() == whole[[0, 0, 2]].tolist()


def test_raw_text_is_split_as_for_bleu():
    assert score(["Yes, it is."], ["Yes , it is ."], metrics=["nist"])["nist-1"] == pytest.approx(
        math.log2(5)
    )
