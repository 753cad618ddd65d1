import random
import unicodedata
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phraseloom.api import ModelError, Text, Vocabulary, read_lines
from phraseloom.plugins.segmenters.pieces import cut
from phraseloom.plugins.segmenters.words import Words
from support import DATA

words = Words()


def train(lines):
    return words.train(Text.from_lines(lines))


def unspaced(vocabulary, stop):
    """Random sentences of some words, each as a list."""
    choose = random.Random(0).choices
    return [[*choose(vocabulary.split(), k=6), stop] for _ in range(400)]


JAPANESE = unspaced(
    "京都 東京 時代 仏教 天皇 神社 鉄道 文化 歴史 学校 の は を に が から です ホテル 山 川", "。"
)
THAI = unspaced("ผม รัก คุณ กิน ข้าว โรงแรม ไป ตลาด วันนี้ เพื่อน น้ำ ชอบ บ้าน ใหญ่ แมว หนังสือ", "")
MODELS = {
    "english": train(
        4
        * [
            "The house is in Paris, near the river.",
            "Where is Anna's house?",
            "I don't know, and he doesn't care.",
            "It is approx. five miles to the house.",
            "It is well-known, well-made, well-kept, well-lit and well-run.",
            "We saw Prof. Brown and it was late.",
        ]
    ),
    "french": train(3 * ["L'homme voit l'eau, l'arbre et l'île.", "Il dit qu'il a l'air d'un ami d'Anne."]),
    "lower": train(["the house is big.", "where is it, then?"]),
    "tokenised": train(["mr. li isn 't here , is he ?", "l' eau coûte c-32 ."]),
    "tokenised japanese": train(map(" ".join, JAPANESE)),
    "japanese": train(map("".join, JAPANESE)),
    "thai": train(map("".join, THAI)),
    "empty": train([]),
}


def split(line, model="english"):
    return words.split(MODELS[model], Text.from_lines([line])).lines()[0]


def join(units, model="english"):
    return words.join(MODELS[model], Text.from_lines([units])).lines()[0]


def sentences(line, model="english"):
    units = words.split(MODELS[model], Text.from_lines([line]))
    ends = words.sentence_ends(MODELS[model], units)
    marked = "".join(unit + ("\n" if end else " ") for unit, end in zip(units[0], ends))
    return [join(sentence, model) for sentence in marked.splitlines()]


FRAGMENTS = [
    *"￭▁￬￮234gsle.,!?'’\"-()<>{}%$&#@/:;«»¿。、「」ßİǅǆŉაσ1\u0301\u200d\u0600",
    *4 * " ",
    *[
        "The",
        "the",
        "well-",
        "I",
        "Mr.",
        "approx.",
        "'s",
        "l'",
        "L'",
        "京都",
        "の",
        "ホテル",
        "เพื่อน",
        "👍🏽",
        "%s",
    ],
    *['<a href="x y">', "</a>", "{{ x }}", "&amp;", "http://a.b/", "a@b.c", ". ", "--a", "/a/", "C:\\"],
]
LINES = st.lists(st.text() | st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join), max_size=6)


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=150)
@given(lines=LINES)
def test_any_text_comes_back(model, lines):
    units = words.split(MODELS[model], Text.from_lines(lines))
    assert [line.split() for line in units.lines()] == list(units)
    assert len(set(units.vocabulary.words)) == len(units.vocabulary)
    expected = [" ".join(unicodedata.normalize("NFC", line).split()) for line in lines]
    assert words.join(MODELS[model], units).lines() == expected


@given(LINES)
def test_any_text_can_be_trained_on(lines):
    text = Text.from_lines(lines)
    learned = words.train(text)
    assert words.join(learned, words.split(learned, text)).lines() == text.lines()


@given(LINES, st.sampled_from(list(MODELS)))
def test_a_line_is_split_the_same_alone(lines, model):
    together = words.split(MODELS[model], Text.from_lines(lines))
    assert together.lines() == [split(line, model) for line in lines]


@given(LINES, st.sampled_from(list(MODELS)), st.sampled_from(list(MODELS)), st.randoms())
def test_no_mark_leaks_from_shuffled_units_of_the_other_side(lines, source, target, rng):
    marks = set("￭▁￬￮")
    units = split("".join(letter for letter in " ".join(lines) if letter not in marks), source).split()
    assert not marks & set(join(" ".join(rng.sample(units, len(units) * 2 // 3)), target))


@pytest.mark.parametrize(
    ("model", "line", "units"),
    [
        ("english", 'The house ("house"), so!', 'the house (￭ "￭ house ￭" ￭) ￭, so ￭!'),
        ("english", "Paris is big. Where? Zanzibar.", "Paris is big ￭. where ￭? Zanzibar ￭."),
        ("english", "(the house", "￬ (￭ the house"),
        ("english", "It's O'Brien's e-mail", "it ￭'s O'Brien ￭'s e-mail"),
        ("english", "<b>The</b> house/flat -7 $5.", "<b>￭ the ￭</b> house ￭/￭ flat -7 $￭ 5 ￭."),
        ("english", "A well-fed Jean-Luc, well-7", "A well ￭-￭ fed Jean-Luc ￭, well-7"),
        ("french", "L'ami d'Anne, aujourd'hui", "l'￭ ami d'￭ Anne ￭, aujourd'hui"),
        ("lower", "the house. The End", "the house ￭. The End"),
        ("tokenised", "mr. li isn 't l' eau .", "mr. li isn 't l' eau ."),
        ("tokenised japanese", "京都 の 大学 です 。", "京都 の 大学 です 。"),
        (
            "japanese",
            "京都のコンピューターは3台、仏教 文化。",
            "京都 の コンピューター は 3 台 、 仏教 ▁ 文化 。",
        ),
    ],
)
def test_units(model, line, units):
    assert split(line, model) == units


@pytest.mark.parametrize(
    "whole",
    [
        *[
            "1,234.56",
            "3:45",
            "8th",
            "2024-01-05",
            "https://example.org/a_(b)?c=1&d=%20#e",
            "www.example.org",
        ],
        *["--dry-run", "/usr/local/bin", "~/.config/my-app/", "../a.txt", r"C:\Users\me", ":-D", ";)"],
        *["/home/%s/*.conf", "$HOME/a/b", r"\\host\share", r"\n"],
        *["jo.li+x@example.co.uk", "<b>", "</a>", "<br/>", '<a href="x y">', "&amp;", "&#8212;", "AT&T"],
        *[
            "%s",
            "%1",
            "%NAME",
            "%1$d",
            "%.2f",
            "%(name)s",
            "{0}",
            "{name}",
            "${x}",
            "{{ user.name }}",
            "iPhone",
            "U.S.",
        ],
        *["👩‍👩‍👧", "👍🏽", "🇪🇸", "1️⃣", "हिन्दी", "مُحَمَّد", "می‌خواهم", "שָׁלוֹם", 'צה"ל', "한국어"],
    ],
)
def test_what_stays_whole(whole):
    unit = whole.replace(" ", "▁")
    assert split(f"See {whole}, (or {whole}).") == f"See {unit} ￭, (￭ or {unit} ￭) ￭."
    assert split(f"京都{whole}の", "japanese") == f"京都 {unit} の"
    assert join(f"{unit} ￭!") == f"{whole}!"


@pytest.mark.parametrize(
    "pieces",
    [
        "-- también",
        "-- gracias --",
        r"Hola \n Quiero",
        "PATH = /a/b:/c/d",
        "--file = /a/b",
        "„ /a/b “ .",
        '" Yes " -- he',
        "boys ' -- and",
        "and / or / both",
        '" on " / off / auto',
        "注意 : ( 重要 )",
        "答案 : D 。",
        "答え : P 型",
        "( below : )",
        "; ( a )",
    ],
)
def test_flags_paths_and_emoticons_are_told_from_prose(pieces):
    assert cut(Vocabulary([pieces.replace(" ", "")])).lines() == [pieces]


@pytest.mark.parametrize(
    ("model", "units", "line"),
    [
        ("english", '"￭ house ￭, the ￭. ￭" where ￭?', '"House, the." Where?'),
        ("english", "￭, house (￭", ", House ("),
        ("english", "the ￬ 親鸞 ▁ house ▁ ￭.", "The 親鸞 house."),
        ("lower", "the house ￭. where ￭?", "the house. where?"),
        ("japanese", "京都 の Big Ben ￭, です 。", "京都のBig Ben,です。"),
        ("tokenised japanese", "京都 の Ben です 。", "京都 の Ben です 。"),
    ],
)
def test_output_is_natural(model, units, line):
    assert join(units, model) == line


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("english", ["Prof. Li met Dr. J. Smith at 3.30 p.m. today.", "It is 1.5 km!", "Is it?"]),
        ("english", ['He said, "Go."', '"Why?" she asked.', "(Really?!)", "<b>Yes.</b>", "Wait... no"]),
        ("english", ["See fig. two at example.org, or not.", "¿Qué?", "यह घर है।", "वह"]),
        ("french", ["« Bonjour ! »", "Il part."]),
        ("tokenised", ["mr. li is here .", "is he ?"]),
        ("japanese", ["「京都です。」と天皇は。", "「東京！」", "山です。"]),
    ],
)
def test_sentence_ends(model, expected):
    assert sentences(("" if model == "japanese" else " ").join(expected), model) == expected


def test_a_missing_capital_stays_out_of_the_sentence():
    units = words.split(MODELS["english"], Text.from_lines(["the house"]))
    assert words.sentence_ends(MODELS["english"], units).tolist() == [True, False, True]


@pytest.mark.parametrize(("model", "corpus"), [("japanese", JAPANESE), ("thai", THAI)])
def test_words_are_found_in_unspaced_text(model, corpus):
    found = words.split(MODELS[model], Text.from_lines(map("".join, corpus)))
    right = sum(units == " ".join(sentence).split() for units, sentence in zip(found, corpus))
    assert right > 0.9 * len(corpus)


def test_a_damaged_lexicon_is_refused():
    lexicon = MODELS["japanese"]["lexicon"]
    damaged = MODELS["japanese"] | {"lexicon": lexicon | {"costs": lexicon["costs"][:3]}}
    with pytest.raises(ModelError, match="damaged"):
        words.split(damaged, Text.from_lines(["京都"]))


@pytest.mark.shared
@pytest.mark.parametrize("name", ["tanaka/dev.ja", "tanaka/dev.en", "hansards/dev.fr", "kyoto/dev.ja"])
def test_tokenised_corpora_keep_their_tokens(name):
    text = Text.from_lines(read_lines(DATA / name))
    assert words.split(words.train(text), text).lines() == text.lines()


@pytest.mark.shared
@pytest.mark.parametrize("language", ["ja", "en"])
def test_raw_corpora_come_back(language):
    learned = train(islice(read_lines(DATA / f"kyoto/raw/train.{language}.gz"), 5000))
    text = Text.from_lines(read_lines(DATA / f"kyoto/raw/dev.{language}"))
    assert words.join(learned, words.split(learned, text)).lines() == text.lines()
