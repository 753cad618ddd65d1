"""The kind of plugin that `export` calls."""

from abc import abstractmethod
from pathlib import Path

from phraseloom.api import Plugin, hookspec


class Format(Plugin):
    """Writes what phraseloom saved in another tool's format."""

    kind = "format"

    @hookspec
    @abstractmethod
    def export(self, folder: Path, destination: Path) -> None:
        """Write a saved model or aligner, whole or not at all, over nothing but an earlier export."""
