import pytest

from phraseloom import PhraseloomError, Pipeline, Study
from phraseloom.ablation.settings import overridden, read_settings, study_of

STUDY = """
title = "Steps"
pipeline = "own.toml"
with = ["mbr"]
seeds = 5
train = ["a.es", "a.en"]
test = ["t.es", "t.en"]
test-trees = "t.conllu"
references = ["t2.en"]
toggle = ["glossary"]
swap.cube = "stack"
vary."ngram-lm.order" = [2]
set.glossary.path = "terms.tsv"
set.ngram-lm.text = ["more.en"]

[systems.first]
without = ["mbr"]
set.ngram-lm.encoding = "latin-1"

[systems."second step"]
from = "first"
with = ["mert"]
against = "first"

[systems.other]
pipeline = "fast"
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "own.toml").write_text('plugins = ["ngram-lm", "cube", "mira"]')
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


def pipelines(study):
    found = {}
    for variant in study.baseline, *study.variants:
        found[variant.name] = study.pipeline_of(variant, found)
    return found


def test_a_study_file_finds_its_files_beside_it(file):
    study, more = Study.read(file), [file.with_name("more.en")]
    baseline = Pipeline(["ngram-lm", "cube", "mira", "mbr"], {"ngram-lm": {"text": more}})
    first = baseline.remove("mbr").set("ngram-lm", encoding="latin-1")
    assert pipelines(study) == {
        "baseline": baseline,
        "with glossary": baseline.add("glossary", path=file.with_name("terms.tsv")),
        "stack for cube": baseline.remove("cube").add("stack"),
        "ngram-lm.order=2": baseline.set("ngram-lm", order=2),
        "first": first,
        "second step": first.add("mert"),
        "other": Pipeline.preset("fast").set("ngram-lm", text=more),
    }
    assert (study.title, study.seeds, study.variants[4].against) == ("Steps", 5, "first")
    assert read_settings(file)["train"] == [str(file.with_name(name)) for name in ("a.es", "a.en")]


def test_flags_override_a_file(file):
    given = {"seeds": 2, "test": ["x", "y"], "toggle": ["mira"], "set": {"glossary.path": "mine.tsv"}}
    settings = overridden(read_settings(file), given)
    found = pipelines(study_of(settings))
    assert (settings["seeds"], settings["test"]) == (2, ["x", "y"])
    assert not settings.keys() & {"test_trees", "references"}
    assert str(found["with glossary"].plugins["glossary"].path) == "mine.tsv"
    assert "without mira" in found

    study = study_of(overridden(read_settings(file), {"without": ["mbr"]}))
    assert "mbr" not in study.pipeline_of(study.baseline, {}).plugins


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds = ", "line 1|end of document"),
        ("toggles = []", "closest is 'toggle'"),
        ('toggle = "mbr"', "must be a list"),
        ("seeds = true", "whole number"),
        ('train = ["one", "two", "three"]', "one file or two"),
        ("vary.cube.beam = 3", "list of values"),
        ("swap.cube = 3", "must be a name"),
        ("set.beam = 3", "NAME.OPTION"),
        ("systems.a = 3", "must be a table"),
        ("[systems.a]\nwithot = []", "closest is 'without'"),
        ('pipeline = "fats"', "closest is 'fast'"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(file, text, message):
    file.write_text(text)
    with pytest.raises(PhraseloomError, match=rf"study\.toml: .*({message})"):
        Study.read(file)
