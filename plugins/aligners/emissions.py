"""How well two words translate each other, backed off from the words to their stems and their spelling.

An emission is the probability of a word given the other, divided by its probability alone. That changes no
posterior, keeps float32 in range, and makes a pair's likelihood a measure of how parallel the pair is.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Int, Ragged, Workers, kernel, offsets_of
from phraseloom.plugins.aligners.chain import NULLS, Chain
from phraseloom.plugins.aligners.forms import LEVELS, Language
from phraseloom.plugins.aligners.lanes import LANES, count_bits, load, plus, spread, store, times
from phraseloom.plugins.aligners.lexicon import Counts, add_counts, membership

P = np.zeros(32)
A0, A1, A2, NULL, NPRIOR, MIX, SPELL, SIM, LOO, LOOT, SAME, DISC, FLO = range(13)
P[:13] = 10, 10, 10, 0.3, 3, 0, 1, 0.4, 1, 1, 1, 0, 0

FORM = np.dtype(
    [
        ("frequency", np.float32),
        ("links", np.float32),
        ("start", np.uint32),  # the slots of a source form
        ("slots", np.uint32),
    ]
)
"""The statistics of a form. Those of form 0, which is unseen, are zero."""


class Table(NamedTuple):
    """The link counts of all pairs of forms, laid out to be found without a branch.

    Each source form has a small hash table of its own, so a rare one costs one or two cache lines. A slot holds
    a target form in its high half and a float32 count in its low half. An entry is in its home slot or the
    next; in the few cases where three want the same two slots, the smallest count is dropped.
    """

    slots: Array  # uint64
    source: Array  # FORM[forms]
    target: Array
    tokens: Array  # float32[2]: the size of each side of the corpus

    @classmethod
    def of(
        cls, counts: Counts, languages: list[Language], frequencies: list[Array], workers: Workers
    ) -> Table:
        def at_level(level: int) -> Counts:
            source, target = (
                membership(side.words["forms"][:, level].copy(), side.size) for side in languages
            )
            return source.T.tocsr() @ counts @ target

        levels = list(workers.map(at_level, range(LEVELS)))
        source, target = sides = [np.zeros(side.size, FORM) for side in languages]
        for forms, side, frequency, axis in zip(sides, languages, frequencies, (1, 0)):
            forms["frequency"], forms["links"] = side.totals(frequency), side.totals(counts.sum(axis))
        sizes = 3 * sum(np.diff(level.indptr) for level in levels) + 2
        starts = offsets_of(sizes)
        source["start"], source["slots"] = starts[:-1], sizes - 1
        slots = np.zeros(starts[-1], np.uint64)

        def insert(level: Counts) -> None:
            targets = Ragged(level.indices.astype(np.int32, copy=False), level.indptr.astype(np.int64))
            _insert(targets, level.data.view(np.uint32), source, slots)

        workers.run(insert, levels)
        return cls(slots, source, target, np.array([side.sum() for side in frequencies], np.float32))


_HALF = np.uint64(32)
_LOW = np.uint64(0xFFFFFFFF)
_ONE = np.uint64(1)


@kernel(inline=True)
def _home(source: Array, target: Int) -> Int:
    """The first of the two slots that may hold a pair of forms."""
    scattered = np.uint64(target) * np.uint64(0x9E3779B1) & _LOW
    return source.start + (scattered * source.slots >> _HALF)


@kernel
def _insert(targets: Ragged, counts: Array, source: Array, slots: Array) -> None:
    for form in range(len(source)):
        for entry in range(targets.offsets[form], targets.offsets[form + 1]):
            slot = _home(source[form], targets.values[entry])
            slot += np.uint64(slots[slot + _ONE] & _LOW < slots[slot] & _LOW)
            if counts[entry] > slots[slot] & _LOW:
                slots[slot] = np.uint64(targets.values[entry]) << _HALF | counts[entry]


@kernel(inline=True)
def _count(slots: Array, source: Array, target: Int) -> float:
    slot, key = _home(source, target), np.uint64(target) << _HALF
    found = min(slots[slot] ^ key, slots[slot + _ONE] ^ key)
    return np.uint32(found * np.uint64(found <= _LOW)).view(np.float32)


# The rows of a chain's `notes`, which have a column for each of the words that are its states.
WEIGHTS, RARITIES, COUNTS = 0, LEVELS, 2 * LEVELS
FLOORS, OWN, EMISSIONS, BITS = range(3 * LEVELS, 3 * LEVELS + 4)


@kernel
def weigh_words(words: Array, forms: Array, tokens: float, notes: Array, nulls: Array, p: Array) -> None:
    """Work out each word's share in the emissions."""
    for row in range(OWN):
        store(notes, row, len(words) // LANES * LANES, spread(0.0))
    for place in range(len(words)):
        share = 1.0
        own = notes[OWN, place] * p[LOOT]
        me = p[LOOT] if own > 0 else 0.0
        for level in range(LEVELS):
            form = forms[words[place].forms[level]]
            links = max(form.links - own, 0) * (1 - p[MIX]) + p[MIX] * max(form.frequency - me, 0)
            share /= links + p[level]
            notes[WEIGHTS + level, place] = share
            notes[RARITIES + level, place] = tokens / max(form.frequency, 1)
            share *= p[level]
        notes[FLOORS, place] = share + p[FLO]
        notes[BITS, place] = count_bits(words[place].sketch)
        null = 0.3
        for level in range(LEVELS - 1, -1, -1):
            form = forms[words[place].forms[level]]
            null = (max(form.frequency - me - form.links + own, 0) + p[NPRIOR] * null) / (
                max(form.frequency - me, 0) + p[NPRIOR]
            )
        nulls[place] = p[NULL] * (null + p[13]) / (1 - p[14] * null)


@kernel
def set_emissions(
    table: Table, source: Array, target: Array, own: Array, forward: Chain, reverse: Chain, p: Array
) -> None:
    """Fill in both chains for a pair of sentences. `own` is what the pair itself added to the counts."""
    left, right = forward.notes, reverse.notes
    for lane in range(0, max(len(source), len(target)), LANES):
        store(left, OWN, lane, spread(0.0))
        store(right, OWN, lane, spread(0.0))
    for cell in own:
        left[OWN, cell.source] += cell.forward * cell.reverse
        right[OWN, cell.target] += cell.forward * cell.reverse
    weigh_words(source, table.source, table.tokens[0], left, reverse.vectors[NULLS], p)
    weigh_words(target, table.target, table.tokens[1], right, forward.vectors[NULLS], p)
    link, size = 0, np.uint64(len(target))
    sim = np.float32(p[SIM] / 2)
    for i in range(len(source)):
        for level in range(LEVELS):
            form = table.source[source[i].forms[level]]
            for j in range(size):
                right[COUNTS + level, j] = _count(
                    table.slots, form, np.uint32(target[j].forms[np.uint64(level)])
                )
        while link < len(own) and own[link].source == i:
            cell = own[link]
            for level in range(LEVELS):
                count = right[COUNTS + level, cell.target] - p[LOO] * cell.forward * cell.reverse
                right[COUNTS + level, cell.target] = max(count, 0)
            link += 1
        sketch = source[i].sketch
        for j in range(size):
            shared, bits = (
                np.float32(np.int32(count_bits(sketch & target[j].sketch))),
                left[BITS, i] + right[BITS, j],
            )
            if shared > sim * bits + np.float32(1):
                likeness = (2 * shared / bits - p[SIM]) / (1 - p[SIM])
                right[COUNTS, j] += p[SPELL] * likeness**2
            if sketch == target[j].sketch:
                right[COUNTS, j] += p[SAME]
        for lane in range(0, len(target) + 1, LANES):
            given_source, given_target = spread(left[FLOORS, i]), load(right, FLOORS, lane)
            for level in range(LEVELS):
                counts = load(right, COUNTS + level, lane)
                weights = times(spread(left[WEIGHTS + level, i]), load(right, RARITIES + level, lane))
                given_source = plus(given_source, times(counts, weights))
                weights = times(spread(left[RARITIES + level, i]), load(right, WEIGHTS + level, lane))
                given_target = plus(given_target, times(counts, weights))
            store(right, EMISSIONS, lane, given_source)
            store(reverse.emissions, i, lane, given_target)
        for j in range(size):
            forward.emissions[j, i] = right[EMISSIONS, j]
