"""A study's output folder. It lists the files that it wrote, and replaces or removes no others."""

from __future__ import annotations

import contextlib
import gzip
import json
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from phraseloom.ablation.cells import Cell
from phraseloom.cache import Key
from phraseloom.errors import PhraseloomError
from phraseloom.folders import building
from phraseloom.scratch import PREFIX

_MANIFEST = ".phraseloom-study.json"


class Folder:
    """Making one changes nothing on disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._ours: set[str] = set()
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        if not nearest.is_dir():
            raise PhraseloomError(f"Can't write {path}: {nearest} is not a folder.")
        if path.exists() and any(not entry.name.startswith(PREFIX) for entry in path.iterdir()):
            try:
                self._ours = set(map(str, json.loads((path / _MANIFEST).read_bytes())["files"]))
            except (OSError, ValueError, LookupError, TypeError):
                raise PhraseloomError(
                    f"{path} is not empty and holds no study, so it won't be used."
                ) from None

    def check(self, names: Iterable[str]) -> None:
        """Refuse to write files where there are some that no study wrote."""
        for name in names:
            if name not in self._ours and (self.path / name).exists():
                raise PhraseloomError(f"{self.path / name} is not from a study, so it won't be replaced.")

    def open(self) -> None:
        """Make the folder, and mark it as a study's."""
        self._claim(self._ours)

    def cell(self, key: Key) -> Cell | None:
        """A finished cell. One that is damaged counts as missing."""
        with contextlib.suppress(OSError, EOFError, ValueError, zlib.error):
            cell: Cell = json.loads(gzip.decompress(self._file_of(key).read_bytes()))
            return cell
        return None

    def keep(self, key: Key, cell: Cell) -> None:
        if key is not None:
            _write(self._file_of(key), gzip.compress(json.dumps(cell).encode(), compresslevel=3))

    def publish(self, files: Mapping[str, str]) -> None:
        """Write text files, and remove those of an earlier study that they don't replace."""
        self.check(files)
        self._claim({*self._ours, *files})
        for name, text in files.items():
            _write(self.path / name, text.encode(errors="backslashreplace"))
        for file in [*self.path.glob("*"), *self.path.glob("*/*")]:
            if file.relative_to(self.path).as_posix() in self._ours - files.keys() and file.is_file():
                file.unlink()
        self._claim(set(files))

    def _claim(self, names: set[str]) -> None:
        self._ours = names
        _write(self.path / _MANIFEST, json.dumps({"files": sorted(names)}, indent=1).encode())

    def _file_of(self, key: Key) -> Path:
        return self.path / "cells" / f"{key}.json.gz"


def _write(path: Path, content: bytes) -> None:
    with building(path) as file:
        file.write_bytes(content)
