"""What a study will do: each system at each corpus size, checked before any work."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

from phraseloom import evaluation
from phraseloom.ablation.data import Data
from phraseloom.ablation.gold import GoldData
from phraseloom.ablation.variants import Variant, name_of, split_option
from phraseloom.aligning import aligning_part
from phraseloom.cache import Key, key_of
from phraseloom.console import counted
from phraseloom.errors import InputError, PipelineError, suggest
from phraseloom.hooks import Aligner, Metric, Parser, Segmenter, Tuner
from phraseloom.pipeline import Pipeline
from phraseloom.trainer import check_inputs

if TYPE_CHECKING:
    from phraseloom.ablation.study import Study


@attrs.frozen(eq=False)
class System:
    """A pipeline at one corpus size. It is trained once, and each seed that tunes it makes a cell."""

    name: str
    size: int
    pipeline: Pipeline | None  # None if it can't be built
    error: str | None  # why it can't run
    against: tuple[str, int] | None  # a name and a size
    cells: Mapping[int, Key]  # by seed


@attrs.frozen(eq=False)
class Plan:
    study: Study
    data: Data | GoldData
    systems: Sequence[System]  # by size, and then with the baseline first
    metrics: Mapping[str, Metric]
    warnings: Sequence[str]

    @classmethod
    def of(cls, study: Study, data: Data | GoldData) -> Plan:
        pipelines, errors = _pipelines(study, data)
        sizes, total = _sizes(study, len(data.train)), len(data.train)
        warnings = list(data.overlaps())
        if skipped := [f"{size:,}" for size in study.sizes if isinstance(size, int) and size > total]:
            warnings.append(f"The corpus has {counted(total, 'pair')}, too few for {', '.join(skipped)}.")
        if study.seeds == 1 and any(pipeline.of_kind(Tuner) for pipeline in pipelines.values()):
            warnings.append("One seed can't show tuning noise, so the intervals and p-values are too small.")
        systems = []
        for size in sizes:
            key = key_of(
                data.prefix(size), data.dev, data.test, *[data.lines] if isinstance(data, GoldData) else ()
            )
            if study.unused_target and size < total:
                key = key_of(key, study.unused_target, data.train.target)
            for variant in study.baseline, *study.variants:
                name, error = variant.name, errors.get(variant.name)
                cells = {} if error else _cells(study, variant, pipelines[name], key)
                against = _against(study, variant, size, sizes[-1])
                systems.append(System(name, size, pipelines.get(name), error, against, cells))
        return cls(study, data, systems, _metrics(study, data, pipelines[study.baseline.name]), warnings)

    @property
    def is_ladder(self) -> bool:
        return self.systems[0].size != self.systems[-1].size

    def label(self, system: System) -> str:
        """What messages call a system."""
        return f"{system.name} on {counted(system.size, 'pair')}" if self.is_ladder else system.name


def _pipelines(study: Study, data: Data | GoldData) -> tuple[dict[str, Pipeline], dict[str, str]]:
    """The pipelines that can be built, and why some systems can't run. The baseline must be able to."""
    baseline = study.pipeline_of(study.baseline, {})
    _check(study, data, baseline)
    pipelines, errors = {study.baseline.name: baseline}, {}
    for variant in study.variants:
        try:
            pipelines[variant.name] = study.pipeline_of(variant, pipelines)
            _check(study, data, pipelines[variant.name])
        except (PipelineError, InputError) as error:
            errors[variant.name] = str(error)
    if errors and len(pipelines) == 1:  # Nothing but misspellings, and so nothing to compare.
        raise PipelineError("\n".join(f"{name}: {error}" for name, error in errors.items()))
    used = {
        *(name for pipeline in pipelines.values() for name in pipeline.plugins),
        *(name_of(member) for variant in study.variants for member in variant.add),
        *map(name_of, study.metrics),
    }
    for name in [*study.options, *(split_option(study.unused_target)[:1] if study.unused_target else ())]:
        if name not in used:
            raise PipelineError(f"No system has a plugin '{name}'. {suggest(name, used)}")
    if data.judges_links:
        pipelines = {name: aligning_part(pipeline) for name, pipeline in pipelines.items()}
    return pipelines, errors


def _check(study: Study, data: Data | GoldData, pipeline: Pipeline) -> None:
    if data.judges_links:
        aligning_part(pipeline).check([Aligner], data.train.provides)
        for name in *pipeline.of_kind(Segmenter), *pipeline.of_kind(Parser):
            raise PipelineError(f"Gold links count the words of the text, which '{name}' would change.")
        return
    check_inputs(pipeline, data.train, data.dev if pipeline.of_kind(Tuner) else None, data.test)
    study.with_unused_target(pipeline, "unused")


def _sizes(study: Study, total: int) -> list[int]:
    sizes = sorted({size if isinstance(size, int) else total for size in study.sizes or [total]})
    if not total or sizes[0] > total:
        raise InputError(f"The corpus has {counted(total, 'pair')}, too few for this study.")
    return [size for size in sizes if size <= total]


def _cells(study: Study, variant: Variant, pipeline: Pipeline, data: Key) -> dict[int, Key]:
    key = key_of(data, *pipeline.plugins, *pipeline.plugins.values(), pipeline.max_length, study.seed)
    key = key_of(key, *pipeline.metrics().values())
    first = study.seed if variant.seed is None else variant.seed
    seeds = range(first, first + (study.seeds if pipeline.of_kind(Tuner) else 1))
    return {seed: key_of(key, seed) for seed in seeds}


def _against(study: Study, variant: Variant, size: int, largest: int) -> tuple[str, int] | None:
    """Variants are compared at their own size. A baseline by itself is compared with its largest size."""
    if variant is not study.baseline:
        return variant.against or study.baseline.name, size
    return (variant.name, largest) if size < largest and not study.variants else None


def _metrics(study: Study, data: Data | GoldData, baseline: Pipeline) -> Mapping[str, Metric]:
    """A metric that isn't an instance has the options that it has in the baseline, or else the study's."""
    members = [baseline.plugins.get(name_of(m), m) if isinstance(m, str | type) else m for m in study.metrics]
    names = {name_of(member) for member in study.metrics if isinstance(member, str | type)}
    options = {name: values for name, values in study.options.items() if name in names}
    given = Pipeline(members, options).plugins.values()
    metrics = evaluation.named_metrics(given) if members else baseline.metrics()
    for name, metric in metrics.items():
        if metric.judges_links != data.judges_links:
            raise PipelineError(
                f"{name} judges {'links, given' if metric.judges_links else 'translations, without'} --gold."
            )
        if isinstance(data, GoldData):
            data.check(metric)
    return metrics
