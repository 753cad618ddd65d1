import math

import numpy as np
import pytest
from sacrebleu.metrics import BLEU

from phraseloom import Corpus, Pipeline
from phraseloom.plugins.decoders.cube import Cube
from phraseloom.plugins.decoders.mbr import Mbr
from toys import listed_model


@pytest.mark.parametrize(
    ("unknown", "expected"), [("copy", "x zed 4th !"), ("drop", "x 4th !"), ("mark", "x UNKzed 4th !")]
)
def test_unknown_words(unknown, expected):
    assert (
        listed_model({("a", "x"): 1}, "distortion", Cube(unknown=unknown)).translate("a zed 4th !")
        == expected
    )


def test_links_follow_the_reordering(phrasebook_model):
    translation = phrasebook_model.explain("La maleta roja")
    assert (translation.text, translation.links) == ("The red suitcase", [(0, 0), (2, 1), (1, 2)])


def test_minimum_bayes_risk_ranks_by_expected_bleu():
    beliefs = {"p q r s t": 0.3, "a b c d e": 0.25, "a b c d f": 0.24, "a b c g f": 0.21}
    bleu = BLEU(smooth_method="add-k", smooth_value=1, effective_order=True)
    gain = {h: sum(p * bleu.sentence_score(h, [r]).score for r, p in beliefs.items()) for h in beliefs}
    model = listed_model({("x", text): p for text, p in beliefs.items()}, "cube", Mbr())
    assert [t.text for t in model.nbest("x", 3)] == sorted(gain, key=gain.get, reverse=True)[:3]
    assert model.translate(["x", "", "x"]) == ["a b c d f", "", "a b c d f"]
    assert model.explain("x").score == pytest.approx(math.log(0.24))


@pytest.mark.parametrize(("rotation", "limit"), [(0, 6), (3, 12), (25, 16)])
def test_the_distortion_limit_follows_the_links(rotation, limit, tmp_path):
    size = 2 * rotation or 5
    order = np.roll(np.arange(size), rotation)
    (tmp_path / "links").write_text(" ".join(f"{i}-{j}" for j, i in enumerate(order)))
    pipeline = Pipeline(
        ["given-links", "consistent-phrases", "distortion", "cube"],
        {"given-links": {"path": tmp_path / "links"}},
    )
    model = pipeline.train(Corpus.from_pairs([("a " * size, "b " * size)]))
    assert model.learned["distortion"] == {"limit": limit}
