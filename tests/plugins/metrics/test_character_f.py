import pytest
from hypothesis import given
from hypothesis import strategies as st

from phraseloom import score
from phraseloom.api import InputError
from phraseloom.plugins.metrics.character_f import CharacterF


def test_a_link_counts_once_for_each_character():
    scores = score(["0-0 2-1"], ["0-0 1-1"], ["保険 会社 に"], ["insurance office"], metrics=["character-f"])
    wanted = {"character-f": 57.14, "character-precision": 66.67, "character-recall": 50}
    assert scores == pytest.approx(wanted, abs=0.01)


@given(*[st.sets(st.tuples(st.integers(0, 2), st.integers(0, 1)), min_size=1)] * 2)
def test_it_is_the_f_of_the_links_with_words_split_into_characters(found, gold):
    def line(links):
        return [" ".join(f"{j}-{i}" for i, j in links)]

    def split(links):
        return [(place, j) for i, j in links for place in ([0, 1, 2], [3], [4, 5])[i]]

    ours = score(line(found), line(gold), ["a b"], ["一二三 四 五六"], metrics=[CharacterF(side="target")])
    assert ours["character-f"] == pytest.approx(
        score(line(split(found)), line(split(gold)), metrics=["aer"])["f"]
    )


def test_refusals():
    with pytest.raises(InputError, match="give the source and target"):
        score(["0-0"], ["0-0"], metrics=["character-f"])
    with pytest.raises(InputError, match="the output, line 1: '1-0' is outside its pair"):
        score(["1-0"], ["0-0"], ["一"], ["one"], metrics=["character-f"])
