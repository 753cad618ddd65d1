"""Every built-in plugin passes the checks that a third party's would."""

from importlib.metadata import entry_points

import pytest

from phraseloom import Corpus, Pipeline, registry
from phraseloom.testing import check, samples

INSTALLED = sorted(entry_points(group=registry.GROUP).names)


def written(folder, text):
    (folder / "input").write_text(text, "utf-8")
    return folder / "input"


def blank_spacy(folder):
    nlp = pytest.importorskip("spacy").blank("es")
    nlp.add_pipe("parser").add_label("dep")
    nlp.initialize()
    nlp.to_disk(folder / "blank")
    return str(folder / "blank")


def links_as_text():
    lines = [" ".join(f"{word}-{(word + shift) % 5}" for word in range(5)) for shift in range(12)]
    return Corpus.from_pairs(zip(lines, lines))


def as_finder(**options):
    """No other aligner would call it."""
    return options, {"pipeline": Pipeline.preset().add("structural")}


# For plugins that need a file, or input of their own: their options, and the arguments of `check`.
SPECIAL = {
    "given-links": lambda folder: ({"path": written(folder, "0-0\n" * len(samples.corpus()))}, {}),
    "glossary": lambda folder: (
        {"path": written(folder, "hotel\tinn\nhotel\tlodge\npor favor\tif you please\n")},
        {"lines": ["Un hotel, por favor."]},
    ),
    "xml-markup": lambda folder: (
        {},
        {"lines": ['Quiero <zone>un <x translation="lodge||inn">hotel</x></zone> <wall/> por favor']},
    ),
    "spacy": lambda folder: ({"model": blank_spacy(folder)}, {}),
    "dictionary-phrases": lambda folder: ({"path": written(folder, "hotel\tinn\npor favor\tplease\n")}, {}),
    "dictionary-match": lambda folder: as_finder(path=written(folder, "hotel\tinn\npor favor\tplease\n")),
    **dict.fromkeys(
        ["transliteration", "numeral-match", "flexible-match", "substring-cooccurrence", "posterior-match"],
        lambda folder: as_finder(),
    ),
    "structural": lambda folder: (
        {"keep": 0.8},
        {"pipeline": Pipeline.preset().add("substring-cooccurrence").add("flexible-match")},
    ),
    "character-f": lambda folder: ({}, {"corpus": links_as_text()}),
    "example-based": lambda folder: ({}, {"pipeline": Pipeline.preset().add("tree-examples")}),
    "joint-distortion": lambda folder: ({}, {"pipeline": Pipeline.preset().add("joint-phrases")}),
    "aer": lambda folder: ({}, {"corpus": links_as_text()}),
}


@pytest.mark.parametrize("name", INSTALLED)
def test_a_built_in_keeps_its_contract(name, tmp_path):
    options, arguments = SPECIAL[name](tmp_path) if name in SPECIAL else ({}, {})
    check(Pipeline([name], {name: options}).plugins[name], **arguments)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("lexicalised-reordering", {"model": "word", "orientations": "msd"}),
        ("ist-itg", {"soft": True}),
        ("ngram-lm", {"order": 1}),
        ("distortion", {"limit": 0}),
        ("cube", {"beam": 1, "unknown": "drop"}),
    ],
)
def test_so_it_does_with_other_options(name, options):
    check(Pipeline([name], {name: options}).plugins[name])
