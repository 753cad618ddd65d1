import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phraseloom.api import Corpus, InputError, Links, format_links, parse_links

positions = st.integers(0, 12) | st.integers(0, 1500)
sentences = st.lists(st.lists(st.tuples(positions, positions), max_size=6), max_size=6)


@given(sentences)
def test_links_are_written_as_plain_python_would_and_read_back(pairs):
    links = Links.from_pairs(pairs)
    lines = format_links(links)
    assert lines == [" ".join(f"{i}-{j}" for i, j in sorted(set(row))) for row in pairs]
    untidy = ["\t".join(f"{i}-{j} " for i, j in row) for row in pairs]
    assert list(parse_links(untidy, "links")) == list(links)


def test_scores_of_sure_possible_scored_and_repeated_links():
    links = parse_links(["2p2 0-0 1?1 0?0", "", "1-0:0.9871 0-3:1e-2"], "links")
    assert format_links(links, scores=True) == ["0-0:1.000 1-1:0.500 2-2:0.500", "", "0-3:0.010 1-0:0.987"]
    assert (links.source.dtype, links.scores.dtype, links.offsets.dtype) == (np.int16, np.float32, np.int64)


def test_links_counted_from_one(caplog):
    assert list(parse_links(["1-1 2-3"], "gold", base=1)) == [[(0, 0), (1, 2)]]
    parse_links(["1-0"], "gold")
    parse_links([""], "gold")
    assert not caplog.text
    parse_links(["1-1 2-3"], "gold", option="aer.base")
    assert "set aer.base to 1" in caplog.text


@pytest.mark.parametrize(
    ("line", "base", "cause"),
    [
        ("1-1 1_2", 0, "'1_2' is not a link"),
        ("-1-2", 0, "is not a link"),
        ("1-1:nan", 0, "is not a link"),
        ("1-1:1e99", 0, "score above 1"),
        ("0-1", 1, "index below 1"),
        ("1-40000", 0, "beyond the longest"),
    ],
)
def test_errors_name_file_line_and_cause(line, base, cause):
    with pytest.raises(InputError, match=f"gold, line 3: .*{cause}"):
        parse_links(["1-1", "", line], "gold", base=base)


def test_links_must_fit_the_corpus():
    corpus = Corpus.from_pairs([("a", "x"), ("a b", "x y z")])
    assert list(parse_links(["0-0", "1-2"], "gold", corpus=corpus)) == [[(0, 0)], [(1, 2)]]
    with pytest.raises(InputError, match=r"line 2: '1-7' is outside .* 2 source words and 3 target words"):
        parse_links(["0-0", "1-7"], "gold", corpus=corpus)
    with pytest.raises(InputError, match="gold has 1 line but the corpus has 2"):
        parse_links(["0-0"], "gold", corpus=corpus)
