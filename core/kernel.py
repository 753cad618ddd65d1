"""`@kernel`: a function that numba compiles on first use, and that is kept in the user's cache.

Importing a module of kernels doesn't import numba, which is what keeps `--help` quick.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

from phraseloom.console import log
from phraseloom.fingerprint import function_digest

F = TypeVar("F", bound=Callable[..., Any])
_lock = threading.RLock()


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(*, inline: bool = ..., fastmath: bool = ..., allocates: bool = ...) -> Callable[[F], F]: ...
def kernel(
    function: F | None = None, /, *, inline: bool = False, fastmath: bool = False, allocates: bool = False
) -> F | Callable[[F], F]:
    """Compile a function of numbers, arrays and named tuples of them. It runs without the GIL.

    A kernel fills arrays that its caller made, so it needs no reference counts, which would otherwise
    be most of the cost of passing a named tuple. `allocates` turns them on, for a kernel that makes arrays.
    `inline` merges the kernel into those that call it. `fastmath` lets sums be reordered, and so vectorised.
    """
    options = {
        "_nrt": allocates,
        "forceinline": inline,
        "fastmath": {"reassoc", "contract", "arcp", "nsz"} if fastmath else False,
    }

    def decorate(function: F) -> F:
        return cast(F, Kernel(function, options))

    return decorate if function is None else decorate(function)


class Kernel:
    """The lazy stand-in for a numba dispatcher."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function
        self.options = options
        self._entry: Any = None
        self._callee: Any = None

    def __call__(self, *arguments: Any) -> Any:
        return (self._entry or self.dispatcher)(*arguments)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__

    @property
    def dispatcher(self) -> Any:
        """What Python calls."""
        with _lock:
            if self._entry is None:
                self._entry = cached(self._jit(), function_digest(self))
        return self._entry

    @property
    def _numba_type_(self) -> Any:
        """What other kernels call. It has no wrapper for Python, which would double the time to compile."""
        if self._callee is None:
            self._callee = self._jit(no_cpython_wrapper=True)
        return self._callee._numba_type_

    def _jit(self, **options: Any) -> Any:
        jit = _numba().njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **self.options, **options)
        return jit(self.py_func)


def intrinsic(definition: Callable[..., Any]) -> Any:
    """`numba.extending.intrinsic`, deferred. The definition imports what it needs from numba itself."""
    return _Intrinsic(definition)


class _Intrinsic:
    def __init__(self, definition: Callable[..., Any]) -> None:
        self.py_func = definition

    @functools.cached_property
    def _numba_type_(self) -> Any:
        from numba.core.registry import cpu_target
        from numba.extending import intrinsic

        self._compiled = intrinsic(self.py_func)
        cpu_target.typing_context.refresh()
        return cpu_target.typing_context.resolve_value_type(self._compiled)


def cached(dispatcher: Any, key: str) -> Any:
    """Keep what a dispatcher compiles in a folder named by `key`, unless nothing there is writable."""
    _numba()
    from phraseloom.kernelcache import KernelCache

    with _lock:
        try:
            dispatcher._cache = KernelCache(dispatcher.py_func, key)
        except (OSError, RuntimeError):  # RuntimeError: the function has no source file.
            log.debug("%s is not cached", dispatcher)
    return dispatcher


@functools.cache
def _numba() -> Any:
    """Import numba, and arrange for one notice if it has to compile."""
    import numba
    from numba.core import event

    class FirstCompile(event.Listener):  # type: ignore[misc]
        told = False

        def on_start(self, _: object) -> None:
            if not self.told:
                self.told = True
                log.info("Compiling for this machine. Later runs reuse the result.")

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", FirstCompile())
    return numba
