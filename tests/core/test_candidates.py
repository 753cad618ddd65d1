import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import CHRF, TER

from phraseloom.api import Candidates, Derivations, Ragged, Text
from phraseloom.plugins.metrics.bleu import Bleu
from phraseloom.plugins.metrics.chrf import Chrf
from phraseloom.plugins.metrics.ter import Ter

REFERENCES = ["a b c", "b a"]
ENTRY = st.tuples(st.sampled_from(["", "a", "a b", "b a", "a b c"]), st.integers(0, 1), st.integers(-1, 1))
ROUNDS = st.lists(st.tuples(*[st.lists(ENTRY, min_size=1, max_size=5)] * 2), min_size=1, max_size=3)


def derivations(lists):
    """From a list of (line, value, value) for each sentence. Each call numbers the words afresh."""
    sentence = np.repeat(np.arange(len(lists), dtype=np.int32), list(map(len, lists)))
    entries = [entry for own in lists for entry in own]
    values = np.array([entry[1:] for entry in entries], float)
    text = Text.from_lines(entry[0] for entry in entries)
    return Derivations(sentence, text, Ragged.from_rows([[]] * len(entries)), values, values.sum(axis=1))


def merge(rounds, metrics):
    candidates = Candidates.of(derivations(rounds[0]), [Text.from_lines(REFERENCES)], metrics)
    for lists in rounds[1:]:
        candidates = candidates.merged(derivations(lists))
    return candidates, [list(dict.fromkeys(entry for lists in rounds for entry in lists[i])) for i in (0, 1)]


@given(ROUNDS)
def test_merging_keeps_the_first_of_each_text_and_values(rounds):
    candidates, distinct = merge(rounds, [Chrf()])
    assert np.diff(candidates.offsets).tolist() == list(map(len, distinct))
    assert candidates.values.tolist() == [list(entry[1:]) for own in distinct for entry in own]


@given(ROUNDS, st.tuples(st.integers(-2, 2), st.integers(-2, 2)))
def test_weights_are_judged_by_the_signed_mix_of_metrics_on_their_picks(rounds, weights):
    candidates, distinct = merge(rounds, [Chrf(weight=3), Bleu(weight=0), Ter()])
    picks = [max(own, key=lambda entry: np.dot(entry[1:], weights))[0] for own in distinct]
    chrf, ter = (oracle.corpus_score(picks, [REFERENCES]).score for oracle in (CHRF(), TER()))
    assert candidates.judge(np.array(weights)) == pytest.approx((3 * chrf - ter) / 4)


def test_gains_are_the_change_in_a_linear_objective():
    candidates, _ = merge([([("a b c", 0, 0), ("a", 0, 0)], [("b a", 0, 0), ("a b", 0, 0)])], [Ter()])
    gains = candidates.gains(candidates.totals(np.array([1, 3])))
    # Two edits and one, in five reference words.
    assert [gains[0] - gains[1], gains[2] - gains[3]] == pytest.approx([40, 20])
