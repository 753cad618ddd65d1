"""Minimum Bayes risk decoding (Kumar and Byrne 2004)."""

import attrs
import numpy as np

from phraseloom.api import Array, Batch, Derivations, Ragged, Reranker, runs, shards
from phraseloom.plugins.metrics.bleu import ORDER, Bleu


@attrs.frozen(kw_only=True)
class Mbr(Reranker):
    """Picks the translation with the highest expected BLEU against the model's other likely translations.

    scale: How sharply the model's scores become probabilities. The higher, the nearer to the usual choice.
    """

    scale: float = attrs.field(default=1.0, validator=attrs.validators.gt(0))

    def merits(self, batch: Batch, derivations: Derivations) -> Array:
        first, last = (
            np.searchsorted(derivations.sentence, derivations.sentence, side) for side in ("left", "right")
        )
        belief = np.exp(self.scale * (derivations.scores - derivations.scores[first]))
        belief /= np.bincount(derivations.sentence, belief)[derivations.sentence]
        bleu, text, merits = Bleu(), derivations.text, np.zeros(len(belief))
        for references in shards(last - first, 100_000):
            rivals: Ragged = runs(first[references], last[references])
            totals = bleu.statistics(text.take(rivals.values), rivals.owners, [text.take(references)])
            totals[:, 1:ORDER] += 1  # The smoothing of Lin and Och (2004), for single sentences.
            totals[:, ORDER + 1 : 2 * ORDER] += 1
            merits += np.bincount(
                rivals.values, bleu.score(totals) * belief[references][rivals.owners], len(merits)
            )
        return merits
