"""Digests of code, so that no cache outlives the code that filled it."""

import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
import xxhash


def digest(*parts: object) -> str:
    """A short name for the text of some values."""
    return xxhash.xxh3_128_hexdigest(repr(parts).encode())


def file_digest(path: Path) -> str:
    """A short name for the bytes of a file."""
    hasher = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 18):
            hasher.update(block)
    return hasher.hexdigest()


@functools.cache
def package_digest(module: str) -> str | None:
    """A digest of the source of the top-level package that holds a module, if it has source files."""
    top = sys.modules.get(module.partition(".")[0])
    if folders := getattr(top, "__path__", None):
        # A sub-package may be mapped to a folder elsewhere, as in an editable install.
        parent = sys.modules.get(".".join(module.split(".")[:2]))
        roots = {*folders, *getattr(parent, "__path__", ())}
        files = {file for root in roots for file in Path(root).rglob("*.py")}
        return digest(sorted(map(file_digest, files)))
    file = Path(getattr(top, "__file__", None) or "")
    return file_digest(file) if file.is_file() else None


def class_digest(kind: type) -> str | None:
    """A digest of a class's package on disk and of its methods in memory, which may differ after an edit.

    A class made inside a function has none, since it may depend on anything.
    """
    if "<locals>" in kind.__qualname__ or (package := package_digest(kind.__module__)) is None:
        return None
    methods = [member for member in vars(kind).values() if inspect.isfunction(member)]
    own = [method.__code__ for method in methods if not method.__name__.startswith("__")]
    return digest(package, kind.__qualname__, [_instructions(code) for top in own for code in _nested(top)])


def function_digest(function: Callable[..., Any]) -> str:
    """A digest of a function, the functions that it calls, and the constants that they read.

    Compiling freezes all of these, but numba's own cache watches only the function's file.
    """
    return digest(*_describe(function, (), set()))


def _describe(value: Any, names: tuple[str, ...], seen: set[int]) -> Iterator[object]:
    if "py_func" in getattr(value, "__dict__", ()):
        yield getattr(value, "options", None)
        value = value.py_func
    if inspect.isfunction(value):
        yield value.__module__, value.__qualname__
        if id(value) not in seen:
            seen.add(id(value))
            yield from _describe_function(value, seen)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if value.__name__.partition(".")[0] not in ("numba", "numpy"):  # numba's version is in the key.
            for name in names:
                member = vars(value).get(name)
                if not isinstance(member, ModuleType) or member.__name__ == f"{value.__name__}.{name}":
                    yield from _describe(member, names, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, tuple):
        for item in value:
            yield from _describe(item, names, seen)
    elif isinstance(value, type):
        yield value.__module__, value.__qualname__, getattr(value, "_fields", None)
        if hasattr(value, "_fields") and id(value) not in seen and value.__module__ in sys.modules:
            seen.add(id(value))
            yield from _describe(_annotated(value, vars(sys.modules[value.__module__])), (), seen)
    elif isinstance(value, int | float | str | bytes | np.generic | np.dtype | None):
        yield value


def _describe_function(function: Any, seen: set[int]) -> Iterator[object]:
    codes = list(_nested(function.__code__))
    names = tuple(name for code in codes for name in code.co_names)
    yield from map(_instructions, codes)
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    yield from _describe(
        (*used, *enclosed, function.__defaults__, _annotated(function, function.__globals__)), names, seen
    )


def _annotated(owner: Any, scope: dict[str, Any]) -> tuple[type, ...]:
    """The named tuples that annotations mention. Compiling freezes the order of their fields."""
    names = re.findall(r"\w+", str(getattr(owner, "__annotations__", "")))
    return tuple(
        scope[name] for name in names if isinstance(scope.get(name), type) and hasattr(scope[name], "_fields")
    )


def _instructions(code: CodeType) -> object:
    constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
    return (
        code.co_code,
        code.co_names,
        [sorted(c, key=repr) if isinstance(c, frozenset) else c for c in constants],
    )


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
