"""The weighted features of one batch, in the forms that a decoder needs."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phraseloom.arrays import Array, Ragged
from phraseloom.batch import Batch
from phraseloom.derivations import Derivations
from phraseloom.errors import PipelineError
from phraseloom.hooks import Decoder, Learned, Plugin, Reordering
from phraseloom.kernel import kernel
from phraseloom.lattice import Paths
from phraseloom.replay import Replayer, replay
from phraseloom.slots import FullError, Slots
from phraseloom.stepper import CALL, CURSOR, Stepper
from phraseloom.steps import Steps
from phraseloom.text import Text
from phraseloom.weighted import PAIR_ESTIMATES, PAIR_SCORES, TrainedFeature, add_weighted

_PHASES = "span", "option", "outlook", "finish"


class _Stored(NamedTuple):
    """A feature's values for some items. Item `i` has `table[rows[i]]`, and those after have `extra`."""

    table: Array  # float32[any, the feature's weights]
    rows: Array
    extra: Array
    first: int  # the feature's first column among all weights

    def weighted(self, weights: Array) -> Array:
        own, known = weights[self.first : self.first + self.table.shape[1]], len(self.rows)
        totals = np.zeros(known + len(self.extra))
        add_weighted(self.table, self.rows, own, totals[:known])
        add_weighted(self.extra, np.arange(len(self.extra)), own, totals[known:])
        return totals


class Scoring:
    """Scores for a batch's options, and the steps that score the rest during the search."""

    def __init__(self, batch: Batch, features: Sequence[TrainedFeature], weights: Array) -> None:
        self.batch, self.weights, self._features = batch, weights, features
        self._steps = [
            (f, steps) for f in features if (steps := f.plugin.steps(f.learned, batch)) is not None
        ]
        self._pairs, self._options = (
            [*_pair_values(batch, features, PAIR_SCORES), *_proposed_values(batch, features)],
            list(_option_values(batch, features, self._steps)),
        )
        pairs = np.concatenate([np.zeros(len(batch.rows)), batch.penalties])
        pairs = sum((stored.weighted(weights) for stored in self._pairs), pairs)
        guesses = sum(
            (stored.weighted(weights) for stored in _pair_values(batch, features, PAIR_ESTIMATES)), pairs
        )

        self.scores: Array = pairs.take(batch.options.pair)
        """For each option, the weighted score of what needs no search."""
        self.estimates: Array = guesses.take(batch.options.pair)
        """For each option, that and a guess at what the steps will add."""
        for stored in self._options:
            self.scores += (weighted := stored.weighted(weights))
            self.estimates += weighted
        orders = [(f.plugin, f.learned) for f in features if isinstance(f.plugin, Reordering)]
        limits = {plugin.longest_jump(learned) for plugin, learned in orders}
        is_lifted = any(plugin.lifts_limits() for plugin, _ in orders)
        is_lifted |= any(isinstance(f.owner, Decoder) and f.owner.lifts_limits for f in features)
        self.longest_jump = None if is_lifted else min((n for n in limits if n is not None), default=None)
        """How far the search may jump, if that is limited."""
        for feature, steps in self._steps:
            if (guessed := feature.checked(steps.estimates, batch.size, "Steps.estimates")) is not None:
                add_weighted(guessed, batch.options.pair, weights[feature.columns], self.estimates)

    def columns_of(self, plugin: Plugin) -> slice:
        """Where a plugin's values are, among all the weights."""
        return self._feature(type(plugin)).columns

    def learned_by(self, kind: type[Plugin]) -> Learned:
        """What the pipeline's feature or extractor of some class learned."""
        return self._feature(kind).learned

    def _feature(self, kind: type[Plugin]) -> TrainedFeature:
        for feature in self._features:
            if isinstance(feature.owner, kind):
                return feature
        raise PipelineError(f"The decoder asked for {kind.__name__}, which the pipeline lacks.")

    def stepper(self, room: int) -> Stepper:
        """The stateful features, ready for a kernel. Past `room` stacks, they raise `FullError`."""
        from phraseloom.binding import Binding, Scene

        cursor, stacks, values = np.zeros(1, CURSOR), Slots.with_room(room), np.zeros(len(self.weights))
        calls: dict[str, list[tuple[int, int, int, bool]]] = {phase: [] for phase in _PHASES}
        bindings = []
        for index, (feature, steps) in enumerate(self._steps):
            scene = Scene(
                cursor, self.batch.targets.ids, stacks, self.weights[feature.columns], values[feature.columns]
            )
            if not len(scene.weights):  # A constraint may return a score of 0.
                scene = scene._replace(weights=np.zeros(1), values=np.zeros(1))
            bindings.append(binding := Binding(feature.name, steps, scene))
            for phase in _PHASES:
                if getattr(steps, phase):
                    calls[phase].append((*binding.call(phase), index, steps.refuses_by_coverage))
        start = np.array([steps.start for _, steps in self._steps], np.int64)
        calls["span"].sort(key=lambda call: not call[-1])  # What is refused needn't be scored.
        tables = {phase: np.array(calls[phase], CALL) for phase in _PHASES}
        weakref.finalize(start, bindings.clear)  # The calls hold their addresses, so they must last as long.
        return Stepper(cursor, start, **tables, stacks=stacks, values=values)

    def replayer(self, stepper: Stepper) -> Replayer:
        """What a kernel needs to `replay` sequences of options. It takes over the stepper."""
        lengths = self.batch.source.lengths
        midway = [steps.start if steps.midway is None else steps.midway for _, steps in self._steps]
        covered = np.empty(lengths.max(initial=0), np.bool_)
        stepper.cursor["sentence"] = -1
        return Replayer(
            stepper, self.batch.options, lengths, np.array(midway, np.int64), stepper.start.copy(), covered
        )

    def derivations(self, paths: Paths, stepper: Stepper | None = None) -> Derivations:
        """The words and feature values of some sequences of options. A search may pass on its stepper.

        The decoder's own values are left at 0.
        """
        values = np.empty((len(paths.scores), len(self.weights)))
        while True:
            stepper = stepper or self.stepper(int(self.batch.source.lengths.max(initial=0)))
            try:
                _replay_all(self.replayer(stepper), paths, values)
                break
            except FullError:
                stepper = self.stepper(2 * len(stepper.stacks.entries))
        pairs = Ragged(self.batch.options.pair.take(paths.options.values), paths.options.offsets)
        for items, features in (pairs, self._pairs), (paths.options, self._options):
            for stored in features:
                _add_stored(stored, items, values)
        words = self.batch.targets.ids.take(pairs.values)
        text = Text(Ragged(words.values, words.offsets[paths.options.offsets]), self.batch.targets.vocabulary)
        return Derivations(paths.sentence, text, paths.options, values, paths.scores)


def _pair_values(batch: Batch, features: Sequence[TrainedFeature], key: str) -> Iterator[_Stored]:
    for feature in features:
        if (table := feature.learned.get(key)) is not None:
            extras = feature.pair_values(key, batch.extras) if len(batch.extras) else None
            extras = np.zeros((len(batch.extras), table.shape[1]), np.float32) if extras is None else extras
            yield _Stored(table, batch.rows, extras, feature.columns.start)


def _proposed_values(batch: Batch, features: Sequence[TrainedFeature]) -> Iterator[_Stored]:
    proposed = {found.plugin: found for found in batch.proposed}
    for feature in features:
        if found := proposed.get(feature.name):
            own = np.zeros((len(batch.extras), found.values.shape[1]), np.float32)
            own[found.extras.start : found.extras.stop] = found.values
            yield _Stored(np.zeros_like(own[:1]), np.zeros_like(batch.rows), own, feature.columns.start)


def _option_values(
    batch: Batch, features: Sequence[TrainedFeature], stateful: Sequence[tuple[TrainedFeature, Steps]]
) -> Iterator[_Stored]:
    given = [(feature, feature.plugin.score_options(feature.learned, batch)) for feature in features]
    for feature, scores in *given, *((feature, steps.options) for feature, steps in stateful):
        if (values := feature.checked(scores, len(batch.options.pair), "score_options")) is not None:
            yield _Stored(values[:0], batch.rows[:0], values, feature.columns.start)


@kernel
def _add_stored(stored: _Stored, items: Ragged, values: Array) -> None:
    """Add to each row of `values` those of the items in that row of `items`."""
    for row in range(len(values)):
        for item in items.values[items.offsets[row] : items.offsets[row + 1]]:
            known = len(stored.rows)
            own = stored.table[stored.rows[item]] if item < known else stored.extra[item - known]
            for column in range(len(own)):
                values[row, stored.first + column] += own[column]


@kernel
def _replay_all(replayer: Replayer, paths: Paths, values: Array) -> None:
    """Run the steps along each path again, this time keeping their values."""
    totals, (options, offsets) = replayer.stepper.values, paths.options
    for path in range(len(values)):
        for column in range(len(totals)):
            totals[column] = 0.0
        replay(
            replayer, np.int64(paths.sentence[path]), options[offsets[path] : offsets[path + 1]], True, True
        )
        for column in range(len(totals)):
            values[path, column] = totals[column]
