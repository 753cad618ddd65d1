"""Comparing pipelines: from `study` through `plan`, `running` and `results` to `report`."""

from phraseloom.ablation.results import Results, Row
from phraseloom.ablation.study import Study
from phraseloom.ablation.variants import Variant

__all__ = ["Results", "Row", "Study", "Variant"]
