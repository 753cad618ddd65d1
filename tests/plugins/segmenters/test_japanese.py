import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phraseloom import Corpus, Pipeline
from phraseloom.api import PipelineError, Text
from phraseloom.plugins.segmenters import japanese
from phraseloom.plugins.segmenters.japanese import Japanese
from support import SHARED

pytest.importorskip("fugashi")

PAIRS = [
    ("私は猫が好きです。", "I like cats."),
    ("私は犬が好きです。", "I like dogs."),
    ("彼は猫が好きです。", "He likes cats."),
    ("私は学生です。", "I am a student."),
]


def units_of(lines, trained_on=PAIRS[0][0]):
    plugin, text = Japanese(), Text.from_lines(lines)
    learned = plugin.train(Text.from_lines([trained_on]))
    units = plugin.split(learned, text)
    assert plugin.join(learned, units).lines() == text.lines()
    return units.lines()


@pytest.mark.parametrize(
    ("line", "units"),
    [
        ("りんごは好きではありません。", "りんご は 好き で は あり ませ ん 。"),
        ("猫 と　犬", "猫 ▁ と ▁ 犬"),
        ("iPhone12をNew Yorkで3.5%安く", "iPhone12 を New York で 3.5% 安く"),
        ("See http://a.b/c?d=1, it's fine.", "See http://a.b/c?d=1, it's fine."),
        ("葛\U000e0100と", "葛\U000e0100 と"),
        ("", ""),
    ],
)
def test_units(line, units):
    assert units_of([line]) == [units]


@given(
    st.lists(st.text("猫はカー。「ﾞ aÐ1１.▁￭￮‿\x00\u3099\u200d👍", max_size=20), max_size=4),
    st.sampled_from(PAIRS[0]),
)
def test_any_text_comes_back(lines, trained_on):
    assert len(units_of(lines, trained_on)) == len(lines)


def test_a_very_long_line_comes_back():
    assert units_of(["猫が好きです。" * 3000])[0].startswith("猫 が 好き です 。 猫")


@pytest.mark.parametrize("side", ["I like cats.", "我喜欢猫。", "私 は 猫 が 好き です 。"])
def test_other_sides_are_left_alone(side):
    assert units_of([side, "the 猫が is"], side) == [side, "the 猫が is"]


@pytest.mark.parametrize("alone", [False, True])
def test_a_model_translates_both_ways(alone):
    pipeline, corpus = (
        Pipeline.preset().remove("mira", *["words"] * alone).add("japanese"),
        Corpus.from_pairs(PAIRS * 3),
    )
    there, back = (pipeline.train(pairs, cache=False) for pairs in (corpus, corpus.swapped()))
    assert {"好き", "学生", "です"} <= {*there.table.sources.vocabulary.words}
    assert there.translate(PAIRS[1][0]) == PAIRS[1][1]
    assert back.translate(PAIRS[1][1]) == PAIRS[1][0]
    if not alone:
        assert there.translate(PAIRS[1][0] + PAIRS[3][0]) == f"{PAIRS[1][1]} {PAIRS[3][1]}"


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    japanese._tagger.cache_clear()
    monkeypatch.setitem(sys.modules, "fugashi", None)
    with pytest.raises(PipelineError, match=r"pip install '\.\[japanese\]'"):
        Japanese().train(Text.from_lines(["猫"]))


@pytest.mark.shared
def test_wikipedia_comes_back():
    lines = (SHARED / "data/kyoto/raw/dev.ja").read_text("utf-8").split("\n")
    assert sum(len(units.split()) for units in units_of(lines)) > 15 * len(lines)
