"""The network inside the search.

The encoder and the first layers are worked out once for a batch, so that a word costs a few sums of vectors.
Every option is scored before the search, as if nothing were known of what precedes it. That ranks the options
and goes into the future cost. The search then corrects only its first `HISTORY` words.

The low 48 bits of a state are the last three target words, newest lowest. Above them is how far the last
anchor lies before the end of its span, which the decoder already tells hypotheses apart by.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, Batch, Float, Int, Learned, Move, Options, Ragged, Scores, Steps, kernel
from phraseloom.plugins.features.neural.examples import (
    END,
    NOTHING,
    RARE,
    START,
    Partners,
    anchors,
    framed,
    ranked,
    translations,
)
from phraseloom.plugins.features.neural.network import HISTORY, encode, precedences, senses
from phraseloom.plugins.features.neural.order import REACH, Origins, regrets
from phraseloom.plugins.features.neural.tape import Node, Tape, multiply

JOINT, JUMP, PRECEDENCE, LEXICAL, RARE_WORDS = _VALUES = range(5)
_WORD_BITS, _WORD, _HISTORY_BITS, _HISTORY = 16, (1 << 16) - 1, 48, (1 << 48) - 1
_THRICE = 1 << 32 | 1 << 16 | 1


class _Words(NamedTuple):
    """The output layer of a head, for the target words of a batch."""

    vectors: Array
    priors: Array


class _Joint(NamedTuple):
    anchors: Array  # float32[source words, units]
    history: Array  # float32[target words, HISTORY, units]
    outputs: _Words


class _Jumps(NamedTuple):
    origins: Array  # float32[source words, units]
    goals: Array
    history: Array
    distances: Array
    output: Array


class _Pairs(NamedTuple):
    """The batch's pairs. Anchors count from the start of the source phrase."""

    words: Ragged
    anchors: Array  # beside those words
    entries: Array  # each pair's first anchor, or 0 if it has no target words
    exits: Array  # and its last


class _Data(NamedTuple):
    """Source words are numbered through the batch's framed sentences, and target words among its own."""

    offsets: Array  # of the sentences
    pairs: _Pairs
    joint: _Joint
    jumps: _Jumps
    regrets: Array
    arrivals: Array  # for each source word, the score of the best jump to it: a guess at the real one
    guesses: Array  # float32[options, 2]: the joint and jump scores that the search replaces


def prepare(learned: Learned, batch: Batch) -> Steps:
    """Run the network over a batch, as far as it can go without a hypothesis."""
    tape = Tape(learned["parameters"])
    source = framed(ranked(batch.source, learned["source"]), START, END)
    sources, targets = ranked(batch.sources, learned["source"]), ranked(batch.targets, learned["target"])
    of_source, of_target = Partners.find(sources, targets, batch.links)
    # The special words come first, and so keep their numbers.
    used, numbers = np.unique(np.append(targets.values, (RARE, START, END, NOTHING)), return_inverse=True)
    words = Ragged(numbers[: len(targets.values)].astype(np.int32), targets.offsets)

    def outputs(head: str) -> _Words:
        return _Words(tape.rows(head, used)[0].value, learned["priors"][head][used])

    encoded, embedded = encode(tape, source), tape.rows("target", used)[0]
    data = _Data(
        source.offsets,
        _pairs(words, of_target),
        _Joint(
            tape.linear(encoded, "joint-anchor").value, _history(tape, embedded, "joint"), outputs("joint")
        ),
        _Jumps(
            tape.linear(encoded, "jump-origin").value,
            tape.linear(encoded, "jump-goal").value,
            _history(tape, embedded, "jump"),
            tape.parameters["jump-distance"],
            tape.parameters["jump-output"][0],
        ),
        regrets(precedences(tape, encoded, source).value),
        np.full(len(source.values), -np.inf, np.float32),
        np.zeros((len(batch.options.pair), 2), np.float32),
    )
    values = np.zeros((len(batch.options.pair), len(_VALUES)), np.float32)
    _guess_arrivals(data, Origins.at(np.arange(len(source.values)), source))
    _guess_options(data, batch.options, values)
    said = Ragged(translations(Ragged(of_source, sources.offsets), words), sources.offsets)
    _score_senses(
        senses(tape, encoded).value, outputs("lexical"), said, source.offsets, batch.options, values
    )
    values[:, RARE_WORDS] = Ragged(words.values == RARE, words.offsets).sums()[batch.options.pair]
    return Steps(data, start=START * _THRICE, span=_span, option=_option, finish=_finish, options=values)


def _pairs(words: Ragged, partners: Array) -> _Pairs:
    found, _ = anchors(Ragged(partners, words.offsets))
    entries, exits = np.zeros((2, words.size), np.int32)
    spoken = words.lengths > 0
    entries[spoken], exits[spoken] = found[words.offsets[:-1][spoken]], found[words.offsets[1:][spoken] - 1]
    return _Pairs(words, found, entries, exits)


def _history(tape: Tape, embedded: Node, head: str) -> Array:
    """What each word adds to a head's hidden layer from each place in the history."""
    layer = tape.parameters[f"{head}-history"]
    parts = np.stack([multiply(embedded.value, part) for part in np.split(layer[:-1], HISTORY)], axis=1)
    parts[:, 0] += layer[-1]
    return parts


# The heads, for one example


@kernel(inline=True)
def _recall(history: Array, state: Int) -> tuple[Array, Array, Array]:
    return (
        history[state & _WORD, 0],
        history[state >> _WORD_BITS & _WORD, 1],
        history[state >> 2 * _WORD_BITS & _WORD, 2],
    )


@kernel(fastmath=True)
def _word(joint: _Joint, state: Int, here: Int, word: Int) -> Float:
    first, second, third = _recall(joint.history, state)
    anchor, output = joint.anchors[np.uint64(here)], joint.outputs.vectors[np.uint64(word)]
    total = zero = np.float32(0)
    for unit in range(len(output)):
        active = anchor[unit] + first[unit] + second[unit] + third[unit]
        total += (active if active > zero else zero) * output[unit]
    return np.float64(total + joint.outputs.priors[np.uint64(word)])


@kernel(fastmath=True)
def _jump(jumps: _Jumps, state: Int, last: Int, here: Int) -> Float:
    first, second, third = _recall(jumps.history, state)
    origin, goal = jumps.origins[np.uint64(last)], jumps.goals[np.uint64(here)]
    distance = jumps.distances[np.uint64(min(max(REACH + here - last, 0), 2 * REACH))]
    total = zero = np.float32(0)
    for unit in range(len(goal)):
        active = origin[unit] + goal[unit] + distance[unit] + first[unit] + second[unit] + third[unit]
        total += (active if active > zero else zero) * jumps.output[unit]
    return np.float64(total)


@kernel
def _read(data: _Data, state: Int, start: Int, first: Int, end: Int) -> tuple[Float, Float, Int]:
    """The joint and jump scores of a run of a pair's words, with its source phrase at `start`.

    `first` and `end` are places among the pairs' words. The jump to the first is left out.
    """
    joint = jumps = 0.0
    for place in range(first, end):
        word, here = np.int64(data.pairs.words.values[place]), start + data.pairs.anchors[place]
        joint += _word(data.joint, state, here, word)
        if place > first:
            jumps += _jump(data.jumps, state, start + data.pairs.anchors[place - 1], here)
        state = state << _WORD_BITS | word
    return joint, jumps, state


# Before the search


@kernel
def _guess_arrivals(data: _Data, origins: Origins) -> None:
    for last in origins.places:
        for here in range(origins.starts[last], origins.ends[last]):
            if here != last:
                score = _jump(data.jumps, np.int64(NOTHING * _THRICE), last, here)
                data.arrivals[here] = max(data.arrivals[here], score)


@kernel
def _guess_options(data: _Data, options: Options, values: Array) -> None:
    pairs = data.pairs
    for option in range(len(values)):
        pair, start = options.pair[option], data.offsets[options.sentence[option]] + 1 + options.start[option]
        first, end = pairs.words.offsets[pair], pairs.words.offsets[pair + 1]
        middle = min(first + HISTORY, end)
        joint, jumps, state = _read(data, np.int64(NOTHING * _THRICE), start, first, middle)
        data.guesses[option, JOINT], data.guesses[option, JUMP] = joint, jumps
        if middle < end:
            jumps += _jump(
                data.jumps, state, start + pairs.anchors[middle - 1], start + pairs.anchors[middle]
            )
        more_joint, more_jumps, _ = _read(data, state, start, middle, end)
        values[option, JOINT] = joint + more_joint
        values[option, JUMP] = data.arrivals[start + pairs.entries[pair]] + jumps + more_jumps


@kernel(fastmath=True)
def _score_senses(
    hidden: Array, outputs: _Words, said: Ragged, offsets: Array, options: Options, values: Array
) -> None:
    """`said` has, for each source word of each pair, the target word that it is linked to."""
    for option in range(len(values)):
        pair, here = options.pair[option], offsets[options.sentence[option]] + 1 + options.start[option]
        for word in said.values[said.offsets[pair] : said.offsets[pair + 1]]:
            total, sense, output = outputs.priors[word], hidden[here], outputs.vectors[word]
            for unit in range(len(sense)):
                total += sense[unit] * output[unit]
            values[option, LEXICAL] += total
            here += 1


# In the search


@kernel(inline=True)
def _arrive(data: _Data, state: Int, move: Move, pair: Int) -> Float:
    """The score of the jump into a pair, less the guess at it."""
    base = data.offsets[np.uint64(move.sentence)]
    last = base + move.previous_end - (state >> _HISTORY_BITS)
    here = base + 1 + move.start + data.pairs.entries[np.uint64(pair)]
    return _jump(data.jumps, state, last, here) - data.arrivals[np.uint64(here)]


@kernel(fastmath=True)
def _overtake(regrets: Array, move: Move, word: Int, start: Int, end: Int) -> Float:
    """The regret of translating a word before whatever is still open in a run of the source."""
    start, end, total = max(start, word - REACH), min(end, word + REACH + 1), np.float32(0)
    costs, covered = regrets[REACH + start - word :], move.covered[start:]
    for other in range(end - start):
        total += costs[other] * np.float32(not covered[other])
    return total


@kernel(inline=True)
def _span(data: _Data, state: int, move: Move) -> tuple[Scores, int]:
    base, regret = data.offsets[np.uint64(move.sentence)] + 1, 0.0
    for word in range(move.start, move.end):
        costs = data.regrets[np.uint64(base + word)]
        regret += _overtake(costs, move, word, move.gap, move.start)
        regret += _overtake(costs, move, word, move.end, len(move.covered))
    return ((JUMP, _arrive(data, state, move, move.lead)), (PRECEDENCE, regret)), state


@kernel(inline=True)
def _option(data: _Data, state: Int, move: Move) -> tuple[Scores, Int]:
    pairs, pair, guess = data.pairs, np.uint64(move.pair), data.guesses[np.uint64(move.option)]
    start, first = data.offsets[np.uint64(move.sentence)] + 1 + move.start, pairs.words.offsets[pair]
    middle, end = first + min(len(move.words), HISTORY), first + len(move.words)
    joint, jumps, after = _read(data, state, start, first, middle)
    if pairs.entries[pair] != pairs.entries[np.uint64(move.lead)]:
        jumps += _arrive(data, state, move, move.pair) - _arrive(data, state, move, move.lead)
    for place in range(middle, end):
        after = after << _WORD_BITS | pairs.words.values[place]
    behind = move.end - move.start - 1 - pairs.exits[pair]
    return (joint - guess[JOINT], jumps - guess[JUMP]), behind << _HISTORY_BITS | after & _HISTORY


@kernel(inline=True)
def _finish(data: _Data, state: int, move: Move) -> Scores:
    last = data.offsets[move.sentence] + move.end - (state >> _HISTORY_BITS)
    here = data.offsets[move.sentence + 1] - 1
    return _word(data.joint, state, here, np.int64(END)), _jump(data.jumps, state, last, here)
