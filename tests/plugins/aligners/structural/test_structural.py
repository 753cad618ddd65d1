from pathlib import Path

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

from phraseloom import Corpus, Model, Pipeline, WordAligner, score
from phraseloom.api import InputError, PipelineError, Tree, Trees, format_links, read_lines
from phraseloom.plugins.aligners.structural import consistency
from phraseloom.plugins.aligners.structural.aligner import Structural
from phraseloom.plugins.aligners.structural.forest import FARTHEST, Forest, distance, read_table
from phraseloom.plugins.aligners.structural.hooks import MATCH, CandidateFinder
from phraseloom.testing.samples import RandomTrees
from structural_support import DICTIONARY, POSTER, POSTER_LINKS, parsed, tree
from support import DATA

EDICT = Path("/usr/share/edict/edict")


@attrs.frozen(kw_only=True)
class SameInitial(CandidateFinder):
    """A third party's finder."""

    shift: int = 0

    def find(self, learned, corpus):
        matches = [
            (pair, i, i + 1 + self.shift, j, j + 1, 1)
            for pair, (source, target) in enumerate(zip(corpus.source, corpus.target))
            for i, word in enumerate(source)
            for j, other in enumerate(target)
            if word[0] == other[0]
        ]
        return np.array(matches, MATCH)


@pytest.fixture
def pipeline(tmp_path):
    (path := tmp_path / "terms.tsv").write_text(DICTIONARY + "書く\twritten\n", "utf-8")
    return Pipeline(
        ["dictionary-match", "flexible-match", "structural"], {"dictionary-match": {"path": path}}
    )


def train(corpus, pipeline, **options):
    return WordAligner.train(corpus, pipeline.set("structural", **options), jobs=1, cache=False)


def forest(text, table):
    return Forest.of(Trees.of([tree(text)]), read_table(table))


@pytest.mark.parametrize("function", ["fixed", "learned"])
@pytest.mark.parametrize("is_swapped", [False, True])
def test_each_insurance_finds_its_own(pipeline, function, is_swapped):
    source, target = POSTER
    if is_swapped:  # So that neither order of ties is right by luck.
        target = target.replace("claim", "_").replace("office", "claim").replace("_", "office")
    links = train(
        parsed((source, target)), pipeline, consistency=function, confidence_weight=0
    ).trained_on.links
    assert links[0] == ([(0, 6), (1, 2), (2, 3), (3, 4), (4, 5)] if is_swapped else POSTER_LINKS)


def test_the_baseline_cannot_choose_between_them():
    source, target = (forest(side, table) for side, table in zip(POSTER, ("japanese", "english")))
    source, target = (side._replace(weights=side.weights.clip(0, 1)) for side in (source, target))
    for insurance in 2, 4:
        total = sum(
            consistency.closeness()[
                distance(source, 1, 2, i, i + 1), distance(target, insurance, insurance + 1, j, j + 1)
            ]
            for i, j in [(0, 6), (2, 5), (4, 3)]
        )
        assert total == pytest.approx(3.25)


def test_the_fixed_function_rewards_near_with_near_and_punishes_near_with_far():
    table = consistency.fixed(7)
    assert [table[1, 1], table[7, 7], table[1, 7], table[7, 1]] == pytest.approx([1, 0, -1, -1])
    assert table[1, 1] > table[3, 3] > 0 > table[4, 7]


@given(
    st.lists(st.tuples(st.integers(0, 99), st.sampled_from(["obl", "compound", "advcl", "case"])), max_size=9)
)
def test_distances_are_shortest_paths(edges):
    text = " ".join(
        f"w/{head % (word + 1)}/{relation}" for word, (head, relation) in enumerate([(0, "x"), *edges])
    )
    found, size = forest(text, "japanese"), len(edges) + 1
    graph = np.zeros((size + 1, size + 1))  # The last point is above the roots.
    graph[np.arange(size), found.heads] = found.weights + 1e-6
    lengths = shortest_path(graph, directed=False).round().clip(1, FARTHEST)
    assert [distance(found, i, i + 1, 0, 1) for i in range(size)] == lengths[:size, 0].tolist()
    assert (
        distance(found, size // 2, size, size // 3, size // 3 + 1)
        == lengths[size // 2 : size, size // 3].min()
    )


def test_edges_are_weighed_by_relation_and_marker():
    japanese = forest("a/7/advcl が/1/mark b/7/advcl ながら/3/mark c/7/advcl d/7/nmod:x e", "japanese")
    assert japanese.weights[:6].tolist() == [6, 0, 4, 0, 5, 2]
    ud, clear = forest("go to/3/case town/1/obl", "english"), forest("go to/1/prep town/2/pobj", "english")
    assert distance(ud, 0, 1, 2, 3) == distance(clear, 0, 1, 2, 3) == 3
    assert ud.nodes()[1] == ud.nodes()[2] != ud.nodes()[0]
    assert clear.nodes()[1] == clear.nodes()[2] != clear.nodes()[0]


@pytest.mark.parametrize(
    ("pair", "tables"),
    [
        (POSTER, ["japanese", "english"]),
        (POSTER[::-1], ["english", "japanese"]),
        (("das/2/det Haus", "the/2/det house"), ["english", "english"]),
    ],
)
def test_each_side_gets_the_table_of_its_script(pair, tables, caplog):
    learned = train(parsed(pair), Pipeline([SameInitial, Structural])).learned
    assert [learned["source"], learned["target"]] == list(map(read_table, tables))
    assert not caplog.text


def test_relations_of_another_scheme_get_a_notice(caplog):
    train(parsed(("the/2/det house", "das/2/nk Haus")), Pipeline([SameInitial, Structural]))
    assert "0% of the target trees' relations" in caplog.text
    assert "source" not in caplog.text


@pytest.mark.parametrize("finder", ["flexible-match", "posterior-match"])
def test_a_prior_that_no_finder_reads_gets_a_notice(finder, caplog):
    pipeline = Pipeline([finder, "structural"])
    WordAligner.train(parsed(("a", "b")), pipeline, dictionary=[("a", "b")], jobs=1, cache=False)
    assert ("ignores --dictionary" in caplog.text) == (finder == "flexible-match")


def test_the_learned_function_follows_the_corpus():
    """Here the words beside each other in one language are two steps apart in the other."""
    source = "a b/1/obl c/2/obl d/3/obl e/4/obl"
    aligner = train(
        parsed(*[(source, "a c/1/obl e/2/obl b/3/obl d/4/obl")] * 30), Pipeline([SameInitial, Structural])
    )
    table = aligner.learned["consistency"]
    assert table[3, 3] < 0 < table[6, 3]
    assert consistency.fixed(18)[3, 3] > 0


def test_function_words_follow_their_phrases(pipeline):
    pair = parsed(
        (
            "請求/3/nsubj は/1/case 書く れ/3/aux た/3/aux 日本/3/obl で/6/case 。/3/punct",
            "the/2/det claim/4/nsubj was/4/aux written in/6/case Japan/4/obl ./4/punct",
        )
    )
    words = train(pair, pipeline).trained_on.links[0]
    assert set(words) - {(6, 4)} == {(0, 1), (2, 3), (3, 2), (4, 2), (5, 5), (7, 6)}
    blocks = ([0, 1], [0, 1]), ([2, 3, 4], [2, 3]), ([5, 6], [4, 5])
    phrases = train(pair, pipeline, links="phrases").trained_on.links[0]
    assert phrases == [(i, j) for rows, columns in blocks for i in rows for j in columns]


def test_a_saved_aligner_holds_its_dictionary_and_tables(pipeline, tmp_path):
    (table := tmp_path / "mine.toml").write_text("[weights]\nother = 3\ncompound = 1\n[roles]\n")
    train(parsed(("会社", "office")), pipeline, source_distances=table).save(tmp_path / "saved")
    for file in table, tmp_path / "terms.tsv":
        file.unlink()
    aligner = WordAligner.load(tmp_path / "saved")
    assert aligner.align(*map(tree, POSTER)) == POSTER_LINKS
    with pytest.raises(PipelineError, match="needs target trees"):
        aligner.align(tree("会社"), "office")


def test_a_block_with_nothing_to_align_gets_empty_lines(pipeline):
    for finder in "transliteration", "numeral-match", "substring-cooccurrence", "posterior-match":
        pipeline = pipeline.add(finder)
    aligner = train(parsed(("カメラ", "camera")), pipeline)
    assert aligner.align(Tree([], []), tree("camera")) == []


def test_a_saved_aligner_parses_with_its_parser():
    corpus = parsed(("ab cd", "cx ax"))
    aligner = train(attrs.evolve(corpus, source_trees=None), Pipeline([RandomTrees, SameInitial, Structural]))
    assert aligner.align("pq rs", tree("ry py")) == [(0, 1), (1, 0)]


def test_filtering_keeps_the_best_share_rounded_up():
    scores = np.array([0.4, 0.1, 0.3, -0.2, 0.3])
    assert Structural(keep=0.8).trusted(scores).tolist() == [0, 1, 2, 4]
    assert len(Structural(keep=0.28).trusted(np.zeros(25))) == 7
    assert Structural().trusted(scores) is None


def test_filtered_pairs_keep_their_links_but_give_no_phrases(pipeline, tmp_path):
    corpus = parsed(
        POSTER, ("請求 雑音/1/obl 一/1/obl 二/1/obl", "claim noise/1/obl c/1/obl d/1/obl e/1/obl")
    )
    assert train(corpus, pipeline, keep=0.5).trained_on.links[1] == [(0, 0)]
    translator = Pipeline.preset().tokenized().remove("mira")
    for plugin in pipeline.plugins.values():
        translator = translator.add(plugin)
    for keep, has_noise in (1, True), (0.5, False):
        translator.set("structural", keep=keep).train(corpus, jobs=1, cache=False).save(tmp_path / "model")
        model = Model.load(tmp_path / "model")
        assert any("雑音" in phrase for phrase in model.table.sources) == has_noise
        assert model.translate(Trees.of([tree("請求")]))


@settings(max_examples=25, deadline=None)
@given(
    *[st.lists(st.sampled_from(["a", "b", "は", "カメラ", "1", "-", "十", "and"]), min_size=1, max_size=12)]
    * 2
)
def test_any_pair_gets_links_inside_it_and_a_finite_score(source, target):
    flat = Trees.of([Tree(target, ["_"] * len(target))])  # as for a failed parse
    corpus = Corpus.from_pairs([("x", "y")]).with_trees(RandomTrees().parse([" ".join(source)]), flat)
    finders = ["transliteration", "numeral-match", "flexible-match", "substring-cooccurrence"]
    aligned = train(
        corpus, Pipeline([*finders, "structural"], {"transliteration": {"readings": 0}})
    ).trained_on
    aligned.links.check(corpus, "links")
    assert np.isfinite(aligned.scores).all()


def test_refusals(pipeline, tmp_path):
    corpus = parsed(("a", "a"))
    with pytest.raises(PipelineError, match=r"SameInitial\.find gave .* outside its pair"):
        train(corpus, Pipeline([SameInitial(shift=1), Structural]))
    with pytest.raises(PipelineError, match=r"needs a candidate finder.*dictionary-match"):
        train(corpus, Pipeline([Structural]))
    bracketed = Tree(["a"], ["X"], spans=[(0, 1)], labels=["S"])
    with pytest.raises(InputError, match="target trees have only constituents"):
        train(corpus.with_trees(target=Trees.of([bracketed])), pipeline)
    with pytest.raises(InputError, match="source trees have only constituents"):
        train(corpus, pipeline).align(bracketed, tree("a"))
    for text, cause in [
        ("[weights]\nother = 1", "two tables"),
        ("[weights]\nobj = 1\n[roles]", "weights.other must be"),
        ("[weights]\nother = 1\nobj = -1\n[roles]", "weights.obj must be"),
        ("[weights]\nother = 1\n[roles]\nmarkers = []", "closest is 'marker'"),
        ("[weights]\nother = 1\n[roles]\nmarker = 'case'", "list of labels"),
    ]:
        (table := tmp_path / "table.toml").write_text(text)
        with pytest.raises(InputError, match=rf"table\.toml: .*{cause}"):
            train(corpus, pipeline, target_distances=table)


@pytest.mark.shared
@pytest.mark.skipif(not EDICT.is_file(), reason="needs Debian's edict package")
def test_it_beats_the_statistical_aligner_on_little_text():
    pytest.importorskip("fugashi")
    gold = DATA / "gold/ja-en/gold"
    corpus = Corpus.read(f"{gold}.ja", f"{gold}.en").with_trees(f"{gold}.ja.conllu", f"{gold}.en.conllu")
    ours = Pipeline.preset("nakazawa-2007").set("dictionary-match", path=EDICT, encoding="euc-jp")
    links = (format_links(WordAligner.train(corpus, p, jobs=1).trained_on.links) for p in (ours, None))
    structural, statistical = (
        score(own, read_lines(f"{gold}.align"), metrics=["aer"])["aer"] for own in links
    )
    assert structural < statistical - 10
