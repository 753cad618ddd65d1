"""Phrase-based statistical translation and word alignment, with every technique a plugin.

The names here are for using phraseloom. Those for writing a plugin are in `phraseloom.api`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from phraseloom.ablation import Study
    from phraseloom.aligning import Aligned, WordAligner
    from phraseloom.cluster import use_cluster
    from phraseloom.corpus import Corpus
    from phraseloom.errors import PhraseloomError
    from phraseloom.evaluation import score
    from phraseloom.memory import limit_memory
    from phraseloom.model import Model
    from phraseloom.pipeline import Pipeline
    from phraseloom.translation import Translation
    from phraseloom.treefiles import read_trees
else:
    # Imported on first use, so that `phraseloom --help` doesn't wait for NumPy.
    _MODULES = {
        "Aligned": "aligning",
        "WordAligner": "aligning",
        "Corpus": "corpus",
        "Model": "model",
        "PhraseloomError": "errors",
        "Pipeline": "pipeline",
        "Study": "ablation",
        "Translation": "translation",
        "limit_memory": "memory",
        "read_trees": "treefiles",
        "score": "evaluation",
        "use_cluster": "cluster",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'phraseloom' has no attribute '{name}'")
        return getattr(import_module(f"phraseloom.{_MODULES[name]}"), name)


__all__ = [
    "Aligned",
    "Corpus",
    "Model",
    "PhraseloomError",
    "Pipeline",
    "Study",
    "Translation",
    "WordAligner",
    "limit_memory",
    "read_trees",
    "score",
    "use_cluster",
]
