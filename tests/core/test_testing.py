"""Planted faults are caught, and their messages show the case."""

import itertools

import attrs
import numpy as np
import pytest

from phraseloom import registry
from phraseloom.api import (
    REFUSE,
    SOURCE_TREES,
    TARGET_TREES,
    Feature,
    Links,
    Mark,
    Marked,
    Marker,
    Parser,
    Ragged,
    Reranker,
    Segmenter,
    Steps,
    Tuner,
    push,
)
from phraseloom.plugins.aligners.agreement_hmm import AgreementHmm
from phraseloom.plugins.aligners.symmetrisers import Union
from phraseloom.plugins.decoders.cube import Cube
from phraseloom.plugins.extractors.consistent import ConsistentPhrases
from phraseloom.plugins.metrics.bleu import Bleu
from phraseloom.testing import ContractError, check, samples

COUNTER = itertools.count()


@pytest.fixture(autouse=True)
def unregistered(monkeypatch):
    monkeypatch.setattr(registry, "_unpackaged", {})


def stepping(compiled=False, **steps):
    class Planted(Feature):
        def steps(self, learned, batch):
            return Steps(np.zeros(100, np.int64), compiled=compiled, **steps)

    return Planted


def last_word_in_data(data, state, move):
    rises = move.words[0] > data[0] and move.previous_end > 0
    data[0] = move.words[-1]
    return rises, state


def history_in_data(data, state, move):
    """Right along any one path, and with distinct states for distinct histories."""
    data[0] = data[0] + 1 if move.previous_end else 0
    return float(data[0]), push(move.stacks, state, move.option)


def keeps_its_guess(data, state, move):
    return float(move.lead), state


def wraps_round(data, state, move):
    return (move.start + 1) << 62 > 0, state


def fractional(data, state, move):
    return 0, state + 0.5


def scribbles(data, state, move):
    move.words[0] = 0
    return 0, state


def forbids_with_infinity(data, state, move):
    return -np.inf if move.start < move.previous_end else 0, state


def caches_in_data(data, state, move):
    if not data[move.start]:
        data[move.start] = move.start + 1
    return float(data[move.start]), REFUSE if move.start > move.previous_end + 3 else state


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (
            stepping(True, option=last_word_in_data),
            r"equal futures(.|\n)*one history: +\[.*→(.|\n)*continuation: +\[",
        ),
        (stepping(option=history_in_data), "changed once other hypotheses"),
        (stepping(span=keeps_its_guess), "depends on move.lead"),
        (stepping(True, option=wraps_round), "compiled and uncompiled|compiled=False failed"),
        (stepping(True, option=fractional), "must be a whole number"),
        (stepping(option=scribbles), "wrote to move"),
        (stepping(span=forbids_with_infinity), "return REFUSE"),
    ],
)
def test_faulty_steps(plugin, message):
    with pytest.raises(ContractError, match=message):
        check(plugin)


def test_a_cache_in_data_and_a_refusal_are_no_faults():
    assert check(stepping(span=caches_in_data)) is None


def test_trees_are_made_up_for_a_plugin_that_needs_them():
    seen = set()

    class Syntactic(Feature):
        needs = (SOURCE_TREES, TARGET_TREES)

        def train(self, training):
            seen.update(training.corpus.provides)
            return {}

        def score_options(self, learned, batch):
            return batch.trees.heads.lengths[batch.options.sentence]

    check(Syntactic)
    assert seen == {SOURCE_TREES, TARGET_TREES}


class Misspelt(Feature):
    def score_pair(self, learned, table): ...


class MisspeltAfterTraining(Feature):
    def train(self, training):
        return {"size": 1}

    def step(self, learned, batch): ...


class OnlyTraining(Feature):
    def train(self, training):
        return {"size": 1}

    def judge(self, learned, table): ...


class MisspeltMetric(Bleu):
    def detail(self, totals): ...


class Unseeded(Feature):
    def score_pairs(self, learned, table):
        return table.counts

    def train(self, training):
        return {"noise": np.random.default_rng().random(3)}


class Unsavable(Feature):
    def train(self, training):
        return {"words": {"a", "b"}}

    def score_pairs(self, learned, table):
        return np.zeros(len(table))


class ChangedBySaving(Feature):
    def train(self, training):
        self.is_trained = True
        return {}

    def score_options(self, learned, batch):
        return np.full(len(batch.options.pair), hasattr(self, "is_trained"))


class KnownWordsOnly(Feature):
    def train(self, training):
        return {"counts": training.corpus.target.frequencies()}

    def score_pairs(self, learned, table):
        words = table.targets.ids
        return Ragged(learned["counts"][words.values], words.offsets).sums()[table.target]


class ByBatch(Feature):
    def score_options(self, learned, batch):
        return batch.options.sentence


class Scribbling(Feature):
    def train(self, training):
        return {"calls": np.zeros(1)}

    def score_options(self, learned, batch):
        learned["calls"] += 1


@attrs.frozen
class OddOption(Feature):
    words: frozenset[str] = frozenset("ab")


class Lowercasing(Segmenter):
    def split(self, learned, text):
        return text.map_words(lambda word: [word.lower()])

    def join(self, learned, text):
        return text


class Unescaped(Segmenter):
    def split(self, learned, text):
        return text.map_words(lambda word: [word[:4] + "~", word[4:]] if len(word) > 5 else [word])

    def join(self, learned, text):
        return text.map_sentences(lambda units: " ".join(units).replace("~ ", "").split())


class Merging(Parser):
    def parse(self, lines):
        return samples.RandomTrees().parse([line for line in lines if line])


class Overlong(Marker):
    def mark(self, learned, line):
        return Marked(line.text, (Mark(0, len(line.text) + 1),))


class FromOne(AgreementHmm):
    def train(self, training):
        learned, alignment = super().train(training)
        return learned, attrs.evolve(
            alignment, forward=attrs.evolve(alignment.forward, source=alignment.forward.source + 1)
        )


class Swapped(AgreementHmm):
    def train(self, training):
        learned, alignment = super().train(training)
        return learned, attrs.evolve(alignment, forward=alignment.reverse, reverse=alignment.forward)


class OneShort(Union):
    def combine(self, alignment, corpus):
        return Links.from_pairs([[]] * (len(corpus) - 1))


class Inclusive(ConsistentPhrases):
    def extract(self, training):
        found = super().extract(training)
        found.boxes["source_end"] -= 1
        return found


class Repeating(Cube):
    def search(self, batch, scoring, nbest):
        found = super().search(batch, scoring, 1)
        rows = np.repeat(np.arange(len(found.sentence)), nbest)
        return type(found)(
            found.sentence[rows],
            found.text.take(rows),
            found.options.take(rows),
            found.values[rows],
            found.scores[rows],
        )


class Skipping(Cube):
    def search(self, batch, scoring, nbest):
        found = super().search(batch, scoring, nbest)
        return attrs.evolve(found, options=found.options.keep(batch.options.start[found.options.values] > 0))


class WithoutPenalties(Cube):
    def search(self, batch, scoring, nbest):
        found = super().search(batch, scoring, 1)
        return attrs.evolve(found, scores=found.values @ scoring.weights)


class PerSentence(Reranker):
    def merits(self, batch, derivations):
        return np.zeros(len(batch.source))


class Upturned(Bleu):
    lower_is_better = True


class FirstAxis(Bleu):
    def score(self, totals):
        return totals[0] / np.maximum(totals[-1], 1)


class Restless(Tuner):
    def fit(self, candidates, weights, random, workers):
        return weights + next(COUNTER)


class Smoothing(Feature):
    def train(self, training):
        training.phrases.table.counts[:] += 1
        return {}


class Unlinking(ConsistentPhrases):
    def extract(self, training):
        training.alignment.scores[:] = 0
        return super().extract(training)


class InPlace(Tuner):
    def fit(self, candidates, weights, random, workers):
        weights[0] = 1
        return weights


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (Misspelt, "score_pair is no hook. The closest is 'score_pairs'"),
        (MisspeltAfterTraining, "step is no hook. The closest is 'steps'"),
        (OnlyTraining, "it scores nothing.* judge is no hook"),
        (MisspeltMetric, "detail is no hook. The closest is 'details'"),
        (Unseeded, r"twice with one seed.*\n.*noise"),
        (Unsavable, "learned a set"),
        (ChangedBySaving, "a saved model translates differently"),
        (KnownWordsOnly, "translating '.*' failed. IndexError"),
        (ByBatch, "batched with"),
        (Scribbling, "changed `learned`"),
        (OddOption, "saving its options"),
        (Lowercasing, r"doesn't undo split.\n +line: "),
        (Unescaped, r"doesn't undo split.\n +line: .*~"),
        (Merging, "one for each line"),
        (Overlong, "outside its line"),
        (FromOne, r"`forward` has a link outside its pair.\n +pair: .* \|\|\| "),
        (Swapped, "each target word only once"),
        (OneShort, "combine needs a row for each pair"),
        (Inclusive, "half-open"),
        (Repeating, "differ in their words"),
        (Skipping, "cover each word"),
        (WithoutPenalties, "batch.penalties"),
        (PerSentence, "a finite number for each of"),
        (Upturned, "lower_is_better is True"),
        (FirstAxis, "last axis"),
        (Restless, "different results"),
        (Smoothing, r"changed the corpus, its links or the table.*\n.*counts"),
        (Unlinking, "changed the corpus or its links"),
        (InPlace, "changed the candidates or the weights"),
    ],
)
def test_faults_of_each_kind(plugin, message):
    with pytest.raises(ContractError, match=message):
        check(plugin)
