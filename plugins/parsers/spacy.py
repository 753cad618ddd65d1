"""Dependency trees from a spaCy pipeline."""

from __future__ import annotations

import functools
import unicodedata
from collections.abc import Iterator, Sequence
from importlib.metadata import entry_points
from typing import Any

import attrs

from phraseloom.api import InputError, Parser, PipelineError, Tree, Trees

_LONGEST_LINE = 100_000


@attrs.frozen(kw_only=True)
class Spacy(Parser):
    """Parses raw source text with spaCy, whose tokens become the words.

    It needs the extra `parse` and a trained pipeline, both in training and wherever the model translates.

    model: An installed pipeline, as from `python -m spacy download en_core_web_sm` or `spacy package`.
    """

    model: str = "en_core_web_sm"

    def parse(self, lines: Sequence[str]) -> Trees:
        return Trees.of(map(_tree, _load(self.model).pipe(_tidy(lines))))


def _tidy(lines: Sequence[str]) -> Iterator[str]:
    """spaCy would make tokens of extra spaces, and needs memory in proportion to a line's length."""
    for line in lines:
        if len(line) > _LONGEST_LINE:
            raise InputError(f"spacy: the line '{line[:30]}...' has more than {_LONGEST_LINE:,} characters.")
        yield unicodedata.normalize("NFC", " ".join(line.split()))


def _tree(document: Any) -> Tree:
    """A line of several sentences has a root for each."""
    return Tree(
        [token.text for token in document],
        [token.pos_ or token.tag_ for token in document],
        [token.lemma_ or token.text for token in document],
        [-1 if token.head.i == token.i else token.head.i for token in document],
        ["root" if token.head.i == token.i else token.dep_ for token in document],
    )


@functools.cache
def _load(model: str) -> Any:
    """A saved model may be anyone's, and `spacy.load` would import any package or open any folder."""
    try:
        import spacy
    except ImportError:
        raise PipelineError(
            "spacy needs the extra `parse`. In a clone of phraseloom, run pip install '.[parse]'"
        ) from None
    if model not in entry_points(group="spacy_models").names:
        raise PipelineError(
            f"spacy: no pipeline '{model}' is installed. Get it with `python -m spacy download`, or make a "
            "package of a folder with `python -m spacy package`, or set spacy.model to another."
        )
    try:
        pipeline = spacy.util.load_model_from_package(model, exclude=["ner"])
    except (OSError, ValueError, ImportError, AttributeError) as error:
        raise PipelineError(
            f"spacy can't load '{model}': {str(error).strip().partition(chr(10))[0]}"
        ) from None
    if not any("token.dep" in pipeline.get_pipe_meta(name).assigns for name in pipeline.pipe_names):
        raise PipelineError(f"spacy: '{model}' has no dependency parser.")
    return pipeline
