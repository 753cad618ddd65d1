"""Keeping a process within a budget of memory.

Large arrays live in files and are mapped (see `spools`), and the work on them goes from front to back. The
system would keep every page that was read for as long as memory is free. So while a budget is in force, a
thread hands those pages back, which costs nothing if they aren't read again.
"""

from __future__ import annotations

import ctypes
import functools
import mmap
import re
import sys
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from phraseloom.arrays import Array
from phraseloom.errors import PipelineError

WRITE_SIZE = 1 << 16
"""Files that will be mapped are written this much at a time. Linux caches and maps them in the same units."""

_LEAST, _USUAL = 1 << 28, 3 << 30
_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) *([kmgt])(i?)(b?)")
_GROWTH = 1 / 8
"""The share of the budget by which the process may grow before pages are handed back."""
_POLL = 0.004

_trim_heap = getattr(ctypes.CDLL(None) if sys.platform == "linux" else None, "malloc_trim", int)
"""glibc keeps what shards have freed, unless it is asked for it."""

_budgets: list[int] = []
_stored: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
_streamed: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
_kept: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
_lock = threading.Lock()


def parse_size(size: int | str) -> int:
    """A budget in bytes, from a number of them or a text such as 4GiB, 4G or 500MB."""
    if isinstance(size, str):
        if not (parts := _SIZE.fullmatch(size.strip().lower())):
            raise PipelineError(f"memory must be a size with a unit, such as 4GiB or 500MB, not '{size}'.")
        number, prefix, binary, is_bytes = parts.groups()
        size = int(float(number) * (1000 if is_bytes and not binary else 1024) ** ("kmgt".index(prefix) + 1))
    if size < _LEAST:
        raise PipelineError(f"memory must be at least {_LEAST >> 20}MiB.")
    return size


def budget() -> int:
    """The bytes that the work in hand should stay within: by default 3 GiB, or half the machine's."""
    usual = min(_USUAL, _installed() // 2)
    return min(min(_budgets, default=usual), _installed())


@functools.cache
def _installed() -> int:
    import psutil

    return int(psutil.virtual_memory().total)


@contextmanager
def limit_memory(size: int | str | None = None) -> Iterator[None]:
    """Put a budget, such as "4GiB", in force for the whole process. Without a size, it is the present one."""
    if size is None and _budgets:
        yield
        return
    bytes_allowed, finished = budget() if size is None else parse_size(size), threading.Event()
    _budgets.append(bytes_allowed)
    threading.Thread(target=_patrol, args=(bytes_allowed * _GROWTH, finished), daemon=True).start()
    try:
        yield
    finally:
        finished.set()
        _budgets.remove(bytes_allowed)


def mapping_of(array: Array) -> mmap.mmap | None:
    """The mapped file that holds an array, if any does."""
    owner: object = array
    while owner is not None and not isinstance(owner, mmap.mmap):
        owner = owner.obj if isinstance(owner, memoryview) else getattr(owner, "base", None)
    return owner


def mark_stored(array: Array) -> None:
    """Note that an array is from a finished stage or a saved model, and so that nothing will change it."""
    if (mapping := mapping_of(array)) is not None:
        _stored.add(mapping)


def is_stored(array: Array) -> bool:
    """Whether `mark_stored` has noted it. Any other mapping may be some plugin's working space."""
    return mapping_of(array) in _stored


def stream(array: Array) -> None:
    """Let the pages of a mapped array be handed back at any time. A private mapping loses its changes."""
    if (mapping := mapping_of(array)) is not None and hasattr(mmap, "MADV_DONTNEED"):
        with suppress(AttributeError, OSError):  # A huge page would bring in 2 MiB for each entry read.
            mapping.madvise(mmap.MADV_NOHUGEPAGE)
        with _lock:
            _streamed.add(mapping)


def keep(array: Array) -> None:
    """Undo `stream`, for an array that is read all over, again and again."""
    with _lock:
        if (mapping := mapping_of(array)) is not None and mapping in _streamed:
            _streamed.remove(mapping)
            _kept.add(mapping)


def release() -> None:
    """Hand back the pages of the arrays that were kept too, when the work that read them is over."""
    _hand_back(_streamed, _kept)


def _patrol(growth: float, finished: threading.Event) -> None:
    import psutil

    process, lowest = psutil.Process(), float("inf")
    while not finished.wait(_POLL):
        resident = process.memory_info().rss
        if resident > lowest + growth:
            _hand_back(_streamed)
            resident = lowest = process.memory_info().rss
        lowest = min(lowest, resident)


def _hand_back(*groups: Iterable[mmap.mmap]) -> None:
    with _lock:
        mappings = [mapping for group in groups for mapping in group]
    for mapping in mappings:
        mapping.madvise(mmap.MADV_DONTNEED)
    _trim_heap(0)
