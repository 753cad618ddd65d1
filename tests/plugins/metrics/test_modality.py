import pytest

from phraseloom import score
from phraseloom.api import InputError
from phraseloom.plugins.metrics.modality import Modality, _notice_once

N, Q, A = "He isn't an artist.", "Are you a doctor?", "I like apples."


def test_worked_accuracies():
    scores = score([N, A, Q, A], [N, N, Q, A], metrics=["modality"])
    assert scores == {"modality": 75, "affirmation": 100, "negation": 50, "question": 100}


def test_an_empty_class_is_not_reported():
    assert score([Q, A], [A, A], metrics=["modality"]) == {"modality": 50, "affirmation": 50}


def test_a_negative_question_is_a_question():
    assert score([Q], ["isn 't it ?"], metrics=["modality"], tokenized=True)["question"] == 100


def test_any_reference_can_be_matched():
    assert score([Q, N], [A, A], [Q, Q], metrics=["modality"]) == {"modality": 50, "affirmation": 50}


def test_the_revised_cues():
    outputs, references = ["I have no money.", "When it rains, I stay."], ["I don't have money.", "I stay."]
    assert score(outputs, references, metrics=["modality"])["modality"] == 0
    assert score(outputs, references, metrics=[Modality(cues="revised")])["modality"] == 100


def test_cues_from_a_file_are_found_in_raw_japanese(tmp_path):
    path = tmp_path / "cues"
    path.write_text("target negation ません\ntarget question ませんか\n", "utf-8")
    scores = score(["行きません。"] * 2, ["来ません。", "来ませんか。"], metrics=[Modality(path=path)])
    assert scores == {"modality": 50, "negation": 100, "question": 0}
    path.write_text("source negation no\n")
    with pytest.raises(InputError, match="lists no target cue"):
        score([A], [A], metrics=[Modality(path=path)])


def test_references_without_a_cue_are_reported_once(caplog):
    _notice_once.cache_clear()
    score([N, Q], [N, Q], metrics=["modality"])
    assert not caplog.text
    for _ in range(2):
        score(["Ich weiß es.", "Wo?"], ["Ich weiß es nicht.", "Wo?"], metrics=["modality"])
    assert [message[:31] for message in caplog.messages] == ["No reference has a negation cue"]
