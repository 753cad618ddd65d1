import math
import pickle
from importlib.metadata import EntryPoint
from pathlib import Path

import attrs
import pytest

from phraseloom import Corpus, PhraseloomError, Pipeline, registry
from phraseloom.api import SOURCE_TREES, TARGET_TREES, Aligner, Decoder, Extractor, Feature, Plugin, hookspec
from phraseloom.pipeline import presets
from toys import WholeLines

DEFAULT = Pipeline.preset()


class Handmade(Feature):
    def __init__(self, size=1):
        self.size = size


@pytest.mark.parametrize("name", presets())
def test_presets_are_complete(name):
    pipeline = Pipeline.preset(name)
    pipeline.check([Aligner] if name == "align" else [Extractor, Decoder], given=[SOURCE_TREES, TARGET_TREES])
    assert Pipeline.from_dict(pipeline.to_dict()) == pickle.loads(pickle.dumps(pipeline)) == pipeline


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: Pipeline(["ngram_lm"]), "No plugin is named 'ngram_lm'. The closest is 'ngram-lm'"),
        (lambda: Pipeline.preset("defualt"), "closest is 'default'"),
        (lambda: Pipeline(["cube", "stack"]), "one decoder, but has 'cube' and 'stack'"),
        (lambda: Pipeline(["bleu", "bleu"]), "twice"),
        (lambda: DEFAULT.set("ngram-lm", ordr=3), "no option 'ordr'. The closest is 'order'"),
        (lambda: DEFAULT.set("ngram-lm", order=4.5), "ngram-lm.order must be a whole number, not 4.5"),
        (lambda: DEFAULT.set("ngram-lm", order=True), "whole number"),
        (lambda: DEFAULT.set("ngram-lm", order=11), "ngram-lm: 'order' must be <= 10"),
        (lambda: DEFAULT.set("cube", beam=math.inf), "whole number"),
        (lambda: Pipeline([Handmade(3)]), "attrs.frozen"),
        (lambda: DEFAULT.set("cube", threshold="nan"), "must be a number"),
        (lambda: DEFAULT.set("lexicalised-reordering", model="hier"), "word or phrase or hierarchical"),
        (lambda: DEFAULT.set("stack", beam=3), "has no plugin 'stack'"),
        (lambda: DEFAULT.remove("agreement-hmm").check(), "consistent-phrases needs word links"),
        (lambda: DEFAULT.add("joint-distortion").check(), r"with --with: joint-phrases\.$"),
        (lambda: DEFAULT.remove("cube").check(), "no decoder"),
        (lambda: DEFAULT.set("ngram-lm", text="missing.txt").check(), "no file missing.txt"),
        (lambda: Pipeline.from_dict({"plugins": ["cube"], "beam": 3}), r"no setting 'beam'.*under \["),
        (lambda: Pipeline.from_dict({"cube": {}}), "list of names"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(PhraseloomError, match=message):
        change()


def test_text_from_a_command_line_takes_the_options_type():
    pipeline = DEFAULT.set("distortion", limit="none").set("cube", threshold="inf", **{"table-limit": "7"})
    pipeline = pipeline.set("lexicalised-reordering", moses_quirks="false").set(
        "ngram-lm", text='["a", "b c"]'
    )
    plugins = pipeline.plugins
    assert (plugins["distortion"].limit, plugins["cube"].threshold, plugins["cube"].table_limit) == (
        None,
        math.inf,
        7,
    )
    assert plugins["lexicalised-reordering"].moses_quirks is False
    assert plugins["ngram-lm"].text == (Path("a"), Path("b c"))


def test_add_replaces_a_single_kind_in_place_and_appends_others():
    names = list(DEFAULT.plugins)
    assert list(DEFAULT.add("stack").add("ter").plugins) == [
        *(n.replace("cube", "stack") for n in names),
        "ter",
    ]
    assert list(DEFAULT.plugins) == names


def test_a_file_with_a_bom_names_files_beside_itself(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(
        b'\xef\xbb\xbfplugins = ["ngram-lm"]\r\nmax-length = 9\r\n[ngram-lm]\r\ntext = ["more.txt"]'
    )
    pipeline = Pipeline.read(path)
    assert (pipeline.max_length, pipeline.plugins["ngram-lm"].text) == (9, (tmp_path / "more.txt",))


def test_a_plugin_that_fails_to_import_breaks_no_other(monkeypatch):
    monkeypatch.setitem(
        registry._entry_points(), "faulty", [EntryPoint("faulty", "no_such:Thing", "phraseloom")]
    )
    assert Pipeline.preset() == DEFAULT
    with pytest.raises(PhraseloomError, match=r"'faulty' \(no_such:Thing\) failed to import: ModuleNotFound"):
        Pipeline(["faulty"])


def test_a_plugin_is_checked_against_its_hooks():
    class Renamed(Feature):
        def score_pairs(self, learned, phrases): ...

    class Short(Feature):
        def score_pairs(self, table): ...

    class Idle(Extractor): ...

    class Distortion(Feature): ...

    for plugin, message in (
        (Renamed, "phrases"),
        (Short, "learned, table"),
        (Idle, "lacks extract"),
        (Distortion, "hide"),
    ):
        with pytest.raises(PhraseloomError, match=message):
            Pipeline([plugin])


class Filter(Plugin):
    kind = "filter"

    @hookspec
    def wanted(self, words): ...


@attrs.frozen
class Starting(Filter):
    word: str

    def wanted(self, words):
        return words[0] == self.word


class Filtered(WholeLines):
    uses = (Filter,)

    def extract(self, training):
        found = super().extract(training)
        wanted = [
            all(f.wanted(words) for f in training.plugins_of(Filter)) for words in training.corpus.source
        ]
        return attrs.evolve(found, boxes=found.boxes[wanted])


def test_a_plugin_can_declare_a_hook_whose_plugins_are_in_its_cache_key():
    corpus = Corpus.from_pairs([("a", "x"), ("b", "y")])
    for word, expected in ("a", "x b"), ("b", "a y"):
        pipeline = Pipeline([Filtered, Starting(word), "distortion", "cube"])
        assert pipeline.train(corpus).translate("a b") == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_toml_in_another_encoding_is_not_blamed_on_a_flag(tmp_path, encoding):
    (tmp_path / "mine.toml").write_bytes("# señal\n".encode(encoding))
    with pytest.raises(PhraseloomError, match=r"line 1: .* TOML must be saved as UTF-8\.$"):
        Pipeline.read(tmp_path / "mine.toml")
