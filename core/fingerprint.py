"""Digests of code, so that no cache outlives the code that filled it."""

import functools
import inspect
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


def function_digest(function: Callable[..., Any]) -> str:
    """A digest of a function, the functions that it calls, and the constants that they read.

    Compiling freezes all of these, but numba's own cache watches only the function's file.
    """
    return digest(*_describe(function, (), set()))


def _describe(value: Any, names: tuple[str, ...], seen: set[int]) -> Iterator[object]:
    value = getattr(value, "py_func", value)
    if inspect.isfunction(value):
        yield value.__module__, value.__qualname__
        if id(value) not in seen:
            seen.add(id(value))
            yield from _describe_function(value, seen)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if value is not np:  # NumPy's functions are numba's to compile, and its version is in the key.
            for name in names:
                if name in vars(value) and not isinstance(vars(value)[name], ModuleType):
                    yield from _describe(vars(value)[name], names, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, tuple):
        for item in value:
            yield from _describe(item, names, seen)
    elif isinstance(value, type):
        yield value.__module__, value.__qualname__, getattr(value, "_fields", None)
    elif isinstance(value, int | float | str | bytes | np.generic | np.dtype | None):
        yield value


def _describe_function(function: Any, seen: set[int]) -> Iterator[object]:
    codes = list(_nested(function.__code__))
    names = tuple(name for code in codes for name in code.co_names)
    for code in codes:
        constants = [
            sorted(constant, key=repr) if isinstance(constant, frozenset) else constant
            for constant in code.co_consts
            if not isinstance(constant, CodeType)
        ]
        yield code.co_code, code.co_names, constants
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    yield from _describe((*used, *enclosed, function.__defaults__), names, seen)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
