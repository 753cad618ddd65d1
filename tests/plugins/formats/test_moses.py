import gzip
import math
import re

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phraseloom import Corpus, Model, Pipeline
from phraseloom.api import Feature, InputError, ModelError, PipelineError, Vocabulary
from phraseloom.cli.demo import phrasebook
from phraseloom.plugins.formats import commands
from phraseloom.plugins.formats.moses import export_model, fields, import_model
from phraseloom.plugins.formats.moses.escapes import escape, unescape, unescaped
from support import GOLDEN

FILES = {
    "moses.ini": """\
[input-factors]
0
[mapping]
0 T 0
[distortion-limit]
4 # words
[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
PhraseDictionaryMemory name=TM num-features=4 path=table input-factor=0 output-factor=0 table-limit=7
LexicalReordering num-features=6 type=wbe-msd-bidirectional-fe-allff path=reordering
Distortion
KENLM name=LM factor=0 path=lm order=2
[weight]
UnknownWordPenalty0= 1
WordPenalty0= -1
PhrasePenalty0= 0.2
TM= 0.1 0.2 0.3 0.4
LexicalReordering0= 0.1 0.2 0.3 0.4 0.5 0.6
Distortion0= 0.3
LM= 0.5
""",
    "table": """\
l&apos; ||| the ||| 0.5 0.25 0.125 1 ||| 0-0 ||| 4 3 2 ||| |||
l&apos; été ||| &lt;s&gt; &#124; ||| 1e-30 0 1e-30 1e-30 ||| 1-0 0-1 ||| 1 1 1 ||| |||
été ||| summer&apos;s ||| 0.1 0.2 0.3 0.4 ||| 0-0 ||| 5 5 5 ||| |||
""",
    "reordering": """\
zut ||| the ||| 0.1 0.1 0.8 0.1 0.1 0.8
l&apos; ||| the ||| 0.6 0.3 0.1 0.7 0.2 0.1
""",
    "lm": """\
\\data\\
ngram 1=5
ngram 2=1

\\1-grams:
-3\t<unk>
0\t<s>\t-0.5
-1\t</s>
-1\tthe\t-0.25
-2\tsummer&apos;s

\\2-grams:
-0.125\tthe summer&apos;s

\\end\\
""",
}
# The values of "the summer's". Its second pair has no reordering scores.
SCORE = (
    np.log([0.5 * 0.1, 0.25 * 0.2, 0.125 * 0.3, 0.4]) @ [0.1, 0.2, 0.3, 0.4]
    + np.log([0.6, 0.7]) @ [0.1, 0.4]
    + 0.5 * math.log(10) * (-0.5 - 1 - 0.125 - 1)
    + 2 * (1 + 0.2)
)


@pytest.fixture
def system(tmp_path):
    """Writes the small system, after replacing `old` by `new` in each (file, old, new)."""

    def write(*changes, encode=str.encode):
        files = dict(FILES)
        for name, old, new in changes:
            files[name], count = re.subn(old, new, files[name])
            assert count
        for name, text in files.items():
            (tmp_path / name).write_bytes(encode(text))
        return tmp_path / "moses.ini"

    return write


def wide(model):
    return model.using(model.pipeline.set("cube", beam=2000, threshold=math.inf))


def assert_usual(model):
    best = model.explain("l' été")
    assert (best.text, best.score) == ("the summer's", pytest.approx(SCORE))


@pytest.mark.shared
@pytest.mark.parametrize("name", ["wbe-msd", "hier-mslr"])
def test_scores_and_values_are_those_of_moses2(name):
    theirs = {}
    for line in (GOLDEN / f"nbest.{name}.txt").read_text("utf-8").splitlines():
        number, _, values, score = line.split("|||")
        theirs.setdefault(number, [float(word) for word in f"{values} {score}".split() if "=" not in word])
    lines = map(unescape, (GOLDEN / "input.ja").read_text("utf-8").splitlines())
    found = wide(import_model(GOLDEN / f"moses.{name}.ini")).translations(lines)
    same = 0
    for (best,), wanted in zip(found, theirs.values(), strict=True):
        inverse, direct, lex_inverse, lex_direct, lm, words, phrases, distance, *orders, _ = (
            share.value for share in best.shares
        )
        ours = [words, phrases, inverse, lex_inverse, direct, lex_direct, *orders, distance, lm, best.score]
        same += ours == pytest.approx(wanted, abs=1e-3)
        assert best.score > wanted[-1] - 1e-3
    assert same >= 97


@pytest.mark.shared
def test_an_export_has_the_lines_that_were_imported(tmp_path):
    def entries(path):
        rows = (line.split("|||") for line in gzip.decompress(path.read_bytes()).decode().splitlines())
        return {(*row[:2], *row[3:4]): [float(word) for word in " ".join(row[2:5:2]).split()] for row in rows}

    export_model(import_model(GOLDEN / "moses.hier-mslr.ini"), tmp_path / "out")
    for ours, theirs in [
        ("phrase-table.gz", "phrase-table.good-turing.gz"),
        ("reordering-table.gz", "reordering-table.hier-mslr-bidirectional-fe.gz"),
    ]:
        found, wanted = entries(tmp_path / "out" / ours), entries(GOLDEN / theirs)
        assert found.keys() == wanted.keys()
        np.testing.assert_allclose([found[key] for key in wanted], list(wanted.values()), rtol=1e-5)


def test_an_imported_model_saves_loads_and_tunes(system, tmp_path):
    commands.import_(system(), tmp_path / "model")
    model = Model.load(tmp_path / "model")
    assert_usual(model)
    assert model.pipeline.plugins["distortion"].limit == 4
    assert model.pipeline.plugins["cube"].table_limit == 7
    row = [model.table[row] for row in range(3)].index((["l'", "été"], ["<s>", "|"]))
    assert model.table.patterns[model.table.pattern[row]] == [(0, 1), (1, 0)]
    assert sorted(model.table.counts) == [1, 2, 5]
    dev = Corpus.from_pairs([("l' été l' été", "summer's the summer's the")] * 4)
    assert wide(model).tune(dev).translate("l' été l' été") == "summer's the summer's the"


@pytest.mark.parametrize(
    "change",
    [
        ("table", r" \|\|\| \d-\d.*", ""),
        ("table", r"\|\|\| \d \d \d.*", "||| 3 4"),
        ("table", r"\|\|\| 0-0", "|||"),
        ("table", r"\|\|\|\n", "||| {{Tree [X a|b]}}\n\n \n"),
        ("table", " ", " \t "),
        ("table", "é", "e\u0301"),
        ("table", r"\n\Z", ""),
        ("table", r"\A", "été ||| summer's ||| 0.1 0.1 0.1 0.1\n"),
        ("table", r"\A", "\u3000 ||| the ||| 1 1 1 1\nété ||| a\xa0b ||| 1 1 1 1\n"),
        ("moses.ini", "UnknownWordPenalty0= 1\n", ""),
        ("moses.ini", "wbe-|-allff", ""),
    ],
)
def test_untidy_files_give_the_same_result(system, change):
    assert_usual(import_model(system(change)))


def test_encodings_line_ends_and_gzip(system, tmp_path):
    assert_usual(import_model(system(encode=lambda text: text.encode("latin-1")), encoding="latin-1"))
    path = system(encode=lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"))
    for name in "table", "reordering", "lm":
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress((tmp_path / name).read_bytes()))
        (tmp_path / name).unlink()
    assert_usual(import_model(path))


@pytest.mark.parametrize("size", [1, 2, 3])
def test_blocks_change_nothing(system, monkeypatch, size):
    monkeypatch.setattr(fields, "_LINES_PER_BLOCK", size)
    assert_usual(import_model(system()))
    with pytest.raises(InputError, match="table, line 5"):
        import_model(system(("table", r"\Z", "\nx\n")))


@pytest.mark.parametrize("count", [1, 2, 3, 5, 6])
def test_any_number_of_scores_and_none_for_a_copy(system, tmp_path, count):
    scores, weights = [0.1, 0.2, 0.3, 0.4, 2.718, 0.6][:count], [0.6, 0.5, 0.4, 0.3, 0.2, 0.1][:count]
    model = import_model(
        system(
            ("table", r"(?s).+", f"a ||| b ||| {' '.join(map(str, scores))}"),
            ("moses.ini", "num-features=4", f"num-features={count}"),
            ("moses.ini", "TM=.*", f"TM= {' '.join(map(str, weights))}"),
            ("moses.ini", "(?m)^(Word|Phrase(?=P)|Lexical|Distortion|KENLM|LM).*", ""),
        )
    )
    export_model(model, tmp_path / "out")
    for each in model, import_model(tmp_path / "out/moses.ini"):
        assert each.explain("a c").score == pytest.approx(np.log(scores) @ weights - 100)


def test_limits(system):
    model = import_model(system(("moses.ini", r"\[distortion-limit]\n4", "[max-phrase-length]\n1")))
    assert model.pipeline.plugins["distortion"].limit is None
    assert sorted(model.table.sources.lines()) == ["l'", "été"]
    assert_usual(model)


def test_search_effort_gets_one_notice(system, caplog):
    more = "[search-algorithm]\n0\n[stack]\n100\n[threads]\nall\n[drop-unknown]\n0\n"
    assert_usual(import_model(system(("moses.ini", r"\Z", more))))
    (message,) = caplog.messages
    assert "[stack], [threads]" in message


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("moses.ini", r"factors]\n0", "factors]\n0\n1", r"line 1: \[input-factors] asks for factors"),
        ("moses.ini", "output-factor=0", "output-factor=0,1", "line 11: output-factor=0,1"),
        ("moses.ini", "0 T 0", "0 T 0\n1 T 1", "several tables"),
        ("moses.ini", "PhraseDictionaryMemory", "ProbingPT", "ProbingPT is a binary table"),
        ("moses.ini", "Distortion\n", "OpSequenceModel\n", "line 13: the feature OpSequenceModel"),
        ("moses.ini", "Distortion\n", "KENLM name=Other path=lm\n", "a second KENLM"),
        ("moses.ini", "order=2", "oov-feature=1", "oov-feature"),
        ("moses.ini", "Penalty0= 1", "Penalty0= 0.5", "UnknownWordPenalty weight"),
        ("moses.ini", "UnknownWordPenalty.*", "", "needs UnknownWordPenalty"),
        ("moses.ini", "bidirectional", "backward", "wbe-msd-backward-fe-allff"),
        ("moses.ini", "msd", "mslr", "has 8 scores, not 6"),
        ("moses.ini", r"\Z", "[search-algorithm]\n3", "trees"),
        ("moses.ini", r"\Z", "[drop-unknown]", "drop-unknown"),
        ("moses.ini", r"\Z", "[monotone-at-punctuation]", "monotone-at-punctuation"),
        ("moses.ini", r"\Z", "[ttable-file]", "Moses 1"),
        ("moses.ini", r"\Z", "sparse_a= 1", "line 23: no feature is named 'sparse_a'"),
        ("moses.ini", r"\Z", "LM= 1", "weights already"),
        ("moses.ini", "LM= 0.5", "", "nothing for LM"),
        ("moses.ini", "LM= 0.5", "LM= nan", "finite"),
        ("moses.ini", "LM= 0.5", "LM= 0,5", "numbers"),
        ("moses.ini", "TM= 0.1", "TM=", "needs 4 weights, but has 3"),
        ("moses.ini", "4 # words", "far", "distortion-limit can't be 'far'"),
        ("moses.ini", "path=table", "path=gone", "line 11: there is no file .*gone"),
        ("lm", r"\A", "mmap lm http://kheafield.com/code format version 5\n", "binary language model"),
        ("table", "0.3 0.4", "0.3", "table, line 3: .* 4 scores, but found 3"),
        ("table", "0.3", "0,3", "table, line 3: .* '0,3'"),
        ("table", "0.3", "-0.3", "table, line 3: .* '-0.3'"),
        ("table", "0.3", "nan", "table, line 3: .* 'nan'"),
        ("table", "5 5 5", "5 5 x", "table, line 3: .* 'x'"),
        ("table", "1-0", "2-0", "table, line 2: the links 2-0 0-1 don't fit phrases of 2 and 2 words"),
        ("table", "1-0", "1:0", "table, line 2: .* '1:0'"),
        ("table", "the", "the|DT", r"table, line 1: 'the\|DT' has factors"),
        ("table", "\nété", "\n", "table, line 3: the source phrase is empty"),
        ("table", "(?s).+", "", "no phrase pair"),
        ("reordering", "0.2 0.1", "0.2", "reordering, line 2: .* 6 scores, but found 5"),
    ],
)
def test_refusals_name_their_cause(system, name, old, new, message):
    with pytest.raises(InputError, match=message):
        import_model(system((name, old, new)))


@given(st.lists(st.text("ab| \t\r\x01é"), max_size=6))
def test_fields_are_split_as_by_python(lines):
    rows = [[[]] for _ in lines]
    for row, line in zip(rows, lines):
        for token in re.findall(r"[^ \t\r]+", line):
            row.append([]) if token == "|||" else row[-1].append(token)
    block = fields.Block.of("file", 0, lines)
    for field in range(3):
        assert list(block.column(field)) == [[*row, [], []][field] for row in rows if any(row)]


@given(st.lists(st.lists(st.sampled_from([*"&|<>[]'\"a;", "amp;", "&lt;"])).map("".join), unique=True))
def test_escapes(words):
    assert [unescape(escape(word)) for word in words] == words
    assert unescaped(Vocabulary(map(escape, words))).words == words
    assert len(set(unescaped(Vocabulary(words)).words)) == len(words)


@pytest.mark.parametrize(
    "change",
    [
        lambda pipeline: pipeline,
        lambda pipeline: pipeline.set("lexicalised-reordering", model="hierarchical", orientations="mslr"),
        lambda pipeline: pipeline.remove("phrase-probability", "distortion", "lexicalised-reordering"),
    ],
)
def test_import_undoes_export(tmp_path, change):
    pairs = [*phrasebook("train"), ("a|b ||| <s> &amp;", "[X] ||| </s> &amp;")]
    model = change(Pipeline.preset("moses").remove("mira")).train(Corpus.from_pairs(pairs), cache=False)
    model.save(tmp_path / "model")
    commands.export(tmp_path / "model", "moses", tmp_path / "out")
    lines = [source for source, _ in [*phrasebook("dev"), pairs[-1]]]
    before, after = (
        [best for (best,) in each.translations(lines)]
        for each in (model, import_model(tmp_path / "out/moses.ini"))
    )
    assert [best.text for best in after] == [best.text for best in before]
    assert [best.score for best in after] == pytest.approx([best.score for best in before], abs=1e-4)


def test_export_replaces_only_an_export(system, tmp_path):
    model, out = import_model(system()), tmp_path / "out"
    export_model(model, out, jobs=1)
    first = {file.name: file.read_bytes() for file in out.iterdir()}
    export_model(model, out, jobs=2)
    assert {file.name: file.read_bytes() for file in out.iterdir()} == first
    (out / "notes").touch()
    for path, message in (
        (out, "holds notes"),
        (tmp_path, "not an earlier"),
        (out / "notes", "not an earlier"),
    ):
        with pytest.raises(ModelError, match=message):
            export_model(model, path)
    assert (out / "notes").is_file()


def test_export_refuses_a_feature_that_moses_lacks(system, tmp_path):
    class Novelty(Feature):
        """Scores nothing."""

    model = import_model(system())
    with pytest.raises(ModelError, match="nothing like novelty"):
        export_model(model.using(model.pipeline.add(Novelty)), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_values_of_extractors_become_further_scores(tmp_path):
    pipeline = Pipeline.preset("moses").remove("mira").add("hmm-phrases").add("word-pairs")
    model = pipeline.train(Corpus.from_pairs(phrasebook("train")), cache=False)
    own = {"consistent-phrases": {"origin": 0.7}, "word-pairs": {"deletions": -1.5, "origin": -0.3}}
    model = attrs.evolve(model, weights={**model.weights, **own})
    export_model(model, tmp_path / "out")
    lines = [source for source, _ in phrasebook("train")[::20]]
    before, after = (
        [best for (best,) in each.translations(lines)]
        for each in (model, import_model(tmp_path / "out/moses.ini"))
    )
    assert [best.text for best in after] == [best.text for best in before]
    assert [best.score for best in after] == pytest.approx([best.score for best in before], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "message"),
    [("alignment-templates", "no table lists"), ("example-based", "nothing like example-based")],
)
def test_export_refuses_what_a_table_cannot_hold(system, tmp_path, name, message):
    model = import_model(system())
    with pytest.raises(ModelError, match=message):
        export_model(attrs.evolve(model, pipeline=model.pipeline.add(name)), tmp_path / "out")


def test_export_tells_of_segmenters(phrasebook_model, tmp_path, caplog):
    with pytest.raises(ModelError, match="--without word-order --without word-sense --without word-parts"):
        export_model(phrasebook_model, tmp_path / "out")
    plain = phrasebook_model.using(phrasebook_model.pipeline.remove("word-order", "word-sense", "word-parts"))
    export_model(plain, tmp_path / "out")
    assert "segmenters (words)" in caplog.text


def test_training_refuses_extra_scores():
    pipeline = Pipeline.preset("moses").remove("mira").set("phrase-probability", extra_scores=1)
    with pytest.raises(PipelineError, match="extra_scores"):
        pipeline.train(Corpus.from_pairs([("a", "b")]))
