"""Reading moses.ini. Every section, feature and option is honoured, passed over with a notice, or refused."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import NamedTuple, NoReturn

import attrs

from phraseloom.api import InputError, counted, is_file, notice, read_lines

UNKNOWN_WORDS, WORDS, PHRASES = "UnknownWordPenalty", "WordPenalty", "PhrasePenalty"
TABLE, REORDERING, DISTORTION, LM = "PhraseDictionaryMemory", "LexicalReordering", "Distortion", "KENLM"
MAX_PHRASE_LENGTH = 20
"""Moses's default."""

_FACTORS = ("input-factor", "output-factor", "factor")
_OPTIONS = {
    UNKNOWN_WORDS: (),
    WORDS: (),
    PHRASES: (),
    DISTORTION: (),
    TABLE: ("path", "table-limit", "cache-size"),
    REORDERING: ("path", "type"),
    LM: ("path", "order", "lazyken", "load"),
}
_BINARY_TABLES = ("ProbingPT", "PhraseDictionaryCompact", "PhraseDictionaryOnDisk", "PhraseDictionaryBinary")

_SHORT = {"dl": "distortion-limit"}
_HONOURED = {"feature", "weight", "distortion-limit", "max-phrase-length"}
_EFFORT_OR_REPORTS = re.compile(
    r"stack|s|stack-diversity|sd|beam-threshold|b|cube-pruning-.+|cb(p|d|ls|ds)|early-discarding-threshold|edt"
    r"|threads|th|cpu-affinity-.+|minphr-memory|minlexr-memory|(use|clean)-(persistent|lm)-cache"
    r"|persistent-cache-size|verbose|v|translation-details|T|n-best-.+|report-segmentation.*|t|tt"
    r"|print-alignment-info.*|alignment-output-file|output-hypo-score"
)
# Sections that change nothing with these values, and what any other value would ask for.
_NEUTRAL = {
    "input-factors": ("0", "factors"),
    "output-factors": ("0", "factors"),
    "mapping": ("(0 )?T 0", "several tables or generation steps"),
    "search-algorithm": ("[014]", "a search over trees"),
    "inputtype": ("0", "input that isn't plain text"),
    "xml-input": ("pass-through", "markup in the input"),
    "drop-unknown": ("0|false|no", "unknown words to be dropped"),
    "mark-unknown": ("0|false|no", "unknown words to be marked"),
}
_INSTEAD = {
    "xml-input": " Remove it, and translate with --with xml-markup.",
    "drop-unknown": " Remove it, and translate with --set cube.unknown=drop.",
    "mark-unknown": " Remove it, and translate with --set cube.unknown=mark.",
}


class Line(NamedTuple):
    path: Path
    number: int
    text: str

    def fail(self, cause: str) -> NoReturn:
        raise InputError(f"{self.path}, line {self.number}: {cause}") from None

    def whole_number(self, name: str, text: str, least: float) -> int:
        if not re.fullmatch(r"[-+]?[0-9]{1,9}", text) or int(text) < least:
            self.fail(f"{name} can't be '{text}'.")
        return int(text)


@attrs.define
class Feature:
    """A line of [feature], with its weights."""

    line: Line
    kind: str
    options: dict[str, str]
    weights: list[float] = attrs.Factory(list)

    @property
    def name(self) -> str:
        return self.options.get("name", f"{self.kind}0")

    def whole_number(self, option: str, default: int, least: int) -> int:
        return self.line.whole_number(option, self.options.get(option, str(default)), least)

    def file(self) -> Path:
        """Its file, found beside moses.ini. As in Moses, the name may leave out `.gz`."""
        if not self.options.get("path"):
            self.line.fail(f"{self.kind} needs path=FILE.")
        path = self.line.path.parent / self.options["path"]
        files = [file for file in (path, Path(f"{path}.gz")) if is_file(file)]
        if not files and is_file(f"{path}.minlexr"):
            self.line.fail(f"{path}.minlexr is a binary table. Name the text table that it was made from.")
        if not files:
            self.line.fail(f"there is no file {path}")
        return files[0]


class Ini(NamedTuple):
    features: dict[str, Feature]  # by kind
    distortion_limit: int | None
    max_phrase_length: int


class _Section(NamedTuple):
    heading: Line
    lines: list[Line]

    @property
    def value(self) -> str:
        return " ".join(word for line in self.lines for word in line.text.split())


def read_ini(path: Path, encoding: str) -> Ini:
    sections = _read_sections(path, encoding)
    passed = [f"[{name}]" for name, section in sections.items() if _is_passed_over(name, section)]
    for name in "feature", "weight":
        if name not in sections:
            raise InputError(f"{path} has no [{name}] section.")
    features: dict[str, Feature] = {}
    for line in sections["feature"].lines:
        feature = _read_feature(line)
        if features.setdefault(feature.kind, feature) is not feature:
            line.fail(f"a second {feature.kind} can't be imported: a model has one of each feature.")
        if feature.kind != UNKNOWN_WORDS and "tuneable" in feature.options:
            passed.append(f"tuneable of {feature.name}")
    for kind in TABLE, UNKNOWN_WORDS:
        if kind not in features:
            sections["feature"].heading.fail(f"a model needs {kind}.")
    _read_weights(sections["weight"].lines, features)

    def setting(name: str, default: int, least: float) -> int:
        section = sections.get(name)
        return section.heading.whole_number(name, section.value, least) if section else default

    limit, longest = (
        setting("distortion-limit", -1, -math.inf),
        setting("max-phrase-length", MAX_PHRASE_LENGTH, 1),
    )
    if passed:
        notice(f"{path}: passed over {', '.join(passed)}, which leave a translation's score as it is.")
    return Ini(features, None if limit < 0 else limit, longest)


def _read_sections(path: Path, encoding: str) -> dict[str, _Section]:
    sections: dict[str, _Section] = {}
    section = None
    for number, text in enumerate(read_lines(path, encoding), 1):
        line = Line(path, number, text.partition("#")[0].strip())
        if heading := re.fullmatch(r"\[\s*(.*?)\s*\]", line.text):
            section = sections.setdefault(_SHORT.get(heading[1], heading[1]), _Section(line, []))
        elif line.text and section:
            section.lines.append(line)
        elif line.text:
            line.fail(f"expected a section such as [feature], but found '{line.text[:60]}'.")
    return sections


def _is_passed_over(name: str, section: _Section) -> bool:
    """Refuses a section that is neither that nor honoured."""
    if name in _NEUTRAL:
        neutral, request = _NEUTRAL[name]
        if not re.fullmatch(neutral, section.value):
            section.heading.fail(
                f"[{name}] asks for {request}, which can't be imported.{_INSTEAD.get(name, '')}"
            )
    elif _EFFORT_OR_REPORTS.fullmatch(name):
        return True
    elif name.endswith(("table-file", "table-limit", "lmodel-file", "distortion-file")):
        section.heading.fail(f"[{name}] is of Moses 1. Convert the file with convert-moses-ini-to-v2.perl.")
    elif name not in _HONOURED:
        section.heading.fail(f"[{name}] can't be imported.")
    return False


def _read_feature(line: Line) -> Feature:
    kind, *settings = line.text.split()
    if kind in _BINARY_TABLES:
        line.fail(f"{kind} is a binary table. Name the text table that it was made from, with {TABLE}.")
    if kind not in _OPTIONS:
        line.fail(f"the feature {kind} can't be imported. These can: {', '.join(_OPTIONS)}.")
    options = {}
    for setting in settings:
        key, equals, options[key] = setting.partition("=")
        if key in _FACTORS and options[key] != "0":
            line.fail(f"{setting} asks for factors, which can't be imported.")
        if not equals or key not in ("name", "num-features", "tuneable", *_FACTORS, *_OPTIONS[kind]):
            line.fail(f"the option '{setting}' of {kind} can't be imported.")
    return Feature(line, kind, options)


def _read_weights(lines: list[Line], features: dict[str, Feature]) -> None:
    named: dict[str, Feature] = {}
    for feature in features.values():
        if named.setdefault(feature.name, feature) is not feature:
            feature.line.fail(f"two features are named {feature.name}.")
    for line in lines:
        name, _, values = map(str.strip, line.text.partition("="))
        if name not in named or named[name].weights:
            line.fail(f"{name} has weights already." if name in named else f"no feature is named '{name}'.")
        feature = named[name]
        try:
            feature.weights = [float(value) for value in values.split()]
        except ValueError:
            line.fail(f"the weights of {name} must be numbers.")
        if not all(abs(weight) < 1e30 for weight in feature.weights):
            line.fail(f"the weights of {name} must be finite.")
        wanted = feature.whole_number("num-features", 1, 1) if feature.kind in (TABLE, REORDERING) else 1
        if len(feature.weights) != wanted:
            line.fail(f"{name} needs {counted(wanted, 'weight')}, but has {len(feature.weights)}.")
        if feature.kind == UNKNOWN_WORDS and feature.weights != [1]:
            line.fail(f"an {UNKNOWN_WORDS} weight other than 1 can't be imported.")
    for feature in features.values():
        if not feature.weights and feature.kind != UNKNOWN_WORDS:
            feature.line.fail(f"[weight] has nothing for {feature.name}.")
