"""Saved models whose maker changed what a plugin learned, and recomputed the digests."""

import json
import shutil

import attrs
import numpy as np
from builtin import configured

from phraseloom import Model, Pipeline, WordAligner
from phraseloom.api import Aligner, Ragged, Tuner, Vocabulary
from phraseloom.modelfolder import TABLE
from phraseloom.storage import write_tree
from phraseloom.testing import samples

_HUGE = 2**30
_MOST_KEYS = 20
"""A longer dictionary is a table of like entries."""


def genuine(name, folder):
    """Save a small model with a plugin. Returns its folder, and the part with what the plugin learned."""
    plugin, arguments = configured("cube" if name == TABLE else name, folder)
    pipeline = samples.with_parser(arguments.get("pipeline", Pipeline.preset()).add(plugin))
    pipeline = pipeline.remove(*pipeline.of_kind(Tuner))
    if name == "neural-joint":
        pipeline = pipeline.set(name, effort=0.01)
    pipeline.train(samples.with_target_trees(samples.corpus(), pipeline), jobs=1).save(folder / "model")
    if plugin.kind == "candidate finder":
        name = "structural"
    return folder / "model", "tree-examples" if name == "example-based" else name


def edit_manifest(model, change, *, forged=True):
    manifest = json.loads((model / "manifest.json").read_bytes())
    change(manifest)
    if forged:
        manifest.pop("digest", None)
    (model / "manifest.json").write_text(json.dumps(manifest))


def replace_part(folder, part, tree):
    shutil.rmtree(folder / part)
    write_tree(folder / part, tree)
    edit_manifest(folder, lambda _: None)


def use(folder, part):
    """Load a model, and run the part."""
    model, corpus = Model.load(folder), samples.corpus()
    plugin = model.pipeline.plugins.get(part)
    if isinstance(plugin, Aligner):
        corpus = samples.with_target_trees(corpus, model.pipeline)
        WordAligner.load(folder).align_corpus(corpus, jobs=1)
    else:
        lines = [*samples.lines(corpus.source, 0), *corpus.source.lines()[::4], "hoteles habitacionhotel"]
        model.translate(lines, jobs=1)


def forgeries(value, name=""):
    """Each way of changing one thing in a tree, with its description."""
    match value:
        case dict():
            for key, item in list(value.items())[:_MOST_KEYS]:
                for how, changed in forgeries(item, f"{name}.{key}".lstrip(".")):
                    yield how, {**value, key: changed}
        case list() if value:
            yield f"{name} shortened", value[:-1]
            for how, changed in forgeries(value[-1], f"{name}.last"):
                yield how, [*value[:-1], changed]
        case Ragged():
            yield f"{name} shortened", value.take(range(min(value.size, 1)))
            yield f"{name} emptied", Ragged(value.values[:0], np.zeros_like(value.offsets))
            yield f"{name} in one row", Ragged(value.values, np.sign(value.offsets) * value.offsets[-1])
            for how, changed in _filled(value.values, name):
                yield how, Ragged(changed, value.offsets)
        case Vocabulary():
            yield f"{name} shortened", Vocabulary(value.words[:1])
            yield f"{name} lengthened", Vocabulary([*map("w{}".format, range(5000)), *value.words])
        case np.ndarray():
            yield f"{name} emptied", value[:0]
            for axis in range(value.ndim):
                yield f"{name} shortened in axis {axis}", np.delete(value, np.s_[1:], axis)
                yield f"{name} lengthened in axis {axis}", value.repeat(3, axis)
            yield from _filled(value, name)
        case _ if attrs.has(type(value)):
            for how, fields in forgeries(attrs.asdict(value, recurse=False), name):
                yield how, type(value)(**fields)
        case bool():
            yield f"{name} negated", not value
        case int() | float():
            for number in 0, _HUGE, -_HUGE:
                yield f"{name} = {number}", type(value)(number)


def _filled(array, name):
    yield f"{name} shuffled", np.random.default_rng(0).permutation(array)
    for field in array.dtype.names or [None]:
        kind = (array[field] if field else array).dtype
        if kind.kind == "f":
            numbers = 0, -1, np.finfo(kind).max, np.nan
        else:
            least, most = (0, 1) if kind.kind == "b" else (np.iinfo(kind).min, np.iinfo(kind).max)
            numbers = dict.fromkeys([0, 1, max(least, -1), max(least, -_HUGE), min(most, _HUGE)])
        for number in numbers:
            changed = array.copy()
            (changed[field] if field else changed)[...] = number
            yield f"{name}{f'.{field}' if field else ''} = {number}", changed
