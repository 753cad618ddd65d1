"""Constraints and the rotation model inside both decoders, against the paper's counts and brute force."""

import functools
import itertools
import logging
import math
import random

import attrs
import numpy as np
import pytest

from phraseloom import Corpus, Pipeline
from phraseloom.api import Links, Training, Tree, Trees
from phraseloom.plugins.decoders.cube import Cube
from phraseloom.plugins.decoders.stack import Stack
from phraseloom.plugins.reordering.constraints import IbmConstraint, Itg
from phraseloom.plugins.reordering.distortion import Distortion
from phraseloom.plugins.reordering.ist_itg import IstItg
from phraseloom.plugins.reordering.rotation import TreeRotation
from phraseloom.plugins.reordering.samples import MONOTONE, REMOVED, SKIPPED, SWAP, rotations, subtree_types
from phraseloom.plugins.reordering.siblings import SiblingOrder
from phraseloom.plugins.reordering.subtrees import Forest, label_names
from toys import UNPRUNED, listed_model

decoders = pytest.mark.parametrize("decoder", [Cube, Stack])

# A shape is a word's position, or a tuple of shapes.
T = ((0, 1), (2, (3, 4)))


def leaves(shape):
    return [shape] if isinstance(shape, int) else [word for child in shape for word in leaves(child)]


def nodes(shape):
    return [] if isinstance(shape, int) else [shape, *(node for child in shape for node in nodes(child))]


def tree_of(shape):
    """Each node has a label, and so a type, of its own."""
    spans = [(leaves(node)[0], leaves(node)[-1] + 1) for node in nodes(shape)]
    words = list(map(str, leaves(shape)))
    return Tree(words, ["W"] * len(words), spans=spans, labels=[f"N{start}{end}" for start, end in spans])


def random_shape(rng, start, end, widest=5):
    if end - start == 1:
        return start
    cuts = sorted(rng.sample(range(start + 1, end), rng.randint(1, min(widest, end - start) - 1)))
    return tuple(random_shape(rng, a, b, widest) for a, b in itertools.pairwise([start, *cuts, end]))


def orders(shape):
    """Every word order that comes of rearranging children."""
    if isinstance(shape, int):
        return {(shape,)}
    arranged = (itertools.product(*map(orders, children)) for children in itertools.permutations(shape))
    return {sum(parts, ()) for parts in itertools.chain.from_iterable(arranged)}


def derivations(free):
    """Every sequence of spans that covers some words."""
    if not free:
        yield ()
    for start in free:
        for end in itertools.takewhile(lambda end: end - 1 in free, itertools.count(start + 1)):
            yield from (((start, end), *rest) for rest in derivations(free - set(range(start, end))))


def is_legal(shape, spans):
    """Whether the words can be put in some order inside each phrase that makes a rearranged tree."""
    insides = (itertools.permutations(range(*span)) for span in spans)
    return any(sum(parts, ()) in legal_orders(shape) for parts in itertools.product(*insides))


legal_orders = functools.cache(orders)


@functools.cache
def spans_model(longest):
    """Each run of the words 0 to 7 is translated by one word that names its span."""
    spans = [(start, end) for start in range(8) for end in range(start + 1, min(start + longest, 8) + 1)]
    return listed_model(
        {(" ".join(map(str, range(*s))), f"{s[0]}{s[1]}"): 1 for s in spans}, Cube, Distortion
    )


def search(shape, decoder, *plugins, longest=1, monotone=None, odds=None, limit=None):
    """All that the decoder finds with pruning off, by sequence of spans."""
    model, trees = spans_model(longest), Trees.of([tree_of(shape)])
    pipeline = model.pipeline.add(decoder(**UNPRUNED)).set("distortion", limit=limit)
    for plugin in plugins:
        pipeline = pipeline.add(plugin)
    learned = dict(model.learned)
    if monotone:
        pipeline, forest = pipeline.add(TreeRotation), Forest.of(trees)
        types = subtree_types(forest, trees)[0][forest.inner[0] :]
        by_span = {(leaves(node)[0], leaves(node)[-1] + 1): p for node, p in monotone.items()}
        chances = np.array([by_span[node["start"], node["end"]] for node in forest.nodes[forest.inner[0] :]])
        learned["tree-rotation"] = {
            "types": np.sort(types),
            "monotone": np.append(chances[types.argsort()], 0.5),
        }
    if odds is not None:
        pipeline, learned["sibling-order"] = pipeline.add(SiblingOrder), {"odds": odds}
    weights = {
        name: dict.fromkeys(plugin.weights(), float(name != "distortion"))
        for name, plugin in pipeline.plugins.items()
        if hasattr(plugin, "weights")
    }
    (found,) = attrs.evolve(model, pipeline=pipeline, learned=learned, weights=weights).translations(
        trees, nbest=50_000
    )
    return {tuple((int(word[0]), int(word[1])) for word in t.text.split()): t for t in found}


@decoders
@pytest.mark.parametrize(
    ("plugins", "counts"),
    [
        ([IstItg()], [1, 2, 4, 8, 16, 32, 64, 128]),
        ([Itg()], [1, 2, 6, 22, 90, 394, 1806, 8558]),
        ([IbmConstraint()], [1, 2, 6, 24, 96, 384, 1536, 6144]),
        ([IbmConstraint(window=1)], [1] * 8),
        ([], [1, 2, 6, 24, 120, 720, 5040, 40320]),
    ],
)
def test_order_counts_of_the_paper(decoder, plugins, counts):
    shapes = [random_shape(random.Random(length), 0, length, widest=2) for length in range(1, 9)]
    assert [len(search(shape, decoder, *plugins)) for shape in shapes] == counts


def word_by_word(*order):
    return tuple((word, word + 1) for word in order)


@decoders
def test_worked_constraints(decoder):
    assert len(search(T, decoder, IstItg(), limit=2)) == 16  # The limit is lifted.
    found = search(T, decoder, IstItg(), longest=5)
    assert (len(found), len(search(T, decoder, longest=5))) == (73, 261)
    assert {((0, 1), (1, 3), (3, 5)), ((3, 5), (1, 3), (0, 1))} <= found.keys()
    assert [len(search(shape, decoder, IstItg())) for shape in [(0, 1, 2), ((0, 1), 2)]] == [6, 4]
    forbidden = search((0, 1, 2, 3), decoder).keys() - search((0, 1, 2, 3), decoder, Itg()).keys()
    assert forbidden == {word_by_word(1, 3, 0, 2), word_by_word(2, 0, 3, 1)}


@decoders
def test_the_soft_constraint_keeps_the_limit(decoder):
    assert search(T, decoder, IstItg(soft=True), limit=2).keys() == search(T, decoder, limit=2).keys()


def is_separable(spans):
    return len(spans) == 1 or any(
        (max(spans[:n]) < min(spans[n:]) or min(spans[:n]) > max(spans[n:]))
        and is_separable(spans[:n])
        and is_separable(spans[n:])
        for n in range(1, len(spans))
    )


@decoders
def test_constraints_on_phrases_equal_brute_force(decoder):
    flat, every = tuple(range(6)), set(derivations(set(range(6))))
    assert search(flat, decoder, Itg(), longest=6).keys() == set(filter(is_separable, every))
    assert search(flat, decoder, IbmConstraint(window=3), longest=6).keys() == {
        spans
        for spans in every
        if all(sum(b - a for a, b in spans[n:] if a < start) < 3 for n, (start, _) in enumerate(spans))
    }


@decoders
def test_worked_rotation_scores(decoder):
    found = search(T, decoder, IstItg(), longest=5, monotone=dict(zip(nodes(T), [0.7, 0.2, 0.6, 0.9])))
    expected = {
        word_by_word(1, 0, 2, 3, 4): 0.3024,
        word_by_word(2, 3, 4, 0, 1): 0.0324,
        ((2, 5), (0, 2)): 0.1296,
        ((0, 1), (1, 3), (3, 5)): 0.0756,
    }
    assert {spans: math.exp(found[spans].score) for spans in expected} == pytest.approx(expected, abs=1e-5)
    assert found[(2, 3), (3, 5), (1, 2), (0, 1)].remarks["tree-rotation"] == [
        "swap      0.30  N05 → N02 N25: 0 1 | 2 3 4",
        "swap      0.80  N02 → W W: 0 | 1",
        "monotone  0.60  N25 → W N35: 2 | 3 4",
        "in phrase 0.90  N35 → W W: 3 | 4",
    ]


def rotation_score(monotone, spans):
    turn = {word: n for n, span in enumerate(spans) for word in range(*span)}
    score = 0
    for node, p in monotone.items():
        turns = [n for child in node for n in sorted(map(turn.get, leaves(child)))]
        score += math.log(max(p, 1 - p) if len(set(turns)) == 1 else p if turns == sorted(turns) else 1 - p)
    return score


@decoders
@pytest.mark.parametrize("seed", range(12))
def test_random_trees_equal_brute_force(decoder, seed):
    rng = random.Random(seed)
    shape = random_shape(rng, 0, length := 4 + seed % 3)
    monotone = {node: rng.randint(5, 95) / 100 for node in nodes(shape)}
    legal = [spans for spans in derivations(set(range(length))) if is_legal(shape, spans)]
    found = search(shape, decoder, IstItg(), longest=6, monotone=monotone)
    expected = {spans: rotation_score(monotone, spans) for spans in legal}
    assert {spans: t.score for spans, t in found.items()} == pytest.approx(expected, abs=1e-4)
    soft = search(shape, decoder, IstItg(soft=True), longest=6)
    assert {spans for spans, t in soft.items() if t.score == 0} == set(legal)


@pytest.mark.parametrize("shape", [T, (0, 1, 2, 3, 4), (0, (1, 2, 3, 4), 5, 6), ((0, 1), (2, 3), 4, (5, 6))])
def test_without_the_constraint_each_node_is_charged_once_as_explained(shape):
    rng = random.Random(0)
    found = search(shape, Cube, longest=2, monotone={node: rng.randint(5, 95) / 100 for node in nodes(shape)})
    for translation in rng.sample(list(found.values()), 100):
        chances = [float(line[10:14]) for line in translation.remarks["tree-rotation"]]
        assert translation.score == pytest.approx(np.log(chances).sum(), abs=1e-4)


@decoders
@pytest.mark.parametrize("seed", range(4))
def test_sibling_order_equals_brute_force(decoder, seed):
    shape = random_shape(random.Random(seed), 0, 5)
    for sign in 1, -1:  # Each of the eight clues is for a swap, or against one.
        found = search(shape, decoder, longest=5, odds=np.full(1 << 18, sign / 8, np.float32))
        assert len(found) == 261
        for spans, translation in found.items():
            turn = {word: n for n, span in enumerate(spans) for word in range(*span)}
            starts = ([min(map(turn.get, leaves(child))) for child in node] for node in nodes(shape))
            wrong = sum(sign * a < sign * b for row in starts for a, b in itertools.combinations(row, 2))
            assert translation.score == pytest.approx(-wrong, abs=1e-4)


@pytest.mark.parametrize("decoder", [Cube(beam=1), Stack(beam=1)])
@pytest.mark.parametrize("plugin", [IstItg(), Itg(), IbmConstraint(window=2)])
def test_a_constraint_leaves_nothing_untranslated(decoder, plugin):
    rng, model = random.Random(0), spans_model(3)
    trees = [tree_of(random_shape(rng, 0, length)) for length in (1, 2, 9, 70, 150)] + [Tree((), ())]
    model = model.using(model.pipeline.add(decoder).add(plugin).set("distortion", limit=3))
    model = attrs.evolve(model, weights={**model.weights, "distortion": {"distance": -1}})
    for tree, (found,) in zip(trees, model.translations(Trees.of(trees))):
        assert sorted(n for p in found.phrases for n in range(p.start, p.end)) == list(range(len(tree.words)))


# Learning


def subtrees(tree):
    trees = Trees.of([Tree("xy", "XX"), tree])
    forest, names = Forest.of(trees), label_names(trees)
    return {
        (int(node["start"]), int(node["end"])): " ".join(
            [names[node["label"]], "→", *(names[forest.nodes[c]["role"]] for c in forest.children(number))]
        )
        for number, node in enumerate(forest.nodes)
        if number >= forest.inner[1]
    }


def test_a_head_and_its_dependents_form_a_node():
    words, tags = "he eats red apples", "PRON VERB ADJ NOUN"
    tree = Tree(words.split(), tags.split(), (), [1, -1, 3, 1], ["nsubj", "root", "amod", "obj"])
    assert subtrees(tree) == {(0, 4): "VERB → nsubj HEAD obj", (2, 4): "NOUN → amod HEAD"}


def test_closing_punctuation_gets_a_node_of_its_own():
    tags, relations = "INTJ PUNCT VERB ADV PUNCT PUNCT", "intj punct root advmod punct punct"
    tree = Tree("a,bc!!", tags.split(), (), [2, 2, -1, 2, 2, 2], relations.split())
    assert subtrees(tree) == {(0, 4): "VERB → intj punct HEAD advmod", (0, 6): "VERB → HEAD punct punct"}


def test_unary_chains_collapse_and_several_roots_share_a_node():
    tree = Tree("abc", "ABC", spans=[(0, 2), (0, 2), (0, 1)], labels=["S", "VP", "NP"])
    assert subtrees(tree) == {(0, 2): "VP → NP B", (0, 3): "TOP → S C"}


def lifted_spans(heads):
    """Reattach the deepest arc that isn't projective to the grandparent, until there is none."""
    heads = list(heads)

    def above(word):
        return [word] if word < 0 else [word, *above(heads[word])]

    def is_crossed(word):
        between = range(min(word, heads[word]) + 1, max(word, heads[word]))
        return any(heads[word] not in above(other) for other in between)

    while crossed := list(filter(is_crossed, range(len(heads)))):
        word = max(crossed, key=lambda word: len(above(word)))
        heads[word] = heads[heads[word]]
    below = [[word for word in range(len(heads)) if head in above(word)] for head in range(-1, len(heads))]
    return {(words[0], words[-1] + 1) for words in below if len(words) > 1}


def test_crossing_arcs_are_lifted():
    rng = random.Random(0)
    for _ in range(300):
        order, heads = rng.sample(range(length := rng.randint(1, 9)), length), [-1] * length
        for place, word in enumerate(order):
            heads[word] = rng.choice([-1, *order[:place] * 4])
        assert subtrees(Tree("w" * length, "W" * length, (), heads, "r" * length)).keys() == lifted_spans(
            heads
        )


@pytest.mark.parametrize(
    ("links", "expected"),  # for the nodes (3 4), (2 (3 4)), (0 1) and the root
    [
        (enumerate([1, 0, 2, 4, 3]), [SWAP, MONOTONE, SWAP, MONOTONE]),
        (enumerate([0, 2, 1, 3, 4]), [MONOTONE, MONOTONE, MONOTONE, REMOVED]),
        ([(0, 1), (1, 1), (4, 0)], [SKIPPED, SKIPPED, REMOVED, SWAP]),
        ([], [SKIPPED] * 4),
    ],
)
def test_worked_samples(links, expected):
    assert rotations(Forest.of(Trees.of([tree_of(T)])), Links.from_pairs([links]))[5:].tolist() == expected


def test_worked_probabilities_and_the_report(caplog):
    monotone, swap, tangled = [(0, 0), (1, 1)], [(0, 1), (1, 0)], [(0, 0), (1, 0)]
    samples = {
        "A": [monotone] * 12 + [swap] * 3 + [tangled],
        "B": [monotone] * 3 + [swap],
        "C": [monotone] + [swap] * 4,
    }
    trees = Trees.of(
        Tree("ab", "WW", spans=[(0, 2)], labels=label) for label in samples for _ in samples[label]
    )
    links = Links.from_pairs(itertools.chain(*samples.values()))
    with caplog.at_level(logging.INFO, "phraseloom"):
        learned = TreeRotation().train(Training(Corpus(trees.words, trees.words, trees), links=links))
    assert learned["monotone"] == pytest.approx([0.78125, 0.45])
    assert (
        "25 samples, 4.0% removed; 3 types, of which 1 have a model of their own and cover 62.5%"
        in caplog.text
    )


def test_sibling_order_learns_a_wide_rotation_and_a_word_that_changes_it(tmp_path):
    """Subject, verb, object becomes subject, object, verb, except after the verb `is`."""

    def parsed(sentences):
        return Trees.of(Tree(words, "NVN", (), [1, -1, 1], ["subj", "root", "obj"]) for words in sentences)

    sentences = list(itertools.product("abcde", ["eats", "sees", "has", "is"], "fghij"))
    orders = [(0, 1, 2) if verb == "is" else (0, 2, 1) for _, verb, _ in sentences]
    pairs = [(" ".join(s), " ".join(s[n].upper() for n in order)) for s, order in zip(sentences, orders)]
    (tmp_path / "links").write_text("".join(f"0-0 1-{order[1]} 2-{order[2]}\n" for order in orders))
    plugins = ["given-links", "consistent-phrases", "sibling-order", "cube"]
    options = {"given-links": {"path": tmp_path / "links"}, "consistent-phrases": {"max_length": 1}}
    model = Pipeline(plugins, options).train(Corpus.from_pairs(pairs).with_trees(parsed(sentences)))
    found = model.translate(parsed([("f", "sees", "new"), ("new", "is", "a")]))
    assert found == ["F new SEES", "new IS A"]
