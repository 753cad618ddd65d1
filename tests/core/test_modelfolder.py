"""A model from someone else is data, and format 1 stays readable."""

import json
import os
import shutil

import attrs
import numpy as np
import pinned
import pytest
from forgeries import edit_manifest, replace_part

from phraseloom import Corpus, Model, PhraseloomError, Pipeline, WordAligner, storage, verified
from phraseloom.api import Feature, Ragged
from phraseloom.cli.demo import phrasebook
from phraseloom.plugins.segmenters.words import Words
from phraseloom.storage import read_tree, write_tree


@pytest.fixture
def model(tmp_path):
    return pinned.unpack(tmp_path) / "model"


def forge(model, part, change):
    """Change a part as its maker could, with digests that agree."""
    tree = read_tree(model / part)
    change(tree)
    replace_part(model, part, tree)


def test_format_1_gives_what_it_gave(model, tmp_path):
    loaded = Model.load(model), WordAligner.load(tmp_path / "aligner")
    for pair, expected in json.loads((tmp_path / "expected.json").read_bytes()):
        assert pinned.outputs(*loaded, *pair) == pytest.approx(expected, abs=1e-3)


def test_every_array_is_covered_by_a_digest(model):
    for file in model.glob("*/*.npy"):
        whole = file.read_bytes()
        file.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
        with pytest.raises(PhraseloomError, match=f"damaged: {file.name} has changed"):
            Model.load(model)
        file.write_bytes(whole)


def test_a_changed_option_or_a_part_of_another_model_is_damage(model, phrasebook_model, tmp_path):
    phrasebook_model.save(other := tmp_path / "other")
    shutil.rmtree(other / "ngram-lm")
    shutil.copytree(model / "ngram-lm", other / "ngram-lm")
    edit_manifest(model, lambda manifest: manifest["pipeline"]["distortion"].update(limit=1), forged=False)
    for path in model, other:
        with pytest.raises(PhraseloomError, match=r"manifest\.json has changed, or a subfolder"):
            Model.load(path)


def test_a_large_model_is_read_in_full_only_when_its_files_are_new(model, tmp_path, monkeypatch):
    hashed, file_digest = [], storage.file_digest
    monkeypatch.setattr(storage, "file_digest", lambda file: hashed.append(file) or file_digest(file))
    monkeypatch.setattr(verified, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(verified, "SMALL", 0)

    def is_read(path):
        hashed.clear()
        Model.load(path)
        return bool(hashed)

    assert [is_read(model), is_read(model)] == [True, False]
    model = model.rename(tmp_path / "moved")
    assert not is_read(model)
    Model.load(model).save(tmp_path / "saved")
    assert not is_read(tmp_path / "saved")
    file = model / "_table/table.counts.npy"
    before = file.stat()
    with file.open("rb+") as opened:
        opened.seek(-1, os.SEEK_END)
        opened.write(b"\1")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    for _ in range(2):
        with pytest.raises(PhraseloomError, match="damaged"):
            Model.load(model)


@pytest.mark.parametrize(
    "name", ["manifest.json", "weights.toml", "_table", "_table/index.json", "_table/table.counts.npy"]
)
@pytest.mark.parametrize("special", ["link", "pipe"])
def test_links_and_pipes_are_not_opened(model, tmp_path, name, special):
    outside = (model / name).rename(tmp_path / "outside")
    if special == "link":
        (model / name).symlink_to(outside)
    else:
        os.mkfifo(model / name)
    with pytest.raises(PhraseloomError, match="a link"):
        Model.load(model)


def test_the_model_itself_may_be_a_link(model, tmp_path):
    (tmp_path / "latest").symlink_to(model)
    Model.load(tmp_path / "latest").save(tmp_path / "latest")
    assert (tmp_path / "latest").is_symlink()
    assert len(Model.load(model).table)


@pytest.mark.parametrize("name", ["..", "../model/_table", "{}/_table"])
def test_a_part_cant_lie_elsewhere(model, name):
    edit_manifest(model, lambda manifest: manifest["parts"].append(name.format(model)))
    with pytest.raises(PhraseloomError, match="leads outside"):
        Model.load(model)


def test_files_that_options_name_are_read_only_when_the_user_names_them(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "terms").write_text("hola\tsecret\n")
    for name in str(tmp_path / "terms"), "terms":

        def add_glossary(manifest, name=name):
            manifest["pipeline"]["plugins"] = [*dict.fromkeys([*manifest["pipeline"]["plugins"], "glossary"])]
            manifest["pipeline"]["glossary"] = {"path": name}

        edit_manifest(model, add_glossary)
        loaded = Model.load(model)
        with pytest.raises(PhraseloomError, match=r"\(not saved\)"):
            loaded.using(loaded.pipeline.set("glossary", encoding="latin-1"))
        with pytest.raises(PhraseloomError, match=r"no file .*\(not saved\)"):
            loaded.pipeline.train(Corpus.from_pairs([("a", "b")]))
    assert loaded.using(loaded.pipeline.set("glossary", path="terms")).translate("hola").lower() == "secret"
    (model / "(not saved)").symlink_to(tmp_path)
    with pytest.raises(PhraseloomError, match="not part of the model"):
        Model.load(model)


def test_a_pickle_is_not_unpickled(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    write_tree(tmp_path / "tree", {"a": np.zeros(1)})
    np.save(tmp_path / "tree/a.npy", np.array([Payload()]))
    with pytest.raises(PhraseloomError, match="damaged"):
        read_tree(tmp_path / "tree", verify=False)
    assert not (tmp_path / "ran").exists()


def table_with(**columns):
    return lambda tree: tree.update(table=attrs.evolve(tree["table"], **columns))


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("_table", lambda tree: tree["table"].target.put(3, 10**8), "out of range"),
        ("_table", lambda tree: tree["table"].pattern.put(0, -1), "out of range"),
        ("_table", lambda tree: tree["table"].targets.ids.values.put(-1, 10**8), "out of range"),
        ("_table", lambda tree: tree["table"].targets.vocabulary.words.pop(), "out of range"),
        ("_table", lambda tree: tree["table"].targets.ids.offsets.put(1, 10**9), "offsets"),
        ("_table", lambda tree: tree["table"].patterns.offsets.put(-1, 10**9), "offsets"),
        ("_table", lambda tree: tree["index"]["rows"].put(2, -5), "offsets"),
        ("_table", lambda tree: tree["index"]["directory"].put(-1, 10**9), "offsets"),
        ("_table", lambda tree: tree["index"].update(hashes=np.zeros(1, np.uint64)), "index"),
        ("_table", lambda tree: tree["index"].update(longest=0), "index"),
        ("_table", lambda tree: tree.pop("index"), "index"),
        ("_table", table_with(counts=np.ones(1, np.float32)), "differ in length"),
        ("_table", table_with(sources=None), "damaged"),
        ("phrase-probability", lambda tree: tree["pair-scores"].put(0, np.nan), "finite"),
        ("phrase-probability", lambda tree: tree.update({"pair-scores": np.ones((1, 1))}), "each phrase"),
        ("ngram-lm", lambda tree: tree.update(more=Ragged(np.zeros(2), np.array([0.0, 2.0]))), "type"),
    ],
)
def test_arrays_that_dont_fit_together_are_refused(model, part, change, message, monkeypatch):
    monkeypatch.setattr("phraseloom.consistency._BLOCK", 50)
    Model.load(model)
    forge(model, part, change)
    with pytest.raises(PhraseloomError, match=message):
        Model.load(model)


@pytest.fixture(scope="module")
def best():
    pipeline = Pipeline.preset("best").remove("mira").set("neural-joint", effort=0.01)
    return pipeline.train(Corpus.from_pairs(phrasebook("dev")), cache=False)


def changing(*keys, to):
    def change(tree):
        for key in keys[:-1]:
            tree = tree[key]
        tree[keys[-1]] = to(tree[keys[-1]])

    return change


def spoil_start(field, value):
    """Change the head of the state that a sentence starts in."""

    def change(tree):
        start = tree["cells"]["state"][2]
        tree["cells"][field][start] = value(start)

    return change


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("ngram-lm", spoil_start("state", lambda _: 10**9), "state is out of range"),
        ("ngram-lm", spoil_start("state", lambda start: start), "back off"),
        ("ngram-lm", spoil_start("key", lambda _: 30), "table is out of range"),
        ("ngram-lm", changing("cells", to=lambda cells: cells[:5]), "lacks n-grams"),
        ("ngram-lm", changing("numbers", to=lambda numbers: -numbers), "out of range"),
        ("class-lm", changing("classes", to=lambda classes: classes + 100), "out of range"),
        ("word-parts", changing("names", "others", to=lambda cells: cells[:5]), "lacks n-grams"),
        ("lexicalised-reordering", changing("forward", to=lambda rows: rows + 10**6), "out of range"),
        ("lexicalised-reordering", changing("distributions", to=lambda rows: rows[:, :1]), "orientations"),
        ("distortion", changing("limit", to=lambda _: -1), "limit"),
        ("word-order", changing("weights", to=lambda weights: weights[:9]), "too few weights"),
        ("word-sense", changing("classes", to=lambda classes: np.tile(classes, 2)), "different words"),
        ("word-sense", lambda tree: tree["after"]["senses"].values["group"].put(0, 99), "out of range"),
        ("word-sense", lambda tree: tree["after"]["senses"].offsets.put(1, 0), "out of range"),
        ("neural-joint", changing("parameters", "jump-distance", to=lambda rows: rows[:1]), "wrong shape"),
    ],
)
def test_a_feature_refuses_arrays_that_would_mislead_its_kernels(best, tmp_path, part, change, message):
    best.save(model := tmp_path / "model")
    forge(model, part, change)
    with pytest.raises(PhraseloomError, match=f"{part} is damaged: .*{message}"):
        Model.load(model)


def test_a_model_that_wouldnt_load_is_not_saved(model):
    loaded = Model.load(model)
    loaded.table.target[0] = -1
    with pytest.raises(PhraseloomError, match=r"Can't write .*model: _table is damaged: .*out of range"):
        loaded.save(model)
    assert Model.load(model).table.target[0] >= 0


def test_a_saved_aligner_isnt_taken_for_whole_without_its_words(tmp_path):
    aligner = pinned.unpack(tmp_path) / "aligner"
    edit_manifest(aligner, lambda manifest: manifest["parts"].remove("_words"))
    with pytest.raises(PhraseloomError, match="damaged"):
        WordAligner.load(aligner)


def test_each_side_of_a_segmenter_is_checked_against_an_outline(tmp_path):
    seen = []

    class Counting(Words):
        """Notes what it is asked to check."""

        def check_learned(self, learned, outline):
            seen.append(("whole" in learned, *outline[:3]))

    corpus = Corpus.from_pairs([("a b c", "x y")])
    WordAligner.train(corpus, Pipeline([Counting, "ibm1"])).save(tmp_path / "aligner")
    trained = Pipeline.preset().remove("words", "mira").add(Counting).train(corpus)
    trained.save(tmp_path / "model")
    assert seen == 2 * [(True, 3, 2, 0)] + 2 * [(True, 3, 2, len(trained.table))]


def test_a_check_with_the_wrong_arguments_is_refused_before_training():
    class Careless(Feature):
        """Lacks the outline."""

        def check_learned(self, learned): ...

    with pytest.raises(PhraseloomError, match=r"check_learned\(self, learned, outline\)"):
        Pipeline([Careless])
