"""The small data on which plugins are checked."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from phraseloom.cli.demo import phrasebook
from phraseloom.corpus import Corpus
from phraseloom.hooks import Parser
from phraseloom.pipeline import Pipeline
from phraseloom.text import Text
from phraseloom.trees import SOURCE_TREES, TARGET_TREES, TREES, Tree, Trees

UNKNOWN = "zxqv"
"""A word that no corpus has."""

_ODD_PAIRS = [("no no no", "no no no"), ("nada", "nothing at all , I am afraid"), ("a lo mejor sí", "maybe")]
_LONG = 70
"""More words than an integer has bits."""


def corpus() -> Corpus:
    """A third of the phrasebook, and some lopsided and repetitive pairs."""
    return Corpus.from_pairs([*phrasebook("train")[::3], *_ODD_PAIRS])


def lines(text: Text, seed: int) -> list[str]:
    """Input in a text's language, simplest first: empty, short, with unknown words, shuffled and long."""
    random = np.random.default_rng(seed)
    sentences = [text[row][:8] for row in random.choice(np.flatnonzero(text.lengths), 8)]
    first, *_ = sentences
    plain = [word for words in text for word in words if word.isalpha()] or [UNKNOWN]
    made = [
        [],
        first[:1],
        *sorted(sentences, key=len),
        [UNKNOWN],
        [*first[:2], UNKNOWN, "7,5", "日本語", *first[2:]],
        random.choice(plain, 6).tolist(),
        random.choice(plain, _LONG).tolist(),
    ]
    return list(dict.fromkeys(map(" ".join, made)))


@attrs.frozen
class RandomTrees(Parser):
    """Gives each line a binary tree that depends only on the lengths of its words."""

    def parse(self, lines: Sequence[str]) -> Trees:
        return Trees.of(_random_tree(line.split()) for line in lines)


def _random_tree(words: list[str]) -> Tree:
    random = np.random.default_rng([len(words), *map(len, words)])
    heads, spans = [-1] * len(words), []

    def head_of(start: int, end: int) -> int:
        if end - start == 1:
            return start
        spans.append((start, end))
        middle = int(random.integers(start + 1, end))
        head, dependent = random.permutation([head_of(start, middle), head_of(middle, end)]).tolist()
        heads[dependent] = head
        return int(head)

    if words:
        head_of(0, len(words))
    tags = [("NOUN", "VERB", "ADP")[len(word) % 3] for word in words]
    relations = ["root" if head < 0 else "dep" for head in heads]
    return Tree(words, tags, words, heads, relations, spans, [("NP", "VP")[start % 2] for start, _ in spans])


def with_parser(pipeline: Pipeline) -> Pipeline:
    """A pipeline that takes plain lines even if it needs trees, whose words no segmenter may change."""
    if (_needs(pipeline, SOURCE_TREES) or _needs(pipeline, TREES)) and not pipeline.of_kind(Parser):
        pipeline = pipeline.add(RandomTrees)
    return pipeline.tokenized() if pipeline.of_kind(Parser) or _needs(pipeline, TARGET_TREES) else pipeline


def with_target_trees(pairs: Corpus, pipeline: Pipeline) -> Corpus:
    """A corpus that has target trees if the pipeline needs them."""
    if _needs(pipeline, TARGET_TREES) and pairs.target_trees is None:
        return pairs.with_trees(target=RandomTrees().parse(pairs.target.lines()))
    return pairs


def _needs(pipeline: Pipeline, need: str) -> bool:
    return any(need in plugin.needs for plugin in pipeline.plugins.values())
