"""Notices and progress. Notices are log records; bars appear only where a program asks for them."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger("phraseloom")
_bars: Progress | None = None
_records: ContextVar[tuple[list[str], ...]] = ContextVar("records", default=())


def notice(message: str) -> None:
    """Tell the user something that they should know about their data or settings."""
    log.warning(message)
    for record in _records.get():
        record.append(message)


@contextmanager
def recorded_notices() -> Iterator[list[str]]:
    """Collect the notices that this thread gives inside this block. They are still shown."""
    record: list[str] = []
    token = _records.set((*_records.get(), record))
    try:
        yield record
    finally:
        _records.reset(token)


def counted(number: int, noun: str) -> str:
    """`1 pair`, `1,200 pairs`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def progress_bars() -> Iterator[None]:
    """Draw bars for the work done inside this block, if standard error is a terminal."""
    global _bars
    if not sys.stderr.isatty():
        yield
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as _bars:
        try:
            yield
        finally:
            _bars = None


@contextmanager
def task(label: str | None, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Show a bar for the length of this block, and give a function that advances it by one."""
    bars = _bars
    if bars is None or label is None:
        yield lambda: None
        return
    bar = bars.add_task(label, total=total)
    try:
        yield lambda: bars.advance(bar)
    finally:
        bars.remove_task(bar)
