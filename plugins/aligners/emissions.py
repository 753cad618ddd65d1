"""How well two words translate each other, backed off from the words to their stems and their spelling.

An emission is the probability of a word given the other, divided by its probability alone. That changes no
posterior, keeps float32 in range, and makes a pair's likelihood a measure of how parallel it is. At each
level it is `(count * rarity + prior * next level's emission) / (links + prior)`, and after the last it is 1.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Int, Record, kernel, prefetch
from phraseloom.plugins.aligners.chain import NULLS, Chain
from phraseloom.plugins.aligners.forms import LEVELS
from phraseloom.plugins.aligners.lanes import LANES, count_bits, load, store
from phraseloom.plugins.aligners.table import Table, find_count

_PRIORS = (10.0, 15.0, 15.0)
"""How many links the next level is worth, for each level."""
_LEAST_EMISSION = 1e-3
_SAME_SPELLING = 4.0
"""How many links it is worth to be spelled alike."""
_UNLINKED, _UNLINKED_PRIOR = 0.3, 8.0
"""The share of its occurrences that a word is expected to have without a link, and how many that is worth."""

# The columns of a chain's `notes`, which has a row for each of the words that are its states.
_WEIGHTS = 0  # [level]: what a link adds to an emission given this word
_RARITIES = _WEIGHTS + LEVELS  # [level]
_OWN = _RARITIES + LEVELS  # of a target word: what this pair added to its count with one source word
_LAST = LEVELS - 1


class Own(NamedTuple):
    """The links that pairs added to the counts."""

    source: Array
    target: Array
    counts: Array


@kernel
def _weigh_words(words: Array, forms: Array, chain: Chain, steps: Int, nulls: Array) -> None:
    """Note the weights of a chain's states, and give them the emissions of words never linked to them."""
    notes, emissions = chain.notes, chain.emissions
    for place in range(len(words)):
        share, unlinked = 1.0, _UNLINKED
        for level in range(LEVELS):
            form = forms[words[place].forms[level]]
            share /= form.links + _PRIORS[level]
            notes[place, _WEIGHTS + level], notes[place, _RARITIES + level] = share, form.rarity
            share *= _PRIORS[level]
            form = forms[words[place].forms[LEVELS - 1 - level]]
            unlinked = max(form.frequency - form.links, 0.0) + _UNLINKED_PRIOR * unlinked
            unlinked /= form.frequency + _UNLINKED_PRIOR
        emissions[0, place], notes[place, _OWN] = share + _LEAST_EMISSION, 0
        nulls[place] = 0.4 * (unlinked + 0.01) / (1 - 0.7 * unlinked)  # Tempered odds of having no link.
    for step in range(1, steps):
        for lane in range(0, len(words) + 1, LANES):
            store(emissions, step, lane, load(emissions, 0, lane))


@kernel(inline=True)
def _shared_bits(first: Record, second: Record) -> Int:
    """How many bits two words' sketches share, or 0 if that may be chance."""
    shared = np.int64(count_bits(first.sketch & second.sketch))
    return shared * (5 * (shared - 1) > first.bits + second.bits)


@kernel
def set_emissions(
    table: Table, source: Array, target: Array, own: Own, forward: Chain, reverse: Chain
) -> None:
    """Fill in both chains for two sentences of `WORD`s.

    The pair's own links are left out of the counts, or a rare word would go on believing its first guess.
    """
    left, right = forward.notes, reverse.notes
    _weigh_words(source, table.source, forward, len(target), reverse.vectors[NULLS])
    _weigh_words(target, table.target, reverse, len(source), forward.vectors[NULLS])
    for word in source:
        for level in range(LEVELS):
            prefetch(table.slots, table.source[word.forms[level]].start)
    link, related, coarse = 0, forward.places, reverse.posteriors[0]
    for i in range(np.uint64(len(source))):
        word, size = source[i], np.uint64(0)
        form = table.source[word.forms[_LAST]]
        for j in range(np.uint64(len(target))):
            coarse[j] = count = find_count(table.slots, form, target[j].forms[_LAST])
            related[size] = j
            size += np.uint64((count > 0) | (_shared_bits(word, target[j]) > 0))
        first = link
        while link < len(own.source) and own.source[link] == np.int64(i):
            right[own.target[link], _OWN] = own.counts[link]
            link += 1
        for place in range(size):
            j = related[place]
            shared, spelling = _shared_bits(word, target[j]), np.float32(0)
            if shared:
                likeness = (2 * shared / (word.bits + target[j].bits) - 0.4) / 0.6
                spelling = np.float32(_SAME_SPELLING * likeness * likeness)
            given_source = given_target = np.float32(0)
            for level in range(LEVELS):
                found = coarse[j]
                if level < _LAST:
                    found = find_count(table.slots, table.source[word.forms[level]], target[j].forms[level])
                links = found - min(right[j, _OWN], found) + (np.float32(0) if level else spelling)
                given_source += links * left[i, _WEIGHTS + level] * right[j, _RARITIES + level]
                given_target += links * left[i, _RARITIES + level] * right[j, _WEIGHTS + level]
            forward.emissions[j, i] += given_source
            reverse.emissions[i, j] += given_target
        for done in range(first, link):
            right[own.target[done], _OWN] = 0
