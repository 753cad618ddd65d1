"""A plugin's options: reading them from files and flags, and describing them."""

from __future__ import annotations

import functools
import inspect
import re
import tomllib
import types
import typing
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import attrs
import cattrs

from phraseloom.errors import PipelineError, suggest
from phraseloom.hooks import Plugin

P = TypeVar("P", bound=Plugin)


class Option(NamedTuple):
    name: str
    type: str
    default: Any
    help: str


def configure(name: str, plugin: type[P], options: Mapping[str, Any]) -> P:
    """Make a plugin. A value may be of its option's type, or be text as a command line gives it."""
    maker = next(base for base in plugin.__mro__ if "__init__" in vars(base))
    if maker is not object and "__attrs_attrs__" not in vars(maker):
        raise PipelineError(f"{name} has an __init__ of its own. Declare its options with @attrs.frozen.")
    fields = _fields(plugin)
    values = {}
    for key, value in options.items():
        if (field := fields.get(key.replace("-", "_"))) is None:
            raise PipelineError(f"{name} has no option '{key}'. {suggest(key, fields)}")
        try:
            values[field.alias] = _converter().structure(value, field.type)
        except (ValueError, TypeError, OverflowError, cattrs.BaseValidationError):
            raise PipelineError(f"{name}.{key} must be {_wanted(field.type)}, not {value!r}.") from None
    for key, field in fields.items():
        if field.default is attrs.NOTHING and key not in values:
            raise PipelineError(f"{name} needs the option '{key}' (--set {name}.{key}=...).")
    try:
        return plugin(**values)
    except (ValueError, TypeError) as error:
        raise PipelineError(f"{name}: {error.args[0]}") from None


def options_of(plugin: Plugin) -> dict[str, Any]:
    """The value of each option."""
    return {key: getattr(plugin, field.name) for key, field in _fields(type(plugin)).items()}


def plain(value: Any, path: Callable[[Path], str] = str) -> Any:
    """Options as TOML and JSON can hold them, with each file as `path` has it."""
    if isinstance(value, Mapping):
        return {key: plain(item, path) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item, path) for item in value]
    if isinstance(value, Path):
        return path(value)
    return "none" if value is None else str(value) if value in (float("inf"), -float("inf")) else value


def files_of(plugin: Plugin) -> Iterator[Path]:
    """The files that a plugin's options name."""
    for value in options_of(plugin).values():
        items = value if isinstance(value, tuple | list) else [value]
        yield from (item for item in items if isinstance(item, Path))


def describe(plugin: type[Plugin]) -> tuple[str, list[Option]]:
    """A plugin's help and options. A docstring tells of an option in a line that starts `name: `."""
    fields = _fields(plugin)
    entry = re.compile(rf"^({'|'.join(fields) or '(?!)'}): (.*(?:\n +.*)*)\n?", re.MULTILINE)
    docs = [inspect.cleandoc(base.__doc__ or "") for base in reversed(plugin.__mro__)]
    helps = {name: " ".join(text.split()) for doc in docs for name, text in entry.findall(doc)}
    options = [
        Option(name, _wanted(field.type), _default(field), helps.get(name, ""))
        for name, field in fields.items()
    ]
    return entry.sub("", docs[-1]).strip(), options


def _default(field: Any) -> Any:
    if field.default is attrs.NOTHING:
        return None
    return plain(field.default.factory() if hasattr(field.default, "factory") else field.default)


@functools.cache
def _fields(plugin: Any) -> dict[str, Any]:
    if not attrs.has(plugin):
        return {}
    hints = typing.get_type_hints(plugin)
    return {f.alias: f.evolve(type=hints.get(f.name, Any)) for f in attrs.fields(plugin) if f.init}


def _wanted(kind: Any) -> str:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Literal:
        return " or ".join(map(str, arguments))
    if origin in (typing.Union, types.UnionType):
        return " or ".join(map(_wanted, arguments))
    if origin in (tuple, list):
        return f"a list, each {_wanted(arguments[0])}"
    names = {int: "a whole number", float: "a number", bool: "true or false", str: "text", Path: "a file"}
    return "none" if kind is type(None) else names.get(kind, getattr(kind, "__name__", str(kind)))


@functools.cache
def _converter() -> cattrs.Converter:
    """Unlike cattrs's default, this one never rounds 4.5 to 4, or takes "false" for true."""
    converter = cattrs.Converter()

    def number(value: Any, kind: type) -> Any:
        result = kind(value)
        if isinstance(value, bool) or result != result or (not isinstance(value, str) and result != value):
            raise ValueError
        return result

    def truth(value: Any, _: type) -> bool:
        return bool(["false", "true"].index(str(value).lower()))

    def either(value: Any, kind: Any) -> Any:
        if type(None) in typing.get_args(kind) and value in (None, "none"):
            return None
        *others, last = (choice for choice in typing.get_args(kind) if choice is not type(None))
        for choice in others:
            try:
                return converter.structure(value, choice)
            except (ValueError, TypeError, OverflowError, cattrs.BaseValidationError):
                continue
        return converter.structure(value, last)

    def literal(value: Any, kind: Any) -> Any:
        return typing.get_args(kind)[list(map(str, typing.get_args(kind))).index(str(value))]

    def several(value: Any, kind: Any) -> Any:
        if isinstance(value, str) and value.startswith("["):
            value = tomllib.loads(f"list = {value}")["list"]
        items = value if isinstance(value, tuple | list) else [value]
        return typing.get_origin(kind)(converter.structure(item, typing.get_args(kind)[0]) for item in items)

    for kind, hook in (int, number), (float, number), (bool, truth):
        converter.register_structure_hook(kind, hook)
    converter.register_structure_hook_func(_is(typing.Union, types.UnionType), either)
    converter.register_structure_hook_func(_is(Literal), literal)
    converter.register_structure_hook_func(_is(tuple, list), several)
    return converter


def _is(*origins: object) -> Callable[[Any], bool]:
    return lambda kind: typing.get_origin(kind) in origins
