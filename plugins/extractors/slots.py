"""Filling the target slots of alignment templates with words."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from phraseloom.api import (
    EMPTY_HASH,
    Array,
    Float,
    Int,
    Learned,
    Links,
    Ragged,
    Records,
    check_array,
    check_below,
    extend_hash,
    kernel,
)
from phraseloom.plugins.extractors.word_table import FLOOR, NULL, WordTable, check_entries, look_up

_CHOICES = 3
"""Words tried in each slot."""

_CHOICE = np.dtype([("word", np.int32), ("probability", np.float32)])
_KEPT = np.dtype(
    [("key", np.uint64), ("merit", np.float64), ("template", np.int64), ("scores", np.float64, 3)]
)


class Templates(NamedTuple):
    slots: Ragged  # int32: the class of each target word
    sources: Ragged  # the source end of each link
    targets: Array  # beside those
    scores: Array  # float32: the log probability, given the source classes

    @classmethod
    def of(cls, slots: Ragged, links: Links, scores: Array) -> Templates:
        return cls(slots, Ragged(links.source, links.offsets), links.target, scores)


class _Fillers(NamedTuple):
    """The translations of each source word, and of `NULL`: by their classes, and then likeliest first."""

    words: Ragged  # int32, in row `source word + 1`
    classes: Array  # beside those
    probabilities: Array
    entries: Records  # for `look_up`


class Filled(NamedTuple):
    """Translations of spans."""

    span: Array
    template: Array
    words: Ragged
    scores: Array  # [translations, 3]: logs for the template, the target words and the source words


class _Use(NamedTuple):
    """A template, laid over a span."""

    template: Int
    words: Array
    slots: Array
    sources: Array
    targets: Array


class _Room(NamedTuple):
    choices: Records  # _CHOICE[slot, rank], with probability 0 where there is none
    picks: Array  # [slot]: the rank that is being tried
    kept: Records  # _KEPT[span, place]
    words: Array  # [span, place, slot]


def learn_fillers(table: WordTable, sources: int, classes: Array) -> Learned:
    """What `fill` needs, given the number of source words and the class of each target word."""
    real = np.flatnonzero(table.target != NULL)
    order = real[np.lexsort((-table.of_target[real], classes[table.target[real]], table.source[real]))]
    sizes = np.bincount(table.source[order] + 1, minlength=sources + 1)
    words = Ragged.from_lengths(table.target[order], sizes)
    return _Fillers(words, classes[words.values], table.of_target[order], table.hashed())._asdict()


def check_fillers(learned: Learned, targets: int) -> None:
    """Check what `learn_fillers` gave, given the number of target words."""
    words, classes, probabilities, entries = _Fillers(**learned)
    check_below(words.values, targets)
    check_array(classes, np.int32, len(words.values))
    check_array(probabilities, np.float32, len(words.values))
    check_entries(entries)


def fill(templates: Templates, fillers: Learned, spans: Ragged, choices: Ragged, limit: int) -> Filled:
    """For each span of source words, the `limit` best different translations that its templates give."""
    longest = templates.slots.lengths.max(initial=1)
    kept, words = np.zeros((spans.size, limit), _KEPT), np.zeros((spans.size, limit, longest), np.int32)
    kept["merit"] = -np.inf
    room = _Room(np.zeros((longest, _CHOICES), _CHOICE), np.zeros(longest, np.int64), kept, words)
    _fill(templates, _Fillers(**fillers), spans, choices, room)
    is_used = kept["merit"] > -np.inf
    found = kept[is_used]
    lengths = templates.slots.lengths[found["template"]]
    targets = Ragged.from_lengths(words[is_used][np.arange(longest) < lengths[:, None]], lengths)
    return Filled(np.nonzero(is_used)[0], found["template"].copy(), targets, found["scores"])


@kernel
def _fill(templates: Templates, fillers: _Fillers, spans: Ragged, choices: Ragged, room: _Room) -> None:
    for span in range(len(spans.offsets) - 1):
        for template in choices.values[choices.offsets[span] : choices.offsets[span + 1]]:
            links = slice(templates.sources.offsets[template], templates.sources.offsets[template + 1])
            use = _Use(
                template,
                spans.values[spans.offsets[span] : spans.offsets[span + 1]],
                templates.slots.values[
                    templates.slots.offsets[template] : templates.slots.offsets[template + 1]
                ],
                templates.sources.values[links],
                templates.targets[links],
            )
            has_more = _fits(fillers, use)
            for slot in range(len(use.slots)):
                has_more = has_more and _choose(fillers, use, slot, room.choices[slot])
            while has_more:
                _offer(fillers, use, templates.scores[template], room, span)
                has_more = _advance(room, len(use.slots))


@kernel(inline=True)
def _fits(fillers: _Fillers, use: _Use) -> bool:
    """Whether a template suits a span. It was found by a hash, which a model's maker is free to choose."""
    fits = len(use.words) > 0
    for word in use.words:
        fits &= word + 2 < len(fillers.words.offsets)
    for source in use.sources:
        fits &= source < len(use.words)
    return fits


@kernel
def _choose(fillers: _Fillers, use: _Use, slot: Int, best: Records) -> bool:
    """Find the words of a slot's class with the highest mean probability, and say whether there is any."""
    for choice in best:
        choice.word, choice.probability = NULL, 0
    is_linked = False
    for link in range(len(use.targets)):
        if use.targets[link] == slot:
            _consider(fillers, use, slot, np.int64(use.words[use.sources[link]]), best)
            is_linked = True
    if not is_linked:
        _consider(fillers, use, slot, np.int64(NULL), best)
    return bool(best[0].probability > 0)


@kernel
def _consider(fillers: _Fillers, use: _Use, slot: Int, source: Int, best: Records) -> None:
    """Rank one source word's translations. Once they are too weak, only another's can raise the mean."""
    place, end = fillers.words.offsets[source + 1], fillers.words.offsets[source + 2]
    high = end
    while place < high:
        middle = (place + high) >> 1
        place, high = (middle + 1, high) if fillers.classes[middle] < use.slots[slot] else (place, middle)
    while place < end and fillers.classes[place] == use.slots[slot]:
        if fillers.probabilities[place] <= best[_CHOICES - 1].probability:
            break
        word, total, links, is_new = fillers.words.values[place], 0.0, 0, True
        for link in range(len(use.targets)):
            if use.targets[link] == slot:
                total += look_up(fillers.entries, use.words[use.sources[link]], word).of_target
                links += 1
        probability = np.float32(total / links) if links else fillers.probabilities[place]
        for choice in best:
            is_new &= choice.word != word
        for choice in best:
            if is_new and probability > choice.probability:
                word, probability, choice.word, choice.probability = (
                    choice.word,
                    choice.probability,
                    word,
                    probability,
                )
        place += 1


@kernel(inline=True)
def _advance(room: _Room, slots: Int) -> bool:
    """Move on to the next way to pick a word for each slot, or back to the first if there is none."""
    for slot in range(slots):
        room.picks[slot] += 1
        if room.picks[slot] < _CHOICES and room.choices[slot, room.picks[slot]].probability > 0:
            return True
        room.picks[slot] = 0
    return False


@kernel
def _offer(fillers: _Fillers, use: _Use, score: Float, room: _Room, span: Int) -> None:
    """Keep the picked words if they beat the same from another template or, failing that, the weakest."""
    key, product = EMPTY_HASH, 1.0
    for slot in range(len(use.slots)):
        choice = room.choices[slot, room.picks[slot]]
        key, product = extend_hash(key, choice.word), product * choice.probability
    kept, place = room.kept[span], 0
    for other in range(len(kept)):
        if kept[place].key != key and (kept[other].key == key or kept[other].merit < kept[place].merit):
            place = other
    entry, forward = kept[place], math.log(product)
    if score + forward <= entry.merit:
        return
    reverse = _log_of_source(fillers.entries, use, room)
    if score + forward + reverse > entry.merit:
        entry.key, entry.merit, entry.template = key, score + forward + reverse, use.template
        entry.scores[0], entry.scores[1], entry.scores[2] = score, forward, reverse
        for slot in range(len(use.slots)):
            room.words[span, place, slot] = room.choices[slot, room.picks[slot]].word


@kernel(inline=True)
def _log_of_source(entries: Records, use: _Use, room: _Room) -> Float:
    """The lexical weight of the span, given the picked words. Without it, dropping a word would be free."""
    product = 1.0
    for position in range(len(use.words)):
        total, links = 0.0, 0
        for link in range(len(use.sources)):
            if use.sources[link] == position:
                slot = use.targets[link]
                total += look_up(
                    entries, use.words[position], room.choices[slot, room.picks[slot]].word
                ).of_source
                links += 1
        mean = total / links if links else look_up(entries, use.words[position], NULL).of_source
        product *= max(mean, FLOOR)
    return math.log(product)
