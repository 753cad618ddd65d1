"""Digests of code, so that no cache outlives the code that filled it."""

import ast
import functools
import importlib.util
import inspect
import re
import sys
import sysconfig
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
import xxhash

_STARTED = time.time_ns()


def digest(*parts: object) -> str:
    """A short name for the text of some values."""
    return xxhash.xxh3_128_hexdigest(repr(parts).encode())


def installed_digest() -> str:
    """A digest of the names and versions of the installed packages."""
    from importlib.metadata import distributions

    return digest(sorted(f"{package.name} {package.version}" for package in distributions()))


def file_digest(path: Path) -> str:
    """A short name for the bytes of a file."""
    hasher = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 18):
            hasher.update(block)
    return hasher.hexdigest()


@functools.cache
def package_digest(module: str) -> str | None:
    """A digest of the source of the top-level package that holds a module, if it has source files.

    It covers the local modules that the package imports, directly or through each other.
    """
    name = module.partition(".")[0]
    # A sub-package may be mapped to a folder elsewhere, as in an editable install.
    top, parent = sys.modules.get(name), sys.modules.get(".".join(module.split(".")[:2]))
    folders = {*getattr(top, "__path__", ()), *getattr(parent, "__path__", ())}
    if not (files := _sources(folders, getattr(top, "__file__", None))):
        return None
    digests, seen = list(map(_source_digest, files)), {name, __package__}
    wanted = set() if name == __package__ else _imports(filter(_is_local, files))
    while wanted := wanted - seen:
        seen.add(other := wanted.pop())
        found, further = _first_seen(_local_sources(other))
        digests += found
        wanted |= further
    return digest(name, sorted(digests))


def _source_digest(file: Path) -> str:
    """A file that was edited during this run may not be what the run imported, so no other run matches it."""
    content = file_digest(file)
    return digest(content, _STARTED) if _STARTED < file.stat().st_mtime_ns <= time.time_ns() else content


def _sources(folders: Iterable[str], file: str | None) -> frozenset[Path]:
    """The files of a package's folders or, if there are none, a module's one."""
    files = {file for folder in folders for file in Path(folder).rglob("*.py")} or {Path(file or "")}
    return frozenset(filter(Path.is_file, files))


def _is_local(path: Path) -> bool:
    """Whether a path lies outside the standard library and the installed packages."""
    is_installed = {"site-packages", "dist-packages"} & {*path.parts}
    return not is_installed and not path.is_relative_to(sysconfig.get_path("stdlib"))


def _local_sources(name: str) -> frozenset[Path]:
    """The files of a top-level module, if it is local. It isn't imported."""
    spec = (
        getattr(sys.modules[name], "__spec__", None)
        if name in sys.modules
        else importlib.util.find_spec(name)
    )
    if spec is None:
        return frozenset()
    folders = [folder for folder in spec.submodule_search_locations or () if _is_local(Path(folder))]
    return frozenset(filter(_is_local, _sources(folders, spec.origin if spec.has_location else None)))


@functools.cache
def _first_seen(files: frozenset[Path]) -> tuple[list[str], set[str]]:
    """The digests and imports of a module's files. A later edit doesn't reach a process that has run them."""
    return list(map(_source_digest, files)), _imports(files)


def _imports(files: Iterable[Path]) -> set[str]:
    """The top-level modules that some files import anywhere, even inside a function."""
    names = []
    for file in files:
        try:
            tree = ast.parse(file.read_bytes())
        except (SyntaxError, ValueError):  # A file that can't run imports nothing.
            continue
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
    return {name.partition(".")[0] for name in names}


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
        options = getattr(value, "options", None)  # A set's order differs from one process to the next.
        yield options and {name: sorted(v) if isinstance(v, set) else v for name, v in options.items()}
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
