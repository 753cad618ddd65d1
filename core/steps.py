"""Features that run inside the search: what they are shown, and what they give back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import attrs

from phraseloom.arrays import Array
from phraseloom.stacks import Stacks

REFUSE = -(2**63)
"""The state with which a step forbids its move."""


class Move(NamedTuple):
    """One more phrase for a partial translation. Spans are half-open and count source units."""

    sentence: int  # in the batch
    start: int
    end: int
    previous_start: int  # with `previous_end`, 0 before the first phrase
    previous_end: int
    covered: Array  # bool for each source unit: whether it was translated before this move
    done: int  # how many units are translated after this move
    gap: int  # the first unit that is still untranslated after it, or the length of the sentence
    option: int  # in `batch.options`; -1 for `span` and `outlook`, which come before an option is chosen
    pair: int  # in the batch's pairs; -1 likewise
    lead: int  # a promising pair of the span. What `span` charges for it as a guess, `option` must give back
    words: Array  # int32: the pair's target words; empty before an option is chosen
    stacks: Stacks  # for states that don't fit an integer


Scores: TypeAlias = float | tuple[float, ...] | tuple[tuple[int, float], ...]
"""One value; a value for each weight; or (weight's index, value) pairs, the rest being 0."""

Step: TypeAlias = Callable[[Any, int, Move], tuple[Scores, int]]
Look: TypeAlias = Callable[[Any, int, Move], Scores]


@attrs.frozen(eq=False)
class Steps:
    """A stateful feature's functions, each called as `(data, state, move)`.

    A state is one int64. Two hypotheses are merged when their coverage, their last span and all their
    states are equal, so a state must hold whatever else a later step depends on.

    Plain functions are compiled with bounds checks; a `@kernel` is taken as it is.
    """

    data: Any = ()
    """Arrays and numbers, or a tuple or named tuple of them. Steps may write to arrays made for this batch,
    but not to what was learned, which threads share."""
    start: int = 0
    """The state at the start of a sentence."""
    midway: int | None = None
    """The state when what comes before is unknown, if not `start`. A decoder that works bottom-up ranks the
    translations of part of a sentence from it."""
    span: Step | None = None
    """Called when a span is chosen, before its options. Returns (scores, state); may `REFUSE`."""
    option: Step | None = None
    """Called for each option of that span, with the state from `span`. Returns the same."""
    outlook: Look | None = None
    """Called after `span`. Returns a guess at the scores of all later moves, which only pruning sees."""
    finish: Look | None = None
    """Called after the last move, with that move. Returns scores."""
    options: Array | None = None
    """What `score_options` would give, for a feature whose steps share the work of finding it."""
    estimates: Array | None = None
    """For each pair of the batch, a guess at the values that the steps will give it. Unlike `estimate_pairs`,
    it costs nothing in training, but it comes too late to choose among a phrase's translations."""
    refuses_by_coverage: bool = False
    """True promises that whether `span` refuses depends only on the span and the coverage. A decoder then
    needn't ask again for other hypotheses that cover the same words."""
    compiled: bool = True
    """False leaves the functions as Python, for a debugger or any library: slower, with the same results.
    One difference: NumPy keeps an int32 narrow where numba widens it, so use `int()` before shifting one."""
