"""Reading trees from CoNLL-U and Penn files."""

from __future__ import annotations

from collections.abc import Iterable

from phraseloom.files import FilePath
from phraseloom.trees import Trees


def read_trees(path: FilePath, lines: Iterable[str], encoding: str = "utf-8") -> Trees:
    """The tree of each of some lines. A blank line has no tree in the file, and gets an empty one."""
    raise NotImplementedError
