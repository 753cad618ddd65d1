"""One feature's steps, run along chosen paths as a decoder would run them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.arrays import Array
from phraseloom.batch import Batch
from phraseloom.hooks import Feature, Learned
from phraseloom.scoring import Scoring
from phraseloom.stepper import advance, look
from phraseloom.steps import Steps
from phraseloom.weighted import lay_out

_WORDS_PER_SENTENCE = 100
"""How many words the paths through a sentence cover between them, before their variants."""


class Point(NamedTuple):
    """A hypothesis, with what its last move scored. A refused move has no state."""

    sentence: int
    history: tuple[int, ...]  # options
    covered: frozenset[int]
    span: tuple[int, int]
    state: int | None
    values: Array
    outlook: Array


@attrs.frozen
class _Given(Feature):
    given: Steps
    width: int

    def weights(self) -> dict[str, float]:
        return {str(index): 1.0 for index in range(self.width)}

    def steps(self, learned: Learned, batch: Batch) -> Steps:
        return self.given


class Walker:
    """Makes any move from any hypothesis, in any order."""

    def __init__(self, name: str, steps: Steps, width: int, batch: Batch) -> None:
        self.batch = batch
        self._scoring = Scoring(batch, list(lay_out({name: _Given(steps, width)}, {})), np.ones(width))
        self._stepper = self._scoring.stepper(1 << 16)
        self.wrote_to_move = False

    def start(self, sentence: int) -> Point:
        nothing = np.zeros_like(self._stepper.values)
        return Point(sentence, (), frozenset(), (0, 0), int(self._stepper.start[0]), nothing, nothing)

    def walk(self, sentence: int, path: Sequence[int]) -> list[Point]:
        """The start, and the hypothesis after each move, up to the first that is refused."""
        points = [self.start(sentence)]
        for option in path:
            if points[-1].state is not None:
                points.append(self.move(points[-1], option))
        return points

    def move(self, point: Point, option: int, lead: int | None = None) -> Point:
        """Add an option to a hypothesis. `lead` is the option of that span whose pair leads."""
        stepper, options, at = self._stepper, self.batch.options, self._stepper.cursor[0]
        lead, span = option if lead is None else lead, span_of(self.batch, option)
        length, after = len(self.batch.source.ids.row(point.sentence)), point.covered | {*range(*span)}
        flags = [word in point.covered for word in range(length)]
        covered, states = np.array(flags), np.array([point.state], np.int64)
        at["sentence"], at["length"], at["covered"] = point.sentence, length, covered.ctypes.data
        (at["start"], at["end"]), (at["previous_start"], at["previous_end"]) = span, point.span
        at["done"], at["gap"] = len(after), min({*range(length + 1)} - after)
        at["option"], at["pair"], at["lead"] = -1, -1, options.pair[lead]

        allowed = advance(stepper, stepper.span, states) != -np.inf
        values = self._collect()
        if allowed and len(after) < length:
            look(stepper, stepper.outlook, states)
        outlook = self._collect()
        at["option"], at["pair"] = option, options.pair[option]
        allowed = allowed and advance(stepper, stepper.option, states) != -np.inf
        if allowed and len(after) == length:
            look(stepper, stepper.finish, states)
        values += self._collect()
        self.wrote_to_move |= covered.tolist() != flags
        state = int(states[0]) if allowed else None
        return Point(point.sentence, (*point.history, option), after, span, state, values, outlook)

    def _collect(self) -> Array:
        values = self._stepper.values.copy()
        self._stepper.values.fill(0)
        return values


def span_of(batch: Batch, option: int) -> tuple[int, int]:
    return int(batch.options.start[option]), int(batch.options.end[option])


def rivals(batch: Batch, option: int) -> list[int]:
    """The options of the same span, with this one."""
    same = np.logical_and.reduce([column == column[option] for column in batch.options[:3]])
    return np.flatnonzero(same).tolist()


def paths(batch: Batch, sentence: int, random: np.random.Generator) -> Iterator[tuple[int, ...]]:
    """Random ways through a sentence, each with near variants, so that many of their hypotheses recombine."""
    length, options = len(batch.source.ids.row(sentence)), batch.options
    for attempt in range(min(_WORDS_PER_SENTENCE // length + 1, 9) if length else 0):
        path, end = [], 0
        while end < length:
            path.append(
                int(random.choice(np.flatnonzero((options.sentence == sentence) & (options.start == end))))
            )
            end = int(options.end[path[-1]])
        disorder = (0, 2.5, 100)[(attempt + 1) % 3]
        path = [
            path[place] for place in np.argsort(np.arange(len(path)) + disorder * random.random(len(path)))
        ]
        place = int(random.integers(max(len(path) - 2, 1)))
        yield tuple(path)
        yield (*path[:place], int(random.choice(rivals(batch, path[place]))), *path[place + 1 :])
        yield (*path[:place], *path[place : place + 2][::-1], *path[place + 2 :])


def shown(batch: Batch, path: Sequence[int]) -> str:
    """A path as `[0:2 la casa → the house] [2:3 ...]`."""

    def phrase(option: int) -> str:
        pair = batch.options.pair[option]
        words = [*batch.sources[pair], "→", *batch.targets[pair]]
        return "[{}:{} {}]".format(*span_of(batch, option), " ".join(words))

    return " ".join(map(phrase, path)) or "(nothing)"
