"""A model as a folder that Moses runs."""

from __future__ import annotations

import gzip
from collections.abc import Callable
from os import PathLike
from pathlib import Path

import numpy as np

from phraseloom import Model, Pipeline
from phraseloom.api import (
    PAIR_SCORES,
    Array,
    Decoder,
    Extractor,
    Feature,
    ModelError,
    PhraseTable,
    Ragged,
    Reordering,
    Reranker,
    Segmenter,
    Text,
    Workers,
    building,
    notice,
    shards,
)
from phraseloom.plugins.features.ngram_lm import write_arpa
from phraseloom.plugins.formats.moses import ini
from phraseloom.plugins.formats.moses.escapes import escaped
from phraseloom.plugins.formats.moses.importing import PLUGINS, REORDERING_MODELS, table_columns

_INI, _TABLE, _REORDERING, _LM = "moses.ini", "phrase-table.gz", "reordering-table.gz", "lm.arpa.gz"
_HEADER = "# Exported by phraseloom. Run Moses in this folder, on text that is tokenised and escaped."
_FACTORS = "input-factor=0 output-factor=0"
_ROWS_PER_SHARD = 1 << 15


def export_model(model: Model, path: str | PathLike[str], *, jobs: int | None = None) -> None:
    """Write a folder, whole or not at all. It may replace an earlier export, but nothing else."""
    path, workers = Path(path), Workers(jobs)
    try:
        _check_destination(path)
        _check_plugins(model.pipeline)
        scores, weights = _table_scores(model)
        with building(path) as folder:
            folder.mkdir()
            _write_tables(model, scores, folder, workers)
            if learned := model.learned.get(PLUGINS[ini.LM]):
                write_arpa({**learned, "vocabulary": escaped(learned["vocabulary"])}, folder / _LM)
            (folder / _INI).write_text(_ini(model, weights), "utf-8", newline="\n")
    except OSError as error:
        raise ModelError(f"Can't write {path}: {error.strerror or error}") from None
    (decoder,) = model.pipeline.of_kind(Decoder).values()
    if decoder.unknown != "copy":
        notice(f"To treat unknown words as this model does, run Moses with -{decoder.unknown}-unknown.")
    for name in model.pipeline.of_kind(Reranker):
        notice(f"Moses won't run {name}, so it may choose other translations.")
    if segmenters := model.pipeline.of_kind(Segmenter):
        notice(
            f"Moses won't run the model's segmenters ({', '.join(segmenters)}), so it will read and write "
            "their units, not text. A model trained with --tokenized has none."
        )


def _check_plugins(pipeline: Pipeline) -> None:
    known = {*PLUGINS.values(), *table_columns(4)}
    if lacking := [name for name in pipeline.of_kind(Feature) if name not in known]:
        raise ModelError(
            f"Moses has nothing like {', '.join(lacking)}, so this model can't be exported. "
            f"`phraseloom tune {' '.join(f'--without {name}' for name in lacking)}` makes one that can."
        )
    for name, decoder in pipeline.of_kind(Decoder).items():
        if decoder.weights():
            raise ModelError(f"Moses has nothing like {name}, so this model can't be exported.")
    for name, extractor in pipeline.of_kind(Extractor).items():
        if type(extractor).propose is not Extractor.propose:
            raise ModelError(
                f"{name} offers translations that no table lists, so this model can't be exported."
            )


def _check_destination(path: Path) -> None:
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not (path / _INI).is_file() or not (path / _INI).read_bytes().startswith(_HEADER.encode()):
        raise ModelError(f"{path} exists and is not an earlier export, so it won't be replaced.")
    for entry in sorted(path.iterdir()):
        if entry.name not in (_INI, _TABLE, _REORDERING, _LM, ".DS_Store"):
            raise ModelError(
                f"{path} holds {entry.name}, which is not part of the export. Move it, or write elsewhere."
            )


def _table_scores(model: Model) -> tuple[Array, Array]:
    """The log scores and weights of Moses's columns. Those that the model lacks are 0.

    The extractors' own values come last.
    """
    width = 2 + max(len(model.weights.get("phrase-probability", ())), 2)
    places = table_columns(width)
    for name in model.pipeline.of_kind(Extractor):
        if (count := len(model.weights.get(name, ()))) and PAIR_SCORES in model.learned.get(name, {}):
            places[name], width = list(range(width, width + count)), width + count
    scores, weights = np.zeros((len(model.table), width), np.float32), np.zeros(width)
    for name, columns in places.items():
        if name in model.pipeline.plugins:
            scores[:, columns], weights[columns] = model.learned[name][PAIR_SCORES], _weights(model, name)
    return scores, weights


def _weights(model: Model, name: str) -> list[float]:
    return [model.weights[name][key] for key in model.pipeline.features()[name].weights()]


def _ini(model: Model, table_weights: Array) -> str:
    options = model.pipeline.to_dict()
    (decoder,) = model.pipeline.of_kind(Decoder).values()
    settings = {
        ini.UNKNOWN_WORDS: "",
        ini.TABLE: f"num-features={len(table_weights)} path={_TABLE} table-limit={decoder.table_limit} "
        f"{_FACTORS}",
        ini.LM: f"factor=0 path={_LM}",
    }
    if reordering := options.get(PLUGINS[ini.REORDERING]):
        prefix = {ours: theirs for theirs, ours in REORDERING_MODELS.items()}[reordering["model"]]
        kind = f"{prefix}-{reordering['orientations']}-bidirectional-fe-allff"
        count = len(model.weights[PLUGINS[ini.REORDERING]])
        settings[ini.REORDERING] = f"num-features={count} type={kind} path={_REORDERING} {_FACTORS}"
    weights = {ini.UNKNOWN_WORDS: [1], ini.TABLE: table_weights.tolist()}
    weights |= {
        kind: _weights(model, name) for kind, name in PLUGINS.items() if name in model.pipeline.plugins
    }
    names = {kind: f"{kind}0" for kind in weights} | {ini.TABLE: "TranslationModel0", ini.LM: "LM0"}
    distortion = model.pipeline.of_kind(Reordering).get("distortion")
    limit = distortion and distortion.longest_jump(model.learned.get("distortion", {}))
    sections: dict[str, list[object]] = {
        "input-factors": [0],
        "mapping": ["0 T 0"],
        "distortion-limit": [-1 if limit is None else limit],
        "max-phrase-length": [max(model.index.longest, ini.MAX_PHRASE_LENGTH)],
        "search-algorithm": [1],
        "feature": [f"{kind} name={names[kind]} {settings.get(kind, '')}".rstrip() for kind in weights],
        "weight": [f"{names[kind]}= {' '.join(map(str, values))}" for kind, values in weights.items()],
    }
    blocks = ("\n".join([f"[{name}]", *map(str, lines)]) for name, lines in sections.items())
    return "\n\n".join([_HEADER, *blocks]) + "\n"


def _write_tables(model: Model, scores: Array, folder: Path, workers: Workers) -> None:
    """Each shard is a gzip member of its own, so that shards are compressed side by side."""
    table, reordering = model.table, model.learned.get(PLUGINS[ini.REORDERING])
    sources, targets, links = _speller(table.sources), _speller(table.targets), _spell_links(table)
    source_counts, target_counts = (np.bincount(side, table.counts) for side in (table.source, table.target))
    if reordering:
        chances = _probabilities(reordering["distributions"])
        spelt = _fill(" ".join(["%.8g"] * chances.shape[1]), chances).decode().split("\n")
        distributions = np.array(spelt, object)

    def spell(shard: range) -> dict[str, bytes]:
        rows = slice(shard.start, shard.stop)
        source, target = table.source[rows], table.target[rows]
        pair = sources(source), targets(target)
        counts = target_counts[target], source_counts[source], table.counts[rows]
        line = f"%s||| %s||| {'%.8g ' * scores.shape[1]}||| %s||| %.8g %.8g %.8g ||| |||"
        texts = {
            _TABLE: _fill(line, *pair, _probabilities(scores[rows]), links[table.pattern[rows]], *counts)
        }
        if reordering:
            sides = (distributions[reordering[side][rows]] for side in ("backward", "forward"))
            texts[_REORDERING] = _fill("%s||| %s||| %s %s", *pair, *sides)
        return {name: gzip.compress(text, 1, mtime=0) for name, text in texts.items()}

    for members in workers.map(spell, shards(len(table), _ROWS_PER_SHARD), "Writing tables"):
        for name, member in members.items():
            with (folder / name).open("ab") as file:
                file.write(member)


def _fill(line: str, *columns: Array) -> bytes:
    """A line for each row of the columns."""
    fields = np.column_stack(columns)
    return (f"{line}\n" * len(fields) % tuple(fields.ravel().tolist())).encode()


def _probabilities(logs: Array) -> Array:
    """Moses takes 0 for the floor of -100, whose own probability is too small for its floats."""
    return np.where(logs > -100, np.exp(logs, dtype=np.float64), 0)


def _speller(phrases: Text) -> Callable[[Array], Array]:
    """A function that spells phrases given by number, with a space after each word."""
    words = np.array([f"{word} " for word in escaped(phrases.vocabulary).words], object)

    def spell(numbers: Array) -> Array:
        ids = phrases.ids.take(numbers)
        return _joined(Ragged(words[ids.values], ids.offsets))

    return spell


def _spell_links(table: PhraseTable) -> Array:
    """Each pattern, in Moses's order: by target word."""
    patterns = table.patterns
    order = np.lexsort((patterns.source, patterns.target, Ragged(patterns.source, patterns.offsets).owners))
    links = map("{}-{} ".format, patterns.source[order].tolist(), patterns.target[order].tolist())
    return _joined(Ragged(np.array(list(links), object), patterns.offsets))


def _joined(strings: Ragged) -> Array:
    """The strings of each row, end to end."""
    text = "".join(np.insert(strings.values, strings.offsets[1:], "\n").tolist())
    return np.array(text.split("\n")[:-1], object)
