"""The contract of steps: a move's score depends on the state and the move, and on nothing else."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import attrs
import numpy as np

from phraseloom.batch import Batch
from phraseloom.hooks import Feature, Learned
from phraseloom.steps import Move, Scores, Step, Steps
from phraseloom.testing.trial import Trial, close
from phraseloom.testing.walks import Point, Walker, paths, rivals, shown

_KEEP_IT_IN_THE_STATE = "Whatever a later step depends on must be in the state, not in `data` or a global."


def check_steps(trial: Trial[Feature], learned: Learned, batch: Batch) -> None:
    """Run a feature's steps along random paths through each sentence of a batch."""
    if (steps := trial.plugin.steps(learned, batch)) is None:
        return
    trial.require(isinstance(steps, Steps), "steps must give Steps or None.", gave=type(steps).__name__)
    width, random, words = len(trial.plugin.weights()), trial.random(), batch.targets.ids.values.copy()
    functions = [step for step in (steps.span, steps.option, steps.outlook, steps.finish) if step]
    for sentence in range(len(batch.source)):
        walker = Walker(trial.name, steps, width, batch)
        walks = [walker.walk(sentence, path) for path in dict.fromkeys(paths(batch, sentence, random))]
        trial.require(
            not walker.wrote_to_move and (words == batch.targets.ids.values).all(),
            "a step wrote to move.covered or move.words, which belong to the decoder.",
        )
        _check_finite(trial, batch, walks)
        _check_futures(trial, walker, walks)
        _check_interleaving(trial, walker, walks)
        _check_leads(trial, walker, walks)
        if steps.compiled and all(map(inspect.isfunction, functions)):  # A kernel needn't run as Python.
            span, option = (step and _with_whole_states(step) for step in (steps.span, steps.option))
            plain = attrs.evolve(steps, span=span, option=option, compiled=False)
            _check_uncompiled(trial, Walker(trial.name, plain, width, batch), walks)


def _check_finite(trial: Trial[Feature], batch: Batch, walks: Sequence[list[Point]]) -> None:
    for point in (point for walk in walks for point in walk):
        if not np.isfinite([point.values, point.outlook]).all():
            trial.fail(
                "a step gave a score that isn't finite. To forbid a move, return REFUSE as the state.",
                moves=shown(batch, point.history),
                scores=point.values,
                outlook=point.outlook,
            )


def _check_futures(trial: Trial[Feature], walker: Walker, walks: Sequence[list[Point]]) -> None:
    """Find histories that a decoder would merge, and try the continuation of one after the other."""
    seen: dict[object, tuple[Point, list[Point]]] = {}
    tried = set[tuple[int, ...]]()
    for walk in walks:
        for place, point in enumerate(walk[:-1]):
            first, future = seen.setdefault(
                (point.covered, point.span, point.state), (point, walk[place + 1 :])
            )
            rest = future[-1].history[len(first.history) :]
            if first.history == point.history or point.history + rest in tried:
                continue
            tried.add(point.history + rest)
            other = walker.walk(point.sentence, point.history + rest)[len(point.history) + 1 :]
            for count, (expected, found) in enumerate(zip(future, other), 1):
                if not _score_alike(expected, found):
                    trial.fail(
                        "equal states don't score equal futures, so the search would merge these histories. "
                        f"{_KEEP_IT_IN_THE_STATE}",
                        one_history=shown(walker.batch, first.history),
                        another=shown(walker.batch, point.history),
                        state_of_both=point.state,
                        continuation=shown(walker.batch, rest[:count]),
                        after_one=f"its last move {_outcome(expected)}",
                        after_the_other=f"its last move {_outcome(found)}",
                    )


def _check_interleaving(trial: Trial[Feature], walker: Walker, walks: Sequence[list[Point]]) -> None:
    """A decoder extends hypotheses in any order, and each of them many times."""
    moves = [move for walk in walks for move in pairwise(walk)]
    for index in trial.random().permutation(len(moves)):
        before, after = moves[index]
        again = walker.move(before, after.history[-1])
        if not (_score_alike(after, again) and after.state == again.state):
            trial.fail(
                f"a move changed once other hypotheses had been scored. {_KEEP_IT_IN_THE_STATE}",
                history=shown(walker.batch, before.history),
                move=shown(walker.batch, after.history[-1:]),
                at_first=f"{_outcome(after)}, with state {after.state}",
                later=f"{_outcome(again)}, with state {again.state}",
            )


def _check_leads(trial: Trial[Feature], walker: Walker, walks: Sequence[list[Point]]) -> None:
    """A span step runs once for all the span's options, so which of them leads must not matter."""
    for before, after in (move for walk in walks for move in pairwise(walk)):
        option = after.history[-1]
        for lead in [other for other in rivals(walker.batch, option) if other != option][:1]:
            led = walker.move(before, option, lead)
            if not (_score_alike(after, led) and after.state == led.state):
                trial.fail(
                    "a move depends on move.lead, which may be any pair of its span. What the span step "
                    "charges for the lead as a guess, the option step must give back.",
                    history=shown(walker.batch, before.history),
                    move=shown(walker.batch, [option]),
                    by_itself=f"{_outcome(after)}, with state {after.state}",
                    led_by=shown(walker.batch, [lead]),
                    then=f"{_outcome(led)}, with state {led.state}",
                )


def _check_uncompiled(trial: Trial[Feature], plain: Walker, walks: Sequence[list[Point]]) -> None:
    advice = "Compiled integers are 64 bits wide. Python's never wrap round, and NumPy's int32 does sooner."
    for walk in walks:
        moves = shown(plain.batch, walk[-1].history)
        with trial.doing(f"running {moves} with compiled=False"):
            points = plain.walk(walk[0].sentence, walk[-1].history)
        for compiled, uncompiled in zip(walk, points):
            if not (_score_alike(compiled, uncompiled) and close(compiled.outlook, uncompiled.outlook)):
                trial.fail(
                    f"its steps score differently compiled and uncompiled. {advice}",
                    moves=shown(plain.batch, compiled.history),
                    compiled=f"{_outcome(compiled)}, with outlook {compiled.outlook.tolist()}",
                    uncompiled=f"{_outcome(uncompiled)}, with outlook {uncompiled.outlook.tolist()}",
                )


def _with_whole_states(step: Step) -> Step:
    """A step that raises where the decoder would round its state."""

    def checked(data: Any, state: int, move: Move) -> tuple[Scores, int]:
        scores, state = step(data, state, move)
        if state != int(state):
            raise TypeError(f"a state must be a whole number, not {state}.")
        return scores, state

    return checked


def _score_alike(first: Point, second: Point) -> bool:
    if first.state is None or second.state is None:
        return first.state is second.state
    return close(first.values, second.values)


def _outcome(point: Point) -> str:
    return "is refused" if point.state is None else f"scores {np.round(point.values, 5).tolist()}"
