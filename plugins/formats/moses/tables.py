"""Reading Moses's text phrase tables and reordering tables."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phraseloom.api import (
    LONGEST_PHRASE,
    Array,
    InputError,
    Learned,
    Links,
    PhraseTable,
    Text,
    Vocabulary,
    Workers,
    counted,
    notice,
    number_keys,
    number_rows,
)
from phraseloom.plugins.features.phrase_probability import floored_log
from phraseloom.plugins.formats.moses.escapes import unescape
from phraseloom.plugins.formats.moses.fields import Block, Lines, read_fields

_SOURCE, _TARGET, _SCORES, _LINKS, _COUNTS = range(5)
_LINK = re.compile(r"[0-9]{1,4}-[0-9]{1,4}")


class _Entries(NamedTuple):
    """A row for each line of a phrase table."""

    sources: Text
    targets: Text
    links: Text  # whose words are like `0-1`
    scores: Array  # float32[lines, scores]: natural logs
    counts: Array
    lines: Array


def read_phrase_table(
    path: Path, weights: Array, longest: int, encoding: str, workers: Workers
) -> tuple[PhraseTable, Array]:
    """The pairs with at most `longest` source words, and their log scores, one for each weight.

    The translations of a phrase keep the file's order, which is what settles ties.
    """
    entries = _read_entries(path, len(weights), encoding, workers)
    sources, targets, links, scores, counts, lines = entries
    del entries
    source, sources = _distinct(sources)
    target, targets = _distinct(targets)
    pattern, links = _distinct(links)
    patterns = Links.from_pairs(map(_link, row) for row in links)
    for reach, phrase, phrases in zip(patterns.reaches(), (source, target), (sources, targets)):
        Lines(path, lines).refuse(
            reach[pattern] > phrases.lengths[phrase],
            lambda row: (
                f"the links {' '.join(links[pattern[row]])} don't fit phrases of "
                f"{len(sources[source[row]])} and {counted(len(targets[target[row]]), 'word')}."
            ),
        )

    spaced = _has_space(sources)[source] | _has_space(targets)[target]
    if spaced.any():
        notice(
            f"{path}: left out {counted(int(spaced.sum()), 'pair')} with whitespace inside a word, "
            f"first on line {lines[spaced.argmax()]}."
        )
    rows = np.flatnonzero(~spaced & (sources.lengths <= longest)[source])
    best = _best_of_each(rows, source[rows].astype(np.int64) << 32 | target[rows], scores, weights)
    if len(best) < len(rows):
        notice(f"{path}: left out {counted(len(rows) - len(best), 'repeat')} of pairs that score no better.")
    if not len(best):
        raise InputError(f"{path} has no phrase pair that can be used.")

    rows = best[np.argsort(source[best], kind="stable")]
    (source, sources), (target, targets) = _in_use(source[rows], sources), _in_use(target[rows], targets)
    return PhraseTable(sources, targets, patterns, source, target, pattern[rows], counts[rows]), scores[rows]


def read_reordering_table(
    path: Path, table: PhraseTable, width: int, encoding: str, workers: Workers
) -> Learned:
    """What `lexicalised-reordering` would have learned. A pair that the file lacks scores 0, as in Moses."""

    def read(block: Block) -> tuple[Array, Array, Array]:
        keys = _pair_keys(
            _hashes(block.column(_SOURCE), table.sources.vocabulary),
            _hashes(block.column(_TARGET), table.targets.vocabulary),
        )
        return keys, *number_rows(_scores(block, 2 * width).reshape(-1, width))

    keys = [_pair_keys(table.sources.ids.hashes()[table.source], table.targets.ids.hashes()[table.target])]
    choices, distributions, size = [], [np.zeros((1, width), np.float32)], 1
    for block_keys, numbers, distinct in read_fields(path, encoding, read, workers):
        keys.append(block_keys)
        choices.append(numbers.reshape(-1, 2) + size)
        distributions.append(distinct)
        size += len(distinct)
    numbers, distinct = number_rows(np.concatenate(distributions))
    rows = number_keys(np.concatenate(keys))[0][len(table) :]
    known = rows < len(table)
    if not known.any():
        notice(f"{path} has none of the phrase table's pairs, so its scores are all 0.")
    chosen = np.zeros((2, len(table)), np.int32)
    chosen[:, rows[known]] = numbers[np.concatenate(choices)[known]].T
    return {"distributions": distinct, "backward": chosen[0], "forward": chosen[1]}


def _read_entries(path: Path, width: int, encoding: str, workers: Workers) -> _Entries:
    def read(block: Block) -> _Entries:
        scores, lines = _scores(block, width), block.lines
        sources, targets, links = map(block.column, (_SOURCE, _TARGET, _LINKS))
        lines.refuse(sources.lengths == 0, lambda _: "the source phrase is empty.")
        for side in sources, targets:
            lines.refuse(
                side.lengths > LONGEST_PHRASE, lambda _: f"a phrase may have at most {LONGEST_PHRASE} words."
            )
            factored = side.vocabulary.where(lambda word: "|" in word)
            lines.refuse_words(side, factored, "'{}' has factors, which can't be imported. A bar is &#124;.")
        malformed = ~links.vocabulary.where(_LINK.fullmatch)
        lines.refuse_words(links, malformed, "expected a link such as 0-1, but found '{}'.")
        joint, counts = block.numbers(_COUNTS, skip=2), np.ones(len(scores), np.float32)
        counts[joint.lengths > 0] = joint.values[joint.offsets[:-1][joint.lengths > 0]]
        return _Entries(sources, targets, links, scores, counts, lines.numbers)

    sources, targets, links, *arrays = zip(*read_fields(path, encoding, read, workers))
    return _Entries(_words(sources), _words(targets), Text.concatenate(links), *map(np.concatenate, arrays))


def _scores(block: Block, width: int) -> Array:
    scores = block.numbers(_SCORES)
    block.lines.refuse(
        scores.lengths != width,
        lambda row: (
            f"expected 'source ||| target ||| scores' with {counted(width, 'score')}, "
            f"but found {scores.lengths[row]}."
        ),
    )
    return floored_log(scores.values).reshape(-1, width)


def _words(parts: tuple[Text, ...]) -> Text:
    """Some blocks' phrases as one text, unescaped."""
    text = Text.concatenate(parts)
    words = Text.from_sentences([list(map(unescape, text.vocabulary.words))])
    return text.renumber(words.ids.values, words.vocabulary)


def _link(spelling: str) -> tuple[int, int]:
    source, target = spelling.split("-")
    return int(source), int(target)


def _has_space(phrases: Text) -> Array:
    """Moses allows a no-break space in a word. Text here is split at one, so it has no such words."""
    spaced = phrases.vocabulary.where(lambda word: word.split() != [word])
    found = np.zeros(len(phrases), np.bool_)
    found[np.searchsorted(phrases.ids.offsets, np.flatnonzero(spaced[phrases.ids.values]), "right") - 1] = (
        True
    )
    return found


def _distinct(text: Text) -> tuple[Array, Text]:
    """Number the rows in order of their hashes, as lookup needs. Also gives what the numbers stand for."""
    _, firsts, numbers = np.unique(text.ids.hashes(), return_index=True, return_inverse=True)
    return numbers.astype(np.int32), text.take(firsts)


def _in_use(numbers: Array, phrases: Text) -> tuple[Array, Text]:
    """The same phrases, numbered without those that no row has."""
    used = np.bincount(numbers, minlength=len(phrases)) > 0
    if used.all():
        return numbers, phrases
    return np.cumsum(used, dtype=np.int32)[numbers] - 1, phrases.take(np.flatnonzero(used))


def _best_of_each(rows: Array, keys: Array, scores: Array, weights: Array) -> Array:
    """Of the rows that share a key, the one that scores highest. They stay in order."""
    numbers, _ = number_keys(keys)
    rivals = np.flatnonzero(np.bincount(numbers)[numbers] > 1)
    rivals = rivals[np.argsort(-scores[rows[rivals]] @ weights, kind="stable")]
    return np.delete(rows, np.delete(rivals, number_keys(keys[rivals])[1]))


def _hashes(phrases: Text, vocabulary: Vocabulary) -> Array:
    """The hash that each escaped phrase has in a table with this vocabulary."""
    return phrases.renumber(vocabulary.find(map(unescape, phrases.vocabulary.words)), vocabulary).ids.hashes()


def _pair_keys(source_hashes: Array, target_hashes: Array) -> Array:
    keys: Array = source_hashes + 3 * target_hashes
    return keys
