"""Training: its examples, its losses and their gradients."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from phrase_support import golden_training, linked_pairs, trained_on
from phraseloom.plugins.features.neural.examples import (
    END,
    NOTHING,
    RARE,
    START,
    Examples,
    count_ranks,
    rank_words,
)
from phraseloom.plugins.features.neural.network import Outputs, initial_parameters, loss
from phraseloom.plugins.features.neural.tape import Dropout, Node, Tape, multiply
from phraseloom.plugins.features.neural.words import Choices, word_loss


def examples_of(training):
    ranks = rank_words(training.corpus.source), rank_words(training.corpus.target)
    return Examples.of(training.corpus, training.links, *ranks), *map(count_ranks, ranks)


def test_a_word_goes_with_its_rarest_link_and_an_unlinked_one_with_a_neighbour():
    training = trained_on(("a b c d", "x y z w", "0-2 1-0 2-0 1-3"), ("b a b c", "x x y w", ""))
    examples, _, _ = examples_of(training)
    first, (b, a, c), (x, y, w) = examples.take(np.array([0])), (4, 5, 6), (4, 5, 6)
    assert first.source.values.tolist() == [START, a, b, c, RARE, END]
    assert first.target.values.tolist() == [START, x, y, RARE, w, END]
    assert first.translations.tolist() == [START, RARE, w, x, NOTHING, END]
    assert first.partners.tolist() == [0, 3, 4, 1, 0, 0]
    assert first.anchors.T.tolist() == [[0, 3, 1, 1, 2, 5], [0, 3, 3, 1, 2, 5]]


@given(st.lists(linked_pairs(), min_size=1, max_size=4))
def test_anchors_stay_inside_their_sentence_and_follow_the_links(triples):
    training = trained_on(*triples)
    examples, _, _ = examples_of(training)
    for row, length in enumerate(training.corpus.source.lengths):
        for position, both in enumerate(examples.take(np.array([row])).anchors[1:-1] - 1):
            linked = [i for i, j in training.links[row] if j == position]
            assert set(both) <= set(linked or range(length))


def test_gradients_match_finite_differences():
    examples, sources, targets = examples_of(golden_training())
    outputs, random = Outputs.of(examples, sources, targets), np.random.default_rng(0)
    parameters, batch = initial_parameters(sources, targets, 8, random), examples.take(np.arange(6))
    pool = (random.random(1000) > 0.2) / np.float32(0.8)

    def run(changes):
        same = np.random.default_rng(1)
        tape = Tape(parameters | changes, Dropout(pool, same))
        return loss(tape, batch, outputs, same), tape

    leaves = run({})[1].backward()
    assert sorted(leaf.name for leaf in leaves) == sorted(parameters)
    for name, rows, node in leaves:
        # Half along the gradient, so that rounding doesn't drown the slope, and half at random.
        parts = node.gradient, random.standard_normal(node.value.shape)
        direction = np.zeros_like(parameters[name])
        direction[rows] = 0.01 * sum(part / np.linalg.norm(part) for part in parts)
        above, below = (run({name: parameters[name] + sign * direction})[0] for sign in (1, -1))
        assert (above - below) / 2 == pytest.approx((node.gradient * direction[rows]).sum(), rel=0.02), name


def test_the_sampled_loss_is_on_average_that_of_the_whole_softmax():
    random = np.random.default_rng(0)
    cues, answers = random.integers(5, size=3000), random.zipf(1.3, 3000) % 400
    choices = Choices.of(cues, answers, 5, 400)
    table, hidden = (0.3 * random.standard_normal((rows, 8), np.float32) for rows in (400, 50))
    scores = hidden @ table.T + choices.prior
    excess = logsumexp(scores, axis=1)
    exact = (excess - scores[np.arange(50), answers[:50]] + 0.1 * excess**2).sum()

    def sampled(choices):
        return word_loss(
            Tape({"table": table}), Node(hidden), "table", choices, cues[:50], answers[:50], random
        )

    assert sampled(choices._replace(chances=np.ones(400), ladder=np.arange(1.0, 401))) == pytest.approx(exact)
    assert len(choices.sample(random)) < 100
    assert np.mean([sampled(choices) for _ in range(100)]) == pytest.approx(exact, abs=0.5)


def test_a_row_of_a_product_has_the_same_bytes_alone():
    random = np.random.default_rng(0)
    rows, matrix = random.standard_normal((37, 24), np.float32), random.standard_normal((24, 43), np.float32)
    together = multiply(rows, matrix)
    np.testing.assert_allclose(together, rows @ matrix, atol=1e-5)
    assert together.tobytes() == b"".join(multiply(row[None], matrix).tobytes() for row in rows)
