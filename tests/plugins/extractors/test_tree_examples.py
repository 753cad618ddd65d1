from itertools import combinations

import numpy as np
import pytest

from example_support import forest, hanging_together, random_heads, random_triples, trained, translated, tree
from phraseloom import Corpus, Pipeline
from phraseloom.api import InputError, Links, Training, Tree, Trees, Workers
from phraseloom.plugins.extractors.tree_examples.examples import VALUES
from phraseloom.plugins.extractors.tree_examples.extractor import TreeExamples
from phraseloom.plugins.extractors.tree_examples.nodes import WIDEST, Nodes


def spans_of(nodes):
    return list(zip(nodes.start.tolist(), nodes.end.tolist()))


def can_all_be_built(nodes):
    return {*nodes.joins()[0].tolist()} == {*np.flatnonzero(nodes.end - nodes.start > 1).tolist()}


def test_nodes_are_the_spans_that_hang_together():
    random = np.random.default_rng(0)
    all_heads = [random_heads(random, size) for size in random.integers(0, WIDEST, 200)]
    trees = Trees.of(tree("w " * len(heads), heads) for heads in all_heads)
    expected = {
        (first + start, first + end)
        for first, heads in zip(trees.words.ids.offsets.tolist(), all_heads)
        for start, end in hanging_together(heads)
    }
    assert sorted(spans_of(Nodes.of(trees))) == sorted(expected)


@pytest.mark.parametrize("seed", range(40))
def test_any_forest_can_be_built_from_its_words_round_any_span(seed):
    random = np.random.default_rng(seed)
    size = int(random.integers(2, 30))
    trees = Trees.of([tree("w " * size, random_heads(random, size, projective=False))])
    span = tuple(sorted(random.choice(size + 1, 2, replace=False).tolist()))
    for whole in [], [span]:
        nodes = Nodes.of(trees, whole)
        assert {(0, size), *whole, *zip(range(size), range(1, size + 1))} <= {*spans_of(nodes)}
        assert can_all_be_built(nodes)


@pytest.mark.parametrize("heads", [[-1] * 500, [250] * 250 + [-1] + [250] * 249, []])
def test_a_flat_tree_has_few_nodes(heads):
    nodes = Nodes.of(Trees.of([tree("w " * 500, heads)]))
    assert len(nodes.start) <= (WIDEST + 1) * 500
    assert spans_of(nodes)[-1] == (0, 500)
    assert can_all_be_built(nodes)


def test_constituents_alone_are_refused():
    with pytest.raises(InputError, match="dependency trees"):
        Nodes.of(Trees.of([Tree(["a", "b"], ["X", "X"], spans=[(0, 2)], labels=["S"])]))


def rules(parsed, target, links, slack=1):
    """By brute force, each example of a pair as its two sides. Slots are numbered in source order."""
    target, linked = target.split(), {j for _, j in links}
    closed = {}
    for start, end in hanging_together(parsed.heads):
        reach = [j for i, j in links if start <= i < end]
        if reach and all(start <= i < end for i, j in links if min(reach) <= j <= max(reach)):
            closed[start, end] = min(reach), max(reach) + 1
        elif not reach:
            yield tuple(parsed.words[start:end]), ()

    def side(words, span, holes):
        starts = {start: number for number, (start, _) in enumerate(holes)}
        kept = [i for i in range(*span) if i in starts or not any(a <= i < b for a, b in holes)]
        return tuple(starts.get(i, words[i]) for i in kept)

    for span, (top, bottom) in closed.items():
        inner = sorted(s for s in closed if span[0] <= s[0] and s[1] <= span[1] and s != span)
        for holes in (), *combinations(inner, 1), *(p for p in combinations(inner, 2) if p[0][1] < p[1][0]):
            for low in range(max(top - slack, 0), top + 1):
                for high in range(bottom, min(bottom + slack, len(target)) + 1):
                    if not linked & {*range(low, top), *range(bottom, high)}:
                        wanted = side(target, (low, high), [closed[hole] for hole in holes])
                        yield side(parsed.words, span, holes), wanted


def matched(model, parsed):
    """The two sides of each example that the decoder finds for a tree."""
    batch, _, nodes, edges = forest(model, parsed)
    for edge in np.flatnonzero(edges.seen):
        parts = edges.parts.row(edge).tolist()
        starts = {p: batch.options.start[p] if p >= 0 else nodes.start[edges.slots[edge, ~p]] for p in parts}
        ordered = sorted(parts, key=starts.get)
        slots = [part for part in ordered if part < 0]
        yield tuple(
            tuple(w for p in order for w in (text[batch.options.pair[p]] if p >= 0 else [slots.index(p)]))
            for text, order in ((batch.sources, ordered), (batch.targets, parts))
        )


@pytest.mark.parametrize("seed", range(6))
def test_every_example_is_a_substitution_that_the_links_allow(seed, tmp_path):
    triples = list(random_triples(seed))
    model, allowed = trained(tmp_path, triples), {rule for triple in triples for rule in rules(*triple)}
    found = {rule for parsed, *_ in triples for rule in matched(model, parsed)}
    assert found <= allowed
    assert len(found) > 0.7 * len(allowed)


@pytest.mark.parametrize("seed", range(6))
def test_with_one_link_a_word_only_interleaved_examples_are_missed(seed, tmp_path):
    triples = list(random_triples(seed, 4, one_to_one=True))
    model = trained(tmp_path, triples, table_limit=0)
    found = {rule for parsed, *_ in triples for rule in matched(model, parsed)}
    allowed = {rule for triple in triples for rule in rules(*triple)}
    assert found <= allowed
    assert {rule for rule in allowed if 0 not in rule[0] or len(rule[0]) <= 3} <= found


def extracted(triples, target_trees=None, jobs=1):
    trees, targets, links = zip(*triples)
    corpus = Corpus.from_pairs((" ".join(t.words), target) for t, target in zip(trees, targets))
    corpus = corpus.with_trees(Trees.of(trees), target_trees)
    return TreeExamples().extract(Training(corpus, Workers(jobs), links=Links.from_pairs(links)))


def test_target_trees_say_which_translations_are_fragments():
    triple = tree("a b c", [1, 2, -1]), "x y z", [(0, 0), (1, 1), (2, 2)]
    column = VALUES.index("target-fragment")
    same, other, none = (
        extracted([triple], heads and Trees.of([tree("x y z", heads)])).learned["values"][:, column]
        for heads in ([1, 2, -1], [-1, 0, 1], None)
    )
    # In the other tree, "x y" lacks the z that hangs from y. It is in four examples, whole or as a slot.
    assert (same.min(), (other == 0).sum(), none.max()) == (1, 4, 0)


def test_a_pair_without_links_is_no_fault():
    found = extracted([(tree("a b", [1, -1]), "x", [])])
    assert (found.boxes["target_start"] == found.boxes["target_end"]).all()
    assert len(found.boxes) == 3


def test_an_unknown_form_is_translated_by_its_lemma(tmp_path):
    model = trained(tmp_path, [(tree("come", [-1], ["comer"]), "eats", [(0, 0)])])
    (known,), (unknown,) = (translated(model, tree("comen", [-1], [lemma])) for lemma in ("comer", "_"))
    assert (known.text, known.phrases[0].origin, unknown.text) == ("eats", "tree-examples", "comen")


def test_cube_uses_the_pairs_and_needs_no_trees_to_translate():
    pairs = [("el gato", "the cat"), ("el perro", "the dog"), ("un gato", "a cat"), ("un pez", "a fish")]
    corpus = Corpus.from_pairs(pairs).with_trees(Trees.of(tree(source, [1, -1]) for source, _ in pairs))
    pipeline = Pipeline.preset().tokenized().add("tree-examples").remove("consistent-phrases", "mira")
    assert pipeline.train(corpus, jobs=1, cache=False).translate("un perro") == "a dog"
