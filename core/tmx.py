"""Translation memories in TMX, read a unit at a time."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NoReturn

from lxml import etree

from phraseloom.console import log
from phraseloom.errors import InputError
from phraseloom.files import FilePath, name_of, read_bytes
from phraseloom.limits import LONGEST_LINE

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_CODES = {"bpt", "ept", "ut"}
"""Elements that hold the formatting of the original document, not its text."""
_PLACEHOLDERS = {"ph", "it", "x"}
"""The same, but they may stand for a line break or a picture, and so they part the words around them."""
_GAP = "\0"  # XML can't hold it.
_GAP_IN_WORD = re.compile(rf"(?<=\w){_GAP}+(?=\w)|(?<=[.,:;!?]){_GAP}+(?=\w)")


def read_tmx(path: FilePath, languages: Sequence[str] = ()) -> Iterator[list[tuple[str, str]]]:
    """A pair for each unit, in blocks. A side that a unit lacks is empty.

    A language, such as `en`, also stands for its varieties, such as `en-GB`. Without `languages`, the file
    must have just two, and the source is the one that its header names, or else the first.
    """
    memory = _Memory(name_of(path), languages)
    for elements in _elements(path):
        if pairs := [pair for element in elements if (pair := memory.read(element))]:
            yield pairs
    memory.finish()


def _elements(path: FilePath) -> Iterator[list[Any]]:
    """The header and the units. No entity is expanded, and no other file is opened."""
    parser: Any = etree.XMLPullParser(
        tag=("{*}header", "{*}tu"),
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        for data in chain(read_bytes(path), [b""]):
            parser.feed(data) if data else parser.close()
            for error in parser.feed_error_log.filter_from_fatals():  # With entities off, some don't raise.
                _refuse_xml(path, error.line, error.message)
            yield (elements := [element for _, element in parser.read_events()])
            for element in elements[:-1]:  # The parser may be adding to what follows the last.
                if (parent := element.getparent()) is not None:
                    element.clear()
                    parent.remove(element)
    except etree.XMLSyntaxError as error:
        _refuse_xml(path, error.lineno or 1, re.sub(r", line \d+, column \d+$", "", error.msg))


def _refuse_xml(path: FilePath, line: int, cause: str) -> NoReturn:
    raise InputError(
        f"{name_of(path)}, line {line}: not well-formed XML. {' '.join(cause.split())}"
    ) from None


class _Memory:
    """Picks two languages out of each unit."""

    def __init__(self, name: str, languages: Sequence[str]) -> None:
        self._name = name
        self._is_given = bool(languages)
        self._wanted = [_code(language) for language in languages]
        self._seen: dict[str, None] = {}

    def read(self, element: Any) -> tuple[str, str] | None:
        if _tag(element) == "header":
            if not self._wanted and (source := _code(element.get("srclang", ""))) not in ("", "*all*"):
                self._wanted.append(source)
            return None
        variants = [(self._language(variant), variant) for variant in element.iterchildren("{*}tuv")]
        sides: list[dict[str, Any]] = [{}, {}]
        for language, variant in variants:
            if (side := self._side(language, variant)) is not None:
                sides[side].setdefault(language, variant)
        return self._text(sides[0], 0), self._text(sides[1], 1)

    def finish(self) -> None:
        if len(self._seen) < 2:
            raise InputError(f"{self._name} has no TMX units in two languages.")
        for side, wanted in enumerate(self._wanted):
            if all(self._match(language) != side for language in self._seen):
                raise InputError(f"{self._name} has no text in '{wanted}'. It has {', '.join(self._seen)}.")
        if not self._is_given:
            log.info("Read %s from %s to %s. --languages chooses otherwise.", self._name, *self._wanted)

    def _language(self, variant: Any) -> str:
        if not (language := _code(variant.get(_LANGUAGE) or variant.get("lang", ""))):
            self._fail(variant, "this <tuv> has no xml:lang.")
        self._seen[language] = None
        return language

    def _match(self, language: str) -> int | None:
        """The side whose language is this one, or is the nearest that this is a variety of."""
        sides = [side for side, wanted in enumerate(self._wanted) if f"{language}-".startswith(f"{wanted}-")]
        return max(sides, key=lambda side: len(self._wanted[side]), default=None)

    def _side(self, language: str, variant: Any) -> int | None:
        if (side := self._match(language)) is not None or self._is_given:
            return side
        if len(self._wanted) == 2:
            found = ", ".join(dict.fromkeys([*self._wanted, *self._seen]))
            self._fail(
                variant, f"there are over two languages: {found}. Choose with --languages SOURCE,TARGET."
            )
        self._wanted.append(language)
        return len(self._wanted) - 1

    def _text(self, variants: dict[str, Any], side: int) -> str:
        if not variants:
            return ""
        variant = variants.get(self._wanted[side], next(iter(variants.values())))
        if len(variants) > 1 and self._wanted[side] not in variants:
            self._fail(variant, f"this unit has {' and '.join(variants)}. Name one of them in --languages.")
        text = "".join(part for segment in variant.iterchildren("{*}seg") for part in self._parts(segment))
        if len(text) > LONGEST_LINE:
            self._fail(variant, f"a segment may have at most {LONGEST_LINE:,} characters.")
        return _GAP_IN_WORD.sub(" ", text).replace(_GAP, "") if _GAP in text else text

    def _parts(self, element: Any) -> Iterator[str]:
        yield element.text or ""
        for child in element:
            if child.tag is etree.Entity:
                self._fail(element, f"the entity {child.text} is never expanded. Write its text instead.")
            if _tag(child) in _PLACEHOLDERS:
                yield _GAP
            elif _tag(child) not in _CODES:
                yield from self._parts(child)
            yield child.tail or ""

    def _fail(self, element: Any, cause: str) -> NoReturn:
        raise InputError(f"{self._name}, line {element.sourceline}: {cause}")


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _code(language: str) -> str:
    return language.strip().lower().replace("_", "-")
