import attrs
import numpy as np
import pytest

from phraseloom.api import Derivations, InputError, PipelineError, Ragged, Text, Tuner, Workers
from phraseloom.plugins.metrics.bleu import Bleu
from phraseloom.plugins.metrics.chrf import Chrf
from phraseloom.plugins.metrics.ter import Ter
from phraseloom.plugins.tuners.mert import Mert
from phraseloom.plugins.tuners.mira import Mira
from phraseloom.tuning import tune

TUNERS = [Mira(nbest=10), Mert(nbest=10)]
START = np.array([0.1, 1.0, -0.5, 0.3])


class Toy:
    """A decoder that searches 60 damaged copies of each reference.

    Its features are a noisy count of right words, noise, length, and a constant.
    """

    def __init__(self, sentences=80):
        random = np.random.default_rng(0)
        self.references = [[f"w{word}" for word in random.integers(50, size=10)] for _ in range(sentences)]
        self.outputs, values = [], []
        for reference in self.references:
            for _ in range(60):
                kept = reference[: random.integers(7, 11)]
                wrong = random.random(len(kept)) < random.random()
                self.outputs.append(["x" if bad else word for word, bad in zip(kept, wrong)])
                values.append([random.normal() - wrong.sum(), 3 * random.normal(), len(kept), 1])
        self.values = np.array(values)
        self.calls = 0

    def __call__(self, weights, nbest):
        self.calls += 1
        scores = (self.values @ weights).reshape(-1, 60)
        rows = (np.argsort(-scores, kind="stable")[:, :nbest] + 60 * np.arange(len(scores))[:, None]).ravel()
        text = Text.from_sentences(self.outputs[row] for row in rows)
        options = Ragged.from_rows([[]] * len(rows))
        return Derivations((rows // 60).astype(np.int32), text, options, self.values[rows], scores.flat[rows])

    def score(self, metric, weights):
        best, references = self(weights, 1), Text.from_sentences(self.references)
        return float(metric.score(metric.statistics(best.text, best.sentence, [references]).sum(axis=0)))

    def tune(self, tuner, metrics, weights=START, jobs=1):
        return tune(self, Text.from_sentences(self.references), weights, tuner, metrics, 1, Workers(jobs))


@pytest.mark.parametrize("tuner", TUNERS)
@pytest.mark.parametrize("metrics", [[Bleu(), Chrf(weight=0)], [Ter()], [Chrf(), Ter(weight=2)]])
def test_tuning_nears_the_ideal_weights_and_reports_what_they_decode(tuner, metrics):
    toy = Toy()
    tuned = toy.tune(tuner, metrics)
    assert tuned.scores == pytest.approx([toy.score(metric, tuned.weights) for metric in metrics])
    shortfall = toy.score(metrics[0], np.array([1, 0, 0.8, 0])) - tuned.scores[0]
    assert (-shortfall if metrics[0].lower_is_better else shortfall) < 2
    assert np.abs(tuned.weights).sum() == pytest.approx(np.abs(START).sum())


@pytest.mark.parametrize("tuner", TUNERS)
def test_any_number_of_workers_gives_the_same_weights(tuner):
    one, three = (Toy().tune(tuner, [Bleu()], jobs=jobs).weights for jobs in (1, 3))
    assert one.tobytes() == three.tobytes()


@pytest.mark.parametrize("tuner", TUNERS)
@pytest.mark.parametrize("reference", [["nothing", "shared"], []])
def test_without_signal_the_weights_stay_and_a_notice_says_so(tuner, reference, caplog):
    toy = Toy(5)
    toy.references = [reference] * 5
    tuned = toy.tune(tuner, [Bleu()])
    assert tuned.weights.tolist() == START.tolist()
    assert "Nothing improved" in caplog.text


@pytest.mark.parametrize("tuner", TUNERS)
@pytest.mark.parametrize("sentences", [1, 20])
def test_tuning_can_start_from_zero(tuner, sentences):
    toy = Toy(sentences)
    tuned = toy.tune(tuner, [Bleu()], np.zeros(4))
    assert tuned.scores[0] >= toy.score(Bleu(), np.zeros(4))
    assert np.isfinite(tuned.weights).all()


def test_tuning_needs_an_aim_and_a_dev_set():
    with pytest.raises(PipelineError, match="metric"):
        Toy(1).tune(Mira(), [Bleu(weight=0)])
    with pytest.raises(InputError, match="empty"):
        Toy(0).tune(Mira(), [Bleu()])


class Cliff(Toy):
    """Its output is empty once the second weight is below the third, which no list gives a hint of."""

    def __call__(self, weights, nbest):
        found = super().__call__(weights, nbest)
        if weights[1] >= weights[2]:
            return found
        return attrs.evolve(found, text=Text.from_lines([""] * len(found.text)))


@pytest.mark.parametrize("tuner", TUNERS)
def test_a_round_that_collapses_is_not_the_result(tuner):
    toy = Cliff()
    tuned = toy.tune(tuner, [Bleu()])
    assert tuned.scores[0] == pytest.approx(toy.score(Bleu(), tuned.weights))
    assert tuned.scores[0] > toy.score(Bleu(), START)


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_useless_weights_from_a_tuner_never_reach_the_decoder(value):
    class Broken(Tuner):
        def fit(self, candidates, weights, random, workers):
            return np.full_like(weights, value)

    toy = Toy(5)
    tuned = toy.tune(Broken(), [Bleu()])
    assert (toy.calls, tuned.weights.tolist()) == (1, START.tolist())


@pytest.mark.parametrize("tuner", TUNERS)
def test_the_scale_of_the_starting_weights_does_not_matter(tuner):
    small, large = (Toy().tune(tuner, [Bleu()], START * scale).weights for scale in (1, 64))
    assert large == pytest.approx(small * 64)


@pytest.mark.parametrize("rounds", [1, 2])
def test_the_dev_set_is_translated_no_more_often_than_allowed(rounds):
    toy = Toy()
    toy.tune(Mira(nbest=10, rounds=rounds), [Bleu()])
    assert toy.calls == rounds
