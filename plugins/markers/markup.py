"""Moses's XML markup."""

from __future__ import annotations

import re
from bisect import bisect_right
from typing import NamedTuple

import attrs
import numpy as np

from phraseloom.api import (
    REFUSE,
    Batch,
    InputError,
    Learned,
    Mark,
    Marked,
    Marker,
    Move,
    Ragged,
    Steps,
    kernel,
)
from phraseloom.plugins.formats.moses.escapes import unescape

_ATTRIBUTE = re.compile(r"""([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_TAG = re.compile(
    rf"<(?P<closes>/?)(?P<name>\w+)(?P<attributes>(?:\s+{_ATTRIBUTE.pattern})*)\s*(?P<empty>/?)>"
)


class _Open(NamedTuple):
    name: str
    start: int
    translations: tuple[tuple[str, float], ...]


@attrs.frozen(kw_only=True)
class XmlMarkup(Marker):
    """Reads forced translations, walls and zones from tags in the input, as Moses does.

    `<x translation="a house||a home" prob="0.8||0.2">ein haus</x>` forces one of those; the tag's name is
    free. No phrase moves across a `<wall/>`, and a `<zone>...</zone>` is finished once it is begun. Other
    tags are text.

    exclusive: Whether the given translations replace the model's, or compete with them.
    """

    exclusive: bool = True

    def mark(self, learned: Learned, line: Marked) -> Marked:
        text, done, marks, unclosed = "", 0, [], list[_Open]()
        kept = [(0, 0)]  # Where each run of text starts, before and after the tags are gone.
        for tag in _TAG.finditer(line.text):
            name, translations = tag["name"], _translations(tag["attributes"])
            closes = tag["closes"] and unclosed and unclosed[-1].name == name
            if not (closes or translations or name in ("wall", "zone")):
                continue
            text, done = text + line.text[done : tag.start()], tag.end()
            kept.append((done, len(text)))
            if closes:
                _, start, translations = unclosed.pop()
                if translations and not text[start:].strip():
                    raise InputError(f"<{name}> has a translation, but holds no text.")
                marks.append(Mark(start, len(text), translations, self.exclusive))
            elif tag["closes"] or (tag["empty"] and name != "wall"):
                raise InputError(f"{tag[0]} must be one of a pair of tags around some text.")
            elif tag["empty"]:
                marks.append(Mark(len(text), len(text)))
            else:
                unclosed.append(_Open(name, len(text), translations))
        if unclosed:
            raise InputError(f"<{unclosed[-1].name}> is never closed.")
        text += line.text[done:]
        return Marked(text, (*marks, *_moved(line.marks, [*kept, (len(line.text) + 1, len(text))])))

    def steps(self, learned: Learned, batch: Batch) -> Steps | None:
        fences: list[list[tuple[int, int]]] = [[] for _ in range(len(batch.source))]
        for mark in batch.marks:
            if not mark.translations:
                fences[mark.sentence].append((mark.start, mark.end))
        return Steps(Ragged.from_rows(fences, np.int64), span=_respect) if any(fences) else None


def _translations(attributes: str) -> tuple[tuple[str, float], ...]:
    values = {name: double or single for name, double, single in _ATTRIBUTE.findall(attributes)}
    if (given := values.get("translation", values.get("english"))) is None:
        return ()
    choices = [unescape(choice) for choice in given.split("||")]
    try:
        probabilities = (
            [float(p) for p in values["prob"].split("||")] if "prob" in values else [1.0] * len(choices)
        )
    except ValueError:
        probabilities = []
    if len(probabilities) != len(choices) or not all(0 < p < np.inf for p in probabilities):
        raise InputError(f'prob="{values["prob"]}" must give a number above 0 for each translation.')
    return tuple(zip(choices, probabilities))


def _moved(marks: tuple[Mark, ...], kept: list[tuple[int, int]]) -> list[Mark]:
    """An earlier plugin's marks in the text without tags, but for those that touched a tag."""
    moved = []
    for mark in marks:
        run = bisect_right(kept, mark.start, key=lambda starts: starts[0]) - 1
        shift = kept[run][1] - kept[run][0]
        if mark.end + shift <= kept[run + 1][1]:
            moved.append(mark._replace(start=mark.start + shift, end=mark.end + shift))
    return moved


@kernel(inline=True)
def _respect(fences: Ragged, state: int, move: Move) -> tuple[float, int]:
    for fence in range(fences.offsets[move.sentence], fences.offsets[move.sentence + 1]):
        start, end = fences.values[fence, 0], fences.values[fence, 1]
        if start == end and move.gap < start < move.end:
            return 0.0, REFUSE
        done = 0
        for word in range(start, end):
            done += move.covered[word]
        left = end - start - done - max(min(end, move.end) - max(start, move.start), 0)
        if done and left and not (start <= move.start and move.end <= end):
            return 0.0, REFUSE
    return 0.0, state
