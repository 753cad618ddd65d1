"""Reading trees from CoNLL-U and Penn files, and matching them to the lines of a text."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from phraseloom.console import counted, notice
from phraseloom.errors import InputError
from phraseloom.files import FilePath, name_of, read_lines
from phraseloom.treeformats import Written, parse_trees
from phraseloom.trees import Tree, TreeError, Trees

_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPES = (
    _BRACKETS | {name.lower(): bracket for name, bracket in _BRACKETS.items()} | {"\\/": "/", "\\*": "*"}
)
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))
_MARKS = {"``": '"“„«', "''": '"”“»', "`": "'‘", "--": "—–", "...": "…"}
"""The characters that Penn's tokenisers respell."""


def read_trees(path: FilePath, lines: Iterable[str], encoding: str = "utf-8") -> Trees:
    """The tree of each of some lines. A blank line has no tree in the file, and gets an empty one.

    A tree fits its line if their characters agree apart from whitespace. A line that the parser took for
    several sentences gets their trees side by side, and one that it failed on gets a flat tree.
    """
    name, lines = name_of(path), list(lines)
    found = list(parse_trees(read_lines(path, encoding), name))
    groups = list(_match(found, lines, name))
    try:
        return Trees.of(map(_side_by_side, groups))
    except TreeError as error:
        raise InputError(f"{name}, line {groups[error.row][0].line}: {error.cause}") from None


def _match(found: Sequence[Written], lines: Sequence[str], name: str) -> Iterator[list[Written]]:
    """The trees of each line, spelled as the line is."""
    wanted = sum(bool(line.strip()) for line in lines)
    counts = f"The file has {counted(len(found), 'tree')} for {counted(wanted, 'line')} of text."
    used, failed = 0, []
    for number, line in enumerate(lines, 1):
        rest, group = _characters([line]), list[Written]()
        # Some parsers write (()) for a line that they fail on, and for a blank one.
        if used < len(found) and not found[used].tree.words and (rest or len(found) > wanted):
            group.append(found[used]._replace(tree=Tree(line.split(), ["_"] * len(line.split()))))
            failed += [number] * bool(rest)
            used, rest = used + 1, ""
        while rest:
            if used == len(found):
                raise InputError(f"{name} ends before line {number} of the text does. {counts}")
            try:
                tree, rest = _fit(found[used], rest)
            except InputError as error:
                raise InputError(
                    f"{name}, line {found[used].line}: this tree doesn't match line {number} of the text. "
                    + (f"{error}" if len(found) == wanted else f"{error} {counts}")
                ) from None
            group.append(Written(found[used].line, tree))
            used += 1
        yield group
    if used < len(found):
        raise InputError(f"{name}, line {found[used].line}: this tree comes after the text's end. {counts}")
    if failed:
        notice(f"Flat trees stand in for {counted(len(failed), 'failed parse')}, first at line {failed[0]}.")


def _characters(words: Iterable[str]) -> str:
    return unicodedata.normalize("NFC", "".join("".join(words).split()))


def _fit(written: Written, text: str) -> tuple[Tree, str]:
    """A tree that spells the start of some characters, and the rest of them."""
    for tokens in written.tree.words, written.surface:
        if tokens and text.startswith(spelled := _characters(tokens)):
            return written.tree, text[len(spelled) :]
    words, place = [], 0
    for token in written.surface or written.tree.words:
        word = next((word for word in _spellings(token) if text.startswith(_characters([word]), place)), None)
        if word is None:
            there = f"'{text[place : place + len(token) + 10]}'" if place < len(text) else "nothing more"
            raise InputError(f"It has '{token[:40]}' where the line has {there}.")
        words.append(word)
        place += len(_characters([word]))
    return written.tree if written.surface else written.tree._replace(words=words), text[place:]


def _spellings(token: str) -> Iterator[str]:
    """What a token may stand for in the text."""
    yield token
    yield (plain := _ESCAPE.sub(lambda escape: _ESCAPES[escape[0]], token))
    yield plain.replace("'", "’")
    yield from _MARKS.get(token, "")


def _side_by_side(group: Sequence[Written]) -> Tree:
    trees = [written.tree for written in group]
    if len(trees) == 1:
        return trees[0]
    shifted = []
    for tree, shift in zip(trees, accumulate((len(tree.words) for tree in trees), initial=0)):
        heads = [head + shift if head >= 0 else head for head in tree.heads]
        spans = [(start + shift, end + shift) for start, end in tree.spans]
        shifted.append(tree._replace(heads=heads, spans=spans))
    return Tree._make(
        [item for tree in shifted for item in tree[field]] for field in range(len(Tree._fields))
    )
