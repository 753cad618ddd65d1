"""Japanese words, as MeCab finds them with UniDic."""

from __future__ import annotations

import functools
from collections.abc import Callable

import attrs

from phraseloom.api import Learned, Segmenter, Text
from phraseloom.plugins.mecab import open_tagger
from phraseloom.plugins.segmenters.marks import SPACE, escape, unescape
from phraseloom.plugins.segmenters.scripts import EXTENDER, WIDE, pattern
from phraseloom.plugins.segmenters.unspaced import is_tight

_JAPANESE = rf"[[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}ー〆ｰﾞﾟ]{WIDE}]"
_KANA = pattern(r"[\p{Hiragana}\p{Katakana}]")
_HAS_JAPANESE = pattern(_JAPANESE)
_STRETCH = pattern(rf"[{_JAPANESE}0-9A-Za-z０-９Ａ-Ｚａ-ｚ]{{1,2000}}")  # MeCab loses some other characters.
_CLOSED_GAP = pattern(rf"\ (?: (?<={_JAPANESE}\ ) | (?={_JAPANESE}) )")
_NEEDLESS_CUT = pattern(rf"\ (?: (?<!{_JAPANESE}\ ) (?!{_JAPANESE}) | (?={EXTENDER}) )")


@attrs.frozen(kw_only=True)
class Japanese(Segmenter):
    """Split Japanese into words with MeCab and UniDic, and put it back with its spacing.

    It needs the extra `japanese`, both in training and wherever the model translates. It runs before any
    other segmenter, and cuts only beside Japanese characters, which leaves the rest to `words`. It doesn't
    touch a side of the corpus that is in another language, or that has spaces between its words.

    Among the units, ▁ is a space beside a Japanese character.
    """

    stage = "first"

    def train(self, text: Text) -> Learned:
        _tagger()
        with_kana = (text.count(_KANA.search) > 0).sum()
        return {"japanese": is_tight(text) and bool(10 * with_kana > (text.lengths > 0).sum())}

    def split(self, learned: Learned, text: Text) -> Text:
        text = text.compact().map_words(lambda word: [escape(word)])
        if learned["japanese"]:
            spaced = (_CLOSED_GAP.sub(f" {SPACE} ", line).split() for line in text.lines())
            return Text.from_sentences(spaced).map_words(_cut)
        return text

    def join(self, learned: Learned, text: Text) -> Text:
        lines = text.lines()
        if learned["japanese"]:
            lines = [_CLOSED_GAP.sub("", line) for line in lines]
        return Text.from_lines(map(unescape, lines))


def _cut(word: str) -> list[str]:
    if not _HAS_JAPANESE.search(word):
        return [word]
    tag = _tagger()
    units = _STRETCH.sub(lambda stretch: f" {tag(stretch[0])} ", word).split()
    return _NEEDLESS_CUT.sub("", " ".join(units)).split()


@functools.cache
def _tagger() -> Callable[[str], str]:
    """A function that puts spaces between words."""
    parse: Callable[[str], str] = open_tagger("japanese", "-Owakati").parse
    return parse
