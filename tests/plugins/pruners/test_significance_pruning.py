import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from phrase_support import linked_pairs, pairs_of, trained_on
from phraseloom import Corpus, Pipeline
from phraseloom.cli.demo import phrasebook
from phraseloom.plugins.pruners.significance import SignificancePruning, significance


@given(st.lists(linked_pairs(4), min_size=1, max_size=30))
def test_significance_is_that_of_fishers_test_on_sentence_counts(triples):
    training = trained_on(*triples, max_length=3)
    for (source, target), value in zip(pairs_of(training.phrases.table), significance(training)):
        cells = np.zeros((2, 2), int)
        for f, e, _ in triples:
            cells[int(f" {source} " not in f" {f} "), int(f" {target} " not in f" {e} ")] += 1
        is_attracted = cells[0, 0] * cells[1, 1] > cells[0, 1] * cells[1, 0]
        expected = -math.log(fisher_exact(cells, alternative="greater").pvalue) if is_attracted else 0
        assert math.isclose(value, expected, abs_tol=1e-8)


def test_pairs_of_phrases_seen_once_go_unless_they_are_a_words_only_translation():
    fillers = [(f"f{n}", f"e{n}", "0-0") for n in range(10)]
    training = trained_on(("a b", "x y", "0-0 1-1"), *[("c d", "z w", "0-0 1-1")] * 2, *fillers)

    def dropped(**options):
        wanted = SignificancePruning(**options).keep(training)
        return [pair for pair, stays in zip(pairs_of(training.phrases.table), wanted) if not stays]

    assert dropped() == [("a b", "x y")]
    assert dropped(margin=-0.01) == []


def test_a_pruned_model_is_smaller_and_knows_the_same_words():
    pipeline, corpus = Pipeline.preset().remove("mira"), Corpus.from_pairs(phrasebook("train"))
    whole, pruned = (p.train(corpus).table for p in (pipeline, pipeline.add("significance-pruning")))
    assert set(pairs_of(pruned)) < set(pairs_of(whole))
    assert (pruned.sources.lengths == 1).sum() == (whole.sources.lengths == 1).sum()
