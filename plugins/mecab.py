"""MeCab with UniDic, from the extra `japanese`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

from phraseloom.api import PipelineError


def open_tagger(user: str, *options: str, otherwise: str = "") -> Any:
    """A tagger for the plugin `user`. Its dictionary is named, so no other can change a model."""
    try:
        import fugashi
        import unidic_lite
    except ImportError:
        raise PipelineError(
            f"{user} needs the extra `japanese`. In a clone of phraseloom, run pip install '.[japanese]'"
            + otherwise
        ) from None
    folder = Path(unidic_lite.DICDIR)
    return fugashi.GenericTagger(shlex.join(["-d", str(folder), "-r", str(folder / "mecabrc"), *options]))
