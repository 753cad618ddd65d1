import gzip
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phraseloom import Corpus, PhraseloomError
from phraseloom.api import Ragged, Text, Vocabulary, Workers, number_keys, read_lines, shards
from phraseloom.storage import read_tree, write_tree

lines = st.lists(st.text("ab é\u0301\t\u3000<>|"), max_size=8)


@given(lines)
def test_words_are_what_whitespace_separates(lines):
    assert list(Text.from_lines(lines)) == [unicodedata.normalize("NFC", line).split() for line in lines]


@given(lines, lines, st.data())
def test_renumbering_keeps_the_words(first, second, data):
    text, other = Text.from_lines(first), Text.from_lines(second)
    rows = data.draw(st.lists(st.sampled_from(range(len(text))))) if len(text) else []
    taken = text.take(np.array(rows, np.int64))
    assert list(taken) == list(taken.compact()) == [text[row] for row in rows]
    assert taken.compact().vocabulary.words == Text.from_sentences(taken).vocabulary.words
    assert list(text.within(other.vocabulary)) == list(text)
    assert list(Text.concatenate([text, other])) == [*text, *other]
    assert list(text.map_words(list)) == [list("".join(words)) for words in text]


@given(st.lists(st.integers(0, 9)))
def test_keys_are_numbered_by_first_appearance(keys):
    numbers, firsts = number_keys(np.array(keys, np.uint64))
    distinct = list(dict.fromkeys(keys))
    assert numbers.tolist() == [distinct.index(key) for key in keys]
    assert firsts.tolist() == [keys.index(key) for key in distinct]


@given(st.lists(st.integers(0, 9)), st.integers(1, 12), st.integers(1, 3))
def test_shards_cover_everything_in_order(costs, budget, jobs):
    for cut in shards(np.array(costs, np.int64), budget), shards(len(costs), budget):
        assert [item for part in Workers(jobs).map(list, cut) for item in part] == list(range(len(costs)))


CLEAN = "el niño\n\nmi casa\n".encode()


@pytest.mark.parametrize(
    ("name", "data", "encoding"),
    [
        ("bom", b"\xef\xbb\xbf" + CLEAN, "utf-8"),
        ("crlf", CLEAN.replace(b"\n", b"\r\n"), "utf-8"),
        ("unfinished", CLEAN[:-1], "UTF8"),
        ("lone-cr", CLEAN.replace(b"mi ", b"mi\r"), "utf-8"),
        ("separator", CLEAN.replace(b" ", "\u2028\xa0".encode()), "utf-8"),
        ("decomposed", unicodedata.normalize("NFD", CLEAN.decode()).encode(), "utf-8"),
        ("latin", CLEAN.decode().encode("latin-1"), "latin-1"),
        ("wide", CLEAN.decode().encode("utf-16"), "utf-16"),
        ("packed.gz", gzip.compress(CLEAN, mtime=0), "utf-8"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, name, data, encoding):
    (tmp_path / name).write_bytes(data)
    assert Text.from_lines(read_lines(tmp_path / name, encoding)).lines() == ["el niño", "", "mi casa"]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("latin", b"a\n" * 700_000 + b"el ni\xf1o\n", "latin, line 700001: not utf-8.*--encoding"),
        ("cut.gz", gzip.compress(CLEAN, mtime=0)[:-9], "Can't read .*cut.gz"),
        ("wide", "a\nb\nc\n".encode("utf-16-le"), "wide, line 1: has a NUL"),
        ("short", b"a\n", "short has 1 line but .*other has 3"),
    ],
    ids=["latin", "cut", "wide", "short"],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    (tmp_path / "other").write_bytes(CLEAN)
    with pytest.raises(PhraseloomError, match=message):
        Corpus.read(tmp_path / name, tmp_path / "other")


def test_a_tree_of_arrays_comes_back_whole(tmp_path):
    tree = {
        "../a": np.arange(6).reshape(2, 3).T,
        "__/a": np.empty(0),
        "n": [1, 2.5, None],
        "none": Vocabulary(),
    }
    write_tree(
        tmp_path / "tree", tree | {"text": Text.from_lines(["é |", ""]), "rows": Ragged.from_rows([[1], []])}
    )
    back = read_tree(tmp_path / "tree")
    assert (back["../a"].tolist(), back["__/a"].size, back["n"]) == (tree["../a"].tolist(), 0, tree["n"])
    assert (back["none"].words, back["text"].lines(), back["rows"].rows()) == ([], ["é |", ""], [[1], []])
