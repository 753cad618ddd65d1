"""Two hidden Markov models, one for each direction, that are trained to agree."""

from __future__ import annotations

import math
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    Aligner,
    Alignment,
    Array,
    Corpus,
    Learned,
    Ragged,
    Symmetriser,
    Training,
    kernel,
    shards,
)
from phraseloom.plugins.aligners.chain import *
from phraseloom.plugins.aligners.emissions import P, Table, set_emissions
from phraseloom.plugins.aligners.forms import JUMP_ROWS, RARE, Language
from phraseloom.plugins.aligners.lanes import LANES
from phraseloom.plugins.aligners.lexicon import Lexicon, add_counts, associate, count_links, pruned
from phraseloom.plugins.aligners.posteriors import CELL, Posteriors
from phraseloom.plugins.aligners.symmetrisers import Posterior

Q = dict(rounds=5, passes=3, tpasses=0, jprior=50, junif=0.0, least=0.01, init=0.0, jpow=1.0)
P[13:18] = 0.02, 0, 1.5, 0.03, 0
PULL, LEAST = 15, 16


@kernel
def _collect(forward: Chain, reverse: Chain, sources: int, targets: int, cells: Array, least: float) -> int:
    size = 0
    for i in range(np.uint64(sources)):
        for j in range(np.uint64(targets)):
            if forward.posteriors[j, i] + reverse.posteriors[i, j] > least:
                cell = cells[size]
                cell.source, cell.target = i, j
                cell.forward, cell.reverse = forward.posteriors[j, i], reverse.posteriors[i, j]
                size += 1
    return size


@kernel
def _infer(
    table: Table,
    jumps: Array,
    sources: Ragged,
    targets: Ragged,
    own: Ragged,
    passes: int,
    space: Array,
    counts: Array,
    found: Posteriors,
    p: Array,
) -> None:
    for pair in range(len(found.scores)):
        source = sources.values[sources.offsets[pair] : sources.offsets[pair + 1]]
        target = targets.values[targets.offsets[pair] : targets.offsets[pair + 1]]
        n, m = len(source), len(target)
        forward, reverse = open_chain(space[0], m, n), open_chain(space[1], n, m)
        set_emissions(
            table, source, target, own.values[own.offsets[pair] : own.offsets[pair + 1]], forward, reverse, p
        )
        set_moves(forward, jumps[0], source)
        set_moves(reverse, jumps[1], target)
        found.scores[pair] = (forward_backward(forward, m, n) / m + forward_backward(reverse, n, m) / n) / 2
        cells = found.cells[found.offsets[pair] :]
        size = _collect(forward, reverse, n, m, cells, p[LEAST])
        for _ in range(passes):
            for cell in cells[:size]:
                pull = math.exp(p[PULL] * (cell.reverse - cell.forward))
                forward.emissions[cell.target, cell.source] *= pull
                reverse.emissions[cell.source, cell.target] /= pull
            forward_backward(forward, m, n)
            forward_backward(reverse, n, m)
            size = _collect(forward, reverse, n, m, cells, p[LEAST])
        if len(counts):
            count_jumps(forward, m, source, counts[0])
            count_jumps(reverse, n, target, counts[1])
        found.offsets[pair + 1] = found.offsets[pair] + size


def _posteriors(table, jumps, languages, corpus, own, passes, counts):
    source, target = corpus.source.lengths, corpus.target.lengths
    found = Posteriors(
        np.empty(source @ target, CELL),
        np.zeros(len(source) + 1, np.int64),
        np.empty(len(source), np.float32),
    )
    own = Ragged(found.cells[:0], found.offsets.copy()) if own is None else Ragged(own.cells, own.offsets)
    _infer(
        table,
        jumps,
        Ragged(languages[0].look_up(corpus.source), corpus.source.ids.offsets),
        Ragged(languages[1].look_up(corpus.target), corpus.target.ids.offsets),
        own,
        passes,
        chain_space(np.maximum(source, target).max(initial=0)),
        counts,
        found,
        P,
    )
    return found._replace(cells=found.cells[: found.offsets[-1]].copy())


def _jumps(counts):
    counts = counts.astype(float)
    for tail in counts[..., :LANES], counts[..., -LANES:]:
        tail[:] = tail.mean(-1, keepdims=True) * 0.5
    common = counts[:, RARE:].sum(1, keepdims=True) + 0.01
    jumps = counts + Q["jprior"] * common / common.sum(-1, keepdims=True)
    jumps = (jumps / jumps.sum(-1, keepdims=True)) ** Q["jpow"]
    return (jumps + Q["junif"]).astype(np.float32)


def fit(corpus, workers):
    languages = [Language.of(corpus.source), Language.of(corpus.target)]
    frequencies = [corpus.source.frequencies(), corpus.target.frequencies()]
    parts = [corpus.take(rows) for rows in shards(corpus.source.lengths * corpus.target.lengths, 2e6)]
    counts = associate(corpus, workers)
    jumps = np.ones((2, JUMP_ROWS, JUMPS), np.float32) * (
        (1 + np.abs(np.arange(JUMPS) - CENTRE - 1).clip(0, REACH)) ** -float(Q["init"])
    ).astype(np.float32)
    own = [None] * len(parts)
    for r in range(int(Q["rounds"])):
        table = Table.of(counts, languages, frequencies, workers)

        def expect(part):
            jumped = np.zeros_like(jumps)
            own[part] = found = _posteriors(
                table, jumps, languages, parts[part], own[part], int(Q["tpasses"]), jumped
            )
            return count_links(
                parts[part], found.links(found.cells["forward"] * found.cells["reverse"], Q["least"])
            ), jumped

        linked, jumped = zip(*workers.map(expect, range(len(parts)), "Aligning"))
        counts, jumps = add_counts(list(linked), workers), _jumps(sum(jumped))
    return Table.of(counts, languages, frequencies, workers), jumps, languages, parts, own, counts


@attrs.frozen(kw_only=True)
class AgreementHmm(Aligner):
    """Two HMMs, one for each direction, trained to agree (Liang, Taskar and Klein 2006)."""

    def train(self, training: Training) -> tuple[Learned, Alignment]:
        from phraseloom.api import Links

        table, jumps, languages, parts, own, counts = fit(training.corpus, training.workers)
        done = list(
            training.workers.map(
                lambda part: _posteriors(
                    table, jumps, languages, parts[part], own[part], 3, jumps[:0]
                ).alignment(),
                range(len(parts)),
            )
        )
        learned = {
            "lexicon": Lexicon.from_counts(pruned(counts))._asdict(),
            "table": table._asdict(),
            "jumps": jumps,
            "source": languages[0]._asdict(),
            "target": languages[1]._asdict(),
        }
        return learned, Alignment.concatenate(done)

    def align(self, learned: Learned, corpus: Corpus) -> Alignment:
        languages = [Language(**learned["source"]), Language(**learned["target"])]
        return _posteriors(
            Table(**learned["table"]), learned["jumps"], languages, corpus, None, 3, learned["jumps"][:0]
        ).alignment()

    def symmetriser(self) -> Symmetriser:
        return Posterior()
