"""Choosing a source word's translation by the words around it, after Carpuat and Wu (2007)."""

from __future__ import annotations

import attrs
import numpy as np

from phraseloom.api import Array, Batch, Feature, Learned, Links, Options, Outline, Ragged, Training, kernel
from phraseloom.plugins.classes import open_classes
from phraseloom.plugins.features.hashed import CLASSES, Context
from phraseloom.plugins.features.linked import linked_corpus
from phraseloom.plugins.features.senses import RARE, Chooser

_SHIFTS = {"translation": 0, "before": -1, "after": 1}
"""What is predicted for each source word, and where that lies from the target words that it is linked to."""
_WEIGHTS = {
    "translation": {"in-context": 0.5, "out-of-context": -0.2, "rare": -0.6},
    "before": {"in-context": 0.3, "out-of-context": -0.15, "rare": -0.2},
    "after": {"in-context": 0.3, "out-of-context": -0.15, "rare": -0.2},
}


@attrs.frozen(kw_only=True)
class WordSense(Feature):
    """Predicts how each source word is translated, from the words around it.

    A word's senses are the target words that it is most often linked to, or none. A log-linear model chooses
    among them by the eight source words on either side and by induced word classes. So it sees past the ends
    of a phrase, and ahead of the language model. Its values are known before the search starts.

    insertions: Also predict the unlinked target words, such as articles and particles, that come just before
        and just after each translation. This triples the work.
    words: How many source words it trains on. A larger corpus is sampled, and a smaller one is gone through
        at most twice.
    """

    insertions: bool = True
    words: int = attrs.field(default=600_000, validator=attrs.validators.ge(1))

    @property
    def _parts(self) -> list[str]:
        return list(_SHIFTS) if self.insertions else ["translation"]

    def weights(self) -> dict[str, float]:
        return {f"{part}-{name}": weight for part in self._parts for name, weight in _WEIGHTS[part].items()}

    def train(self, training: Training) -> Learned:
        corpus, links = linked_corpus(training, self.words)
        source, target = corpus.source, corpus.target
        source_classes, target_classes = training.workers.map(
            lambda text: open_classes(text, CLASSES), [source, target]
        )

        def train(part: str) -> Learned:
            glosses = _glosses(source.ids, target.ids, links, _SHIFTS[part])
            classes = source_classes, target_classes
            return Chooser.train(source.ids, glosses, classes, self.words, training.seed)._asdict()

        return {"classes": source_classes, **dict(zip(self._parts, training.workers.map(train, self._parts)))}

    def check_learned(self, learned: Learned, outline: Outline) -> None:
        for part in self._parts:
            Chooser(**learned[part]).check(learned["classes"])

    def score_options(self, learned: Learned, batch: Batch) -> Array:
        text, sources = batch.source.ids, batch.sources.ids
        context = Context.of(text, learned["classes"])
        values = np.zeros((len(batch.options.pair), len(self.weights())), np.float32)
        for index, part in enumerate(self._parts):
            chooser = Chooser(**learned[part])
            glosses = _glosses(sources, batch.targets.ids, batch.links, _SHIFTS[part])
            chosen = Ragged(chooser.senses_of(sources.values, glosses), sources.offsets)
            scores = chooser.scores(context)
            if _SHIFTS[part]:
                # A phrase can't tell what the next one inserts. So an insertion scores its odds against none.
                nothing = Ragged.from_lengths(text.values[:0], np.zeros(len(text.values), np.int64))
                scores -= scores[np.arange(len(scores)), chooser.senses_of(text.values, nothing), np.newaxis]
            _add_up(scores, text.offsets, batch.options, chosen, values, 3 * index)
        return values


def _glosses(sources: Ragged, targets: Ragged, links: Links, shift: int) -> Ragged:
    """For each source word, its partners or, with a shift, the unlinked words that far from them."""
    glosses = Ragged(np.empty(len(links.target), np.int32), np.zeros(len(sources.values) + 1, np.int64))
    is_linked = np.zeros(len(targets.values), np.bool_)
    _fill_glosses(
        sources.offsets, targets, Ragged(links.source, links.offsets), links.target, shift, is_linked, glosses
    )
    return Ragged(glosses.values[: glosses.offsets[-1]], glosses.offsets)


@kernel
def _fill_glosses(
    offsets: Array,
    targets: Ragged,
    linked: Ragged,
    partners: Array,
    shift: int,
    is_linked: Array,
    glosses: Ragged,
) -> None:
    count = 0
    for row in range(len(offsets) - 1):
        start, end = targets.offsets[row], targets.offsets[row + 1]
        link, last = linked.offsets[row], linked.offsets[row + 1]
        for partner in partners[link:last]:
            is_linked[start + partner] = True
        for word in range(offsets[row + 1] - offsets[row]):
            while link < last and linked.values[link] == word:
                place = start + partners[link] + shift
                if shift == 0 or (start <= place < end and not is_linked[place]):
                    glosses.values[count] = targets.values[place]
                    count += 1
                link += 1
            glosses.offsets[offsets[row] + word + 1] = count


@kernel
def _add_up(
    scores: Array, offsets: Array, options: Options, chosen: Ragged, values: Array, column: int
) -> None:
    for option in range(len(values)):
        pair, first = options.pair[option], offsets[options.sentence[option]] + options.start[option]
        for i, sense in enumerate(chosen.values[chosen.offsets[pair] : chosen.offsets[pair + 1]]):
            values[option, column] += scores[first + i, sense, 0]
            values[option, column + 1] += scores[first + i, sense, 1]
            values[option, column + 2] += sense == RARE
