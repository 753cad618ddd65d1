"""A Moses system as a model that gives the same scores."""

from __future__ import annotations

import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from phraseloom import Model, Pipeline
from phraseloom.api import PAIR_ESTIMATES, PAIR_SCORES, Feature, Learned, PhraseTable, Workers
from phraseloom.plugins.features.ngrams import arpa, automaton
from phraseloom.plugins.formats.moses import ini
from phraseloom.plugins.formats.moses.escapes import unescaped
from phraseloom.plugins.formats.moses.tables import read_phrase_table, read_reordering_table

PLUGINS = {
    ini.LM: "ngram-lm",
    ini.WORDS: "word-penalty",
    ini.PHRASES: "phrase-penalty",
    ini.DISTORTION: "distortion",
    ini.REORDERING: "lexicalised-reordering",
}
"""The plugin that stands for each of Moses's features, other than the phrase table."""

REORDERING_MODELS = {"wbe": "word", "phrase": "phrase", "hier": "hierarchical"}

_REORDERING_TYPE = re.compile(r"(?:(wbe|phrase|hier)-)?(msd|mslr)-bidirectional-fe(?:-allff)?")
_BINARY_LM = b"mmap lm "


def table_columns(scores: int) -> dict[str, list[int]]:
    """The columns of a phrase table that each plugin takes. With under four, there are no lexical weights."""
    if scores < 4:
        return {"phrase-probability": list(range(scores))}
    return {"phrase-probability": [0, 2, *range(4, scores)], "lexical-weighting": [1, 3]}


def import_model(path: str | PathLike[str], *, encoding: str = "utf-8", jobs: int | None = None) -> Model:
    """Read a phrase-based moses.ini and its files. The model takes tokenised text that isn't escaped."""
    config, workers = ini.read_ini(Path(path), encoding), Workers(jobs)
    features = config.features
    files = {kind: features[kind].file() for kind in (ini.TABLE, ini.REORDERING, ini.LM) if kind in features}
    # A lone score gets a second that is always 0, since phrase-probability has two.
    given = np.array(features[ini.TABLE].weights)
    padding = (0, max(2 - len(given), 0))
    columns = table_columns(len(given) + padding[1])
    pipeline = _pipeline(config, columns)

    table, scores = read_phrase_table(files[ini.TABLE], given, config.max_phrase_length, encoding, workers)
    scores = np.pad(scores, ((0, 0), padding))
    learned = {name: {PAIR_SCORES: scores.take(own, axis=1)} for name, own in columns.items()}
    del scores
    if ini.REORDERING in features:
        width = len(features[ini.REORDERING].weights) // 2
        learned[PLUGINS[ini.REORDERING]] = read_reordering_table(
            files[ini.REORDERING], table, width, encoding, workers
        )
    if ini.LM in features:
        learned[PLUGINS[ini.LM]] = _read_lm(files[ini.LM], table, encoding)

    values = {name: np.pad(given, padding)[own].tolist() for name, own in columns.items()}
    values |= {name: features[kind].weights if kind in features else [0.0] for kind, name in PLUGINS.items()}
    weights = {}
    for name, plugin in pipeline.of_kind(Feature).items():
        weights[name] = dict(zip(plugin.weights(), values[name], strict=True))
        learned[name] = _with_pair_values(plugin, learned.get(name, {}), table)
    return Model(pipeline, table, learned, weights)


def _pipeline(config: ini.Ini, columns: dict[str, list[int]]) -> Pipeline:
    """Distortion is always there, since it holds the limit."""
    features = config.features
    names = [name for kind, name in PLUGINS.items() if kind in features or kind == ini.DISTORTION]
    options: dict[str, dict[str, Any]] = {
        "phrase-probability": {"extra_scores": len(columns["phrase-probability"]) - 2},
        "distortion": {"limit": config.distortion_limit},
        "cube": {"table_limit": features[ini.TABLE].whole_number("table-limit", 20, 0)},
    }
    if ini.REORDERING in features:
        options[PLUGINS[ini.REORDERING]] = _reordering_options(features[ini.REORDERING])
    if ini.LM in features:
        options[PLUGINS[ini.LM]] = _lm_options(features[ini.LM])
    return Pipeline([*columns, *names, "cube", "mira", "bleu"], options)


def _reordering_options(feature: ini.Feature) -> dict[str, Any]:
    name = feature.options.get("type", "")
    if not (match := _REORDERING_TYPE.fullmatch(name)):
        feature.line.fail(
            f"the reordering type '{name}' can't be imported. "
            "These can: wbe, phrase or hier, then -msd or -mslr, then -bidirectional-fe."
        )
    model, orientations = match.groups("wbe")
    if len(feature.weights) != (wanted := 2 * len(orientations)):
        feature.line.fail(f"{name} has {wanted} scores, not {len(feature.weights)}.")
    return {"model": REORDERING_MODELS[model], "orientations": orientations}


def _lm_options(feature: ini.Feature) -> dict[str, Any]:
    path = feature.file()
    try:
        with path.open("rb") as file:
            if file.read(len(_BINARY_LM)) == _BINARY_LM:
                feature.line.fail(
                    f"{path} is a binary language model. Name the ARPA file that it was made from."
                )
    except OSError as error:
        feature.line.fail(f"can't read {path}: {error.strerror}")
    return {"path": path}


def _read_lm(path: Path, table: PhraseTable, encoding: str) -> Learned:
    model = automaton.build(arpa.read(path, encoding))
    model = model._replace(vocabulary=unescaped(model.vocabulary))
    return {**model._asdict(), "numbers": model.numbers(table.targets.vocabulary.words)}


def _with_pair_values(plugin: Feature, learned: Learned, table: PhraseTable) -> Learned:
    """Add what training would work out for each row."""
    values = {
        PAIR_SCORES: plugin.score_pairs(learned, table),
        PAIR_ESTIMATES: plugin.estimate_pairs(learned, table),
    }
    return learned | {key: rows.reshape(len(table), -1) for key, rows in values.items() if rows is not None}
