"""Where phraseloom keeps what it can make again."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The user's cache directory, or the folder that `PHRASELOOM_CACHE` names."""
    return Path(os.environ.get("PHRASELOOM_CACHE") or platformdirs.user_cache_dir("phraseloom", False))
