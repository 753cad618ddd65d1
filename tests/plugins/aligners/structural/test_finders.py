from decimal import Decimal
from itertools import product

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from phraseloom.api import Corpus, InputError, PipelineError, Text, Training, Workers
from phraseloom.cache import StageCache
from phraseloom.plugins.aligners.structural.cooccurrence import SubstringCooccurrence, phi_squared
from phraseloom.plugins.aligners.structural.dictionary import DictionaryMatch, FlexibleMatch
from phraseloom.plugins.aligners.structural.numerals import NumeralMatch, value_of
from phraseloom.plugins.aligners.structural.posterior import PosteriorMatch
from phraseloom.plugins.aligners.structural.runs import keys_of, lengthened, spelled
from phraseloom.plugins.aligners.structural.transliteration import Transliteration, similarities
from structural_support import parsed

EDICT = """\
　？？？ /EDICT/
サーバ /(n) (1) (comp) server/(n) (2) (water) dispenser/(P)/
行く [いく] /(v5k-s,vi) to go/to move (in a direction (or not))/
交渉 [こうしょう] /(n,vs) negotiations/peace talks/
保険会社 [ほけんがいしゃ] /(n) insurance company/
"""


def found(finder, source, target, *, others=(), corpus=None):
    """The highest confidence of each two strings that a finder pairs."""
    pair = parsed((source, target))
    learned = finder.train(Training(corpus or pair, Workers(1), plugins=others))
    matches = sorted(finder.find(learned, pair).tolist(), key=lambda match: match[-1])
    return {
        (" ".join(pair.source[0][a:b]), " ".join(pair.target[0][c:d])): round(confidence, 4)
        for _, a, b, c, d, confidence in matches
    }


@pytest.fixture
def edict(tmp_path):
    (tmp_path / "edict").write_text(EDICT, "euc-jp")
    return DictionaryMatch(path=tmp_path / "edict", encoding="euc-jp")


@given(st.lists(st.lists(st.text("aあ𠮷", min_size=1, max_size=3), max_size=5), min_size=1, max_size=3))
def test_a_run_has_the_key_of_its_letters_and_stays_in_its_sentence(sentences):
    text = Text.from_sentences(sentences)
    runs = lengthened(spelled(text, lambda word: [word]), text, 3)
    wanted = [
        (first + start, first + end, keys_of(["".join(words[start:end])]).item())
        for words, first in zip(sentences, text.ids.offsets.tolist())
        for start, end in product(range(len(words) + 1), repeat=2)
        if 0 < end - start <= 3
    ]
    assert sorted(runs[["start", "end", "key"]].tolist()) == wanted


def test_edict_is_matched_across_words_without_its_notes(edict):
    assert found(edict, "保険 会社 に 行く", "go to the Insurance Company comp") == {
        ("保険 会社", "Insurance Company"): 1,
        ("行く", "go"): 1,
    }


def test_a_dictionary_is_matched_by_lemma_and_either_way_round(tmp_path):
    (path := tmp_path / "terms.tsv").write_text("go\t行く\n", "utf-8")
    pair = parsed(("行く", "went"))
    pair = pair.with_trees(target=type(pair.target_trees).of([pair.target_trees[0]._replace(lemmas=["go"])]))
    finder = DictionaryMatch(path=path, reverse=True)
    assert finder.find(finder.train(Training(pair)), pair).tolist() == [(0, 0, 1, 0, 1, 1)]


def test_a_dictionary_that_cannot_be_read_says_why(edict, tmp_path):
    with pytest.raises(InputError, match=r"edict, line 1: not utf-8.*euc-jp.*--set PLUGIN\.encoding"):
        found(DictionaryMatch(path=edict.path), "a", "b")
    edict.path.write_text(EDICT + "stray words\n", "euc-jp")
    with pytest.raises(InputError, match="edict, line 6: expected EDICT"):
        found(edict, "a", "b")
    with pytest.raises(PipelineError, match=r"dictionary-match\.path"):
        found(DictionaryMatch(), "a", "b")


@pytest.mark.parametrize(
    ("pair", "options", "advice"),
    [
        (("行く", "go"), {}, None),
        (("go", "行く"), {"reverse": True}, None),
        (("go", "行く"), {}, "Set dictionary-match.reverse=true"),
        (("行く", "go"), {"reverse": True}, "Set dictionary-match.reverse=false"),
        (("行く", "go"), {"encoding": "latin-1"}, "dictionary-match.encoding, which is latin-1"),
    ],
)
def test_a_dictionary_that_does_not_fit_the_corpus_gets_a_notice(edict, caplog, pair, options, advice):
    found(attrs.evolve(edict, **options), *pair)
    assert advice in caplog.text if advice else not caplog.text


def test_turning_a_dictionary_round_reuses_its_indexes(edict, tmp_path):
    cache = StageCache(folder=tmp_path / "stages")
    for reverse, pair in (False, parsed(("行く", "go"))), (True, parsed(("go", "行く"))):
        dictionary = attrs.evolve(edict, reverse=reverse)
        for finder in dictionary, FlexibleMatch():
            learned = finder.train(Training(pair, plugins=[dictionary], cache=cache))
            assert len(finder.find(learned, pair)) == 1
        assert len(list(cache.folder.iterdir())) == 2


def test_flexible_matching_finds_variants_readings_synonyms_and_parts(edict, tmp_path):
    (synonyms := tmp_path / "synonyms.tsv").write_text("折衝\t交渉\n", "utf-8")
    finder = FlexibleMatch(synonyms=synonyms)
    assert not found(edict, "サーバー", "server")
    assert found(finder, "サーバー いく 。 ＡＢ", "server go . ab", others=[edict]) == {
        ("サーバー", "server"): 0.8,
        ("いく", "go"): 0.8,
        ("。", "."): 1,
        ("ＡＢ", "ab"): 1,
    }
    assert found(finder, "折衝", "negotiations", others=[edict]) == {("折衝", "negotiations"): 0.8}
    assert found(finder, "交渉", "negotiated", others=[edict]) == {("交渉", "negotiated"): 0.5}
    assert found(FlexibleMatch(), "（ 交渉", "( negotiations") == {("（", "("): 1}


@pytest.mark.parametrize(
    ("words", "value"),
    [
        *[("二百十六万", 2160000), ("2.16 million", 2160000), ("２１６万", 2160000), ("2,160,000", 2160000)],
        *[
            ("二〇〇七", 2007),
            ("千五", 1005),
            ("1億2000万", 120000000),
            ("1.5万", 15000),
            ("4.1 million", 4100000),
        ],
        *[
            ("twenty-one", 21),
            ("Three hundred twelve thousand", 312000),
            ("3rd", 3),
            ("第 3", None),
            ("第三", 3),
        ],
        *[
            ("1 2", None),
            ("one two", None),
            ("一般", None),
            ("1-2", None),
            ("someone", None),
            ("9" * 99, None),
        ],
    ],
)
def test_the_value_of_a_numeral(words, value):
    assert value_of(words.split()) == value


@given(st.integers(1, 10**12 - 1))
def test_kanji_numerals_come_back_as_they_were_written(number):
    def section(value):
        digits = zip(f"{value:04}", ["千", "百", "十", ""])
        return "".join("〇一二三四五六七八九"[int(digit)] + unit for digit, unit in digits if digit != "0")

    parts = (number // 10**8, "億"), (number // 10**4 % 10**4, "万"), (number % 10**4, "")
    assert value_of([section(value) + unit for value, unit in parts if value]) == Decimal(number)


def test_numerals_match_as_whole_runs():
    assert found(NumeralMatch(), "二百 十 六 万 人", "2.16 million people , not 216") == {
        ("二百 十 六 万", "2.16 million"): 1
    }
    assert found(NumeralMatch(), "9 月 に 百五 人", "one hundred and five and more in September").keys() == {
        ("9 月", "September"),
        ("百五", "one hundred and five"),
    }


def test_similarity_of_letters_and_consonants():
    scores = similarities(
        ["rozuwain", "shinjuku", "konpyuta", "kamera"], ["rosewine", "shinjuku", "computer", "signal"]
    )
    assert scores.diagonal() == pytest.approx([0.75, 1, 0.5875, 0.25])


def test_a_loanword_takes_its_closest_run_of_words():
    finder = Transliteration(readings=0)
    assert found(finder, "ローズワイン を 飲む", "drink rose wine") == {("ローズワイン", "rose wine"): 0.75}
    assert found(finder, "rose wine", "ローズワイン") == {("rose wine", "ローズワイン"): 0.75}
    assert not found(finder, "カメラ 新宿", "signal shinjuku")


def test_names_are_read_from_kanji():
    pytest.importorskip("fugashi")
    assert found(Transliteration(), "新宿 へ", "to Shinjuku") == {("新宿", "Shinjuku"): 1}
    assert ("北山 院", "Kitayama-in") in found(Transliteration(), "北山 院", "Kitayama-in")
    assert ("東京", "Tōkyō") in found(Transliteration(), "東京", "Tōkyō")


def test_association_is_chi_squared_over_the_total():
    assert 100 * phi_squared(8, 10, 8, 100) == pytest.approx(78.2609, abs=1e-4)
    assert 100 * phi_squared(7, 20, 9, 100) == pytest.approx(chi2_contingency([[7, 13], [2, 78]], False)[0])
    assert phi_squared(1, 50, 50, 100) == phi_squared(5, 5, 5, 5) == 0


def test_strings_cooccur_however_the_words_were_split():
    pairs = [("甲参院選", "a election"), ("参院 選乙", "election b"), ("丙 参 院選", "c election d")]
    corpus = Corpus.from_pairs([*pairs, *[("丁", "e"), ("戊", "f")] * 2])
    assert found(SubstringCooccurrence(), "丁 己参院選", "election e", corpus=corpus) == {
        ("己参院選", "election"): 1
    }
    assert not found(SubstringCooccurrence(min_count=4), "参院選", "election", corpus=corpus)


def test_posteriors_learn_from_text_without_trees(tmp_path):
    words = np.random.default_rng(0).integers(8, size=(200, 3))
    lines = (
        " ".join([*("犬猫鳥魚馬牛羊虫"[n] for n in row), "|||", *(f"w{n}" for n in row[::-1])])
        for row in words
    )
    (text := tmp_path / "more").write_text("\n".join(lines), "utf-8")
    matches = found(PosteriorMatch(text=(text,)), "犬 猫 鳥", "w1 w2 w0")
    assert {pair for pair, p in matches.items() if p > 0.5} == {("犬", "w0"), ("猫", "w1"), ("鳥", "w2")}
