"""The link counts of all pairs of forms, laid out to be found without a branch.

Each source form has a small hash table of its own, so a rare one costs one or two cache lines. A slot holds a
target form in its high half and a float32 count in its low half. An entry lies in its home slot or the next.
Where both are taken, which is seldom, the smallest of the three counts is dropped.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import (
    Array,
    Float,
    Int,
    Learned,
    Ragged,
    Record,
    Workers,
    check_array,
    check_below,
    kernel,
    offsets_of,
)
from phraseloom.plugins.aligners.forms import LEVELS, Language
from phraseloom.plugins.aligners.lexicon import Counts, membership

FORM = np.dtype(
    [
        ("frequency", np.float32),
        ("links", np.float32),
        ("rarity", np.float32),  # one over its probability
        ("start", np.uint32),  # the first slot of a source form
        ("homes", np.uint32),  # how many of its slots can be a home
    ],
    align=True,
)

_SLOTS_PER_ENTRY = 4
_ONE, _HALF, _LOW = np.uint64(1), np.uint64(32), np.uint64(0xFFFFFFFF)
_GOLDEN = np.uint64(0x9E3779B1)


class Table(NamedTuple):
    """The slots, and the statistics of each form."""

    slots: Array  # uint64
    source: Array  # FORM[forms]
    target: Array

    @classmethod
    def of(cls, counts: Counts, source: Language, target: Language, workers: Workers) -> Table:
        """Add up the counts of words for each level."""

        def at_level(level: int) -> Counts:
            rows, columns = (
                membership(side.words["forms"][:, level], side.size) for side in (source, target)
            )
            return rows.T.tocsr() @ counts @ columns

        def insert(level: Counts) -> None:
            targets = Ragged(level.indices.astype(np.int32, copy=False), level.indptr.astype(np.int64))
            _insert(targets, level.data.view(np.uint32), forms, slots)

        levels = list(workers.map(at_level, range(LEVELS)))
        sizes = _SLOTS_PER_ENTRY * np.sum([np.diff(level.indptr) for level in levels], axis=0) + 2
        forms, slots = _forms(source, counts.sum(1)), np.zeros(sizes.sum(), np.uint64)
        forms["start"], forms["homes"] = offsets_of(sizes)[:-1], sizes - 1
        workers.run(insert, levels)
        return cls(slots, forms, _forms(target, counts.sum(0)))


def check_table(learned: Learned) -> None:
    """Check a saved "table", and the languages of its "source" and "target"."""
    table = Table(**learned["table"])
    for forms, side in (table.source, "source"), (table.target, "target"):
        language = Language(**learned[side])
        language.check()
        check_array(forms, FORM, language.size)
    check_array(table.slots, np.uint64, None)
    check_below(table.source["start"].astype(np.int64) + table.source["homes"].clip(1), len(table.slots))


def _forms(language: Language, links: Array) -> Array:
    forms = np.zeros(language.size, FORM)
    forms["frequency"], forms["links"] = language.totals(language.frequencies), language.totals(links)
    forms["rarity"] = language.frequencies.sum() / forms["frequency"].clip(min=1)
    return forms


@kernel(inline=True)
def _home(source: Record, target: Int) -> Int:
    return source.start + ((np.uint64(target) * _GOLDEN & _LOW) * source.homes >> _HALF)


@kernel
def _insert(targets: Ragged, counts: Array, forms: Array, slots: Array) -> None:
    """`counts` are the bits of positive floats, which sort as the floats do."""
    for form in range(len(forms)):
        for entry in range(targets.offsets[form], targets.offsets[form + 1]):
            target = np.uint32(targets.values[entry])
            slot = _home(forms[form], target)
            slot += np.uint64(slots[slot + _ONE] & _LOW < slots[slot] & _LOW)
            if counts[entry] > slots[slot] & _LOW:
                slots[slot] = np.uint64(target) << _HALF | counts[entry]


@kernel(inline=True)
def find_count(slots: Array, source: Record, target: Int) -> Float:
    """The count of a source `FORM` with the uint32 number of a target form, or 0."""
    slot, key = _home(source, target), np.uint64(target) << _HALF
    found = min(slots[slot] ^ key, slots[slot + _ONE] ^ key)
    return np.uint32(found * np.uint64(found <= _LOW)).view(np.float32)
