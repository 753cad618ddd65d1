"""Dependency trees with a length for each edge, and the tables that give those lengths."""

from __future__ import annotations

import re
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phraseloom.api import Array, InputError, Int, Learned, Text, Trees, kernel, notice, read_toml, suggest

FARTHEST = 24
"""Distances stop growing here."""
_KANA = re.compile("[ぁ-ヺ]")


class Role(IntEnum):
    """What a word is to its node, which is a content word and its function words."""

    CONTENT = 0
    ENDING = 1
    AUXILIARY = 2
    MARKER = 3
    DETERMINER = 4
    PUNCTUATION = 5
    SILENT = 6  # has no counterpart in other languages, and is never linked


def read_table(name: str | Path) -> Learned:
    """A table of weights and roles: one that comes with the plugin, or a user's file."""
    path = name if isinstance(name, Path) else Path(__file__).with_name(f"{name}.toml")
    check_distances(table := read_toml(path), str(path))
    return table


def check_distances(table: Learned, where: str) -> None:
    """Refuse a table that is not laid out as the built-in ones are."""
    if table.keys() != {"weights", "roles"} or not all(type(part) is dict for part in table.values()):
        raise InputError(f"{where}: expected the two tables [weights] and [roles].")
    for relation, weight in ({"other": None} | table["weights"]).items():
        if type(weight) is not int or not 0 <= weight <= FARTHEST:
            raise InputError(f"{where}: weights.{relation} must be a whole number from 0 to {FARTHEST}.")
    roles = [role.name.lower() for role in Role]
    for role, labels in table["roles"].items():
        if role not in roles:
            raise InputError(f"{where}: there is no role '{role}'. {suggest(role, roles)}")
        if type(labels) is not list or not all(type(label) is str for label in labels):
            raise InputError(f"{where}: roles.{role} must be a list of labels in quotes.")


def table_for(trees: Trees, name: str | Path, side: str) -> Learned:
    """The table that an option names for one side, with a notice if a built-in one has other labels."""
    if name == "auto":
        name = "japanese" if np.mean(trees.words.count(_KANA.search) > 0) > 0.5 else "english"
    table = read_table(name)
    listed = [*table["weights"], *(label for labels in table["roles"].values() for label in labels)]
    is_listed = _look_up(trees.relations, dict.fromkeys(listed, 1))[trees.heads.values >= 0] > 0
    if isinstance(name, str) and 4 * is_listed.sum() < len(is_listed):
        notice(
            f"The table '{name}' lists only {is_listed.mean():.0%} of the {side} trees' relations, so most "
            f"edges get one length. Give structural.{side}_distances a table with your parser's labels."
        )
    return table


def untyped(table: Learned) -> Learned:
    """The same table, with a length of 1 for each edge between nodes."""
    return table | {"weights": {relation: min(weight, 1) for relation, weight in table["weights"].items()}}


class Forest(NamedTuple):
    """The trees of one side, with the words of all sentences numbered together."""

    heads: Array  # int64, -1 for a root
    weights: Array  # int64: the length of the edge to the head
    levels: Array  # int64: how many words are above
    roles: Array  # int64
    is_number: Array  # bool
    offsets: Array  # int64[sentences + 1]

    @classmethod
    def of(cls, trees: Trees, table: Learned) -> Forest:
        """A sentence without heads is a chain of words."""
        words = trees.words.ids
        firsts = words.offsets[words.owners]
        is_parsed = np.repeat(trees.heads.lengths > 0, words.lengths)
        heads = np.arange(len(firsts)) - firsts - 1
        heads[is_parsed] = trees.heads.values
        heads = np.where(heads < 0, -1, heads + firsts)

        def labelled(values: dict[str, int]) -> Array:
            found = np.full(len(heads), -1)
            found[is_parsed] = _look_up(trees.relations, values)
            return found

        named = {label: Role[role.upper()].value for role, own in table["roles"].items() for label in own}
        roles = labelled(named)
        roles = np.where(roles < 0, _look_up(trees.tags, named), roles).clip(0)
        silent = dict.fromkeys(table["roles"].get("silent", ()), 1)
        roles[(roles > 0) & (_look_up(trees.words, silent) > 0)] = Role.SILENT
        weights = labelled(table["weights"])
        weights[weights < 0] = np.where(roles, 0, table["weights"]["other"])[weights < 0]
        weights[~is_parsed] = 1
        for key, weight in table["weights"].items():
            relation, _, mark = key.partition("+")
            if mark:
                is_marked = _look_up(trees.tags, {mark: 1}) > 0
                is_marked[heads[(_look_up(trees.words, {mark: 1}) > 0) & (roles > 0) & (heads >= 0)]] = True
                weights[is_marked & (labelled({relation: 1}) > 0)] = weight
        weights[heads < 0] = max(table["weights"].values())
        levels, above = np.zeros(len(heads), np.int64), heads
        while (is_below := above >= 0).any():
            levels += is_below
            above = np.where(is_below, heads[above], -1)
        return cls(heads, weights, levels, roles, _look_up(trees.tags, {"NUM": 1}) > 0, words.offsets)

    def nodes(self) -> Array:
        """For each word, the highest word of its node."""
        nodes = np.where(self.weights > 0, np.arange(len(self.heads)), self.heads)
        nodes[self.heads < 0] = np.flatnonzero(self.heads < 0)
        while (nodes != nodes[nodes]).any():
            nodes = nodes[nodes]
        return nodes


def _look_up(labels: Text, values: dict[str, int]) -> Array:
    """The value of each label or, failing that, of its part before a colon, or else -1."""
    used, numbers = np.unique(labels.ids.values, return_inverse=True)
    names = map(labels.vocabulary.__getitem__, used.tolist())
    found = [values.get(name, values.get(name.partition(":")[0], -1)) for name in names]
    return np.array(found, np.int64).take(numbers)


@kernel
def distance(forest: Forest, start: Int, end: Int, other_start: Int, other_end: Int) -> Int:
    """The length of the path between the nearest words of two spans, from 1 to `FARTHEST`."""
    least = FARTHEST
    for one in range(start, end):
        for other in range(other_start, other_end):
            lower, upper, length = one, other, 0
            while lower != upper and length < least:
                if lower < 0 or (upper >= 0 and forest.levels[upper] > forest.levels[lower]):
                    lower, upper = upper, lower
                length += forest.weights[lower]
                lower = forest.heads[lower]
            least = min(least, length)
    return max(least, 1)
