"""CoNLL-U and Penn brackets, as parsers and treebanks write them."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, dropwhile, groupby
from typing import Any, NamedTuple, TypeAlias

from phraseloom.errors import InputError
from phraseloom.limits import DEEPEST_TREE
from phraseloom.trees import Tree

Numbered: TypeAlias = Iterable[tuple[int, str]]


class Written(NamedTuple):
    """A tree as a file has it, unchecked."""

    line: int  # where it starts
    tree: Tree
    surface: Sequence[str] = ()  # its tokens, if some stand for several words


def parse_trees(lines: Iterable[str], name: str) -> Iterator[Written]:
    """The trees of a file, which is in Penn brackets if it starts with one."""
    numbered = dropwhile(lambda entry: not entry[1].strip(), enumerate(lines, 1))
    for first in numbered:
        parse = _penn if first[1].lstrip().startswith("(") else _conllu
        yield from parse(chain([first], numbered), name)


# CoNLL-U

_FIELDS = "id", "form", "lemma", "upos", "tag", "unused", "head", "deprel"
"""Under their usual names, `conllu` would take the fifth and sixth apart, which is slow."""


def _conllu(lines: Numbered, name: str) -> Iterator[Written]:
    from conllu.exceptions import ParseException
    from conllu.parser import parse_id_value, parse_int_value, parse_token_and_metadata

    read_id, read_head = functools.cache(parse_id_value), functools.cache(parse_int_value)
    parsers = {"id": lambda row, i: read_id(row[i]), "head": lambda row, i: read_head(row[i])}

    def parse(block: Numbered) -> Any:
        return parse_token_and_metadata("\n".join([line for _, line in block]), _FIELDS, parsers)

    def locate(block: Numbered) -> int:
        for entry in block:
            try:
                parse([entry])
            except (ParseException, ValueError):
                break
        return entry[0]

    for is_blank, group in groupby(lines, lambda entry: not entry[1].strip()):
        if is_blank or not (block := [entry for entry in group if not entry[1].lstrip().startswith("#")]):
            continue
        try:
            rows = parse(block)
        except (ParseException, ValueError) as error:
            raise InputError(f"{name}, line {locate(block)}: not CoNLL-U or Penn brackets. {error}") from None
        yield _dependencies(zip(block, rows), name)


def _dependencies(rows: Iterable[tuple[tuple[int, str], dict[str, Any]]], name: str) -> Written:
    words: list[tuple[str, str, str, int, str]] = []
    surface, spelled, first, furthest = [], 0, 0, (0, 0)
    for (line, _), row in rows:
        first = first or line
        if len(row) < len(_FIELDS):
            raise InputError(f"{name}, line {line}: CoNLL-U has 10 columns between tabs, not {len(row)}.")
        number, form, lemma, universal, tag, _, head, relation = row.values()
        if isinstance(number, tuple):  # A multiword token, 2-3, or an empty node, 2.1.
            if number[1] == "-":
                surface.append(form)
                spelled = number[2]
            continue
        if number != len(words) + 1:
            raise InputError(
                f"{name}, line {line}: expected word {len(words) + 1}, not {number or 0}. "
                "Words count from 1, and a blank line ends each tree."
            )
        if head is None or head < 0:
            raise InputError(f"{name}, line {line}: '{form}' has no head. Has the text been parsed?")
        if head > furthest[0]:
            furthest = head, line
        words.append(
            (
                form,
                tag if universal == "_" else universal,
                form if lemma == "_" else lemma,
                head - 1,
                relation,
            )
        )
        if number > spelled:
            surface.append(form)
    if furthest[0] > len(words):
        raise InputError(
            f"{name}, line {furthest[1]}: the head is {furthest[0]}, but the last word is {len(words)}."
        )
    return Written(first, Tree(*zip(*words)) if words else Tree((), ()), surface if spelled else ())


# Penn brackets

_WRAPPERS = "", "ROOT", "TOP", "S1"
_FUNCTION_TAGS = re.compile(r"(?<=[^-])[-=].+")


def _penn(lines: Numbered, name: str) -> Iterator[Written]:
    from nltk.tree import Tree as Brackets

    for first, text in _balanced(lines, name):
        try:
            # One more pair of brackets lets a line hold several trees. A backslash is a word, not an escape.
            found = Brackets.fromstring("(_ " + text.replace("\\)", "\\ )") + ")")
        except ValueError:
            raise InputError(f"{name}, line {first}: the brackets of this tree don't pair up.") from None
        for node in found:
            if isinstance(node, str):
                raise InputError(f"{name}, line {first}: '{node[:40]}' is outside any brackets.")
            yield Written(first, _constituents(node))


def _balanced(lines: Numbered, name: str) -> Iterator[tuple[int, str]]:
    """Runs of lines that close all the brackets that they open, each with its first line's number."""
    block: list[str] = []
    depth = first = 0
    for number, line in lines:
        first, opened = first if block else number, line.count("(")
        if depth + opened > DEEPEST_TREE and depth + _deepest(line) > DEEPEST_TREE:
            raise InputError(
                f"{name}, line {first}: a tree may be at most {DEEPEST_TREE} levels deep. "
                "Is a bracket left open?"
            )
        depth += opened - line.count(")")
        if depth < 0:
            raise InputError(f"{name}, line {number}: a bracket is closed that was never opened.")
        if line.strip():
            block.append(line)
        if block and not depth:
            yield first, " ".join(block)
            block.clear()
    if block:
        raise InputError(f"{name}, line {first}: a bracket of this tree is never closed.")


def _deepest(line: str) -> int:
    return max(accumulate((1 if bracket == "(" else -1 for bracket in re.findall("[()]", line)), initial=0))


def _constituents(top: Any) -> Tree:
    """Flatten an NLTK tree, without its wrapper, its function tags and its empty elements."""
    words: list[str] = []
    tags: list[str] = []
    spans: list[tuple[int, int]] = []
    labels: list[str] = []

    def visit(node: Any) -> None:
        if isinstance(node, str):
            words.append(node)
            tags.append("_")
        elif len(node) == 1 and isinstance(node[0], str):
            if node.label() != "-NONE-":
                words.append(node[0])
                tags.append(node.label())
        else:
            start, place = len(words), len(spans)
            for child in node:
                visit(child)
            if len(words) > start:
                spans.insert(place, (start, len(words)))
                labels.insert(place, _FUNCTION_TAGS.sub("", node.label()))

    while len(top) == 1 and top.label() in _WRAPPERS and not isinstance(top[0], str):
        top = top[0]
    visit(top)
    return Tree(words, tags, spans=spans, labels=labels)
