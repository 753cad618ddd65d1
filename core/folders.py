"""Folders and files that appear whole or not at all."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from phraseloom.errors import PhraseloomError
from phraseloom.scratch import NEW, OLD, scratch_folder


@contextmanager
def building(destination: Path, *, durable: bool = True) -> Iterator[Path]:
    """Give a path at which to make a folder or a file, which then takes the place of `destination`.

    If it is `durable`, it reaches the disk first, so that not even a power cut leaves half of it.
    """
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(destination.parent) as scratch:
        new, old = scratch / NEW / destination.name, scratch / OLD / destination.name
        new.parent.mkdir()
        yield new
        if durable:
            for path in new.parent.rglob("*"):
                _sync(path)
        if not (new.is_dir() and destination.is_dir()):
            new.replace(destination)
        elif not _exchange(new, destination):
            old.parent.mkdir()
            destination.rename(old)
            new.rename(destination)
        if durable:
            _sync(destination.parent)


def _sync(path: Path) -> None:
    if path.is_file():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
        return
    with suppress(OSError):  # Windows and some file systems can't sync a folder.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, if the system can. Windows and most network file systems can't."""
    import ctypes

    one, other, swap, working_directory = os.fsencode(first), os.fsencode(second), 2, -100
    with suppress(AttributeError):
        if sys.platform == "linux":
            return not ctypes.CDLL(None).renameat2(working_directory, one, working_directory, other, swap)
        if sys.platform == "darwin":
            return not ctypes.CDLL(None).renamex_np(one, other, swap)
    return False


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
    try:
        with building(destination) as path, path.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(text)
    except OSError as error:
        raise PhraseloomError(f"Can't write {destination}: {error.strerror or error}") from None
