"""Folders and files that appear whole or not at all."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from phraseloom.errors import PhraseloomError


@contextmanager
def building(destination: Path) -> Iterator[Path]:
    """Give a path beside `destination` at which to make a folder or a file, which then takes its place."""
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    stem = f".{destination.name}.{uuid.uuid4().hex[:8]}"
    new, old = destination.with_name(f"{stem}.partial"), destination.with_name(f"{stem}.old")
    try:
        yield new
        if destination.is_dir():
            destination.rename(old)
        new.replace(destination)
    finally:
        if old.exists() and not destination.exists():
            old.rename(destination)
        if new.is_file():
            new.unlink()
        shutil.rmtree(new, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def check_file(destination: Path, is_ours: Callable[[str], object]) -> None:
    """Refuse a path that holds anything but an empty file, or one whose start `is_ours`."""
    if destination.is_file():
        with destination.open(encoding="utf-8", errors="replace") as file:
            start = file.read(4096)
        if not start or is_ours(start):
            return
    if destination.exists():
        raise PhraseloomError(f"{destination} exists and is not an earlier output, so it won't be replaced.")


def write_file(destination: Path, text: Iterable[str], is_ours: Callable[[str], object]) -> None:
    """Write a text file, whole or not at all, over nothing but what `check_file` allows."""
    check_file(destination, is_ours)
    with building(destination) as path, path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(text)
