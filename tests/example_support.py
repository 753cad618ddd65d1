"""What the tests of tree-examples and example-based share."""

from itertools import combinations

import attrs
import numpy as np

from phraseloom import Corpus, Pipeline
from phraseloom.api import Scoring, Tree, Trees
from phraseloom.plugins.decoders.examples.forest import grow
from phraseloom.source import Source


def tree(words, heads, lemmas=()):
    words = words.split() if isinstance(words, str) else words
    return Tree(words, ["X"] * len(words), lemmas, heads, ["dep"] * len(heads))


def random_heads(random, size, *, projective=True):
    """One tree without crossing arcs, or else any forest."""
    heads = [-1] * size

    def hang(start, end, head):
        while start < end:
            stop = end if head < 0 else int(random.integers(start + 1, end + 1))
            top = int(random.integers(start, stop))
            heads[top] = head
            hang(start, top, top)
            hang(top + 1, stop, top)
            start = stop

    if projective:
        hang(0, size, -1)
    else:
        order = random.permutation(size).tolist()
        for place, word in enumerate(order):
            heads[word] = [-1, *order[:place]][random.integers(place + 1)]
    return heads


def hanging_together(heads):
    """By brute force, Shen's (2008) spans: a head with whole dependents, or whole dependents of one head."""
    for start, end in combinations(range(len(heads) + 1), 2):
        inside = range(start, end)
        tops = [word for word in inside if heads[word] not in inside]
        parted = {heads[word] for word in range(len(heads)) if word not in inside} & {*inside}
        is_fixed = len(tops) == 1 and parted <= {*tops}
        if is_fixed or (len({heads[top] for top in tops}) == 1 and not parted):
            yield start, end


def random_triples(seed, count=12, *, one_to_one=False):
    """(tree, target, links), with so few distinct words that fragments recur."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        size = int(random.integers(1, 6))
        length = size if one_to_one else int(random.integers(1, 6))
        links = [*enumerate(random.permutation(size).tolist())]
        if not one_to_one:
            links = [(i, int(random.integers(length))) for i in random.integers(size, size=size).tolist()]
        source, target = random.choice([*"ab"], size).tolist(), random.choice([*"xyz"], length)
        yield tree(source, random_heads(random, size)), " ".join(target), sorted({*links})


def trained(folder, triples, *plugins, weights=None, **options):
    """A model of (tree, target, links) triples. `weights` replaces the decoder's: those not named are 0."""
    trees, targets, links = zip(*triples)
    path = folder / "links"
    path.write_text("".join(" ".join(f"{i}-{j}" for i, j in row) + "\n" for row in links))
    corpus = Corpus.from_pairs((" ".join(t.words), target) for t, target in zip(trees, targets))
    members = ["given-links", "tree-examples", "word-penalty", *plugins, "example-based"]
    pipeline = Pipeline(members, {"given-links": {"path": path}, "example-based": options})
    model = pipeline.train(corpus.with_trees(Trees.of(trees)), jobs=1, cache=False)
    if weights is None:
        return model
    own = dict.fromkeys(model.weights["example-based"], 0.0) | weights
    return attrs.evolve(
        model, weights={**model.weights, "word-penalty": {"weight": 0.0}, "example-based": own}
    )


def translated(model, parsed, nbest=1):
    (found,) = model.translations(Trees.of([parsed]), nbest=nbest)
    return found


def forest(model, parsed):
    """The batch, scoring, nodes and edges that the decoder works with for one tree."""
    translator, trees = model.translator, Trees.of([parsed])
    weights = translator.vector(model.weights)
    batch, _ = translator.search(Source(trees.words, trees), weights, 1)
    return batch, Scoring(batch, translator.features, weights), *grow(batch, model.learned["tree-examples"])
