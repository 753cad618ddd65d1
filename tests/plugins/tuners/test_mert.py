from fractions import Fraction
from itertools import combinations, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from phraseloom.api import Candidates, Derivations, Metric, Ragged, Text
from phraseloom.plugins.tuners.mert import Lines, best_step

LINE = st.tuples(st.integers(-5, 5), st.integers(-3, 3), st.integers(0, 9))


class Errors(Metric):
    """Every word is an error."""

    lower_is_better = True

    def statistics(self, outputs, sentences, references):
        return outputs.lengths[:, None]

    def score(self, totals):
        return totals[..., 0]


def search(lists):
    """The best step, for a list of (intercept, slope, errors) for each sentence."""
    sentence = np.repeat(np.arange(len(lists), dtype=np.int32), list(map(len, lists)))
    lines = np.array([line for own in lists for line in own])
    text = Text.from_sentences([str(i)] * errors for i, errors in enumerate(lines[:, 2]))
    found = Derivations(sentence, text, Ragged.from_rows([[]] * len(lines)), lines[:, :2], lines[:, 0])
    candidates = Candidates.of(found, [Text.from_lines([""] * len(lists))], [Errors()])
    return best_step(candidates, Lines(*candidates.values.T.copy(), candidates.offsets))


def test_the_step_is_the_middle_of_the_best_interval():
    assert search([[(0, -1, 1), (-1, 0, 0), (-4, 1, 2), (-3, 0, 0)]]) == 2


def test_the_step_is_one_past_the_end_of_an_unbounded_interval():
    assert search([[(0, -1, 1), (-1, 0, 1), (-4, 1, 0)]]) == 4
    assert search([[(0, -1, 0), (-1, 0, 1), (-4, 1, 1)]]) == 0


@given(st.lists(st.lists(LINE, min_size=1, max_size=12), min_size=1, max_size=4))
def test_no_step_has_fewer_errors(lists):
    def errors(step):
        return sum(max(own, key=lambda line: line[0] + step * line[1])[2] for own in lists)

    pairs = [pair for own in lists for pair in combinations(own, 2)]
    crossings = {Fraction(a[0] - b[0], b[1] - a[1]) for a, b in pairs if a[1] != b[1]}
    fewest = min(errors((low + high) / 2) for low, high in pairwise(sorted({-99, 99, *crossings})))
    assert errors(search(lists)) == fewest
