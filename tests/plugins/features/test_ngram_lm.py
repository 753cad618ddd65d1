import gzip
import math
import shutil
import subprocess
from collections import Counter, defaultdict
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phraseloom.api import (
    Batch,
    Corpus,
    InputError,
    Links,
    Move,
    Options,
    PhraseTable,
    Stacks,
    Text,
    Training,
    read_lines,
)
from phraseloom.plugins.features.ngram_lm import NgramLm, write_arpa
from support import GOLDEN

LN_10 = math.log(10)
START, END, UNKNOWN = "<s>", "</s>", "<unk>"


# References. A model is a dictionary from n-grams to (log10 probability, log10 back-off).


def kneser_ney(sentences, order):
    raw = Counter()
    for words in sentences:
        marked = (START, *words, END)
        raw.update(marked[i : i + n] for n in range(1, order + 1) for i in range(len(marked) - n + 1))
    preceding = Counter(ngram[1:] for ngram in raw)
    counts = {g: raw[g] if len(g) == order or g[0] == START else preceding[g] for g in raw}
    counts[START,] = counts[UNKNOWN,] = 0
    probability = {(): 1 / (sum(len(ngram) == 1 for ngram in counts) - 1)}
    backoff = defaultdict(float)
    for n in range(1, order + 1):
        level = {ngram: count for ngram, count in counts.items() if len(ngram) == n}
        t, discounts = Counter(level.values()), [0, 0.5, 1, 1.5]
        if t[1] and t[2] and t[3]:
            estimated = [k - (k + 1) * (t[1] / (t[1] + 2 * t[2])) * t[k + 1] / t[k] for k in (1, 2, 3)]
            discounts = [0, *estimated] if min(estimated) > 0 else discounts
        totals = Counter()
        for ngram, count in level.items():
            totals[ngram[:-1]] += count
        for ngram, count in level.items():
            backoff[ngram[:-1]] += discounts[min(count, 3)] / totals[ngram[:-1]]
        for ngram, count in level.items():
            own = (count - discounts[min(count, 3)]) / totals[ngram[:-1]]
            probability[ngram] = own + backoff[ngram[:-1]] * probability[ngram[1:]]
    probability[START,] = 1
    return {g: (math.log10(probability[g]), math.log10(backoff.get(g, 1))) for g in counts}


def backed_off(model, history, word):
    if (*history, word) in model:
        return model[*history, word][0]
    return model.get(history, (0, 0))[1] + backed_off(model, history[1:], word)


def log_probability(model, words, history=()):
    words = (*history, *(word if (word,) in model else UNKNOWN for word in words))
    return LN_10 * sum(backed_off(model, words[:i], words[i]) for i in range(len(history), len(words)))


def parse_arpa(path):
    rows = [[*line.split("\t"), 0] for line in read_lines(path) if "\t" in line]
    return {tuple(row[1].split()): (float(row[0]), float(row[2])) for row in rows}


def format_arpa(model):
    orders = range(1, max(map(len, model)) + 1)
    lines = ["\\data\\", *(f"ngram {n}={sum(len(g) == n for g in model)}" for n in orders)]
    for n in orders:
        lines += ["", f"\\{n}-grams:"]
        lines += [f"{p}\t{' '.join(g)}" + f"\t{b}" * bool(b) for g, (p, b) in model.items() if len(g) == n]
    return "\n".join([*lines, "", "\\end\\", ""])


def assert_same(found, expected, tolerance=1e-5):
    assert found.keys() == expected.keys()
    np.testing.assert_allclose([found[g] for g in expected], list(expected.values()), rtol=0, atol=tolerance)


class Trained:
    """A trained feature, driven as a decoder drives it."""

    def __init__(self, lines=("a b",), **options):
        self.text = Text.from_lines(lines)
        self.feature = NgramLm(**options)
        self.learned = self.feature.train(Training(Corpus(self.text, self.text)))

    def table(self, phrases):
        targets = Text.from_sentences(phrases).within(self.text.vocabulary)
        return PhraseTable.from_phrases(targets, targets, Links.from_pairs([[]] * len(phrases)))

    def search(self, phrases, paths):
        """For each path, a list of phrases by number: its score, the score of ending there, and its state."""
        none = np.zeros(0, np.int32)
        batch = Batch(
            self.text,
            Options(none, none, none, none),
            self.table([]),
            none,
            self.table(phrases),
            np.zeros(len(phrases)),
        )
        steps = self.feature.steps(self.learned, batch)
        blank = Move(0, 0, 1, 0, 0, np.zeros(1, bool), 1, 1, 0, 0, 0, none, Stacks.with_room(1))
        for path in paths:
            total, state = 0, steps.start
            for pair in path:
                move = blank._replace(pair=pair, words=batch.targets.ids.row(pair))
                score, state = steps.option(steps.data, state, move)
                total += score
            yield total, steps.finish(steps.data, state, blank), state

    def score(self, line):
        [(total, end, _)] = self.search([line.split()], [[0]])
        return total + end

    def ngrams(self, folder):
        write_arpa(self.learned, folder / "out.arpa")
        return parse_arpa(folder / "out.arpa")


def from_arpa(folder, text, name="lm.arpa", **options):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return Trained(path=folder / name, **options)


def assert_scores_as(model, trained, phrases, paths):
    for path, (total, end, _) in zip(paths, trained.search(phrases, paths)):
        words = [word for pair in path for word in phrases[pair]]
        assert total == pytest.approx(log_probability(model, words, (START,)), rel=1e-5, abs=1e-4)
        assert total + end == pytest.approx(
            log_probability(model, [*words, END], (START,)), rel=1e-5, abs=1e-4
        )
    alone = trained.feature.estimate_pairs(trained.learned, trained.table(phrases))
    assert alone == pytest.approx([log_probability(model, words) for words in phrases], rel=1e-5, abs=1e-4)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lm")


corpora = st.lists(st.lists(st.sampled_from("abc"), max_size=14), min_size=1, max_size=25)
phrase_lists = st.lists(st.lists(st.sampled_from("aaabbcz"), max_size=8), min_size=5, max_size=5)
path_lists = st.lists(st.lists(st.integers(0, 4), max_size=5), min_size=3, max_size=10)


# Estimation


@pytest.mark.shared
def test_equals_lmplz(folder):
    trained = Trained(read_lines(GOLDEN / "corpus.en"), order=4)
    assert_same(trained.ngrams(folder), parse_arpa(GOLDEN / "lm.arpa.gz"), 2e-6)


@given(corpora, st.integers(1, 10))
def test_equals_the_definition(folder, sentences, order):
    assert_same(Trained(map(" ".join, sentences), order=order).ngrams(folder), kneser_ney(sentences, order))


@given(corpora, st.integers(1, 10), st.lists(st.sampled_from("abcz"), max_size=10))
def test_probabilities_sum_to_one(sentences, order, history):
    trained = Trained(map(" ".join, sentences), order=order)
    phrases = [history, *([word] for word in [*trained.text.vocabulary.words, "unseen"])]
    (before, end, _), *longer = trained.search(phrases, [[0], *([0, i] for i in range(1, len(phrases)))])
    assert math.exp(end) + sum(math.exp(total - before) for total, _, _ in longer) == pytest.approx(1, 1e-5)


def test_no_text_gives_a_uniform_model():
    assert Trained([]).score("a") == pytest.approx(2 * math.log(1 / 2))


def test_a_small_corpus_gets_one_notice(caplog):
    Trained(["a b c d", "a b"])
    assert sum("fixed discounts" in message for message in caplog.messages) == 1


def test_a_word_of_the_vocabulary_that_never_occurs_is_unknown(folder):
    text = Text.from_lines(["a b", "c"]).take(range(1))
    write_arpa(NgramLm(order=2).train(Training(Corpus(text, text))), folder / "lm.arpa")
    assert_same(parse_arpa(folder / "lm.arpa"), kneser_ney([["a", "b"]], 2))


def test_extra_text_is_segmented_and_counted(folder):
    (folder / "more.txt").write_bytes("B NIÑO\n\nC A\n".encode("latin-1"))
    text = Text.from_lines(["a b"])
    training = Training(Corpus(text, text), split_target=lambda more: more.map_words(lambda w: [w.lower()]))
    write_arpa(NgramLm(text=(folder / "more.txt",), encoding="latin-1").train(training), folder / "lm.arpa")
    assert_same(parse_arpa(folder / "lm.arpa"), kneser_ney([["a", "b"], ["b", "niño"], ["c", "a"]], 5))


@pytest.mark.parametrize("options", [{"order": 0}, {"order": 11}, {"path": "a", "text": ("b",)}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        NgramLm(**options)


# Scoring


@given(corpora, st.integers(1, 10), phrase_lists, path_lists)
def test_steps_and_estimates_equal_backing_off(sentences, order, phrases, paths):
    trained = Trained(map(" ".join, sentences), order=order)
    assert_scores_as(kneser_ney(sentences, order), trained, phrases, paths)


def test_contexts_with_many_successors():
    random = np.random.default_rng(0)
    sentences = [[f"w{word}" for word in words] for words in random.zipf(1.4, (600, 8)) % 300]
    phrases = [words[: 1 + i % 6] for i, words in enumerate(sentences[:200])]
    paths = random.integers(200, size=(200, 3)).tolist()
    assert_scores_as(kneser_ney(sentences, 4), Trained(map(" ".join, sentences), order=4), phrases, paths)


def test_a_step_gives_the_same_bits_whatever_came_before():
    trained = Trained(["a b c a b", "c a b b a c", "b a"])
    phrases = [list("abca"), list("b"), list("cab"), list("zabbac")]
    paths = list(product(range(4), repeat=3))
    assert list(trained.search(phrases, paths)) == [next(trained.search(phrases, [path])) for path in paths]


def test_states_hold_only_the_context_that_can_matter():
    phrases = [line.split() for line in ["d b c", "unseen b c", "a b c", "unseen", "a other"]]
    states = [state for _, _, state in Trained(["a b c d"]).search(phrases, [[i] for i in range(5)])]
    assert states[0] == states[1] != states[2]
    assert states[3] == states[4]


def test_a_copied_word_is_looked_up_in_the_model(folder):
    (folder / "more.txt").write_text("a copied\n")
    trained = Trained(["a b"], text=(folder / "more.txt",))
    assert trained.score("a copied") == pytest.approx(trained.score("a b"))
    assert trained.score("a copied") > trained.score("a unseen")


def test_words_spelt_like_markers_are_ordinary_and_survive_arpa(folder):
    odd = ["<s>", "</s>", "<unk>", "<UNK>", "\\<s>", "\\end\\"]
    lines = ["0 1 2 3", "1 0 4 5 2", "2 2 1"]

    def spelt(line):
        return " ".join(odd[int(word)] if word.isdigit() else word for word in line.split())

    plain, literal = Trained(lines), Trained(map(spelt, lines))
    write_arpa(literal.learned, folder / "lm.arpa.gz")
    reread = Trained(path=folder / "lm.arpa.gz")
    for line in [*lines, "4 0 unseen 1 3 5"]:
        assert literal.score(spelt(line)) == plain.score(line)
        assert reread.score(spelt(line)) == pytest.approx(plain.score(line))


# ARPA files

SMALL = """\\data\\
ngram 1=5
ngram 2=2

\\1-grams:
-2\t<unk>
-99\t<s>\t-0.25
-1\t</s>
-0.5\ta\t-0.125
-0.75\tb

\\2-grams:
-0.1\t<s> a
-0.2\ta b

\\end\\
"""


@pytest.mark.shared
def test_reading_and_writing_lmplz_output_changes_nothing(folder):
    assert_same(Trained(path=GOLDEN / "lm.arpa.gz").ngrams(folder), parse_arpa(GOLDEN / "lm.arpa.gz"), 2e-6)


@given(corpora, st.integers(1, 7), st.integers(0), phrase_lists, path_lists)
def test_a_pruned_file_scores_as_it_is_written(folder, sentences, order, seed, phrases, paths):
    random = np.random.default_rng(seed)
    renamed = [[UNKNOWN if word == "c" else word for word in words] for words in [*sentences, "a"]]
    full = list(kneser_ney(renamed, order).items())
    model = {
        ngram: (score, random.choice([0, -0.3, 0.2]) if len(ngram) < order else 0)
        for ngram, (score, _) in (full[i] for i in random.permutation(len(full)))
        if len(ngram) == 1 or random.random() < 0.5
    }
    longest = max(map(len, model))
    model = {ngram: (score, backoff * (len(ngram) < longest)) for ngram, (score, backoff) in model.items()}
    assert_scores_as(model, from_arpa(folder, format_arpa(model)), phrases, paths)


@pytest.mark.parametrize(
    "untidy",
    [
        "\ufeff" + SMALL.replace("\n", "\r\n"),
        "Made by some toolkit.\n\n" + SMALL.replace("\t", "  ").replace("=", " = ").rstrip(),
        SMALL.replace("\n\n", "\n"),
        SMALL.replace("\n", " \n\n "),
        SMALL.replace("-0.125", "-1.25E-01").replace("-0.5", "-.5").replace("\tb\n", "\tb\t+0.\n"),
        SMALL.replace("-99", "-inf"),
        SMALL.replace("<unk>", "<UNK>"),
        SMALL.replace("\ta b", "\ta b\t-0.5"),
        SMALL.replace("1=5", "1=6")
        .replace("2=2", "2=3")
        .replace("b\n", "b\n-1\ta\xa0b\n", 1)
        .replace("a b\n", "a b\n-1\ta a\xa0b\n"),
    ],
)
def test_an_untidy_file_reads_as_the_clean_one(folder, untidy):
    assert_same(from_arpa(folder, untidy).ngrams(folder), from_arpa(folder, SMALL).ngrams(folder))


def test_a_gzipped_file_in_another_encoding(folder):
    packed = gzip.compress(SMALL.replace("b\n", "ñ\n").encode("latin-1"))
    trained = from_arpa(folder, packed, "lm.arpa.gz", encoding="latin-1")
    assert trained.score("a ñ") == pytest.approx(LN_10 * (-0.1 - 0.2 - 1))


def test_decomposed_accents_in_a_file_match_the_text(folder):
    assert from_arpa(folder, SMALL.replace("b\n", "n\u0303\n")).score("a ñ") == pytest.approx(LN_10 * -1.3)


def test_a_file_without_unk(folder, caplog):
    trained = from_arpa(folder, SMALL.replace("1=5", "1=4").replace("-2\t<unk>\n", ""))
    assert trained.score("unseen") == pytest.approx(LN_10 * (-0.25 - 100 - 1))
    assert "has no <unk>" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "", "is not an ARPA file"),
        ("ngram 2=2", "ngram 3=2", "line 3: expected 'ngram 2=COUNT'"),
        ("2=2", "2=99999999999", "line 16: the section ends after 2 2-grams"),
        ("\\2-grams:", "\\3-grams:", "line 12: expected '.2-grams:', but found"),
        ("\\end\\\n", "", "line 16: expected '.end.', but the file ends"),
        ("-0.2\ta b", "-0.2\ta c", "line 14: the word 'c' isn't among the 1-grams"),
        ("-0.2\ta b", "-0.2\ta", "line 14: expected a log probability, 2 words"),
        ("-0.2\ta b", "-0.2\ta b 0 0", "line 14: expected a log probability, 2 words"),
        ("-0.2\ta b", "-0.2\t<s> a", "line 14: this 2-gram is listed twice"),
        ("-0.75\tb", "-0.75\tb\n-1\tb", "line 13: the section ends after 6 1-grams"),
        ("-2\t<unk>", "-2\tb", "line 10: this 1-gram is listed twice"),
        ("-0.75", "0.75", "line 10: 0.75 is above 0"),
        ("-1\t</s>", "-1\tc", "lack </s>"),
        *[
            ("-0.125", bad, "line 9: expected a number")
            for bad in ["nan", "-", "1e", "1e999", "-0,5", "1.2.3"]
        ],
    ],
)
def test_a_broken_file_is_refused_with_its_line(folder, old, new, message):
    with pytest.raises(InputError, match=f"lm.arpa.*{message}"):
        from_arpa(folder, SMALL.replace(old, new))


@pytest.mark.skipif(not shutil.which("build_binary"), reason="needs KenLM")
@pytest.mark.parametrize("order", [1, 2, 5])
def test_kenlm_reads_what_is_written(folder, order):
    write_arpa(Trained(["a <s> b </s> <unk>", "b a c"], order=order).learned, folder / "lm.arpa")
    result = subprocess.run(["build_binary", folder / "lm.arpa", folder / "lm.bin"], capture_output=True)
    assert result.returncode == 0, result.stderr
