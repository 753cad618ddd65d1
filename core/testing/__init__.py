"""`check(plugin)`: test a plugin against the contract of its kind. The built-in ones pass it too."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from phraseloom import registry
from phraseloom.corpus import Corpus
from phraseloom.hooks import (
    Aligner,
    Decoder,
    Extractor,
    Feature,
    Marker,
    Metric,
    Parser,
    Reranker,
    Segmenter,
    Symmetriser,
    Tuner,
)
from phraseloom.pipeline import Member, Pipeline
from phraseloom.testing import alignments, judging, samples, searching, texts, translating
from phraseloom.testing.trial import ContractError, Trial

__all__ = ["ContractError", "check"]

_CHECKS: list[tuple[Any, Callable[[Trial[Any]], None]]] = [
    (object, translating.check_names),
    (object, translating.check_options),
    (Segmenter, texts.check_segmenter),
    (Parser, texts.check_parser),
    (Aligner, alignments.check_aligner),
    (Symmetriser, alignments.check_symmetriser),
    (Extractor, alignments.check_extractor),
    (Marker, texts.check_marker),
    (Feature, searching.check_feature),
    (Decoder, searching.check_decoder),
    (Reranker, searching.check_reranker),
    (Metric, judging.check_metric),
    (Tuner, judging.check_tuner),
    (object, translating.check_model),
]


def check(
    plugin: Member,
    *,
    pipeline: Pipeline | None = None,
    corpus: Corpus | None = None,
    lines: Iterable[str] = (),
    seed: int = 0,
) -> None:
    """Raise `ContractError`, with the case that shows it, if a plugin breaks a promise of its kind.

    The plugin is added to `pipeline`, by default the default preset, and trained on `corpus`, by default a
    part of the demo's phrasebook. `lines` are source lines to try beside the usual ones: give some on which
    the plugin has something to say. Trees that are needed and not given are random.
    """
    __tracebackhide__ = True
    name = registry.register(plugin if isinstance(plugin, str | type) else type(plugin))
    pipeline = samples.with_parser((pipeline or Pipeline.preset()).add(plugin))
    corpus = samples.with_target_trees(samples.corpus() if corpus is None else corpus, pipeline)
    pipeline.check(given=corpus.provides)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        inputs = [*lines, *samples.lines(corpus.source, seed)]
        trial = Trial(name, pipeline.plugins[name], pipeline, corpus, inputs, seed, Path(folder))
        for kind, check_kind in _CHECKS:
            if isinstance(trial.plugin, kind):
                check_kind(trial)
