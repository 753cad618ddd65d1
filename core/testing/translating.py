"""What every plugin promises, whatever its kind: to be part of a model that can be trusted and saved."""

from __future__ import annotations

import difflib
import inspect
import json
from collections.abc import Sequence
from typing import Any

from phraseloom import registry
from phraseloom.corpus import Corpus
from phraseloom.hooks import Plugin
from phraseloom.model import Model
from phraseloom.options import configure, options_of, plain
from phraseloom.testing.samples import with_target_trees
from phraseloom.testing.trial import Trial, close
from phraseloom.translation import Translation

_NBEST = 4


def check_names(trial: Trial[Plugin]) -> None:
    """No method is named almost like a hook that the plugin leaves as it is, and so is never called."""
    plugin = type(trial.plugin)
    hooks = dict(inspect.getmembers(registry.kind_of(plugin), inspect.isfunction))
    unused = [name for name, hook in hooks.items() if getattr(plugin, name) is hook and name[0] != "_"]
    for name, _ in inspect.getmembers(plugin, inspect.isfunction):
        if name not in hooks and name[0] != "_":
            for hook in difflib.get_close_matches(name, unused, n=1, cutoff=0.8):
                trial.fail(f"{name} is no hook. The closest is '{hook}'. If it is a helper, call it _{name}.")


def check_options(trial: Trial[Plugin]) -> None:
    """Its options survive a model's manifest."""
    options = options_of(trial.plugin)
    with trial.doing("saving its options, which should be numbers, text, files or tuples of these,"):
        loaded = options_of(configure(trial.name, type(trial.plugin), json.loads(json.dumps(plain(options)))))
    trial.require(loaded == options, "its options change when they are saved.", before=options, after=loaded)
    for name in trial.plugin.adjustable:
        trial.require(name in options, f"`adjustable` names '{name}', which isn't an option.")


def check_model(trial: Trial[Plugin]) -> None:
    """A model with the plugin is repeatable, adds its scores up, and translates each line by itself."""
    model = trial.model
    with trial.doing("training with two threads"):
        again = trial.train(2)
    trial.require_same(
        model.learned.get(trial.name),
        again.learned.get(trial.name),
        "training twice with one seed gave different results. Take random numbers from training.seed.",
    )
    with trial.doing("saving and loading a model"):
        model.save(trial.folder / "model")
        loaded = Model.load(trial.folder / "model")
    first = [_translate(trial, model, [line])[0] for line in trial.lines]
    for line, translations in zip(trial.lines, first):
        for translation in translations:
            total = sum(share.score for share in translation.shares)
            trial.require(
                close(translation.score, total),
                "a translation's score isn't the weighted sum of its features.",
                line=repr(line),
                translation=repr(translation.text),
                score=translation.score,
                sum=total,
            )
    for other, together, fault in (
        (model, False, "translating a line again gave another result."),
        (model, True, "a line's translation depends on the lines that it is batched with."),
        (
            loaded,
            False,
            "a saved model translates differently. Keep all that is learned in `learned`, as it is saved.",
        ),
    ):
        groups = [trial.lines] if together else [[line] for line in trial.lines]
        second = [found for lines in groups for found in _translate(trial, other, lines)]
        for line, before, after in zip(trial.lines, first, second):
            is_same = close(*([translation.score for translation in found] for found in (before, after)))
            trial.require(is_same, fault, line=repr(line), before=_listed(before), after=_listed(after))
    with trial.allowing_refusal("training on one pair of one word a side"):
        least = with_target_trees(Corpus.from_pairs([("sí", "yes")]), trial.pipeline)
        _translate(trial, trial.train(1, least), ["sí", "sí no", ""])


def _translate(trial: Trial[Any], model: Model, lines: Sequence[str]) -> list[list[Translation]]:
    with trial.doing(f"translating {lines[0]!r}" if len(lines) == 1 else "translating several lines"):
        return list(model.translations(lines, nbest=_NBEST, jobs=2))


def _listed(translations: Sequence[Translation]) -> str:
    return ", ".join(f"{translation.text!r} {translation.score:.4f}" for translation in translations)
