"""Finding words in scripts that have no spaces, with no dictionary.

Training merges neighbours that occur together far more often than chance, in rounds, which gives a lexicon
with counts. Text is then cut into its most probable sequence of those words.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import count
from typing import NamedTuple

import numpy as np

from phraseloom.api import (
    Array,
    Int,
    Learned,
    ModelError,
    Ragged,
    Text,
    Vocabulary,
    kernel,
    lengths_of,
    number_keys,
    offsets_of,
)
from phraseloom.plugins.segmenters.edits import line_starts
from phraseloom.plugins.segmenters.scripts import EXTENDER, LETTER, UNSPACED, pattern

_UNSPACED = pattern(UNSPACED)
_SPACED = pattern(rf"(?<={UNSPACED})\ (?={UNSPACED})")
_LETTER = pattern(LETTER)
_KATAKANA = pattern(r"[\p{Katakana}ーｰﾞﾟ]")
_FOLLOWS = pattern(rf"[{EXTENDER}ー々ゝゞぁぃぅぇぉゃゅょะาำๅະາຳ]")
_LEADS = pattern(r"[เ-ไເ-ໄ\u17d2\u1039\u200d]")  # vowels written first, and signs that stack consonants

# Few Japanese or Chinese words are longer than two characters, and the phrase table learns those that are.
_WORD_LIKE = pattern(r"\p{Han}{2} | [\p{Hiragana}ー]+ | [^\p{Han}\p{Hiragana}\p{Katakana}\u200b]+ \u200b*")

_THRESHOLDS = (0.6, 0.5, 0.4, 0.3, 0.2, 0.2, 0.15)  # one for each round, so the surest merges come first
_MIN_COUNT = 10
_MAX_LENGTH = 16
_SAMPLE_RUNS = 250_000
_UNKNOWN_COST = 30.0


class Trie(NamedTuple):
    """A lexicon. Node 0 is the root, and the edge at place `e` of `edges.values` leads to node `e + 1`."""

    edges: Ragged  # int32: a row of code points, in order, for each node
    costs: Array  # float32[nodes]: the negative log probability of the word that ends here, or infinity


def is_tight(text: Text) -> bool:
    """Whether a text is mostly in unspaced scripts, and nobody has put spaces between its words."""
    sample = "\n".join(text.take(np.arange(0, len(text), len(text) // 300 + 1)).lines())
    unspaced = len(_UNSPACED.findall(sample))
    spaces = len(_SPACED.findall(sample))
    return 2 * unspaced > len(_LETTER.findall(sample)) and unspaced > 7 * spaces


def learn_lexicon(pieces: Vocabulary) -> Learned:
    """Learn words from those pieces that are runs of an unspaced script."""
    wanted = np.flatnonzero(pieces.where(_UNSPACED.match))
    sample = wanted[:: max(1, len(wanted) // _SAMPLE_RUNS)]
    string, letters = _spell([pieces.words[piece] for piece in sample.tolist()])
    text = _slice(string, letters, _may_cut(letters))
    for threshold in _THRESHOLDS:
        text = _merge(text, threshold)
    return _build_trie(text.vocabulary.words, text.frequencies())._asdict()


def split_runs(entries: Text, lexicon: Learned) -> Text:
    """Cut each run of an unspaced script into words, and leave other pieces as they are."""
    string, letters = _spell(entries.vocabulary.words)
    cuts = _may_cut(letters) & np.repeat(entries.vocabulary.where(_UNSPACED.match), letters.lengths)
    cuts = np.append(cuts | line_starts(letters), True)
    trie = _load_trie(lexicon)
    chosen = np.zeros(len(cuts), np.bool_)
    _choose_cuts(trie, letters, cuts, np.zeros(len(cuts)), np.zeros(len(cuts), np.int64), chosen)
    return entries.expand(_slice(string, letters, chosen[:-1]))


def _spell(words: list[str]) -> tuple[str, Ragged]:
    """Words as one string, and as rows of code points."""
    string = "".join(words)
    points = np.frombuffer(bytearray(string, "utf-32-le", "surrogatepass"), "<i4")
    return string, Ragged.from_lengths(points, lengths_of(words))


def _may_cut(letters: Ragged) -> Array:
    """Whether a word may start at each letter: not inside a syllable's cluster or a run of katakana."""
    numbers, firsts = number_keys(letters.values.astype(np.int64))
    alphabet = Vocabulary(map(chr, letters.values[firsts].tolist()))
    follows, leads, katakana = (alphabet.where(kind.match)[numbers] for kind in (_FOLLOWS, _LEADS, _KATAKANA))
    return line_starts(letters) | ~(follows | np.roll(leads, 1) | (katakana & np.roll(katakana, 1)))


def _slice(string: str, letters: Ragged, cuts: Array) -> Text:
    """A line for each row of letters, with a word starting at each cut."""
    bounds = np.flatnonzero(np.append(cuts, True))
    numbers, firsts = number_keys(Ragged(letters.values, bounds).hashes())
    words = (string[start:end] for start, end in zip(bounds[firsts].tolist(), bounds[firsts + 1].tolist()))
    return Text(Ragged(numbers, np.searchsorted(bounds, letters.offsets)), Vocabulary(words))


def _merge(text: Text, threshold: float) -> Text:
    """Merge neighbours whose normalised mutual information passes a threshold and is a local peak."""
    ids, words, counts = text.ids.values, text.vocabulary.words, text.frequencies()
    places = np.flatnonzero(~line_starts(text.ids))
    pairs, firsts = number_keys(ids[places - 1].astype(np.int64) << 32 | ids[places])
    left, right, together = ids[places[firsts] - 1], ids[places[firsts]], np.bincount(pairs)
    strength = np.log(together / counts[left] * len(ids) / counts[right]) / np.log(len(ids) / together)
    strong = np.flatnonzero((together >= _MIN_COUNT) & (strength >= threshold))

    index = defaultdict(count(len(words)).__next__, text.vocabulary.index)
    merged = np.full(len(together), -1, np.int32)
    for pair, first, second in zip(strong.tolist(), left[strong].tolist(), right[strong].tolist()):
        word = words[first] + words[second]
        if len(word) <= _MAX_LENGTH and _WORD_LIKE.fullmatch(word):
            merged[pair] = index[word]

    scores = np.zeros(len(ids) + 1, np.float32)
    scores[places] = np.where(merged >= 0, strength, 0).astype(np.float32)[pairs]
    wins = np.zeros(len(ids), np.bool_)
    wins[1:] = (scores[1:-1] > scores[:-2]) & (scores[1:-1] >= scores[2:])
    values = ids.copy()
    values[np.flatnonzero(wins) - 1] = merged[pairs[wins[places]]]
    return Text(Ragged(values, text.ids.offsets).keep(~wins), Vocabulary(index))


def _build_trie(words: list[str], counts: Array) -> Trie:
    costs = dict(zip(words, np.log((counts.sum() + 1) / (counts + 0.1)).tolist()))
    starts = {word[:end] for word in words if len(word) <= _MAX_LENGTH for end in range(1, len(word) + 1)}
    nodes = Vocabulary(["", *sorted(starts, key=lambda start: (len(start), start))])
    children = np.bincount(nodes.find(node[:-1] for node in nodes.words[1:]), minlength=len(nodes))
    edges = Ragged(np.array([ord(node[-1]) for node in nodes.words[1:]], np.int32), offsets_of(children))
    return Trie(edges, np.array([costs.get(node, np.inf) for node in nodes.words], np.float32))


def _load_trie(lexicon: Learned) -> Trie:
    """A saved trie, checked so that the kernel stays inside its arrays."""
    letters, offsets = lexicon["edges"]
    edges = Ragged(np.array(letters, np.int32), np.array(offsets, np.int64))
    trie = Trie(edges, np.array(lexicon["costs"], np.float32))
    nodes = len(edges.values) + 1
    if edges.size != nodes or len(trie.costs) != nodes or offsets.min() < 0 or offsets.max() >= nodes:
        raise ModelError("words: the model's lexicon is damaged")
    return trie


@kernel(inline=True)
def _child(edges: Ragged, node: Int, letter: Int) -> Int:
    """The node that a letter leads to, or 0."""
    low, high = edges.offsets[node], edges.offsets[node + 1]
    while low < high:
        middle = (low + high) >> 1
        if edges.values[middle] == letter:
            return middle + 1
        if edges.values[middle] < letter:
            low = middle + 1
        else:
            high = middle
    return 0


@kernel
def _choose_cuts(trie: Trie, letters: Ragged, cuts: Array, costs: Array, ends: Array, chosen: Array) -> None:
    """Choose the cheapest of the allowed cuts. `costs` and `ends` hold the best way on from each letter."""
    for row in range(len(letters.offsets) - 1):
        first, last = letters.offsets[row], letters.offsets[row + 1]
        next_cut = last
        for start in range(last - 1, first - 1, -1):
            if not cuts[start]:
                continue
            costs[start], ends[start] = costs[next_cut] + _UNKNOWN_COST, next_cut
            next_cut, node = start, np.int64(0)
            for end in range(start + 1, last + 1):
                node = _child(trie.edges, node, letters.values[end - 1])
                if node == 0:
                    break
                if cuts[end] and trie.costs[node] + costs[end] < costs[start]:
                    costs[start], ends[start] = trie.costs[node] + costs[end], end
        while first < last:
            chosen[first] = True
            first = ends[first]
