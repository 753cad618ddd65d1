from collections import Counter

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrase_support import golden_scores, golden_training, linked_pairs, pairs_of, trained_on
from phraseloom.counting import count_phrases
from phraseloom.plugins.features.phrase_probability import PhraseProbability

SMOOTHINGS = ["none", "good-turing", "kneser-ney"]


def probabilities(training, smoothing):
    return np.exp(PhraseProbability(smoothing=smoothing).train(training)["pair-scores"])


@pytest.mark.shared
@pytest.mark.parametrize(("smoothing", "name"), [("none", "plain"), ("good-turing", "good-turing")])
def test_equals_moses(smoothing, name):
    training = golden_training()
    expected = np.array(golden_scores(f"phrase-table.{name}.gz", training.phrases.table))
    np.testing.assert_allclose(probabilities(training, smoothing), expected[:, [0, 2]], rtol=1e-4)


@pytest.mark.shared
def test_kneser_ney_follows_its_formula():
    training = golden_training(20, 1)
    counts = dict(zip(pairs_of(training.phrases.table), training.phrases.table.counts.tolist()))
    n, totals, partners = Counter(counts.values()), Counter(), Counter()
    for pair, count in counts.items():
        for phrase in enumerate(pair):
            totals[phrase] += count
            partners[phrase] += 1
    y = n[1] / (n[1] + 2 * n[2])
    expected = []
    for (f, e), count in counts.items():
        k = min(count, 3)
        discount = min(k - (k + 1) * y * n[k + 1] / n[k], k - 0.1)
        kept = count - discount + discount * partners[0, f] * partners[1, e] / len(counts)
        expected.append((kept / totals[1, e], kept / totals[0, f]))
    np.testing.assert_allclose(probabilities(training, "kneser-ney"), expected, rtol=1e-5)


@given(st.lists(linked_pairs(), max_size=5))
def test_unsmoothed_probabilities_sum_to_one(triples):
    training = trained_on(*triples)
    table, values = training.phrases.table, probabilities(training, "none")
    np.testing.assert_allclose(np.bincount(table.target, values[:, 0]), 1, rtol=1e-5)
    np.testing.assert_allclose(np.bincount(table.source, values[:, 1]), 1, rtol=1e-5)


@given(
    st.lists(linked_pairs(), max_size=5), st.sampled_from(SMOOTHINGS), st.sampled_from([0.01, 0.7, 1, 2.5])
)
def test_small_tables_and_fractional_counts_give_probabilities(triples, smoothing, count):
    training = trained_on(*triples)
    (found,) = training.phrases.occurrences
    found = attrs.evolve(found, counts=np.full(len(found.boxes), count, np.float32))
    values = probabilities(
        attrs.evolve(training, phrases=count_phrases([found], training.workers)), smoothing
    )
    assert ((values > 1e-6) & (values < 1 + 1e-6)).all()
