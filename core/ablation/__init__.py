"""Comparing pipelines: from `study` through `plan`, `running` and `results` to `report`."""

from phraseloom.ablation.results import Results, Row
from phraseloom.ablation.study import Study

__all__ = ["Results", "Row", "Study"]
