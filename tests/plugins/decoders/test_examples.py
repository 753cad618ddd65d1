import functools
import math
from itertools import pairwise, product

import attrs
import numpy as np
import pytest

from example_support import forest, random_heads, random_triples, trained, translated, tree
from phraseloom import Corpus, Model, Pipeline
from phraseloom.api import REFUSE, Feature, InputError, PipelineError, Steps, Trees
from phraseloom.testing.samples import RandomTrees
from toys import Bigrams

CHAIN = [1, 2, -1]
EATING = [
    (tree("he wa rice o ate", [4, 0, 4, 2, -1]), "HE ATE RICE", [(0, 0), (2, 2), (4, 1)]),
    (tree("she wa fish o saw", [4, 0, 4, 2, -1]), "SHE SAW FISH", [(0, 0), (2, 2), (4, 1)]),
]
NEW = tree("she wa fish o ate", [4, 0, 4, 2, -1])


def test_one_large_example_beats_two_likelier_small_ones(tmp_path):
    whole, one = [*product(range(3), repeat=2)], [(0, 0)]
    triples = [
        *((tree("a b c", CHAIN), f"{word} y z", whole) for word in "xuuu"),
        *((tree("a b", [1, -1]), word, [(0, 0), (1, 0)]) for word in "ppppq"),
        *((tree("c", [-1]), word, one) for word in "rrrrrrrrrs"),
    ]
    model = trained(tmp_path, triples, weights={"size": 0.5, "target-given-source": 1.0})
    scores = {found.text: found.score for found in translated(model, tree("a b c", CHAIN), 20)}
    assert (scores["x y z"], scores["p r"]) == pytest.approx((3.1137, 2.1715), abs=1e-4)


def test_slots_are_filled_and_explained(tmp_path):
    (best,) = translated(trained(tmp_path, EATING, weights={"size": 1.0, "lone-pairs": -9.0}), NEW)
    assert best.text == "SHE ATE FISH"
    assert best.remarks["example-based"] == [
        "[0-4] she wa fish o [4-4] → SHE [4-4] FISH  (example, seen 1 time)",
        "  [4-4] ate → ATE  (example, seen 1 time)",
    ]
    assert best.links == [(0, 0), (4, 1), (2, 2)]


def test_unknown_words_take_the_order_of_their_relations(tmp_path):
    triples = [(tree(f"n{n} v{n}", [1, -1]), f"V{n} N{n}", [(0, 1), (1, 0)]) for n in range(20)]
    (best,) = translated(trained(tmp_path, triples), tree("noun verb", [1, -1]))
    assert best.text == "verb noun"
    assert best.remarks["example-based"][0] == "[0-1] [0-0] [1-1] → [1-1] [0-0]  (join)"


def every_translation(model, parsed, likely):
    """The best score of each string in the forest, with no beam and a language model of its own."""
    batch, scoring, nodes, edges = forest(model, parsed)
    own = edges.values @ list(model.weights["example-based"].values())

    @functools.cache
    def strings(node):
        best = {}
        for edge in np.flatnonzero(edges.node == node):
            choices = [
                [(tuple(batch.targets[batch.options.pair[part]]), scoring.scores[part])]
                if part >= 0
                else strings(edges.slots[edge, ~part]).items()
                for part in edges.parts.row(edge)
            ]
            for parts in product(*choices):
                words, score = sum((words for words, _ in parts), ()), own[edge] + sum(s for _, s in parts)
                best[words] = max(best.get(words, -math.inf), score)
        return best

    def fluency(words):
        return sum(math.log(0.5 if f"{a} {b}" in likely else 0.1) for a, b in pairwise(["#", *words, "#"]))

    return {" ".join(words): score + fluency(words) for words, score in strings(len(nodes.end) - 1).items()}


@pytest.mark.parametrize("seed", range(12))
def test_a_wide_search_equals_brute_force(seed, tmp_path):
    random, likely = np.random.default_rng(seed), ("# x", "x y", "z z", "y #")
    model = trained(
        tmp_path, random_triples(seed, 6), Bigrams(likely), "phrase-probability", beam=10_000, table_limit=3
    )
    weights = {name: random.normal() for name in model.weights["example-based"]}
    model = attrs.evolve(model, weights={**model.weights, "example-based": weights})
    for size in 1, 2, 3, 4:
        heads = random_heads(random, size, projective=seed % 2)
        parsed = tree(random.choice([*"aaabbbc"], size).tolist(), heads)
        expected, found = every_translation(model, parsed, likely), translated(model, parsed, 10)
        assert [t.score for t in found] == pytest.approx(sorted(expected.values())[::-1][:10], abs=1e-4)
        assert [t.score for t in found] == pytest.approx([expected[t.text] for t in found], abs=1e-4)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    orders = "distortion", "lexicalised-reordering", "tree-rotation", "sibling-order"
    features = "ngram-lm", "lexical-weighting", *orders
    return trained(tmp_path_factory.mktemp("full"), random_triples(0, 40), *features)


@pytest.mark.parametrize(
    "heads",
    [[], [-1], [2, 3, -1, 2, 0], [-1] * 7, [*range(1, 300), -1], [-1, *range(299)], [299] * 299 + [-1]],
    ids=["empty", "one word", "crossing", "many roots", "deep", "deep to the right", "flat"],
)
def test_any_tree_is_covered_once_and_its_shares_add_up(full, heads):
    for found in translated(full, tree(([*"abac"] * 75)[: len(heads)], heads), 5):
        assert sorted(word for p in found.phrases for word in range(p.start, p.end)) == [*range(len(heads))]
        assert found.score == pytest.approx(sum(share.score for share in found.shares))
        assert bool(found.remarks.get("example-based")) == bool(heads)


def test_unknown_words_score_alike_whatever_else_is_in_the_batch(full):
    examples = full.learned["tree-examples"]
    order = np.random.default_rng(0).normal(size=len(examples["order"])).astype(np.float32)
    model = attrs.evolve(full, learned={**full.learned, "tree-examples": examples | {"order": order}})
    other, parsed = tree("p q r", CHAIN), tree("a u v", CHAIN)
    _, together = model.translations(Trees.of([other, parsed]), nbest=4, jobs=1)
    assert [(t.text, t.score) for t in together] == [(t.text, t.score) for t in translated(model, parsed, 4)]


def test_a_saved_model_translates_alike(full, tmp_path):
    full.save(tmp_path / "model")
    parsed = tree("a b b a", [1, -1, 3, 1])
    before, after = (translated(model, parsed, 9) for model in (full, Model.load(tmp_path / "model")))
    assert [(t.text, t.score) for t in before] == [(t.text, t.score) for t in after]


@pytest.mark.parametrize("tuner", ["mira", "mert"])
def test_tuning_learns_to_swap(tuner, tmp_path):
    triples = [(tree(f"w{n}", [-1]), f"{word}{n}", [(0, 0)]) for n in range(5) for word in "WWWV"]
    model = trained(
        tmp_path, triples, tuner, weights={"swaps": -0.1, "target-given-source": 1.0, "lone-pairs": -9.0}
    )
    parsed = tree("w0 w1 w2 w3 w4", [1, 2, 3, 4, -1])
    dev = Corpus.from_pairs([("w0 w1 w2 w3 w4", "W4 W3 W2 W1 W0")] * 20).with_trees(Trees.of([parsed] * 20))
    assert translated(model, parsed)[0].text == "W0 W1 W2 W3 W4"
    assert translated(model.tune(dev, jobs=1), parsed)[0].text == "W4 W3 W2 W1 W0"


def test_an_imposed_translation_may_cross_the_tree(tmp_path):
    (tmp_path / "glossary").write_text("wa fish\tTUNA\n")
    model = trained(tmp_path, EATING)
    found = translated(model.using(model.pipeline.add("glossary", path=tmp_path / "glossary")), NEW, 20)
    assert all("TUNA" in t.text and "FISH" not in t.text for t in found)
    assert found[0].score == pytest.approx(sum(share.score for share in found[0].shares))


def test_zones_are_refused(tmp_path):
    model = trained(tmp_path, EATING)
    model = model.using(model.pipeline.add("xml-markup").add(RandomTrees))
    with pytest.raises(InputError, match="walls or zones"):
        model.translate("she <zone>wa fish</zone> o ate")


def refuse_start(banned, state, move):
    return 0.0, REFUSE if move.previous_end == 0 and move.start < banned else state


@attrs.frozen
class LateStart(Feature):
    """Refuses to begin with one of the first words."""

    banned: int

    def steps(self, learned, batch):
        return Steps(self.banned, span=refuse_start, compiled=False)


def test_a_features_refusals_hold_unless_nothing_is_left(tmp_path):
    parsed = tree("she wa", [-1, 0])
    assert [t.phrases[0].start for t in translated(trained(tmp_path, EATING, LateStart(1)), parsed, 9)] == [1]
    assert translated(trained(tmp_path, EATING, LateStart(2)), parsed)[0].text == "SHE"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda pipeline: pipeline.add("itg"), "--without itg"),
        (lambda pipeline: pipeline.set("distortion", limit=3), "can't limit jumps"),
        (lambda pipeline: pipeline.remove("tree-examples"), "needs translation examples"),
    ],
)
def test_what_cannot_count_is_refused_before_training(change, message):
    pipeline = Pipeline.preset().add("tree-examples").add("example-based")
    with pytest.raises(PipelineError, match=message):
        change(pipeline).check(given=["source trees"])


def test_a_trained_model_refuses_a_constraint_and_plain_text(tmp_path):
    model = trained(tmp_path, EATING)
    with pytest.raises(PipelineError, match="--without itg"):
        model.using(model.pipeline.add("itg"))
    with pytest.raises(InputError, match="example-based needs trees"):
        model.translate("she wa")
