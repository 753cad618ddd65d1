"""Both decoders against worked numbers, and against brute force with every feature scored independently."""

import math
import random

import attrs
import numpy as np
import pytest

from phraseloom import Corpus, Pipeline
from phraseloom.api import PAIR_SCORES, REFUSE, Feature, Reordering, Steps, Text
from phraseloom.cli.demo import phrasebook
from phraseloom.plugins.decoders import beam
from phraseloom.plugins.decoders.chart import Chart, fill_future
from phraseloom.plugins.decoders.cube import Cube
from phraseloom.plugins.decoders.space import Room, Space
from phraseloom.plugins.decoders.stack import Stack
from phraseloom.plugins.features.ngram_lm import write_arpa
from phraseloom.plugins.reordering.distortion import Distortion
from phraseloom.scoring import Scoring
from phraseloom.source import Source
from toys import UNPRUNED, Bigrams, listed_model

decoders = pytest.mark.parametrize("decoder", [Cube, Stack])

KOEHN = {
    ("a", "x"): 0.6,
    ("a", "w"): 0.4,
    ("b", "y"): 0.5,
    ("c", "z"): 0.8,
    ("b c", "z y"): 0.3,
    ("a b", "x y"): 0.2,
}
LIKELY = ("# x", "x z", "z y", "y #")


@decoders
@pytest.mark.parametrize("compiled", [True, False])
def test_worked_example(decoder, compiled):
    plugins = Bigrams(LIKELY, compiled), Distortion(limit=None), decoder(**UNPRUNED)
    first, second = listed_model(KOEHN, *plugins, distortion=math.log(2)).nbest("a b c", 2)
    assert (first.text, first.score) == ("x z y", pytest.approx(-4.4874, abs=1e-4))
    assert [(phrase.start, phrase.end) for phrase in first.phrases] == [(0, 1), (1, 3)]
    assert (second.text, second.score) == ("w z y", pytest.approx(-8.1117, abs=1e-4))


@attrs.frozen
class ContextFree(Bigrams):
    def estimate_pairs(self, learned, table):
        phrases = [table[row][1] for row in range(len(table))]
        return [
            math.log(0.1 * (1 if len(p) == 1 else 0.5 if " ".join(p) in LIKELY else 0.1)) for p in phrases
        ]


def test_worked_future_costs():
    model = listed_model(KOEHN, ContextFree(LIKELY), Cube())
    translator = model.translator
    weights = translator.vector(model.weights)
    batch, _ = translator.search(Source(Text.from_lines(["a b c"])), weights, 1)
    chart = Chart.of(batch, Scoring(batch, translator.features, weights))
    fill_future(chart, 0)
    found = [chart.future[span] for span in [(0, 1), (1, 2), (2, 3), (0, 2), (1, 3), (0, 3)]]
    # F(0, 2) and F(0, 3) are splits; F(1, 3) is the phrase "b c".
    assert found == pytest.approx([-2.8134, -2.9957, -2.5257, -5.8091, -4.1997, -7.0131], abs=1e-4)


@attrs.frozen
class LateStart(Feature):
    """Scores options: where each starts, times the length of its translation."""

    def score_options(self, learned, batch):
        return batch.options.start * batch.targets.lengths[batch.options.pair]


def random_model(seed, decoder):
    rng = random.Random(seed)
    sources = [rng.choices("abcd", k=rng.randint(1, 4)) for _ in range(9)]
    targets = [
        [rng.choice([word.upper(), "X"]) for word in rng.sample(words, len(words))] for words in sources
    ]
    options = {
        "ngram-lm": {"order": rng.randint(1, 4)},
        "distortion": {"limit": rng.choice([None, 0, 1, 2, 3])},
        "consistent-phrases": {"max_length": 3},
        "lexicalised-reordering": {
            "model": rng.choice(["word", "phrase", "hierarchical"]),
            "orientations": rng.choice(["msd", "mslr"]),
        },
    }
    plugins = [
        "agreement-hmm",
        "phrase-probability",
        "word-penalty",
        *options,
        LateStart,
        decoder(**UNPRUNED),
    ]
    corpus = Corpus(Text.from_sentences(sources), Text.from_sentences(targets))
    model = Pipeline(plugins, options).train(corpus, cache=False)
    weights = {name: {key: rng.uniform(-0.5, 1) for key in table} for name, table in model.weights.items()}
    return attrs.evolve(model, weights=weights), [
        rng.choices("aabbccdde", k=rng.randint(1, 4)) for _ in range(3)
    ]


def read_arpa(model, path):
    write_arpa(model.learned["ngram-lm"], path)
    rows = [line.split("\t") for line in path.read_text().splitlines() if "\t" in line]
    return {tuple(row[1].split()): (float(row[0]), float(row[2]) if row[2:] else 0) for row in rows}


def log_probability(arpa, words):
    def last(gram):
        return arpa[gram][0] if gram in arpa else arpa.get(gram[:-1], (0, 0))[1] + last(gram[1:])

    words = ("<s>", *(word if (word,) in arpa else "<unk>" for word in words), "</s>")
    return math.log(10) * sum(last(words[:end]) for end in range(2, len(words) + 1))


def all_derivations(model, words):
    """Sequences of (start, end, row or None for a copy)."""
    limit, table = model.pipeline.plugins["distortion"].limit, model.table
    options = [
        (start, end, row)
        for start in range(len(words))
        for end in range(start + 1, len(words) + 1)
        for row in range(len(table))
        if table[row][0] == words[start:end]
    ]
    options += [(i, i + 1, None) for i in range(len(words)) if all(o[:2] != (i, i + 1) for o in options)]

    def complete(free, last):
        if not free:
            yield ()
        for start, end, row in options if free else ():
            near = limit is None or (
                abs(start - last) <= limit and (start == min(free) or end - min(free) <= limit)
            )
            if near and free >= set(range(start, end)):
                yield from (
                    ((start, end, row), *rest) for rest in complete(free - set(range(start, end)), end)
                )

    return complete(set(range(len(words))), 0)


def reordering_values(model, steps):
    plugin, learned = (
        model.pipeline.plugins["lexicalised-reordering"],
        model.learned["lexicalised-reordering"],
    )
    values = np.zeros((2, len(plugin.orientations)))

    def charge(side, row, monotone, swap, rightward):
        orientation = min(0 if monotone else 1 if swap else 2 + rightward, values.shape[1] - 1)
        if row is not None:
            values[side, orientation] += learned["distributions"][
                learned[("backward", "forward")[side]][row], orientation
            ]

    blocks, covered, last = [], set(), (0, 0, None)
    for start, end, row in steps:
        is_hierarchical = plugin.model == "hierarchical"
        left, right = blocks[-1] if is_hierarchical and blocks else last[:2]
        charge(0, row, start == right, end == left, start > right)
        monotone = start == last[1] or (is_hierarchical and start > last[1] and last[1] not in covered)
        swap = end == last[0] or (is_hierarchical and end < last[0] and last[0] - 1 not in covered)
        charge(1, last[2], monotone, swap, start > last[1])
        block = start, end
        while blocks and (blocks[-1][1] == block[0] or blocks[-1][0] == block[1]):
            block = min(blocks[-1][0], block[0]), max(blocks.pop()[1], block[1])
        blocks.append(block)
        covered |= set(range(start, end))
        last = start, end, row
    return values.ravel()


def brute_force(model, words, arpa):
    """The best score of each translation."""
    best = {}
    for steps in all_derivations(model, words):
        phrases = [words[start:end] if row is None else model.table[row][1] for start, end, row in steps]
        output = [word for phrase in phrases for word in phrase]
        rows = [row for *_, row in steps if row is not None]
        values = {
            "phrase-probability": model.learned["phrase-probability"][PAIR_SCORES][rows].sum(axis=0),
            "word-penalty": [-len(output)],
            "ngram-lm": [log_probability(arpa, output)],
            "distortion": [-sum(abs(b[0] - a[1]) for a, b in zip([(0, 0), *steps], steps))],
            "lexicalised-reordering": reordering_values(model, steps),
            "late-start": [sum(step[0] * len(phrase) for step, phrase in zip(steps, phrases))],
        }
        score = sum(np.dot(values[name], list(table.values())) for name, table in model.weights.items())
        score -= 100 * (len(steps) - len(rows))
        best[" ".join(output)] = max(score, best.get(" ".join(output), -math.inf))
    return best


@decoders
@pytest.mark.parametrize("seed", range(25))
def test_unpruned_search_equals_brute_force(decoder, seed, tmp_path):
    model, sentences = random_model(seed, decoder)
    arpa = read_arpa(model, tmp_path / "lm.arpa")
    lines = [" ".join(words) for words in sentences]
    for words, found, (best,) in zip(
        sentences, model.translations(lines, nbest=5000), model.translations(lines)
    ):
        expected = brute_force(model, words, arpa)
        assert {t.text: t.score for t in found} == pytest.approx(expected, abs=1e-3)
        assert [t.score for t in found] == pytest.approx(sorted(expected.values(), reverse=True), abs=1e-3)
        assert best.score == pytest.approx(found[0].score)
        for translation in found[:20]:
            assert sum(share.score for share in translation.shares) == pytest.approx(
                translation.score, abs=1e-4
            )


@pytest.mark.parametrize(
    "decoder", [Cube(beam=1), Cube(beam=3, threshold=0.01), Stack(beam=1), Stack(beam=4)]
)
def test_a_narrow_beam_still_covers_every_word_once(decoder, phrasebook_model):
    model = phrasebook_model.using(phrasebook_model.pipeline.add(decoder))
    rng = random.Random(0)
    words = [word for word in model.table.sources.vocabulary.words if word.isalpha()]
    lines = [" ".join(rng.choices(words, k=length)) for length in (1, 2, 7, 30, 70, 240)]
    units = model.translator.reader.source.split(Text.from_lines(lines))
    for length, (translation,) in zip(units.lengths, model.translations(lines)):
        covered = sorted(i for phrase in translation.phrases for i in range(phrase.start, phrase.end))
        assert covered == list(range(length))
        assert sum(share.score for share in translation.shares) == pytest.approx(translation.score, abs=1e-3)


@decoders
@pytest.mark.parametrize("scarce", Room._fields)
def test_room_grows_only_where_it_ran_out_and_changes_nothing(decoder, scarce, phrasebook_model, monkeypatch):
    model = phrasebook_model.using(phrasebook_model.pipeline.add(decoder(beam=5)))
    lines = ["hola", *(source for source, _ in phrasebook("test"))]
    expected, plenty, asked = list(model.translations(lines, nbest=3, jobs=1)), Room(4096, 4096, 4096), []
    with_room = Space.with_room
    monkeypatch.setattr(beam, "Room", lambda *_: plenty._replace(**{scarce: 5}))
    monkeypatch.setattr(Space, "with_room", lambda room, *rest: asked.append(room) or with_room(room, *rest))
    found = list(model.translations(lines, nbest=3, jobs=1))
    assert [[(t.text, t.score) for t in row] for row in found] == [
        [(t.text, t.score) for t in row] for row in expected
    ]
    assert len(asked) > 1
    assert {room._replace(**{scarce: 4096}) for room in asked} == {plenty}


def last_word_first(data, state, move):
    return (), REFUSE if move.previous_end == 0 and move.end < len(move.covered) else state


def nothing(data, state, move):
    return (), REFUSE


def constraint(step):
    class Constraint(Reordering):
        def weights(self):
            return {}

        def steps(self, learned, batch):
            return Steps(span=step)

    return Constraint


@decoders
@pytest.mark.parametrize(("step", "expected"), [(last_word_first, "z x x x"), (nothing, "x x x z")])
def test_a_stranded_search_lifts_the_limit_and_then_the_constraint(decoder, step, expected):
    model = listed_model({("a", "x"): 1, ("c", "z"): 1}, constraint(step), Distortion(limit=1), decoder)
    assert model.translate("a a a c") == expected


@decoders
def test_table_limit_keeps_the_best_options(decoder):
    entries = {("a", word): p for word, p in zip("pqrs", (0.2, 0.4, 0.1, 0.3))}
    assert [t.text for t in listed_model(entries, decoder(table_limit=3)).nbest("a", 9)] == ["q", "s", "p"]
