"""Finding plugins by name. A plugin is imported only when something names it."""

from __future__ import annotations

import contextlib
import functools
import importlib.metadata
import inspect
import re
from pathlib import Path
from typing import Any

import pluggy

from phraseloom import options
from phraseloom.errors import PipelineError, suggest
from phraseloom.files import is_file as is_path
from phraseloom.hooks import Plugin
from phraseloom.plugin_files import check_successor, plugins_in

GROUP = "phraseloom"
"""The group of entry points. Each is `name = "module:Class"`."""

_FILE = re.compile(r"(?P<path>.+\.py)(?::(?P<name>[\w-]+))?", re.DOTALL)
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
        "single": plugin.single,
        "needs": list(plugin.needs),
        "options": [field._asdict() for field in fields],
    }


def load(name: str) -> type[Plugin]:
    """The class of a plugin."""
    return _unpackaged.get(name) or _load_installed(name)


def providers(need: str) -> list[str]:
    """The plugins that provide something, of those that import."""
    found = []
    for name in names():
        with contextlib.suppress(PipelineError):
            if need in load(name).provides:
                found.append(name)
    return found


def is_file(member: object) -> bool:
    """Whether a plugin is given as `FILE.py` or, for one of several there, as `FILE.py:NAME`."""
    return isinstance(member, str) and _FILE.fullmatch(member) is not None


def names_in(member: str) -> list[str]:
    """The plugins that a name or a file stands for. A file is run, and all its plugins are registered."""
    if not (file := _FILE.fullmatch(member)):
        return [member]
    found = [register(plugin) for plugin in plugins_in(Path(file["path"]))]
    if file["name"] and file["name"] not in found:
        raise PipelineError(f"{file['path']} has no plugin '{file['name']}'. {suggest(file['name'], found)}")
    return [file["name"]] if file["name"] else found


def register(plugin: type[Plugin] | str) -> str:
    """Make a class or a file's plugin known in this process. Returns its name, which a name is already.

    The name of the class `LengthRatio` is `length-ratio`.
    """
    if isinstance(plugin, str):
        name, *others = names_in(plugin)
        if others:
            raise PipelineError(
                f"{plugin} defines {', '.join([name, *others])}. Choose among them, as in {plugin}:{name}"
            )
        return name
    for name, (entry, *_) in _entry_points().items():
        if (entry.module, entry.attr) == (plugin.__module__, plugin.__qualname__):
            return name
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", plugin.__name__.strip("_")).lower()
    if name in _entry_points():
        raise PipelineError(
            f"The class {plugin.__name__} would hide the installed plugin '{name}'. Rename it."
        )
    check_successor(name, _unpackaged.get(name, plugin), plugin)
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
        advice = f"For the file, write {name}.py" if is_path(f"{name}.py") else suggest(name, names())
        raise PipelineError(f"No plugin is named '{name}'. {advice}")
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
