"""Folders that appear whole or not at all."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def building(destination: Path) -> Iterator[Path]:
    """Give a path beside `destination` at which to make a folder, which then takes its place."""
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    stem = f".{destination.name}.{uuid.uuid4().hex[:8]}"
    new, old = destination.with_name(f"{stem}.partial"), destination.with_name(f"{stem}.old")
    try:
        yield new
        if destination.exists():
            destination.rename(old)
        new.rename(destination)
    finally:
        if old.exists() and not destination.exists():
            old.rename(destination)
        shutil.rmtree(new, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)
