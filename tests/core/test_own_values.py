"""Merged extractors, and options that plugins propose."""

import attrs
import numpy as np
import pytest

from phraseloom import Corpus, Model, Pipeline
from phraseloom.api import Extractor, Feature, Links, Occurrences, PipelineError, Proposals, Text
from toys import WholeLines, listed_model


@attrs.frozen
class FirstLine(Extractor):
    def extract(self, training):
        found = WholeLines().extract(training)
        return Occurrences(found.corpus, found.links, found.boxes[:1], learned={"lines": 1})


@attrs.frozen
class ReadsFirstLine(Feature):
    def train(self, training):
        return {"seen": training.learned_by(FirstLine)["lines"]}


@attrs.frozen
class Shout(Feature):
    """Proposes each sentence's first word in capitals."""

    width: int = 1

    def weights(self):
        return {"letters": 1.0}

    def propose(self, learned, batch):
        words = [sentence[0].upper() for sentence in batch.source]
        zeros = np.zeros(len(words), int)
        links, letters = Links.from_pairs([[(0, 0)]] * len(words)), np.array([len(word) for word in words])
        return Proposals(
            np.arange(len(words)), zeros, zeros + self.width, Text.from_lines(words), links, letters
        )


def test_merged_extractors_each_get_a_weight_that_counts_their_pairs(tmp_path):
    corpus = Corpus.from_pairs([("a", "x"), ("a", "y"), ("b", "z")])
    Pipeline([WholeLines, FirstLine, ReadsFirstLine, "cube"]).train(corpus).save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    assert model.learned["reads-first-line"]["seen"] == model.learned["first-line"]["lines"] == 1
    for weight, text, first in (1, "x z", 1), (-1, "y z", 0):
        weighted = attrs.evolve(model, weights={**model.weights, "first-line": {"origin": weight}})
        best = weighted.explain("a b")
        origins = {share.feature: share.value for share in best.shares if share.name == "origin"}
        assert (sorted(best.text.split()), origins) == (text.split(), {"whole-lines": 2, "first-line": first})


def test_a_lone_extractor_has_no_weight():
    assert "whole-lines" not in listed_model({("a", "x"): 0.5}, "cube").weights


def test_proposals_compete_by_their_values():
    model = listed_model({("ab", "x"): 0.5, ("c", "y"): 0.5}, Shout, "cube", "ibm-constraint")
    assert [sorted(line.split()) for line in model.translate(["ab c", "new"])] == [["AB", "y"], ["NEW"]]
    best = model.explain("ab c")
    assert sorted(phrase.origin for phrase in best.phrases) == ["shout", "table"]
    assert best.score == pytest.approx(2 + np.log(0.5)) == sum(share.score for share in best.shares)
    assert attrs.evolve(model, weights={**model.weights, "shout": {"letters": -1}}).translate("ab") == "x"


def test_a_proposal_outside_its_sentence_is_refused():
    with pytest.raises(PipelineError, match="shout: propose gave a span that is empty or outside"):
        listed_model({("a", "x"): 0.5}, Shout(width=2), "cube").translate("a")
