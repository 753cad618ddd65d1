import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate import Alignment, alignment_error_rate

from phraseloom import score
from phraseloom.api import InputError
from phraseloom.plugins.metrics.aer import Aer

links = st.sets(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1)


def line(pairs, mark="-"):
    return " ".join(f"{i}{mark}{j}" for i, j in pairs)


def test_worked_example():
    scores = score(["0-0 1-0 4-1"], ["0-0 1-0 2-1 3-1"], metrics=["aer"])
    assert scores == pytest.approx({"aer": 42.86, "precision": 66.67, "recall": 50, "f": 57.14}, abs=0.01)


def test_possible_links_count_for_precision_only_and_scores_are_ignored():
    scores = score(["0-0:0.3 1-1:0.9", ""], ["0-0 1?1", "0p0"], metrics=["aer"])
    assert scores == {"aer": 0, "precision": 100, "recall": 100, "f": 100}


@given(st.lists(st.tuples(links, links, links), min_size=1, max_size=4))
def test_equals_nltk_on_pooled_links(pairs):
    found, sure, possible = (
        Alignment((10 * row + i, j) for row, pair in enumerate(pairs) for i, j in pair[part])
        for part in range(3)
    )
    gold = [f"{line(pair[1])} {line(pair[2], '?')}" for pair in pairs]
    ours = score([line(pair[0]) for pair in pairs], gold, metrics=["aer"])["aer"]
    assert ours == pytest.approx(100 * alignment_error_rate(sure, found, sure | possible))


def test_gold_counted_from_one(caplog):
    assert score(["0-0 1-1"], ["1-1 2-2"], metrics=[Aer(base=1)])["aer"] == 0
    assert not caplog.text
    assert score(["0-0 1-1"], ["1-1 2-2"], metrics=["aer"])["aer"] == 50
    assert "aer.base" in caplog.text


def test_no_links_score_finitely():
    assert score([""], ["0-0"], metrics=["aer"]) == {"aer": 100, "precision": 0, "recall": 0, "f": 0}
    assert score([""], [""], metrics=["aer"])["aer"] == 0


def test_refusals():
    with pytest.raises(InputError, match="the reference, line 2: 'house' is not a link"):
        score(["0-0", "0-0"], ["0-0", "house"], metrics=["aer"])
    with pytest.raises(InputError, match="one reference, not 2"):
        score(["0-0"], ["0-0"], ["0-0"], metrics=["aer"])
