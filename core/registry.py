"""Finding plugins by name. A plugin is imported only when something names it."""

from __future__ import annotations

import functools
import importlib.metadata
import inspect
import re
from typing import Any

import pluggy

from phraseloom import options
from phraseloom.errors import PipelineError, suggest
from phraseloom.hooks import Plugin

GROUP = "phraseloom"
"""The group of entry points. Each is `name = "module:Class"`."""

_unpackaged: dict[str, type[Plugin]] = {}


def names() -> list[str]:
    """Every plugin that is installed, or that this process has registered."""
    return sorted({*_entry_points(), *_unpackaged})


def describe(name: str) -> dict[str, Any]:
    """What `phraseloom plugins --json` says of a plugin."""
    plugin = load(name)
    text, fields = options.describe(plugin)
    package = next((entry.dist.name for entry in _entry_points().get(name, ()) if entry.dist), None)
    return {
        "name": name,
        "kind": plugin.kind,
        "summary": " ".join(text.partition("\n\n")[0].split()),
        "help": text,
        "package": package,
        "needs": list(plugin.needs),
        "options": [field._asdict() for field in fields],
    }


def load(name: str) -> type[Plugin]:
    """The class of a plugin."""
    return _unpackaged.get(name) or _load_installed(name)


def register(plugin: type[Plugin]) -> str:
    """Make a class known in this process, and return its name: that of `LengthRatio` is `length-ratio`."""
    for name, (entry, *_) in _entry_points().items():
        if (entry.module, entry.attr) == (plugin.__module__, plugin.__qualname__):
            return name
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", plugin.__name__.strip("_")).lower()
    if name in _entry_points():
        raise PipelineError(
            f"The class {plugin.__name__} would hide the installed plugin '{name}'. Rename it."
        )
    _unpackaged[name] = _validated(name, plugin)
    return name


def kind_of(plugin: type[Plugin]) -> type[Plugin]:
    """The class that declares a plugin's kind."""
    return next(base for base in plugin.__mro__ if "kind" in vars(base))


@functools.cache
def _entry_points() -> dict[str, list[importlib.metadata.EntryPoint]]:
    found: dict[str, list[importlib.metadata.EntryPoint]] = {}
    for entry in importlib.metadata.entry_points(group=GROUP):
        found.setdefault(entry.name, []).append(entry)
    return found


@functools.cache
def _load_installed(name: str) -> type[Plugin]:
    if name not in _entry_points():
        raise PipelineError(f"No plugin is named '{name}'. {suggest(name, names())}")
    entry, *rivals = _entry_points()[name]
    if rivals:
        raise PipelineError(
            f"Both {entry.value} and {rivals[0].value} are installed as '{name}'. Remove one."
        )
    try:
        plugin = entry.load()
    except Exception as error:
        raise PipelineError(
            f"The plugin '{name}' ({entry.value}) failed to import: {type(error).__name__}: {error}"
        ) from error
    return _validated(name, plugin)


class _Manager(pluggy.PluginManager):
    """Takes any method named like a hook for an implementation of it, with no marker needed."""

    def parse_hookimpl_opts(self, plugin: object, name: str) -> Any:
        if not hasattr(self.hook, name) or name.startswith("_"):
            return None
        return {}


def _validated(name: str, plugin: Any) -> type[Plugin]:
    """Check a class against the hook specs of its kind."""
    if not (isinstance(plugin, type) and issubclass(plugin, Plugin) and hasattr(plugin, "kind")):
        raise PipelineError(f"The plugin '{name}' is not a class of one of the kinds in phraseloom.api.")
    if inspect.isabstract(plugin):
        raise PipelineError(
            f"The {plugin.kind} '{name}' lacks {', '.join(sorted(plugin.__abstractmethods__))}."
        )
    manager = _Manager(GROUP)
    manager.add_hookspecs(kind_of(plugin))
    try:
        manager.register(plugin, name)
    except pluggy.PluginValidationError as error:
        raise PipelineError(" ".join(str(error).split())) from None
    for caller in manager.get_hookcallers(plugin) or ():
        if caller.spec and caller.get_hookimpls()[0].argnames != caller.spec.argnames:
            arguments = ", ".join(("self", *caller.spec.argnames))
            raise PipelineError(f"The plugin '{name}' must define {caller.name}({arguments}).")
    return plugin
