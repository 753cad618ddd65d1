import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phraseloom import Corpus
from phraseloom.api import InputError, Text
from phraseloom.plugins.features.modality.cues import (
    NEGATION,
    NEUTRAL,
    PRIOR,
    QUESTION,
    Cue,
    Reading,
    find,
    flags_of,
    listed,
)
from phraseloom.plugins.features.modality.learning import log_likelihood_ratio, rank_words, weigh_ngrams
from phraseloom.plugins.features.modality.lists import ENGLISH, ENGLISH_WIDE, JAPANESE, Lists
from support import DATA

LONGEST = (
    listed(["ませんか", "ませんでしたか", "ないですか", "か。", "?"], QUESTION)
    + listed(["ません", "ない", "なかっ"], NEGATION)
    + listed(["すみません", "かもしれません", "なければなりません"], NEUTRAL)
)


def read(*lines, letters=False):
    return Reading.of(Text.from_lines(lines), letters)


@pytest.mark.parametrize(
    ("line", "flags"),
    [
        ("He is not an artist", NEGATION),
        ("Are you a doctor ?", QUESTION),
        ("are you a doctor", QUESTION),
        ("I like apples", 0),
        ("you are a doctor", 0),
        ('"What now', QUESTION),
        ("Fine. What now", QUESTION),
        ("It is May", 0),
        ("she won the race", 0),
        ("she won 't", NEGATION),
        ("she won’t", NEGATION),
        ("she ca n't", NEGATION),
        ("￬ she can ￭'t ￭？", NEGATION | QUESTION),
        ("NOT notable", NEGATION),
        ("a notable 'tis", 0),
        ("A re-run is on.", 0),
        ("I do n pieces , is n it", 0),
        ("", 0),
    ],
)
def test_english_types(line, flags):
    assert flags_of(ENGLISH, read(line)).tolist() == [flags]


@pytest.mark.parametrize(
    ("line", "span", "flags"),
    [
        ("窓 を しめ て くれ ま せ ん か 。", (5, 9), QUESTION),
        ("好き で は あ り ま せ ん 。", (5, 8), NEGATION),
        ("雨 か も しれ ま せ ん 。", (1, 7), 0),
    ],
)
def test_the_longest_cue_wins(line, span, flags):
    found = find(LONGEST, read(line))
    assert list(zip(found.start, found.end)) == [span]
    assert found.flags(1).tolist() == [flags]


def test_spaces_between_words_count():
    assert flags_of(ENGLISH_WIDE, read("He is now here.", "He is nowhere.")).tolist() == [0, NEGATION]
    cues = listed(["ne pas", "n'a", "Tシャツ".lower()], NEGATION)
    assert flags_of(cues, read("ne pas", "nepas", "n epas", "n' a", "T シャツ")).tolist() == [1, 0, 0, 1, 1]


def test_a_cue_lies_inside_a_unit_only_when_read_by_letters():
    assert flags_of(JAPANESE, read("少な い", "好き ではありません")).tolist() == [0, 0]
    found = find(JAPANESE, read("好き ではありません 。", letters=True))
    assert (found.start.tolist(), found.end.tolist()) == ([1], [2])


def test_weights_add_up_once_each_unless_a_settling_cue_hides_them():
    cues = Cue("ません", NEGATION, 5.0), Cue("ませんか", NEGATION, -4.0), Cue("すみません", NEUTRAL)
    reading = read("ま せん", "ません ません", "ません か", "すみ ません", "すみ ません ません")
    assert (find(cues, reading).odds(5)[:, 0] - PRIOR).tolist() == [5, 5, 1, 0, 5]


@given(
    st.sets(st.text("あい", min_size=1, max_size=4), max_size=4),
    st.lists(st.lists(st.text("あいう", min_size=1, max_size=2), max_size=9), max_size=4),
)
def test_matching_equals_a_plain_scan(cues, lines):
    expected = []
    for number, words in enumerate(lines):
        start = 0
        while start < len(words):
            ends = [end for end in range(start + 1, len(words) + 1) if "".join(words[start:end]) in cues]
            expected += [(number, start, end) for end in ends[-1:]]
            start = max(ends, default=start + 1)
    found = find(listed(sorted(cues), NEGATION), Reading.of(Text.from_sentences(lines)))
    assert list(zip(found.line, found.start, found.end)) == expected


def test_worked_log_likelihood_ratios():
    a, b, c = np.array([(30, 10, 70), (10, 0, 90), (10, 90, 90), (1, 300, 99)], float).T
    assert log_likelihood_ratio(a, a + b, a + c, 1000) == pytest.approx([51.9154, 23.4932, 0, 0], abs=1e-4)


def test_words_are_ranked_by_ratio_and_must_favour_the_modality():
    # "loose" has the counts (30, 10, 70, 890), "pure" (10, 0, 90, 900), "shy" (1, 300, 99, 600).
    negations = ["x loose"] * 30 + ["x pure pure"] * 10 + ["x shy"] + ["x"] * 59
    affirmations = ["x loose"] * 10 + ["x shy"] * 300 + ["x"] * 580 + ["x is"] * 10
    reading = read(*negations, *affirmations, *["is x"] * 5)
    flags = np.repeat(np.uint8([NEGATION, 0, QUESTION]), [100, 900, 5])
    cues = rank_words(reading, flags, 30)
    assert [cue.text for cue in cues if cue.flag == NEGATION] == ["loose", "pure"]
    assert [cue.text for cue in rank_words(reading, flags, 1)] == ["loose", "Is"]


def test_learned_ngrams_tell_a_request_from_a_negation():
    endings = {
        "ま す 。": 0,
        "ま せ ん 。": NEGATION,
        "ま せ ん か 。": QUESTION,
        "か も しれ ま せ ん 。": 0,
    }
    lines = [f"{verb} {ending}" for verb in range(40) for ending in endings]
    cues = weigh_ngrams(read(*lines), np.uint8([*endings.values()] * 40), order=5, size=20)
    assert flags_of(cues, read(*(f"行 き {ending}" for ending in endings))).tolist() == [*endings.values()]


@pytest.mark.shared
def test_cues_learned_from_tanaka():
    corpus = Corpus.read(DATA / "tanaka/train.ja.gz", DATA / "tanaka/train.en.gz").take(range(15_000))
    cues = weigh_ngrams(Reading.of(corpus.source), flags_of(ENGLISH_WIDE, Reading.of(corpus.target)), 5, 100)
    lines = "窓 を しめ て くれ ま せ ん か 。", "好き で は あ り ま せ ん 。", "雨 か も しれ ま せ ん 。"
    assert flags_of(cues, read(*lines)).tolist() == [QUESTION, NEGATION, 0]


def test_a_file_of_cues_round_trips(tmp_path):
    path = tmp_path / "cues"
    path.write_text(
        "\ufeff# mine\r\n\nsource  negation -2.5 ne  pas # not\ntarget\tquestion\t\\#\nsource neutral 1\n",
        "utf-8",
    )
    lists = Lists.read(path, "utf-8")
    assert lists == ((Cue("ne pas", NEGATION, -2.5), Cue("1", NEUTRAL)), (Cue("#", QUESTION),))
    path.write_text("\n".join(lists.lines()))
    assert Lists.read(path, "utf-8") == lists == Lists.of({"cues": lists.stored()})


@given(
    st.lists(st.text("a1.+#\\", min_size=1, max_size=3), min_size=1, max_size=3), st.sampled_from([None, 2.5])
)
def test_any_cue_can_be_printed_and_read(tmp_path_factory, words, weight):
    lists, path = Lists((Cue(" ".join(words), NEGATION, weight),)), tmp_path_factory.getbasetemp() / "cues"
    path.write_text("\n".join(lists.lines()))
    assert Lists.read(path, "utf-8") == lists


@pytest.mark.parametrize(
    "line",
    [
        "negation not",
        "target denial not",
        "target negation",
        "target negation +2",
        "target negation ￭",
        "target negation # not",
        "source question 2.5 どう",
        "source question どう 2.5",
        "source question どう +2",
    ],
)
def test_a_bad_line_is_named(tmp_path, line):
    (tmp_path / "cues").write_text(f"target question ?\n{line}\n", "utf-8")
    with pytest.raises(InputError, match="cues, line 2: expected"):
        Lists.read(tmp_path / "cues", "utf-8")
