"""Phrase-based Moses systems: `import_model` reads one, and `Moses` writes one."""

from pathlib import Path

import attrs

from phraseloom import Model
from phraseloom.plugins.formats.hooks import Format
from phraseloom.plugins.formats.moses.exporting import export_model
from phraseloom.plugins.formats.moses.importing import import_model

__all__ = ["Moses", "export_model", "import_model"]


@attrs.frozen(kw_only=True)
class Moses(Format):
    """A folder that Moses runs: moses.ini, the phrase and reordering tables, and an ARPA file."""

    def export(self, folder: Path, destination: Path) -> None:
        export_model(Model.load(folder), destination)
