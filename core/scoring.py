"""The weighted features of one batch, in the forms that a decoder needs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phraseloom.arrays import Array, Ragged
from phraseloom.batch import Batch, Options
from phraseloom.derivations import Derivations
from phraseloom.hooks import Reordering
from phraseloom.kernel import kernel
from phraseloom.lattice import Paths
from phraseloom.slots import FullError, Slots, forget
from phraseloom.stepper import CALL, CURSOR, Stepper, advance, look
from phraseloom.text import Text
from phraseloom.weighted import COPY_PENALTY, PAIR_ESTIMATES, PAIR_SCORES, TrainedFeature, add_weighted

_PHASES = "span", "option", "outlook", "finish"


class _Fixed(NamedTuple):
    """The values that don't depend on the search."""

    pairs: Array  # float32[pairs, weights]
    options: Array  # float32[options, weights], or no rows if no feature scores options


class Scoring:
    """Scores for a batch's options, and the steps that score the rest during the search."""

    def __init__(self, batch: Batch, features: Sequence[TrainedFeature], weights: Array) -> None:
        self.batch, self.weights = batch, weights
        self._features = features
        self._fixed = _Fixed(self._pair_values(PAIR_SCORES), self._option_values())
        pairs = self._weigh(self._fixed.pairs)
        pairs[len(batch.rows) :] += COPY_PENALTY

        self.scores: Array = pairs[batch.options.pair]
        """For each option, the weighted score of what needs no search."""
        if len(self._fixed.options):
            self.scores += self._weigh(self._fixed.options)
        self.estimates: Array = (
            self.scores + self._weigh(self._pair_values(PAIR_ESTIMATES))[batch.options.pair]
        )
        """For each option, that and a guess at what the steps will add."""
        limits = [f.plugin.longest_jump(f.learned) for f in features if isinstance(f.plugin, Reordering)]
        self.longest_jump = min((limit for limit in limits if limit is not None), default=None)
        """How far the search may jump, if that is limited."""
        self._steps = [
            (f, steps) for f in features if (steps := f.plugin.steps(f.learned, batch)) is not None
        ]
        self._bindings: list[object] = []

    def stepper(self, room: int) -> Stepper:
        """The stateful features, ready for a kernel. Past `room` stacks, they raise `FullError`."""
        from phraseloom.binding import Binding, Scene

        cursor, stacks, values = np.zeros(1, CURSOR), Slots.with_room(room), np.zeros(len(self.weights))
        calls: dict[str, list[tuple[int, int, int]]] = {phase: [] for phase in _PHASES}
        for index, (feature, steps) in enumerate(self._steps):
            scene = Scene(
                cursor, self.batch.targets.ids, stacks, self.weights[feature.columns], values[feature.columns]
            )
            if not len(scene.weights):  # A constraint may return a score of 0.
                scene = scene._replace(weights=np.zeros(1), values=np.zeros(1))
            self._bindings.append(binding := Binding(feature.name, steps, scene))
            for phase in _PHASES:
                if getattr(steps, phase):
                    calls[phase].append((*binding.call(phase), index))
        start = np.array([steps.start for _, steps in self._steps], np.int64)
        tables = {phase: np.array(calls[phase], CALL) for phase in _PHASES}
        return Stepper(cursor, start, **tables, stacks=stacks, values=values)

    def derivations(self, paths: Paths, stepper: Stepper | None = None) -> Derivations:
        """The words and feature values of some sequences of options. A search may pass on its stepper."""
        lengths = self.batch.source.lengths
        values = np.empty((len(paths.scores), len(self.weights)))
        covered = np.empty(lengths.max(initial=0), np.bool_)
        while True:
            stepper = stepper or self.stepper(len(covered))
            try:
                _replay(
                    paths,
                    self.batch.options,
                    lengths,
                    self._fixed,
                    stepper,
                    covered,
                    stepper.start.copy(),
                    values,
                )
                break
            except FullError:
                stepper = self.stepper(2 * len(stepper.stacks.entries))
        words = self.batch.targets.ids.take(self.batch.options.pair[paths.options.values])
        text = Text(Ragged(words.values, words.offsets[paths.options.offsets]), self.batch.targets.vocabulary)
        return Derivations(paths.sentence, text, paths.options, values, paths.scores)

    def _weigh(self, values: Array) -> Array:
        totals = np.zeros(len(values))
        add_weighted(values, np.arange(len(values)), self.weights, totals)
        return totals

    def _pair_values(self, key: str) -> Array:
        batch = self.batch
        values = np.zeros((batch.size, len(self.weights)), np.float32)
        for feature in self._features:
            if key in feature.learned:
                values[: len(batch.rows), feature.columns] = feature.learned[key].take(batch.rows, axis=0)
                if len(batch.copies) and feature.plugin.scores_copies:
                    copied = feature.pair_values(key, batch.copies)
                    values[len(batch.rows) :, feature.columns] = 0 if copied is None else copied
        return values

    def _option_values(self) -> Array:
        count = len(self.batch.options.pair)
        values = np.zeros((0, len(self.weights)), np.float32)
        for feature in self._features:
            scores = feature.plugin.score_options(feature.learned, self.batch)
            if (scores := feature.checked(scores, count, "score_options")) is not None:
                values = values if len(values) else np.zeros((count, len(self.weights)), np.float32)
                values[:, feature.columns] = scores
        return values


@kernel
def _replay(
    paths: Paths,
    options: Options,
    lengths: Array,
    fixed: _Fixed,
    stepper: Stepper,
    covered: Array,
    states: Array,
    values: Array,
) -> None:
    """Run the steps along each path again, this time keeping their values."""
    at = stepper.cursor[0]
    at.sentence, at.covered, at.lenient = -1, covered.ctypes.data, True
    for path in range(len(values)):
        if at.sentence != paths.sentence[path]:
            forget(stepper.stacks)
        at.sentence, at.length = paths.sentence[path], lengths[paths.sentence[path]]
        at.start = at.end = at.done = at.gap = 0
        for word in range(at.length):
            covered[word] = False
        for feature in range(len(states)):
            states[feature] = stepper.start[feature]
        for column in range(len(stepper.values)):
            stepper.values[column] = 0.0
        for place in range(paths.options.offsets[path], paths.options.offsets[path + 1]):
            at.option, at.previous_start, at.previous_end = paths.options.values[place], at.start, at.end
            at.start, at.end, at.pair = (
                options.start[at.option],
                options.end[at.option],
                options.pair[at.option],
            )
            at.lead, at.done = at.pair, at.done + at.end - at.start
            while at.gap < at.length and (covered[at.gap] or at.start <= at.gap < at.end):
                at.gap += 1
            advance(stepper, stepper.span, states)
            advance(stepper, stepper.option, states)
            if at.done == at.length:
                look(stepper, stepper.finish, states)
            for word in range(at.start, at.end):
                covered[word] = True
            for column in range(len(stepper.values)):
                stepper.values[column] += fixed.pairs[at.pair, column]
                if len(fixed.options):
                    stepper.values[column] += fixed.options[at.option, column]
        for column in range(len(stepper.values)):
            values[path, column] = stepper.values[column]
