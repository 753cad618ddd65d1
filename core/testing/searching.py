"""The contracts of what takes part in the search: features, decoders and rerankers."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any

import attrs
import numpy as np

from phraseloom.batch import Batch
from phraseloom.derivations import Derivations
from phraseloom.errors import suggest
from phraseloom.hooks import Decoder, Feature, Marker, Reordering, Reranker
from phraseloom.lattice import Paths
from phraseloom.scoring import Scoring
from phraseloom.testing.states import check_steps
from phraseloom.testing.trial import Trial, close, is_array
from phraseloom.testing.walks import shown, span_of
from phraseloom.weighted import PAIR_SCORES
from phraseloom.workers import Workers

_SCORING_HOOKS = "score_pairs", "score_options", "steps", "propose"


@attrs.frozen(kw_only=True)
class _Watched(Decoder):
    """Shows each batch to a check before the real decoder has it."""

    decoder: Decoder
    watch: Callable[[Batch, Scoring], None]

    def search(self, batch: Batch, scoring: Scoring, nbest: int) -> Derivations:
        self.watch(batch, scoring)
        return self.decoder.search(batch, scoring, nbest)


def _for_each_batch(trial: Trial[Any], watch: Callable[[Batch, Scoring], None], *, together: bool) -> None:
    """Check the batch of each line and then, if wanted, that of all of them."""
    translator = trial.model.translator
    decoder = translator.decoder
    watched = _Watched(decoder=decoder, watch=watch, table_limit=decoder.table_limit, unknown=decoder.unknown)
    translator = attrs.evolve(translator, decoder=watched)
    groups: dict[str, Sequence[str]] = {repr(line): [line] for line in trial.lines}
    for label, lines in (groups | {"several lines": trial.lines} if together else groups).items():
        with trial.doing(f"translating {label}"):
            list(translator.translate(lines, 1, trial.model.weights, 1, Workers(1)))


def check_feature(trial: Trial[Feature]) -> None:
    """It has weights, scores something, leaves `learned` alone, and has steps that a search can trust."""
    plugin, weights = trial.plugin, trial.plugin.weights()
    trial.require(
        isinstance(weights, dict)
        and all(isinstance(k, str) and isinstance(w, Real) and math.isfinite(w) for k, w in weights.items()),
        "weights must give a dictionary from names to finite numbers.",
        gave=weights,
    )
    learned = trial.model.learned[trial.name]
    limit = plugin.longest_jump(learned) if isinstance(plugin, Reordering) else None
    trial.require(
        limit is None or (isinstance(limit, int | np.integer) and limit >= 0),
        "longest_jump must give None or a whole number from 0.",
        gave=limit,
    )
    if (weights or not learned) and PAIR_SCORES not in learned and not isinstance(plugin, Marker):
        _check_has_hook(trial)

    def watch(batch: Batch, scoring: Scoring) -> None:
        check_steps(trial, learned, batch)
        found = trial.model.translator.decoder.search(batch, scoring, 1)
        for row in np.flatnonzero(found.options.lengths).tolist():
            notes = plugin.explain(learned, batch, found.options.row(row))
            trial.require(
                isinstance(notes, list) and all(isinstance(note, str) for note in notes),
                "explain must give a list of strings.",
                gave=notes,
            )

    with trial.keeping("`learned` while translating", learned):
        _for_each_batch(trial, watch, together=False)


def _check_has_hook(trial: Trial[Feature]) -> None:
    """A feature with no hook of its own most likely has a misspelt one."""
    methods = {
        name: method
        for name, method in inspect.getmembers(type(trial.plugin), inspect.isfunction)
        if not name.startswith("_")
    }
    own = [name for name in methods if methods[name] is not getattr(Reordering, name, None)]
    if not {*own} & {*_SCORING_HOOKS, "longest_jump", "lifts_limits"}:
        hints = [
            f" {name} is no hook. {suggest(name, _SCORING_HOOKS)}"
            for name in own
            if not hasattr(Reordering, name)
        ]
        trial.fail(f"it scores nothing: it has none of {', '.join(_SCORING_HOOKS)}.{''.join(hints)}")


def check_decoder(trial: Trial[Decoder]) -> None:
    """Each sentence gets different translations, best first, that cover it once and are rightly scored."""

    def watch(batch: Batch, scoring: Scoring) -> None:
        for nbest in 1, 7:
            found = trial.plugin.search(batch, scoring, nbest)
            _check_lists(trial, batch, found, nbest)
            for row in range(len(found.sentence)):
                _check_path(trial, batch, found, row, scoring.longest_jump)
            _check_scores(trial, batch, scoring, found)

    _for_each_batch(trial, watch, together=True)


def _check_lists(trial: Trial[Decoder], batch: Batch, found: Derivations, nbest: int) -> None:
    trial.require(isinstance(found, Derivations), "search must give Derivations.", gave=type(found).__name__)
    trial.require(
        (np.diff(found.sentence) >= 0).all(), "derivations must be in order of sentence.", gave=found.sentence
    )
    for sentence, source in enumerate(batch.source.lines()):
        rows = np.flatnonzero(found.sentence == sentence)
        texts, scores = found.text.take(rows).lines(), found.scores[rows]
        case = {"sentence": repr(source), "translations": texts, "scores": scores}
        trial.require(
            1 <= len(rows) <= nbest, f"a sentence needs from 1 to nbest ({nbest}) derivations.", **case
        )
        trial.require(
            len(set(texts)) == len(texts), "a sentence's derivations must differ in their words.", **case
        )
        trial.require(
            (np.diff(scores) < 1e-6).all(), "a sentence's derivations must come best first.", **case
        )


def _check_path(trial: Trial[Decoder], batch: Batch, found: Derivations, row: int, limit: int | None) -> None:
    sentence, path = found.sentence[row], found.options.row(row).tolist()
    source, spans = batch.source[sentence], [span_of(batch, option) for option in path]
    case = {"sentence": repr(" ".join(source)), "derivation": shown(batch, path)}
    trial.require(
        (batch.options.sentence[path] == sentence).all()
        and sorted(word for span in spans for word in range(*span)) == list(range(len(source))),
        "a derivation must cover each word of its sentence once.",
        **case,
    )
    words = [word for option in path for word in batch.targets[batch.options.pair[option]]]
    trial.require(found.text[row] == words, "a derivation's text isn't that of its options.", **case)
    trial.require(
        limit is None
        or all(abs(start - end) <= limit for (_, end), (start, _) in pairwise([(0, 0), *spans])),
        f"a derivation jumps further than scoring.longest_jump, which is {limit}.",
        **case,
    )


def _check_scores(trial: Trial[Decoder], batch: Batch, scoring: Scoring, found: Derivations) -> None:
    paths = Paths(found.sentence.astype(np.int32), found.scores, found.options)
    values, own = scoring.derivations(paths).values, scoring.columns_of(trial.plugin)
    values[:, own] = found.values[:, own]
    penalties = np.concatenate([np.zeros(len(batch.rows)), batch.penalties])[batch.options.pair]
    for row, score in enumerate(found.scores.tolist()):
        path = found.options.row(row).tolist()
        trial.require(
            close(found.values[row], values[row]),
            "a derivation's values aren't those that its features give it. scoring.derivations finds them.",
            derivation=shown(batch, path),
            gave=found.values[row],
            features=values[row],
        )
        total = float(values[row] @ scoring.weights + penalties[path].sum())
        trial.require(
            close(score, total),
            "a derivation's score isn't the weighted sum of its values plus its pairs' batch.penalties.",
            derivation=shown(batch, path),
            score=score,
            sum=total,
        )


def check_reranker(trial: Trial[Reranker]) -> None:
    """Each derivation gets a finite merit."""

    def watch(batch: Batch, scoring: Scoring) -> None:
        found = trial.model.translator.decoder.search(batch, scoring, trial.plugin.nbest)
        with trial.keeping("the derivations", [found.scores, found.values]):
            merits = trial.plugin.merits(batch, found)
        trial.require(
            is_array(merits, found.scores.shape),
            f"merits must give an array with a finite number for each of {len(found.scores)} derivations.",
            sentences=batch.source.lines(),
            gave=merits,
        )

    _for_each_batch(trial, watch, together=True)
