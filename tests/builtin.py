"""Each built-in plugin, with what it needs to be tried."""

from importlib.metadata import entry_points

import pytest

from phraseloom import Corpus, Pipeline, registry
from phraseloom.testing import samples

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


def configured(name, folder):
    """A plugin, and the arguments of `check` for it."""
    options, arguments = SPECIAL[name](folder) if name in SPECIAL else ({}, {})
    return Pipeline([name], {name: options}).plugins[name], arguments
