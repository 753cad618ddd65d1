"""What a step is shown, what it may return, and what happens when it goes wrong."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest

from phraseloom import PhraseloomError
from phraseloom.api import Feature, Steps, pop, push, top
from toys import listed_model

TABLE = {("a", "x"): 0.5, ("b", "y y"): 0.5, ("c", "z"): 0.5}
modes = pytest.mark.parametrize("compiled", [True, False])


def model_with(steps, width=1, decoder="cube"):
    class Probe(Feature):
        def weights(self):
            return {f"w{index}": 0.001 for index in range(width)}

        def steps(self, learned, batch):
            return steps

    return listed_model(TABLE, Probe, "distortion", decoder)


def values(model, line):
    return [share.value for share in model.explain(line).shares if share.feature == "probe"]


class Data(NamedTuple):
    scale: float
    flag: bool
    table: np.ndarray


def double(number):
    return 2 * number


def dense(data, state, move):
    return (data.scale * len(move.words), data.flag, double(data.table[move.start])), state


def sparse(data, state, move):
    return ((move.start, 1), (2, 0.5)), state


@modes
def test_forms_of_scores_and_of_data(compiled):
    data = Data(1.5, True, np.array([1, 2, 3], np.int16))
    assert values(model_with(Steps(data, option=dense, compiled=compiled), 3), "a b c") == [6, 3, 12]
    assert values(model_with(Steps(span=sparse, compiled=compiled), 3), "a b") == [1, 1, 1]


def test_a_move_describes_itself():
    seen = set()

    def record(data, state, move):
        covered = {place for place, is_covered in enumerate(move.covered) if is_covered}
        after = covered | set(range(move.start, move.end))
        assert len(after) == move.done == len(covered) + move.end - move.start
        assert move.gap == min(set(range(4)) - after)
        assert set(range(move.previous_start, move.previous_end)) <= covered
        seen.add((move.start, len(move.words)))
        return 0, state

    model_with(Steps(option=record, compiled=False), decoder="stack").translate("a b c")
    assert seen == {(0, 1), (1, 2), (2, 1)}


def remember(data, state, move):
    return 0, push(move.stacks, state, move.start + 1)


def digits(data, state, move):
    number = 0
    while state:
        number, state = 10 * number + top(move.stacks, state), pop(move.stacks, state)
    return number / 1000


@modes
def test_stacks_hold_a_whole_history(compiled):
    assert values(model_with(Steps(span=remember, finish=digits, compiled=compiled)), "a b c") == [0.321]


def uses_a_library(data, state, move):
    return float(Fraction(1, 4)), state


def test_a_step_that_cant_compile_names_its_line_and_runs_as_python():
    line = uses_a_library.__code__.co_firstlineno + 1
    with pytest.raises(PhraseloomError, match=rf"(?s)probe: .*uses_a_library.*line {line}\).*compiled=False"):
        model_with(Steps(option=uses_a_library)).translate("a")
    assert values(model_with(Steps(option=uses_a_library, compiled=False)), "a b") == [0.5]


def out_of_bounds(data, state, move):
    return move.words[5], state


@modes
def test_a_faulty_step_raises(compiled):
    with pytest.raises(IndexError):
        model_with(Steps(option=out_of_bounds, compiled=compiled)).translate("a")
    with pytest.raises(PhraseloomError, match="more scores than"):
        model_with(Steps(span=sparse, compiled=compiled)).translate("a")


@pytest.mark.parametrize(("scores", "message"), [([1.0], "shape"), ([0, np.nan, 0], "not a number")])
def test_bad_pair_scores_are_refused(scores, message):
    class Broken(Feature):
        def score_pairs(self, learned, table):
            return scores

    with pytest.raises(PhraseloomError, match=f"broken: score_pairs .*{message}"):
        listed_model(TABLE, Broken, "cube")


def peeks(data, state, move):
    return len(move.words) + move.pair + move.option + 3, state


@modes
def test_a_span_step_is_shown_no_option(compiled):
    translation = model_with(Steps(span=peeks, compiled=compiled)).explain("a b")
    assert [share.value for share in translation.shares if share.feature == "probe"] == [2]
    assert sum(share.score for share in translation.shares) == pytest.approx(translation.score)


def test_a_step_may_not_freeze_an_array_around_it():
    table = np.ones(3)

    def step(data, state, move):
        return table[move.start], state

    with pytest.raises(PhraseloomError, match="Pass that as `data`"):
        model_with(Steps(option=step)).translate("a")
