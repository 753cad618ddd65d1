"""A newcomer's likeliest mistakes in a step: each either works, or is named with its line and the way out."""

import numpy as np
import pytest

from phraseloom import PhraseloomError
from phraseloom.api import Feature, Steps, kernel
from toys import listed_model

SCORES, LIST = {0: 1.0}, [1.0]


def value(steps):
    class Probe(Feature):
        def steps(self, learned, batch):
            return steps

    model = listed_model({("a", "x"): 0.5, ("b", "y y"): 0.5}, Probe, "distortion", "cube")
    return next(share.value for share in model.explain("a b").shares if share.feature == "probe")


def allocates(data, state, move):
    places = [place for place in range(len(move.words))]  # noqa: C416
    return np.ones(len(places)).sum() + (move.words >= 0).sum(), state


@pytest.mark.parametrize("compiled", [True, False])
def test_a_plain_step_may_make_arrays_and_lists(compiled):
    assert value(Steps(option=allocates, compiled=compiled)) == 6


def reads_a_dict(data, state, move):
    return SCORES[0], state


def reads_a_list(data, state, move):
    return LIST[0], state


def compares_with_a_string(data, state, move):
    return move.words[0] in ("x", "y"), state


def compares_in_a_loop(data, state, move):
    for word in move.words:
        state += data * ("x" == word)  # noqa: SIM300
    return 0, state


def compares_its_data(data, state, move):
    mode, scale = data
    if mode == "strict" and data[0] != "lax" and move.start >= 0:
        return scale, state
    return 0.0, state


def test_a_step_may_compare_strings_in_its_data():
    assert [value(Steps((mode, 2.0), option=compares_its_data)) for mode in ("strict", "lax")] == [4, 0]


def takes_a_word_for_a_string(data, state, move):
    return move.words[0].isupper(), state


def sometimes_returns(data, state, move):  # noqa: RET503
    if move.start:
        return 1.0, state


def misspells(data, state, move):
    return move.word, state


def forgets_the_state(data, state, move):
    return 1.0


def keeps_a_tuple(data, state, move):
    return 1.0, (move.start, move.end)


def scores_a_list(data, state, move):
    return [1.0], state


def takes_two(state, move):
    return 1.0, state


@kernel
def allocates_in_a_kernel(data, state, move):
    return len([word for word in move.words if word]), state


@pytest.mark.parametrize(
    ("step", "line", "message"),
    [
        (reads_a_dict, 1, "`SCORES` is a dict.\n.*`data`.*compiled=False"),
        (reads_a_list, 1, "`LIST` is a list.\n.*`data`.*compiled=False"),
        (compares_with_a_string, 1, "it compares with a string.\nWords are numbers"),
        (compares_in_a_loop, 2, "it compares with a string."),
        (takes_a_word_for_a_string, 1, "a number has no `isupper`.\nWords are numbers"),
        (sometimes_returns, 1, "it can end without returning a value"),
        (misspells, 1, "a move has no `word`.\nIt has sentence, start"),
        (forgets_the_state, 0, r"it returns one value.\n.*\(scores, state\)"),
        (keeps_a_tuple, 0, "its state isn't one integer"),
        (scores_a_list, 0, "its scores aren't a number or a tuple"),
        (takes_two, 0, r"it has the wrong arguments.\n.*\(data, state, move\)"),
        (allocates_in_a_kernel, 0, "it makes an array or a list.\n.*allocates=True"),
    ],
)
def test_a_mistake_is_named_in_two_lines(step, line, message):
    line += getattr(step, "py_func", step).__code__.co_firstlineno
    with pytest.raises(PhraseloomError, match=rf"^probe: can't compile .*line {line}\): {message}") as caught:
        value(Steps(option=step))
    assert str(caught.value).count("\n") == 1


@pytest.mark.parametrize(("data", "kind"), [({0: 1.0}, "dict"), ((1, [1.0]), "list")])
def test_data_that_is_no_array_is_named(data, kind):
    with pytest.raises(PhraseloomError, match=f"its `data` holds a {kind}"):
        value(Steps(data, option=allocates))


def returns_constants(data, state, move):
    return 1.0, 0


def returns_two_entries(data, state, move):
    return (0, 1.0), (0, move.done + 0.0)


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("phase", ["outlook", "finish"])
@pytest.mark.parametrize("step", [allocates, returns_constants])
def test_a_state_from_a_step_that_only_looks_is_named(step, phase, compiled):
    message = rf"^probe: its `{phase}`, {step.__name__} \(.*line \d+\), returns two values.*\n.*return scores"
    with pytest.raises(PhraseloomError, match=message):
        value(Steps(**{phase: step}, compiled=compiled))


def test_a_finish_may_return_two_entries_for_one_weight():
    assert value(Steps(finish=returns_two_entries, compiled=False)) == 3


def test_a_method_is_no_step():
    class Scorer:
        def step(self, data, state, move):
            return 1.0, state

    with pytest.raises(PhraseloomError, match="plain function, not a method"):
        value(Steps(option=Scorer().step))
    assert value(Steps(option=Scorer().step, compiled=False)) == 2
