"""Candidates from strings that keep turning up in the same sentence pairs."""

from __future__ import annotations

import attrs
import numpy as np
import regex

from phraseloom.api import Array, Corpus, Learned, Ragged, Records, Text, Training, shards
from phraseloom.plugins.aligners.lexicon import Counts, sparse
from phraseloom.plugins.aligners.structural.hooks import CandidateFinder
from phraseloom.plugins.aligners.structural.runs import Translations, lengthened, matching, spelled

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_CHARACTERS, _WORDS = 6, 3
_WORDS_PER_SHARD = 50_000


@attrs.frozen(kw_only=True)
class SubstringCooccurrence(CandidateFinder):
    """Finds strings that share more sentence pairs than chance would have it, however words were split.

    A string has up to three words or, in a script without spaces, up to six characters. The confidence is
    χ² over the number of pairs. Of two strings, each must be the other's best partner.

    min_count: The fewest pairs that two strings must share.
    threshold: The least confidence.
    """

    min_count: int = attrs.field(default=3, validator=attrs.validators.ge(1))
    threshold: float = attrs.field(default=0.3, validator=[attrs.validators.ge(0), attrs.validators.le(1)])

    def train(self, training: Training) -> Learned:
        corpus = training.corpus
        is_unspaced = [_is_unspaced(text) for text in (corpus.source, corpus.target)]
        (keys, source), (target_keys, target) = map(
            self._frequent, (corpus.source, corpus.target), is_unspaced
        )
        counts, target_counts, by_pair = np.diff(source.indptr), np.diff(target.indptr), target.T.tocsr()

        def associate(rows: range) -> tuple[Array, Array, Array]:
            shared = (source[rows.start : rows.stop] @ by_pair).tocoo()
            enough = shared.data >= self.min_count
            ours, theirs = shared.row[enough] + rows.start, shared.col[enough]
            scores = phi_squared(shared.data[enough], counts[ours], target_counts[theirs], len(corpus))
            kept = (scores >= self.threshold) & _is_best(ours, scores)
            return ours[kept], theirs[kept], scores[kept]

        parts = training.workers.map(
            associate, shards(source @ np.diff(by_pair.indptr), 4e6), "Pairing strings"
        )
        ours, theirs, scores = map(np.concatenate, zip(*parts))
        kept = _is_best(theirs, scores)
        table = Translations.of(keys[ours[kept]], target_keys[theirs[kept]], scores[kept])
        return {"table": table._asdict(), "is_unspaced": is_unspaced}

    def find(self, learned: Learned, corpus: Corpus) -> Records:
        source, target = map(_strings, (corpus.source, corpus.target), learned["is_unspaced"])
        return matching(corpus, Translations(**learned["table"]).translate(source), target)

    def _frequent(self, text: Text, is_unspaced: bool) -> tuple[Array, Counts]:
        """The keys of the strings that are common enough, and for each a row with a one for each sentence."""
        keys, sentences = [], []
        for rows in shards(text.lengths, _WORDS_PER_SHARD):
            found = _strings(part := text.take(rows), is_unspaced)
            keys.append(found["key"].copy())
            sentences.append(part.ids.owners[found["start"]] + rows.start)
        order = np.argsort(every := np.concatenate(keys))
        distinct, firsts = np.unique(every[order], return_index=True)
        matrix = sparse(Ragged(np.concatenate(sentences)[order], np.append(firsts, len(order))), len(text))
        matrix.sum_duplicates()
        matrix.data[:] = 1
        common = np.flatnonzero(np.diff(matrix.indptr) >= self.min_count)
        return distinct[common], matrix[common]


def phi_squared(both: Array, first: Array, second: Array, total: int) -> Array:
    """χ² over the total, from how often two events occur together and in all. 0 unless they attract."""
    both, first, second = (np.asarray(counts, np.float64) for counts in (both, first, second))
    excess = np.maximum(both * total - first * second, 0)
    return np.asarray(excess**2 / np.maximum(first * second * (total - first) * (total - second), 1))


def _is_best(groups: Array, scores: Array) -> Array:
    best = np.zeros(groups.max(initial=0) + 1)
    np.maximum.at(best, groups, scores)
    return np.asarray(scores == best[groups])


def _is_unspaced(text: Text) -> bool:
    return bool(2 * text.count(_UNSPACED.match).sum() > len(text.ids.values))


def _strings(text: Text, is_unspaced: bool) -> Records:
    """A string that starts or ends inside a word spans all of it."""
    text = text.compact()
    pieces = Text.from_sentences(list(word) if is_unspaced else [word] for word in text.vocabulary.words)
    units, words = text.expand(pieces), pieces.ids.take(text.ids.values).owners
    found = spelled(units, lambda unit: [unit.casefold()] * any(map(str.isalnum, unit)))
    found = lengthened(found, units, _CHARACTERS if is_unspaced else _WORDS)
    found["start"], found["end"] = words[found["start"]], words[found["end"] - 1] + 1
    return found
