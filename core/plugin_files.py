"""Plugins in one Python file, with no packaging."""

from __future__ import annotations

import inspect
import sys
import traceback
from pathlib import Path
from types import ModuleType

from phraseloom.errors import PipelineError
from phraseloom.fingerprint import digest, package_digest
from phraseloom.hooks import Plugin

_PREFIX = "_phraseloom_file_"


def plugins_in(path: Path) -> list[type[Plugin]]:
    """The plugins that a file defines, less those that are only the bases of others."""
    module = _run(path)
    classes = [
        value
        for value in dict.fromkeys(value for value in vars(module).values() if inspect.isclass(value))
        if issubclass(value, Plugin) and value.__module__ == module.__name__ and "kind" not in vars(value)
    ]
    if not classes:
        raise PipelineError(f"{path} defines no plugin. Derive a class from a kind in phraseloom.api.")
    return [plugin for plugin in classes if not any(plugin in other.__mro__[1:] for other in classes)]


def check_successor(name: str, old: type[Plugin], new: type[Plugin]) -> None:
    """Only the same file, perhaps edited, may take the name of a file's plugin."""
    if old.__module__.startswith(_PREFIX) and _origin(old) != _origin(new):
        raise PipelineError(
            f"Both {_origin(old)} and {_origin(new)} define a plugin named '{name}'. Rename one class."
        )


def _origin(plugin: type[Plugin]) -> str:
    file = getattr(sys.modules.get(plugin.__module__), "__file__", None)
    return str(Path(file).resolve()) if file else plugin.__module__


def _run(path: Path) -> ModuleType:
    """The file as a module. Its name comes from its bytes, so no cache takes one version for another.

    Python's own loader would trust bytecode from an edit of the same length in the same second.
    """
    try:
        source, file = path.read_bytes(), str(path.resolve())
    except (OSError, ValueError) as error:
        raise PipelineError(f"Can't read {path}: {getattr(error, 'strerror', error)}") from None
    name = _PREFIX + digest(file, source)
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = file
        try:
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
        except Exception as error:
            del sys.modules[name]
            raise PipelineError(_failure(path, file, error)) from error
        package_digest(name)  # Remembered now, while its helpers still hold what has just run.
    return sys.modules[name]


def _failure(path: Path, file: str, error: Exception) -> str:
    if isinstance(error, SyntaxError) and error.filename == file:
        return f"{path}, line {error.lineno}: {type(error).__name__}: {error.msg}"
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return f"{path}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}"
