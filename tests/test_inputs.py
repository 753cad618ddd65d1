"""Input as people really have it. Tests of one reader's or plugin's own cases are beside its other tests."""

import gzip
import math
import os
import tracemalloc
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import phraseloom
from commands import run
from phraseloom import Corpus, Model, PhraseloomError, Pipeline, WordAligner
from phraseloom.api import InputError, Text, read_lines, read_pairs
from phraseloom.cli.demo import phrasebook
from phraseloom.limits import LONGEST_LINE, LONGEST_PHRASE
from phraseloom.plugins.formats.lexicon import Lexicon
from samples import SAMPLES, toy

PAIRS = phrasebook("train")


def write(path, lines):
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return path


def decomposed(text):
    return unicodedata.normalize("NFD", text)


@pytest.fixture(scope="module")
def aligner():
    return WordAligner.train(Corpus.from_pairs(PAIRS), cache=False, jobs=1)


# Every reader

SAVED = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "no last newline": lambda text: text[:-1],
    "notepad": lambda text: "\ufeff" + text[:-1].replace("\n", "\r\n"),
    "trailing spaces": lambda text: text.replace("\n", " \n"),
    "decomposed": decomposed,
}
KEPT_AS_TYPED = {"pipeline", "study", "cues"}
"""Their accents are in names of files and titles, or are composed as they are matched."""


@pytest.mark.parametrize(
    ("name", "way"), [(n, w) for n in SAMPLES for w in SAVED if w != "decomposed" or n not in KEPT_AS_TYPED]
)
def test_a_file_reads_the_same_however_it_is_saved(name, way, tmp_path):
    sample = SAMPLES[name]
    (folder := tmp_path / "my files (copy 2) 日本").mkdir()
    clean = sample.read(sample.write(folder))
    assert sample.read(sample.write(folder, SAVED[way](sample.text).encode())) == clean


@pytest.mark.parametrize("name", SAMPLES)
def test_bytes_that_are_not_text_are_refused_with_their_line(name, tmp_path):
    first, rest = SAMPLES[name].text.encode().split(b"\n", 1)
    with pytest.raises(PhraseloomError, match=f"{SAMPLES[name].name}, line 2: "):
        SAMPLES[name].read(SAMPLES[name].write(tmp_path, first + b"\nel ni\xf1o" + rest))


@given(
    st.lists(st.text("a\r\x0b\x0c\x1c\x85\u2028\u2029 é")), st.sampled_from(["utf-8", "utf-16"]), st.data()
)
def test_only_a_line_feed_ends_a_line(tmp_path_factory, lines, encoding, data):
    ends = [data.draw(st.sampled_from(["\n", "\r\n", "\n\ufeff"])) for _ in lines]
    path = tmp_path_factory.getbasetemp() / "lines.gz"
    path.write_bytes(gzip.compress("".join(map(str.__add__, lines, ends)).encode(encoding)))
    assert [line.split() for line in read_lines(path, encoding)] == [line.split() for line in lines]


# Corpora, from end to end


def test_an_untidy_corpus_gives_the_same_model_and_lexicon(tmp_path):
    spaces = ["  ", "\t", "\xa0", "\u3000", "\r", "\u2028"]
    untidy = [
        [decomposed(f" {side} ").replace(" ", spaces[row % len(spaces)]) for side in pair]
        for row, pair in enumerate(PAIRS[:200])
    ]
    saved = []
    for name, pairs in ("clean", PAIRS[:200]), ("untidy", untidy):
        sides = (write(tmp_path / f"{name}.{side}", lines) for side, lines in enumerate(zip(*pairs)))
        WordAligner.train(Corpus.read(*sides), cache=False, jobs=1).save(folder := tmp_path / name)
        Lexicon().export(folder, folder / "lexicon")
        saved.append(
            {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
        )
    assert saved[0] == saved[1]
    rows = [line.split("\t") for line in read_lines(tmp_path / "untidy" / "lexicon")]
    assert rows
    assert all(len(row) == len(rows[0]) and all(map(str.strip, row)) for row in rows)


def test_decomposed_accents_meet_composed_ones_in_python(phrasebook_model, aligner):
    source, target = next(pair for pair in PAIRS if decomposed(pair[0]) != pair[0])
    assert phrasebook_model.explain(decomposed(source)).score == phrasebook_model.explain(source).score
    assert aligner.align(decomposed(source), target) == aligner.align(source, target)
    assert phraseloom.score([decomposed(source)], [source], metrics=["chrf"]) == {"chrf": pytest.approx(100)}


def test_a_placeholder_counts_as_empty(tmp_path):
    path = write(tmp_path / "verses", ["<range> ||| a", "a <range> ||| vacío", "a ||| <r"])
    corpus = Corpus.read(path, blank=["<range>", decomposed("vacío")])
    assert (corpus.source.lines(), corpus.target.lines()) == (["", "a <range>", "a"], ["a", "", "<r"])


@pytest.mark.parametrize("sizes", [(2, 3), (3, 2)])
def test_unequal_files_are_never_cut_to_the_shorter(tmp_path, sizes):
    files = [write(tmp_path / name, ["a"] * size) for name, size in zip(("one", "other"), sizes)]
    for read in Corpus.read, lambda *files: list(Corpus.stream(*files)):
        with pytest.raises(InputError, match="one has {} lines but .*other has {}".format(*sizes)):
            read(*files)


def test_a_language_model_of_order_ten_is_saved_and_scores(tmp_path):
    pipeline = Pipeline.preset().set("ngram-lm", order=10)
    pipeline = pipeline.remove(*(name for name, plugin in pipeline.plugins.items() if plugin.kind == "tuner"))
    model = pipeline.train(Corpus.from_pairs(PAIRS[:100]), cache=False, jobs=1)
    model.save(tmp_path / "model")
    score = Model.load(tmp_path / "model").explain(PAIRS[0][0]).score
    assert math.isfinite(score)
    assert score == model.explain(PAIRS[0][0]).score


def test_a_saved_aligner_streams_in_constant_memory(aligner, tmp_path, monkeypatch):
    monkeypatch.setattr("phraseloom.files.LONGEST_LINE", 20_000)  # The size of a block.

    def peak(copies):
        path = write(tmp_path / "pairs", map(" ||| ".join, PAIRS * copies))
        tracemalloc.start()
        done = sum(len(aligned.links) for aligned in aligner.stream(Corpus.stream(path), jobs=1))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert done == copies * len(PAIRS)
        return most

    assert peak(3) * 1.2 > peak(12)


# The command line


def test_one_file_serves_wherever_two_do(phrasebook_model, tmp_path):
    write(tmp_path / "my train.tsv", ["en\tid\tes", *(f"{target}\t0\t{source}" for source, target in PAIRS)])
    write(tmp_path / "dev.txt", map(" ||| ".join, phrasebook("dev")))
    options = "--columns", "es,en", "--jobs", 1
    run("train", "my train.tsv", "--dev", "dev.txt", "-o", "m", "--no-cache", *options, cwd=tmp_path)
    assert Model.load(tmp_path / "m").weights == phrasebook_model.weights
    assert "Saved m" in run("tune", "m", "dev.txt", "--jobs", 1, cwd=tmp_path)[1]
    links, _ = run("align", "my train.tsv", "--model", "m", *options, cwd=tmp_path)
    assert [bool(line) for line in links.splitlines()] == [False] + [True] * len(PAIRS)
    sets = (
        "my train.tsv",
        "--dev=dev.txt",
        "--toggle",
        "distortion",
        "--dry-run",
        *options,
        "--test",
        "dev.txt",
    )
    assert f"{len(PAIRS) + 1}" in run("ablate", *sets, cwd=tmp_path)[0]


def test_arguments_in_a_c_locale(phrasebook_model, tmp_path):
    phrasebook_model.save(tmp_path / "modèle 1")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output, _ = run("explain", tmp_path / "modèle 1", "¿Dónde está el baño?", env=environment)
    assert output.splitlines()[0] == phrasebook_model.translate("¿Dónde está el baño?")


# Arguments in Python


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([("a", "b"), ("c", math.nan)], "a string as line 2, but found float: nan"),
        ([(b"a", b"b")], "a string as line 1, but found bytes"),
        ([(["a"], ["b"])], "a string as line 1, but found list"),
        (["ab", "cd"], "a sentence and its translation as pair 1, but found str"),
        ([("a", "b", "c")], "as pair 1, but found tuple"),
        ([{"es": "a", "en": "b"}], "as pair 1, but found dict"),
        ("pairs.tsv", "pairs of strings, but found str"),
        (None, "pairs of strings, but found NoneType"),
    ],
)
def test_pairs_of_the_wrong_type(pairs, message):
    with pytest.raises(TypeError, match=message) as caught:
        Corpus.from_pairs(pairs)
    assert isinstance(caught.value, PhraseloomError)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: toy().translate(None), "lines of text, but found NoneType"),
        (lambda _: toy().translate(b"el"), "lines of text, but found bytes"),
        (lambda _: toy().translate(["el", 3]), "a string as line 2, but found int: 3"),
        (lambda _: toy().explain(["el"]), "a string as line 1, but found list"),
        (lambda _: list(toy().translations("el")), "several lines of text, but found str"),
        (lambda _: toy().translate("el\nni\udcf1o"), r"line 2: '\\udcf1' is no character"),
        (lambda _: Corpus.read(["a"], ["b"]), "the path of a file, but found list"),
        (lambda aligner: aligner.align(["mi", "casa"], "my house"), "a string .* but found list"),
    ],
)
def test_other_arguments_of_the_wrong_type(aligner, call, message):
    with pytest.raises(InputError, match=message):
        call(aligner)


# Limits. benchmarks/limits.py tries them under a cap on memory and time.


@pytest.mark.parametrize("end", ["", "\n", "\r\nb"])
def test_the_longest_line(tmp_path, end):
    (path := tmp_path / "text").write_bytes(f"a\n{'é' * LONGEST_LINE}{end}".encode())
    assert len(list(read_lines(path))[1]) == LONGEST_LINE
    path.write_bytes(f"a\n{'é' * LONGEST_LINE}a{end}".encode())
    with pytest.raises(InputError, match="text, line 2: a line may have at most 1,000,000 characters"):
        list(read_lines(path))


def test_a_string_is_held_to_the_same_length():
    with pytest.raises(InputError, match="line 2: a line may have at most"):
        toy().translate(["el", "a" * (LONGEST_LINE + 1)])


def test_the_longest_phrase(tmp_path):
    longest = " ".join("a" * LONGEST_PHRASE)
    entries = read_pairs(write(tmp_path / "terms", [f"{longest}\tb", f"b\t{longest} a"]))
    assert next(entries) == (longest, "b")
    with pytest.raises(InputError, match="line 2: a term may have at most 250 words"):
        next(entries)
    table = SAMPLES["phrase-table"]
    with pytest.raises(InputError, match="line 1: a phrase may have at most 250 words"):
        table.read(table.write(tmp_path, f"b ||| {longest} a ||| 1 1 1 1".encode()))
    with pytest.raises(PhraseloomError, match="<= 250"):
        Pipeline(["consistent-phrases"]).set("consistent-phrases", max_length=LONGEST_PHRASE + 1)


def test_the_largest_vocabulary(tmp_path, monkeypatch):
    monkeypatch.setattr("phraseloom.text.LARGEST_VOCABULARY", 3)
    assert len(Text.from_lines(["a b", "c a"]).vocabulary) == 3
    with pytest.raises(InputError, match="four has over 3 distinct words"):
        Corpus.read(write(tmp_path / "one", "aaaa"), write(tmp_path / "four", "abcd"))
