"""Minimum error rate training (Och 2003)."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import attrs
import numpy as np

from phraseloom.api import Array, Candidates, Float, Int, Tuner, Workers, kernel

if TYPE_CHECKING:
    from numpy.random import Generator

_SWEEPS = 2
"""How often a climb searches along each direction."""
_SCATTER = 0.3
"""How far a restart is from the current weights, relative to their size."""
_NARROWEST = 1e-5
"""Intervals narrower than this are rounding error, or too small to land in."""


class Lines(NamedTuple):
    """Each candidate's model score along a direction: `intercept + step * slope`."""

    intercepts: Array  # float32[candidates]
    slopes: Array  # float32[candidates]
    offsets: Array  # int64[sentences + 1]


class _Envelopes(NamedTuple):
    """Which candidates win as the step grows. At breakpoint `i`, `winners[i]` passes `losers[i]`."""

    firsts: Array  # int64[sentences]: the winners before any breakpoint
    steps: Array  # float64[breakpoints]
    losers: Array  # int64[breakpoints]
    winners: Array  # int64[breakpoints]


@attrs.frozen(kw_only=True)
class Mert(Tuner):
    """Climbs the metric itself, by exact searches along each weight and along random directions.

    directions: Random directions in each round, besides one for each weight.
    restarts: Further climbs in each round, from random points near the current weights.
    """

    directions: int = attrs.field(default=10, validator=attrs.validators.ge(0))
    restarts: int = attrs.field(default=3, validator=attrs.validators.ge(0))

    def fit(self, candidates: Candidates, weights: Array, random: Generator, workers: Workers) -> Array:
        """The highest point of several climbs. Each takes the same directions in its own order."""
        if not len(axes := _axes(candidates)):
            return weights
        blends = random.normal(size=(self.restarts + self.directions, len(axes))) / np.sqrt(len(axes))
        anywhere = blends @ axes
        directions = np.vstack([axes, anywhere[self.restarts :]])
        slopes = list(workers.map(candidates.model_scores, directions))
        start = weights / (candidates.length(weights) or 1)
        starts = [start, *(start + _SCATTER * anywhere[: self.restarts])]
        sweeps = np.tile(np.arange(len(directions)), (len(starts), _SWEEPS, 1))

        def climb(route: tuple[Array, Array]) -> Array:
            point, order = route
            scores = candidates.model_scores(point)
            for direction in order.flat:
                step = best_step(candidates, Lines(scores, slopes[direction], candidates.offsets))
                point = point + step * directions[direction]
                scores += np.float32(step) * slopes[direction]
            return point

        return max(workers.map(climb, zip(starts, random.permuted(sweeps, axis=-1))), key=candidates.judge)


def _axes(candidates: Candidates) -> Array:
    """A direction of length 1 for each feature that varies within sentences by more than rounding error."""
    deviations = np.sqrt(candidates.spread.diagonal())
    varies = deviations > 1e-5 * np.abs(candidates.values[candidates.offsets[:-1]]).mean(axis=0)
    axes: Array = np.eye(len(varies))[varies] / deviations[varies, None]
    return axes


def best_step(candidates: Candidates, lines: Lines) -> float:
    """The middle of the interval with the highest objective, or 1 past the end of an unbounded one.

    Of equal intervals, it is the one nearest to 0.
    """
    size = len(candidates)
    found = _Envelopes(
        np.empty(len(lines.offsets) - 1, np.int64), np.empty(size), *np.empty((2, size), np.int64)
    )
    count = _find_envelopes(lines, np.empty(size, np.int64), found)
    if not count:
        return 0.0
    order = np.argsort(found.steps[:count])
    steps, statistics = found.steps[order], candidates.statistics
    changes = statistics.take(found.winners[order], axis=0) - statistics.take(found.losers[order], axis=0)
    totals = np.vstack([candidates.totals(found.firsts), changes]).cumsum(axis=0)
    edges = np.concatenate([[steps[0] - 2], steps, [steps[-1] + 2]])
    objectives = np.where(np.diff(edges) > _NARROWEST, candidates.objective(totals), -np.inf)
    middles = ((edges[:-1] + edges[1:]) / 2)[objectives == objectives.max()]
    return float(middles[np.abs(middles).argmin()])


@kernel
def _find_envelopes(lines: Lines, room: Array, found: _Envelopes) -> int:
    """Walk each sentence's upper envelope from its flattest line, and count the breakpoints."""
    count = 0
    for sentence in range(len(found.firsts)):
        start, end = lines.offsets[sentence], lines.offsets[sentence + 1]
        intercepts, slopes = lines.intercepts[start:end], lines.slopes[start:end]
        winner, rivals = _shortlist(intercepts, slopes, room)
        found.firsts[sentence] = start + winner
        while True:
            loser, earliest, steeper = winner, np.inf, 0
            for line in room[:rivals]:
                if slopes[line] > slopes[loser]:
                    room[steeper] = line
                    steeper += 1
                    step = _crossing(intercepts, slopes, loser, line)
                    if step < earliest or (step == earliest and slopes[line] > slopes[winner]):
                        winner, earliest = line, step
            if winner == loser:
                break
            found.steps[count] = earliest
            found.losers[count], found.winners[count] = start + loser, start + winner
            count, rivals = count + 1, steeper
    return count


@kernel
def _shortlist(intercepts: Array, slopes: Array, room: Array) -> tuple[Int, Int]:
    """The flattest line, and how many lines were put in `room` because they may be on the envelope.

    Take the envelope of just the flattest, the highest and the steepest line. Any other line that ever wins
    is above one of its two corners.
    """
    flattest = highest = steepest = 0
    least, most, top = slopes[0], slopes[0], intercepts[0]
    for line, slope in enumerate(slopes):
        intercept = intercepts[line]
        if slope <= least and (slope < least or intercept > intercepts[flattest]):
            flattest, least = line, slope
        if slope >= most and (slope > most or intercept > intercepts[steepest]):
            steepest, most = line, slope
        if intercept > top:
            highest, top = line, intercept
    left = _crossing(intercepts, slopes, flattest, highest)
    right = _crossing(intercepts, slopes, highest, steepest)
    count, level = np.uint64(0), np.float64(slopes[highest])
    for line, slope in enumerate(slopes):
        lead = np.float64(intercepts[line]) - top + (slope - level) * (left if slope < level else right)
        room[count] = line
        count += np.uint64((lead >= 0) | (line == steepest))
    return flattest, np.int64(count)


@kernel(inline=True)
def _crossing(intercepts: Array, slopes: Array, flatter: Int, steeper: Int) -> Float:
    """The step at which two lines cross, or 0 if they are parallel."""
    rise = np.float64(slopes[steeper]) - slopes[flatter]
    return (np.float64(intercepts[flatter]) - intercepts[steeper]) / rise if rise > 0 else 0.0
