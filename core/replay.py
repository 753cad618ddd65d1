"""Running the features' steps along a given sequence of options."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.arrays import Array, Float, Int
from phraseloom.batch import Options
from phraseloom.kernel import kernel
from phraseloom.slots import forget
from phraseloom.stepper import Stepper, advance, look


class Replayer(NamedTuple):
    """What `replay` works with. `Scoring.replayer` makes one."""

    stepper: Stepper
    options: Options
    lengths: Array  # of the sentences
    midway: Array  # int64[features]: the states for a stretch whose surroundings are unknown
    states: Array
    covered: Array


@kernel
def replay(replayer: Replayer, sentence: Int, path: Array, is_whole: bool, is_lenient: bool) -> Float:
    """The weighted score that the steps give to int32 options, or -inf if one is refused and that matters.

    A path that isn't whole covers only some words, and may end up anywhere in a translation. Steps see it as
    a beginning, from their `midway` states, and the choice of its first span is free.
    """
    stepper, options, states, covered = replayer.stepper, replayer.options, replayer.states, replayer.covered
    at, total = stepper.cursor[0], 0.0
    if at.sentence != sentence:
        forget(stepper.stacks)
    at.sentence, at.length, at.covered = sentence, replayer.lengths[sentence], covered.ctypes.data
    at.start = at.end = at.done = at.gap = 0
    at.lenient = is_lenient
    for word in range(at.length):
        covered[word] = False
    for feature in range(len(states)):
        states[feature] = stepper.start[feature] if is_whole else replayer.midway[feature]
    for place in range(len(path)):
        option, at.previous_start, at.previous_end = np.uint32(path[place]), at.start, at.end
        at.start, at.end, at.lead = options.start[option], options.end[option], options.pair[option]
        at.option, at.pair, at.done = -1, -1, at.done + at.end - at.start
        while at.gap < at.length and (covered[at.gap] or at.start <= at.gap < at.end):
            at.gap += 1
        entering = advance(stepper, stepper.span, states)
        if entering == -np.inf:
            return -np.inf
        if is_whole or place > 0:
            total += entering
        at.option, at.pair = option, at.lead
        total += advance(stepper, stepper.option, states)
        if total == -np.inf:
            return total
        if at.done == at.length:
            total += look(stepper, stepper.finish, states)
        for word in range(at.start, at.end):
            covered[word] = True
    return total
