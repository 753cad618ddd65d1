"""What the tests of phrase extraction, counting and scoring share."""

import functools
import gzip
from itertools import combinations, product

import attrs
from hypothesis import strategies as st

from phraseloom.api import Corpus, Links, Training, Workers
from phraseloom.counting import count_phrases
from phraseloom.plugins.aligners.agreement_hmm import AgreementHmm
from phraseloom.plugins.extractors.consistent import ConsistentPhrases
from support import GOLDEN


def parse_links(lines):
    return Links.from_pairs([[tuple(map(int, link.split("-"))) for link in line.split()] for line in lines])


def trained(corpus, links, max_length=7, jobs=1):
    """Training as a feature sees it, after consistent phrases have been counted."""
    training = Training(corpus, Workers(jobs), plugins=[AgreementHmm()], links=links)
    found = ConsistentPhrases(max_length=max_length).extract(training)
    return attrs.evolve(training, phrases=count_phrases([found], training.workers))


def trained_on(*triples, max_length=7):
    """The same, from (source, target, links) strings."""
    corpus = Corpus.from_pairs((source, target) for source, target, _ in triples)
    return trained(corpus, parse_links(links for _, _, links in triples), max_length)


@functools.cache
def golden_training(max_length=4, jobs=2):
    corpus = Corpus.read(GOLDEN / "corpus.ja", GOLDEN / "corpus.en")
    links = parse_links((GOLDEN / "grow-diag-final-and.align").read_text().splitlines())
    return trained(corpus, links, max_length, jobs)


def pairs_of(table):
    """Each row's two phrases, as strings."""
    sources, targets = table.sources.lines(), table.targets.lines()
    return [(sources[source], targets[target]) for source, target in zip(table.source, table.target)]


def golden_fields(name, table):
    """The fields after the two phrases in one of Moses's tables, for each row of ours."""
    with gzip.open(GOLDEN / name, "rt", encoding="utf-8") as file:
        rows = {(f, e): rest for f, e, *rest in (line.split(" ||| ") for line in file)}
    pairs = pairs_of(table)
    assert sorted(pairs) == sorted(rows)
    return [rows[pair] for pair in pairs]


def golden_scores(name, table):
    return [list(map(float, fields[0].split())) for fields in golden_fields(name, table)]


@st.composite
def linked_pairs(draw, longest=6):
    """A (source, target, links) triple, with so few distinct words that phrases recur."""
    source = draw(st.lists(st.sampled_from("ab"), min_size=1, max_size=longest))
    target = draw(st.lists(st.sampled_from("xy"), min_size=1, max_size=longest))
    cells = [f"{i}-{j}" for i, j in product(range(len(source)), range(len(target)))]
    links = draw(st.lists(st.sampled_from(cells), max_size=longest + 1))
    return " ".join(source), " ".join(target), " ".join(links)


def consistent_boxes(corpus, links, sentence, max_length):
    """By brute force: (source start, source end, target start, target end)."""
    spans = [combinations(range(len(text[sentence]) + 1), 2) for text in (corpus.source, corpus.target)]
    for (s, t), (a, b) in product(*spans):
        inside = [(s <= i < t, a <= j < b) for i, j in links[sentence]]
        if max(t - s, b - a) <= max_length and (True, True) in inside and all(f == e for f, e in inside):
            yield s, t, a, b
