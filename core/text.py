"""Sentences as arrays of word numbers. Strings stop here."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, count, islice, pairwise, repeat

import attrs
import numpy as np

from phraseloom.arrays import Array, Ragged, lengths_of
from phraseloom.errors import InputError
from phraseloom.limits import LARGEST_VOCABULARY


class Vocabulary:
    """Distinct words, numbered from 0. A word is never empty and holds no whitespace.

    No word is special: `<s>` and `NULL` are words like any other.
    """

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words = list(words)

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, number: int) -> str:
        return self.words[number]

    def spell(self, numbers: Array) -> list[str]:
        """The word of each number."""
        return list(map(self.words.__getitem__, numbers.tolist()))

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.words, count()))

    def find(self, words: Iterable[str]) -> Array:
        """The int32 number of each word, or -1 for one that isn't here."""
        return np.fromiter(map(self.index.get, words, repeat(-1)), np.int32)

    def where(self, test: Callable[[str], object]) -> Array:
        """Whether each word passes a test."""
        return np.fromiter(map(bool, map(test, self.words)), np.bool_, len(self))


class _Extended(Vocabulary):
    """A large vocabulary and a few more words, joined only if someone asks for the whole list."""

    def __init__(self, base: Vocabulary, added: list[str]) -> None:
        self._base, self._added = base, added

    def __len__(self) -> int:
        return len(self._base) + len(self._added)

    def __getitem__(self, number: int) -> str:
        return self._base[number] if number < len(self._base) else self._added[number - len(self._base)]

    def spell(self, numbers: Array) -> list[str]:
        base, added, size = self._base.words, self._added, len(self._base)
        return [base[number] if number < size else added[number - size] for number in numbers.tolist()]

    @cached_property
    def words(self) -> list[str]:  # type: ignore[override]
        return self._base.words + self._added


@attrs.frozen(eq=False)
class Text:
    """Sentences or phrases: one int32 array of word numbers with offsets, and the words."""

    ids: Ragged
    vocabulary: Vocabulary

    @classmethod
    def from_lines(cls, lines: Iterable[str], name: str = "The text") -> Text:
        """Split lines at runs of Unicode whitespace. Composed and decomposed accents give the same word."""
        text = cls.from_sentences(map(str.split, lines), name)
        if all(map(partial(unicodedata.is_normalized, "NFC"), text.vocabulary.words)):
            return text
        return text.map_words(lambda word: [unicodedata.normalize("NFC", word)])

    @classmethod
    def from_line(cls, line: str, vocabulary: Vocabulary) -> Text:
        """`from_lines([line]).within(vocabulary)`, in the few microseconds that one line needs."""
        known, added = vocabulary.index, dict[str, int]()
        ids = [
            known[word] if word in known else added.setdefault(word, len(known) + len(added))
            for word in unicodedata.normalize("NFC", line).split()
        ]
        return cls(
            Ragged(np.array(ids, np.int32), np.array([0, len(ids)])), _Extended(vocabulary, list(added))
        )

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sequence[str]], name: str = "The text") -> Text:
        """Number the words of sentences that are already split, in order of first appearance.

        `name` is what an error calls them.
        """
        index: dict[str, int] = defaultdict(count().__next__)
        parts = [Ragged.from_rows([])]
        remaining = iter(sentences)
        while block := list(islice(remaining, 512)):
            ids = np.fromiter(map(index.__getitem__, chain.from_iterable(block)), np.int32)
            parts.append(Ragged.from_lengths(ids, lengths_of(block)))
            if len(index) > LARGEST_VOCABULARY:
                raise InputError(
                    f"{name} has over {LARGEST_VOCABULARY:,} distinct words, which is the limit."
                )
        return cls(Ragged.concatenate(parts), Vocabulary(index))

    @classmethod
    def concatenate(cls, parts: Sequence[Text]) -> Text:
        """The sentences of several texts, with their vocabularies merged."""
        words = cls.from_sentences(part.vocabulary.words for part in parts)
        ids = [part.renumber(words.ids.row(row), words.vocabulary).ids for row, part in enumerate(parts)]
        return cls(Ragged.concatenate(ids), words.vocabulary)

    def __len__(self) -> int:
        return self.ids.size

    def __getitem__(self, index: int) -> list[str]:
        return [self.vocabulary[word] for word in self.ids.row(range(len(self))[index]).tolist()]

    def __iter__(self) -> Iterator[list[str]]:
        words = self.vocabulary.spell(self.ids.values)
        return (words[start:end] for start, end in pairwise(self.ids.offsets.tolist()))

    @property
    def lengths(self) -> Array:
        return self.ids.lengths

    def lines(self) -> list[str]:
        return list(map(" ".join, self))

    def frequencies(self) -> Array:
        """How often each word of the vocabulary occurs."""
        return np.bincount(self.ids.values, minlength=len(self.vocabulary))

    def count(self, test: Callable[[str], object]) -> Array:
        """How many words of each sentence pass a test, which sees each distinct word once."""
        return Ragged(self.vocabulary.where(test)[self.ids.values], self.ids.offsets).sums()

    def take(self, rows: Array | range) -> Text:
        """Some of the sentences, with the same vocabulary."""
        return Text(self.ids.take(rows), self.vocabulary)

    def renumber(self, numbers: Array, vocabulary: Vocabulary) -> Text:
        """The same sentences, with word `w` as word `numbers[w]` of another vocabulary."""
        return Text(Ragged(numbers.astype(np.int32)[self.ids.values], self.ids.offsets), vocabulary)

    def compact(self) -> Text:
        """The same sentences with only the words that occur, numbered in order of first appearance."""
        size = len(self.ids.values)
        first = np.full(len(self.vocabulary), size)
        np.minimum.at(first, self.ids.values, np.arange(size))
        used = np.flatnonzero(first < size)
        used = used[np.argsort(first[used])]
        first[used] = np.arange(len(used))
        return self.renumber(first, Vocabulary(self.vocabulary.spell(used)))

    def within(self, vocabulary: Vocabulary) -> Text:
        """The same sentences numbered as in `vocabulary`. Words that it lacks take the numbers after it."""
        numbers = vocabulary.find(self.vocabulary.words)
        new = np.flatnonzero(numbers < 0)
        if len(new):
            numbers[new] = np.arange(len(new)) + len(vocabulary)
            vocabulary = _Extended(vocabulary, self.vocabulary.spell(new))
        return self.renumber(numbers, vocabulary)

    def map_words(self, replace: Callable[[str], Sequence[str]]) -> Text:
        """Replace each word by any number of words. `replace` sees each distinct word once."""
        return self.expand(Text.from_sentences(map(replace, self.vocabulary.words)))

    def expand(self, entries: Text) -> Text:
        """Replace word `w` by sentence `w` of another text."""
        parts = entries.ids.take(self.ids.values)
        return Text(Ragged(parts.values, parts.offsets[self.ids.offsets]), entries.vocabulary)

    def map_sentences(self, replace: Callable[[list[str]], Sequence[str]]) -> Text:
        """Replace each sentence by another."""
        return Text.from_sentences(map(replace, self))
