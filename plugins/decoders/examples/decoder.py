"""The example-based decoder."""

from __future__ import annotations

from collections.abc import Mapping

import attrs
import numpy as np

from phraseloom.api import (
    SOURCE_TREES,
    Array,
    Batch,
    Decoder,
    Derivations,
    InputError,
    Paths,
    PipelineError,
    Plugin,
    Reordering,
    Scoring,
)
from phraseloom.plugins.decoders.examples import report
from phraseloom.plugins.decoders.examples.forest import WEIGHTS, grow
from phraseloom.plugins.decoders.examples.search import search
from phraseloom.plugins.extractors.tree_examples.extractor import EXAMPLES, TreeExamples
from phraseloom.plugins.reordering.distortion import Distortion


@attrs.frozen(kw_only=True)
class ExampleBased(Decoder):
    """Finds stored examples for parts of the source's dependency tree, and joins them bottom-up.

    Where no example fits, two neighbouring parts are joined as they stand or swapped, by odds that are
    learned from the corpus. Every feature scores the result as it would any sequence of phrases. The tree
    decides which orders are possible, so hard constraints on order are refused, and jumps have no limit.

    beam: Translations kept for each part of the tree.
    """

    needs = ("phrase pairs", EXAMPLES, SOURCE_TREES)
    lifts_limits = True
    batch_words = 1000

    beam: int = attrs.field(default=30, validator=[attrs.validators.ge(1), attrs.validators.le(10_000)])

    def weights(self) -> dict[str, float]:
        return dict(WEIGHTS)

    def check(self, plugins: Mapping[str, Plugin]) -> None:
        if not any(isinstance(plugin, TreeExamples) for plugin in plugins.values()):
            raise PipelineError("example-based needs a model that was trained with tree-examples.")
        for name, plugin in plugins.items():
            if isinstance(plugin, Reordering) and not plugin.weights():
                raise PipelineError(
                    f"{name} forbids orders from left to right, but example-based works bottom-up. "
                    f"Use --without {name}."
                )
            if isinstance(plugin, Distortion) and isinstance(plugin.limit, int):
                raise PipelineError(f"example-based can't limit jumps. Use --set {name}.limit=none.")

    def search(self, batch: Batch, scoring: Scoring, nbest: int) -> Derivations:
        for mark in batch.marks:
            if not mark.translations:
                line = " ".join(batch.source[mark.sentence])
                raise InputError(f"example-based can't keep to walls or zones, as in: {line}")
        nodes, edges = grow(batch, scoring.learned_by(TreeExamples))
        columns = scoring.columns_of(self)
        own = (edges.values * scoring.weights[columns]).sum(axis=1)
        sentence, scores, traces = search(nodes, edges, own, scoring, self.beam, nbest)
        found = scoring.derivations(Paths(sentence, scores, traces.keep(traces.values >= 0)))
        used = traces.keep(traces.values < 0)
        for column, values in zip(found.values[:, columns].T, edges.values[~used.values].T):
            column += np.bincount(used.owners, values, len(column))
        return attrs.evolve(found, traces=report.detached(traces, batch, nodes, edges))

    def explain(self, batch: Batch, trace: Array) -> list[str]:
        return report.describe(batch, trace)
