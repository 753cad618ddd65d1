"""The plugin: what the search adds up, and what the network can learn."""

import functools
from itertools import combinations

import attrs
import numpy as np
import pytest
from scipy.special import expit, logsumexp
from threadpoolctl import threadpool_limits

from phrase_support import golden_training
from phraseloom import Corpus, Pipeline
from phraseloom.api import PipelineError, Workers
from phraseloom.plugins.features.neural import joint
from phraseloom.plugins.features.neural.examples import END, NOTHING, RARE, START
from phraseloom.plugins.features.neural.joint import NeuralJoint
from phraseloom.plugins.features.neural.order import REACH

PIPELINE = Pipeline.preset("default").tokenized().remove("mira", "word-sense").add(NeuralJoint, width=8)


@functools.cache
def golden_model():
    return PIPELINE.train(golden_training().corpus, jobs=1, cache=False)


class Plain:
    """The network on one sentence, a word at a time and with nothing worked out beforehand."""

    def __init__(self, model, line):
        self.learned, self.table = model.learned["neural-joint"], model.table
        self.p = {name: values.astype(float) for name, values in self.learned["parameters"].items()}
        self.source = [START, *self.ranks("source", line.split()), END]
        embedded = self.p["source"][self.source]
        padded = np.pad(embedded, ((1, 1), (0, 0)))
        inputs = self.layer("encoder", np.hstack([padded[:-2], embedded, padded[2:]]))
        quarters = np.split(inputs / np.sqrt(1 + inputs**2), 4, axis=1)
        forward, backward = self.means(*quarters[:2]), self.means(quarters[2][::-1], quarters[3][::-1])[::-1]
        self.encoded = embedded + np.hstack([forward, backward])

    def ranks(self, side, words):
        vocabulary = getattr(self.table, f"{side}s").vocabulary
        return [RARE if n < 0 else int(self.learned[side][n]) for n in vocabulary.find(words)]

    def layer(self, name, inputs):
        return inputs @ self.p[name][:-1] + self.p[name][-1]

    def means(self, values, gates):
        means = [values[0]]
        for value, share in zip(values[1:], (1 + gates[1:]) / 2):
            means.append(share * means[-1] + (1 - share) * value)
        return means

    def history(self, head, words):
        return self.layer(f"{head}-history", self.p["target"][([START] * 3 + words)[:-4:-1]].ravel())

    def words(self, head, hidden):
        return self.p[head] @ hidden.clip(0) + self.learned["priors"][head]

    def joint(self, before, anchor):
        return self.words(
            "joint", self.history("joint", before) + self.layer("joint-anchor", self.encoded[anchor])
        )

    def pair(self, head, first, second, more=0):
        hidden = self.layer(f"{head}-origin", self.encoded[first]) + self.layer(
            f"{head}-goal", self.encoded[second]
        )
        distance = self.p[f"{head}-distance"][REACH + np.clip(second - first, -REACH, REACH)]
        return self.p[f"{head}-output"][0] @ (hidden + distance + more).clip(0)

    def values(self, phrases):
        found = dict.fromkeys(NeuralJoint().weights(), 0.0)
        words, last = [], 0

        def jump(here):
            found["jump"] += self.pair("jump", last, here, self.history("jump", words))
            return here

        def rarity(word):
            return np.inf if word == RARE else word

        for phrase in phrases:
            start, said = phrase.start + 1, self.ranks("target", phrase.target)
            for i in range(len(phrase.source)):
                word = max((said[j] for k, j in phrase.links if k == i), key=rarity, default=NOTHING)
                found["lexical"] += self.words(
                    "lexical", self.layer("lexical-word", self.encoded[start + i])
                )[word]
            for j, word in enumerate(said):
                linked = {k for _, k in phrase.links}
                lender = min((k for k in linked if k >= j), default=max(linked))
                partners = [start + i for i, k in phrase.links if k == lender]
                last = jump(max(partners, key=lambda i: (rarity(self.source[i]), i)))
                found["joint"] += self.joint(words, last)[word]
                words.append(word)
            if not said:
                last = jump(start)
        found["joint"] += self.joint(words, jump(len(self.source) - 1))[END]
        found["rare"] = words.count(RARE)
        for earlier, later in combinations(phrases, 2):
            for i in range(earlier.start + 1, earlier.end + 1):
                for j in range(later.start + 1, later.end + 1):
                    kept, swapped = expit([self.pair("precedence", i, j), self.pair("precedence", j, i)])
                    found["precedence"] += (
                        (abs(i - j) <= REACH) * (kept + swapped) * min(np.log(kept / swapped), 0)
                    )
        return found


def golden_lines():
    lines = golden_training().corpus.source.lines()
    return [lines[0], lines[1], f"{lines[2]} unheard {lines[3]} {lines[4]}", "unheard", lines[0].split()[0]]


@pytest.mark.parametrize("unknown", ["copy", "drop"])
def test_the_search_adds_up_what_a_plain_forward_pass_gives(unknown):
    model = golden_model().using(PIPELINE.set("cube", unknown=unknown).set("distortion", limit=None))
    for line, translations in zip(golden_lines(), model.translations(golden_lines(), nbest=5)):
        for translation in translations:
            values = {
                share.name: share.value for share in translation.shares if share.feature == "neural-joint"
            }
            assert values == pytest.approx(Plain(model, line).values(translation.phrases), abs=1e-3)


def test_raw_scores_are_nearly_probabilities():
    model, sums = golden_model(), []
    for line in golden_training().corpus.source.lines()[:20]:
        plain = Plain(model, line)
        jumps = [plain.pair("jump", 0, here, plain.history("jump", [])) for here in range(len(plain.source))]
        sums.append([logsumexp(jumps), logsumexp(plain.joint([], np.argmax(jumps)))])
    assert np.abs(sums).mean(axis=0).max() < 0.7


def test_scores_have_the_same_bytes_in_any_batch():
    model, lines = golden_model(), golden_training().corpus.source.lines()[:30]
    assert [best.score for (best,) in model.translations(lines, jobs=1)] == [
        model.explain(line).score for line in lines
    ]


def test_training_gives_the_same_bytes_for_any_workers_and_blas_threads():
    def learned(threads, seed=0):
        with threadpool_limits(threads):
            training = attrs.evolve(golden_training(), workers=Workers(threads), seed=seed)
            return [
                values.tobytes() for values in NeuralJoint(effort=0.1).train(training)["parameters"].values()
            ]

    assert learned(1) == learned(3) != learned(1, seed=1)


def test_it_chooses_a_word_by_a_cue_that_is_too_far_for_phrases_and_n_grams():
    random = np.random.default_rng(0)

    def pair():
        cue, middle = random.integers(2), random.choice(30, 6, replace=False)
        source = ["bank", *(f"s{word}" for word in middle), ("water", "money")[cue]]
        return " ".join(source), " ".join(
            [("rive", "banque")[cue], *(f"t{word}" for word in middle), ("eau", "argent")[cue]]
        )

    model = PIPELINE.train(Corpus.from_pairs(pair() for _ in range(1000)), jobs=1, cache=False)
    sources, targets = map(list, zip(*(pair() for _ in range(20))))
    assert model.translate(sources) == targets
    assert model.using(PIPELINE.remove("neural-joint")).translate(sources) != targets


def test_a_corpus_too_large_to_read_once_is_sampled(monkeypatch):
    whole = NeuralJoint(width=8, effort=0.1).train(golden_training())
    monkeypatch.setattr(joint, "_MOST_WORDS", 300)
    sampled = NeuralJoint(width=8).train(golden_training())
    assert len(sampled["target"]) == len(whole["target"])
    assert 4 < len(sampled["parameters"]["target"]) < len(whole["parameters"]["target"]) / 2


@pytest.mark.parametrize("options", [{"width": 0}, {"width": 12}, {"effort": 0}, {"effort": float("nan")}])
def test_bad_options_are_refused(options):
    with pytest.raises(PipelineError, match=next(iter(options))):
        PIPELINE.set("neural-joint", **options)
