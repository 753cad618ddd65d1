"""Small plugins and models, written against the public API."""

import math

import attrs
import numpy as np

from phraseloom import Corpus, Pipeline
from phraseloom.api import BOX, Extractor, Feature, Links, Occurrences, Steps

UNPRUNED = {"beam": 1_000_000, "threshold": math.inf, "table_limit": 0}


@attrs.frozen
class WholeLines(Extractor):
    """Takes each pair of the corpus for a phrase pair."""

    def extract(self, training):
        corpus = training.corpus
        boxes = np.zeros(len(corpus), BOX)
        boxes["sentence"] = np.arange(len(corpus))
        boxes["source_end"], boxes["target_end"] = corpus.source.lengths, corpus.target.lengths
        return Occurrences(corpus, Links.from_pairs([[(0, 0)]] * len(corpus)), boxes)


@attrs.frozen
class Listed(Feature):
    """The log of a probability that is listed for each pair."""

    entries: tuple[str, ...] = ()  # "source|target|probability"

    def weights(self):
        return {"weight": 1.0}

    def score_pairs(self, learned, table):
        listed = {tuple(entry.split("|")[:2]): float(entry.split("|")[2]) for entry in self.entries}
        return np.log([listed.get(tuple(map(" ".join, table[row])), 1) for row in range(len(table))])


def bigram_step(table, previous, move):
    score = 0.0
    for word in move.words:
        score += table[previous, word]
        previous = word
    return score, previous


def bigram_end(table, previous, move):
    return table[previous, len(table) - 1]


@attrs.frozen
class Bigrams(Feature):
    """Listed bigrams have probability 0.5, and the rest 0.1. `#` is both ends of the sentence."""

    likely: tuple[str, ...] = ()
    compiled: bool = True

    def weights(self):
        return {"weight": 1.0}

    def steps(self, learned, batch):
        words = [*batch.targets.vocabulary.words, "#"]
        table = np.log([[0.5 if f"{a} {b}" in self.likely else 0.1 for b in words] for a in words])
        return Steps(table, len(words) - 1, option=bigram_step, finish=bigram_end, compiled=self.compiled)


def listed_model(entries, *plugins, **weights):
    """A model whose table is `{(source, target): probability}`. Features may be given one weight each."""
    listed = Listed(tuple(f"{source}|{target}|{p}" for (source, target), p in entries.items()))
    model = Pipeline([WholeLines, listed, *plugins]).train(Corpus.from_pairs(entries), cache=False)
    changed = {name: dict.fromkeys(model.weights[name], weight) for name, weight in weights.items()}
    return attrs.evolve(model, weights={**model.weights, **changed})
