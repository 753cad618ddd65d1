"""Tree files as parsers write them, and as people damage them."""

import gzip
import logging

import conllu
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phraseloom import read_trees
from phraseloom.api import InputError, Tree, Trees, read_lines
from support import DATA


def rows(*words):
    """A CoNLL-U tree from `id form head` strings, in which ~ is a space."""
    cells = (word.split() for word in words)
    return "".join(f"{n}\t{w.replace('~', ' ')}\t_\tX\t_\t_\t{h}\tdep\t_\t_\n" for n, w, h in cells) + "\n"


@pytest.fixture
def read(tmp_path):
    def read(content, *lines, name="trees"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        trees = read_trees(tmp_path / name, lines)
        return [trees[row] for row in range(len(trees))]

    return read


TREEBANK = """\
# newdoc id = 1

# text = Zoë's #1
1-2\tZoë's\t_\t_\t_\t_\t_\t_\t_\t_
1\tZoë\tZoë\tPROPN\tNNP\tCase=Nom\t3\tnsubj\t3:nsubj\t_
2\t's\tbe\t_\tVBZ\t_\t3\tcop\t_\t_
2.1\tis\tbe\tAUX\t_\t_\t_\t_\t3:cop\t_
3\t#1\t_\tNUM\tCD\t_\t0\troot\t_\tSpaceAfter=No
"""
ZOE = Tree(
    ["Zoë", "'s", "#1"],
    ["PROPN", "VBZ", "NUM"],
    ["Zoë", "be", "#1"],
    [2, 2, -1],
    ["nsubj", "cop", "root"],
    [],
    [],
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain", TREEBANK),
        ("windows", "\ufeff" + TREEBANK.replace("\n", "\r\n")),
        ("unended", TREEBANK.rstrip()),
        ("padded", f"\n \n{TREEBANK} \n\n\n"),
        ("decomposed", TREEBANK.replace("ë", "e\u0308")),
        ("aligned", TREEBANK.replace("\t", "   ")),
        ("packed.gz", gzip.compress(TREEBANK.encode(), mtime=0)),
    ],
)
@pytest.mark.parametrize("line", ["Zoë's #1", " Zoe\u0308 's\u3000# 1"])
def test_conllu_however_it_is_saved(read, name, content, line):
    assert read(content, line, name=name) == [ZOE]


@pytest.mark.parametrize("line", ["am See", "an dem See"])
def test_a_contraction_matches_either_spelling(read, line):
    (tree,) = read(rows("1-2 am _", "1 an 3", "2 dem 3", "3 See 0"), line)
    assert tree.words == ["an", "dem", "See"]


def test_words_with_spaces_are_split_and_words_of_spaces_dropped(read):
    (tree,) = read(rows("1 10~000 3", "2 ~ 3", "3 km 0", "4 ! 2"), "10 000  km!")
    assert (tree.words, tree.heads) == (["10", "000", "km", "!"], [2, 0, -1, 2])
    assert tree.relations == ["dep", "flat", "dep", "dep"]


def test_blank_lines_have_no_tree_and_a_line_may_have_several(read):
    trees = read(rows("1 a 0") + rows("1 b 2", "2 c 0") + rows("1 d 0"), "", "a b c", " ", "d", "")
    assert [tree.heads for tree in trees] == [[], [-1, 2, -1], [], [-1], []]


PENN = """
( (S-TPC=2 (NP-SBJ-1 (PRP He))
    (VP (VBD said) (NP (-NONE- *T*-1))
        (PRN (-LRB- -LRB-) (`` ``) (NN 1\\/2) ('' '') (-RRB- -RRB-))) (SYM \\)))
(ROOT (NP (NN yes))) (X no more)
"""


@pytest.mark.parametrize("middle", ['( " 1/2 " )', "( “ 1/2 ” )", "-LRB- `` 1\\/2 '' -RRB-"])
def test_penn_brackets(read, middle):
    first, second, third = read(PENN, f"He said {middle}\\", "yes", "no more")
    assert first.words == ["He", "said", *middle.split(), "\\"]
    assert first.tags == ["PRP", "VBD", "-LRB-", "``", "NN", "''", "-RRB-", "SYM"]
    assert first.labels == ["S", "NP", "VP", "PRN"]
    assert first.spans == [(0, 8), (0, 1), (1, 7), (2, 7)]
    assert (second.labels, second.spans, second.heads) == (["NP"], [(0, 1)], [])
    assert (third.words, third.tags) == (["no", "more"], ["_", "_"])


@pytest.mark.parametrize("for_blank", ["", "(())\n"])
def test_a_failed_parse_is_flat(read, caplog, for_blank):
    with caplog.at_level(logging.WARNING, "phraseloom"):
        trees = read(f"(X a)\n{for_blank}(())\n", "a", "", "b c")
    assert [(tree.words, tree.spans) for tree in trees] == [(["a"], []), ([], []), (["b", "c"], [])]
    assert "1 failed parse, first at line 3" in caplog.text


def chain(length):
    return rows(*(f"{n + 1} a {n}" for n in range(length)))


@pytest.mark.parametrize(
    ("content", "lines", "message"),
    [
        (rows("1 a 0") + rows("1 B 0"), ["a", "b"], "line 3: .* line 2 of the text. It has 'B' where .* 'b'"),
        (rows("1 a 0", "2 b 1"), ["a"], "line 1: .* 'b' where the line has nothing more"),
        (rows("1 a 0") + rows("1 c 0"), ["a", "b", "c"], "line 3: .* 2 trees for 3 lines"),
        (rows("1 a 0"), ["a", "b"], "ends before line 2 .* 1 tree for 2 lines"),
        ("", ["a"], "0 trees for 1 line"),
        (rows("1 a 0") * 2, ["a"], "line 3: .* 2 trees for 1 line"),
        (rows("1 a 0") + rows("1 a 2", "2 b 1", "3 c 0"), ["a", "abc"], "line 3: .* cycle through word 1"),
        (rows("1 a 1"), ["a"], "line 1: .* cycle"),
        (rows("1 a 0", "2 b 99999"), ["ab"], "line 2: the head is 99999, but the last word is 2"),
        (rows("1 a 0", "2 b _"), ["ab"], "line 2: 'b' has no head"),
        (rows("1 a -1"), ["a"], "line 1: 'a' has no head"),
        (rows("1 a 0", "2 b x"), ["ab"], "line 2: not CoNLL-U"),
        (rows("1 a 0", "1 b 0"), ["a", "b"], "line 2: expected word 2, not 1"),
        ("1\ta\t0\n", ["a"], "line 1: .* 10 columns"),
        ("\njust some text\n", ["just some text"], "line 2: not CoNLL-U or Penn"),
        (chain(401), ["a" * 401], "line 1: .* 400 levels"),
        (rows(*(f"{n + 1} a 0" for n in range(10_001))), ["a" * 10_001], "line 1: .* 10,000 words"),
        ("(X a)\n(S (X b)\n(X c)\n", ["a", "b", "c"], "line 2: .* never closed"),
        ("(X a)\n(X b))\n", ["a", "b"], "line 2: .* never opened"),
        ("(X a)) ((X b)\n", ["a", "b"], "line 1: .* don't pair up"),
        ("(X a)\nb\n", ["a", "b"], "line 2: 'b' is outside"),
        ("(X " * 50_000 + "a" + ")" * 50_000, ["a"], "line 1: .* 400 levels"),
        (b"(X \xf1)", ["ñ"], "line 1: not utf-8"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_broken_files_are_named_with_line_and_cause(read, content, lines, message):
    with pytest.raises(InputError, match=f"trees.*{message}"):
        read(content, *lines)


def test_the_deepest_trees_are_read(read):
    assert read(chain(400), "a" * 400)[0].heads == list(range(-1, 399))
    assert len(read("(X a " * 400 + ")" * 400, "a" * 400)[0].spans) == 399


@pytest.mark.parametrize(
    "fields",
    [
        {"tags": "X"},
        {"heads": [-1, 2], "relations": "rr"},
        {"heads": [-1, -2], "relations": "rr"},
        {"heads": [-1, 0]},
        {"spans": [(0, 3)], "labels": "S"},
        {"spans": [(0, 1), (0, 2)], "labels": "SS"},
        {"spans": [(1, 1)], "labels": "S"},
    ],
)
def test_trees_made_in_python_are_checked_too(fields):
    with pytest.raises(InputError, match="Tree 2: "):
        Trees.of([Tree("a", "X"), Tree("ab", "XX")._replace(**fields)])


@given(
    st.sampled_from([TREEBANK, PENN]),
    st.integers(0, 200),
    st.integers(0, 4),
    st.text("()\t\n 0123-_a\\", max_size=3),
)
def test_a_damaged_file_is_read_right_or_refused(tmp_path_factory, content, place, cut, added):
    lines = ["Zoë's #1"] if content == TREEBANK else ['He said ("1/2")\\', "yes", "no more"]
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_text(content[:place] + added + content[place + cut :], "utf-8")
    try:
        trees = read_trees(path, lines)
    except InputError:
        return
    # A multiword token's parts may be spelled in any way, so only what follows them is compared.
    assert ["".join(words)[-2:] for words in trees.words] == [line[-2:] for line in lines]


@pytest.mark.shared
@pytest.mark.parametrize("language", ["en", "de", "ja"])
def test_treebanks_match_their_raw_text(language):
    path = DATA / "pud" / f"{language}.conllu.gz"
    lines = list(read_lines(path))
    trees = read_trees(path, [line[9:] for line in lines if line.startswith("# text = ")])
    assert len(trees) == 1000
    for row, sentence in enumerate(conllu.parse("\n".join(lines[:5000]))[:-1]):
        words = [word for word in sentence if isinstance(word["id"], int)]
        assert trees[row].words == [word["form"] for word in words]
        assert trees[row].heads == [word["head"] - 1 for word in words]
        assert trees[row].tags == [word["upos"] for word in words]
