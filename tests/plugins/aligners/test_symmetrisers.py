import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phraseloom.api import Alignment, Corpus, Links
from phraseloom.plugins.aligners import symmetrisers as sym
from support import GOLDEN

GROWING = {
    "grow": sym.Grow(),
    "grow-diag": sym.GrowDiag(),
    "grow-final": sym.GrowFinal(),
    "grow-diag-final": sym.GrowDiagFinal(),
    "grow-diag-final-and": sym.GrowDiagFinalAnd(),
}


def parse(*lines):
    return Links.from_pairs([tuple(map(int, link.split("-"))) for link in line.split()] for line in lines)


def combine(symmetriser, forward, reverse):
    corpus = Corpus.from_pairs([("w " * 99, "w " * 99)] * len(forward))
    return symmetriser.combine(Alignment(forward, reverse, forward, np.zeros(len(forward))), corpus)


@pytest.mark.parametrize(
    ("symmetriser", "added"),
    [
        (sym.Intersection(), ""),
        (sym.Grow(), "2-3"),
        (sym.GrowDiag(), "1-1 2-3"),
        (sym.GrowFinal(), "1-5 2-3 4-4 5-1"),
        (sym.GrowDiagFinal(), "1-1 1-5 2-3 4-4 5-1"),
        (sym.GrowDiagFinalAnd(), "1-1 2-3 4-4 5-5"),
        (sym.Union(), "1-1 1-5 2-3 4-4 5-1 5-5"),
    ],
)
def test_worked_example(symmetriser, added):
    links = combine(symmetriser, parse("0-0 1-5 2-2 2-3 5-1"), parse("0-0 1-1 2-2 4-4 5-5"))
    assert list(links) == list(parse(f"0-0 2-2 {added}"))


@pytest.mark.shared
@pytest.mark.parametrize("name", GROWING)
def test_same_links_as_moses(name):
    forward, reverse, expected = (
        parse(*(GOLDEN / f"{file}.align").read_text().splitlines()) for file in ("forward", "reverse", name)
    )
    assert list(combine(GROWING[name], forward, reverse)) == list(expected)


choices = st.dictionaries(st.integers(0, 5), st.integers(0, 5))


@given(st.lists(st.tuples(choices, choices), max_size=4))
def test_growth_lies_between_intersection_and_union(pairs):
    forward = Links.from_pairs([(i, j) for j, i in links.items()] for links, _ in pairs)
    reverse = Links.from_pairs(links.items() for _, links in pairs)
    both = [set(first) & set(second) for first, second in zip(forward, reverse)]
    either = [set(first) | set(second) for first, second in zip(forward, reverse)]
    assert list(combine(sym.Intersection(), forward, reverse)) == list(map(sorted, both))
    assert list(combine(sym.Union(), forward, reverse)) == list(map(sorted, either))
    for symmetriser in GROWING.values():
        for least, links, most in zip(both, combine(symmetriser, forward, reverse), either, strict=True):
            assert least <= set(links) <= most


def test_posterior_keeps_candidates_above_the_threshold():
    candidates = parse("0-0 0-1", "1-1")
    candidates.scores[:] = 0.9, 0.2, 0.6
    assert list(combine(sym.Posterior(threshold=0.5), candidates, parse("", ""))) == [[(0, 0)], [(1, 1)]]
    assert list(combine(sym.Posterior(threshold=0.7), candidates, parse("", ""))) == [[(0, 0)], []]
