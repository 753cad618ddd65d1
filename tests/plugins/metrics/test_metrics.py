import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF, TER

import phraseloom
from phraseloom.api import Text
from phraseloom.evaluation import compare
from phraseloom.plugins.metrics.bleu import Bleu
from phraseloom.plugins.metrics.chrf import Chrf
from phraseloom.plugins.metrics.ter import Ter
from support import DATA

PAIRS = [
    pytest.param(Bleu(), BLEU(force=True), id="bleu"),
    pytest.param(Chrf(), CHRF(), id="chrf"),
    pytest.param(Ter(), TER(), id="ter"),
]
LINES = st.lists(st.sampled_from(["a", "b", "A", "ab", "c.", "猫", "<s>"]), max_size=12).map(" ".join)


def statistics(metric, outputs, references, sentences=None):
    first, *others = (metric.tokenise(Text.from_lines(lines)) for lines in [outputs, *references])
    return metric.statistics(first, np.arange(len(outputs)) if sentences is None else sentences, others)


def score(metric, outputs, references):
    return metric.score(statistics(metric, outputs, references).sum(axis=0))


def read(name, count):
    return (DATA / name).read_text(encoding="utf-8").split("\n")[:count]


def damaged(lines, seed):
    """The lines with a run of words moved, and some words dropped or repeated."""
    random = np.random.default_rng(seed)
    for line in lines:
        words = [word for word in line.split() for _ in range(random.choice(3, p=[0.1, 0.85, 0.05]))]
        a, b, c = sorted(random.integers(len(words) + 1, size=3))
        yield " ".join(words[:a] + words[b:c] + words[a:b] + words[c:])


@pytest.mark.parametrize(("metric", "oracle"), PAIRS)
@given(st.integers(2, 4).flatmap(lambda texts: st.lists(st.tuples(*[LINES] * texts), min_size=1, max_size=4)))
def test_random_text_scores_as_in_sacrebleu(metric, oracle, rows):
    outputs, *references = map(list, zip(*rows))
    assert score(metric, outputs, references) == pytest.approx(oracle.corpus_score(outputs, references).score)


@pytest.mark.shared
@pytest.mark.parametrize(("metric", "oracle"), PAIRS)
def test_real_text_scores_as_in_sacrebleu(metric, oracle):
    lines = read("kyoto/raw/dev.en", 30)
    outputs, references = list(damaged(lines, 1)), [lines, list(damaged(lines, 2))]
    assert score(metric, outputs, references) == pytest.approx(oracle.corpus_score(outputs, references).score)


@given(st.lists(st.sampled_from([*"a1 .,-'(é", "&amp;", "<skipped>"]), max_size=20).map("".join))
def test_13a_splits_words_as_it_does_whole_lines(line):
    (words,) = Bleu(tokeniser="13a").tokenise(Text.from_lines([line]))
    assert words == BLEU(tokenize="13a").tokenizer(line).split()


@pytest.mark.parametrize("tokeniser", ["13a", "intl", "zh", "char", "none"])
def test_bleu_tokenises_as_sacrebleu_does(tokeniser):
    outputs = ["“It costs $3.50, they said.” 我喜欢猫。 And so on &amp; on", "1,000-odd cats (big ones) sat."]
    references = [
        ["“It costs $3.50”, they said. 我喜欢狗。 And so on & on", "1,000-odd cats (big ones) ran."]
    ]
    expected = BLEU(tokenize=tokeniser).corpus_score(outputs, references).score
    assert score(Bleu(tokeniser=tokeniser), outputs, references) == pytest.approx(expected)


@pytest.mark.parametrize(("metric", "oracle"), PAIRS)
@given(st.lists(st.tuples(st.integers(0, 2), LINES), max_size=8), st.lists(LINES, min_size=6, max_size=6))
def test_each_output_of_a_list_is_judged_alone(metric, oracle, listed, lines):
    listed.sort()
    references = [lines[:3], lines[3:]]
    sentences = np.array([sentence for sentence, _ in listed], np.int32)
    scores = metric.score(statistics(metric, [output for _, output in listed], references, sentences))
    expected = [oracle.corpus_score([output], [[lines[i]], [lines[3 + i]]]).score for i, output in listed]
    assert scores.tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("metric", "oracle"), PAIRS)
def test_zero_totals_of_any_shape_score_zero(metric, oracle):
    columns = statistics(metric, [], [[]]).shape[1]
    with np.errstate(all="raise"):
        assert metric.score(np.zeros((2, 3, columns))).tolist() == [[0, 0, 0]] * 2


@pytest.mark.parametrize(
    ("output", "reference", "words"),
    [
        (70, 60, 40),
        (40, 40, 3),
        (3, 200, 20),
        (1, 120, 20),
        (110, 4, 20),
        (30, 100, 30),
        (90, 35, 30),
        (2, 99, 9),
    ],
)
def test_ter_has_sacrebleus_limits_on_long_and_uneven_lines(output, reference, words):
    random = np.random.default_rng(output)
    output, reference = (
        " ".join(map(str, random.integers(words, size=size))) for size in (output, reference)
    )
    assert score(Ter(), [output], [[reference]]) == pytest.approx(
        TER().sentence_score(output, [reference]).score
    )


@given(LINES, LINES)
def test_a_sentence_has_sacrebleus_effective_order(output, reference):
    wanted = BLEU(effective_order=True).sentence_score(output, [reference]).score
    assert Bleu().score_sentences(statistics(Bleu(), [output], [[reference]])) == pytest.approx([wanted])


def test_the_sentence_test_sees_short_outputs():
    found = compare(["a b c", "d"], ["a b c", "d"], against=["x y z", "q"], metrics=["bleu"])["bleu"]
    assert (found.score, found.sentences.difference) == (0, pytest.approx(100))


def test_bleu_splits_text_without_spaces_into_characters():
    outputs, references = ["私は猫が好きです。"] * 3, ["私は犬が好きです。"] * 3
    expected = sacrebleu.corpus_bleu(outputs, [references], tokenize="char").score
    assert phraseloom.score(outputs, references, metrics=["bleu"]) == {"bleu": pytest.approx(expected)}
