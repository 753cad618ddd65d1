from hypothesis import example, given
from hypothesis import strategies as st

from phraseloom.api import Text
from phraseloom.plugins.segmenters.characters import Characters

characters = Characters()


def test_units_are_grapheme_clusters_and_spaces():
    text = Text.from_lines(["ye  olde", "", "q\u0307 👩‍👩‍👧🇪🇸 कि"])
    assert characters.split({}, text).lines() == ["y e ▁ o l d e", "", "q\u0307 ▁ 👩‍👩‍👧 🇪🇸 ▁ कि"]


def test_stray_spaces_vanish():
    assert characters.join({}, Text.from_lines(["▁ a ▁ ▁ b ▁", "▁"])).lines() == ["a b", ""]


@example(["▁\u0301"])
@given(st.lists(st.text(st.characters() | st.sampled_from("▁￭￬￮12 \u0301\u200d"))))
def test_any_text_comes_back(lines):
    text = Text.from_lines(lines)
    units = Text.from_lines(characters.split({}, text).lines())
    assert characters.join({}, units).lines() == text.lines()
