"""What a study will do: each system at each corpus size, checked before any work."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

from phraseloom import evaluation
from phraseloom.ablation.data import Data
from phraseloom.ablation.variants import Variant, name_of, split_option
from phraseloom.cache import Key, key_of
from phraseloom.console import counted
from phraseloom.errors import InputError, PipelineError, suggest
from phraseloom.hooks import Metric, Tuner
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
    data: Data
    systems: Sequence[System]  # by size, and then with the baseline first
    metrics: Mapping[str, Metric]
    warnings: Sequence[str]

    @classmethod
    def of(cls, study: Study, data: Data) -> Plan:
        pipelines, errors = _pipelines(study, data)
        sizes, total = _sizes(study, len(data.train)), len(data.train)
        warnings = list(data.overlaps())
        if skipped := [f"{size:,}" for size in study.sizes if isinstance(size, int) and size > total]:
            warnings.append(f"The corpus has {counted(total, 'pair')}, too few for {', '.join(skipped)}.")
        if study.seeds == 1 and any(pipeline.of_kind(Tuner) for pipeline in pipelines.values()):
            warnings.append("One seed can't show tuning noise, so the intervals and p-values are too small.")
        systems = []
        for size in sizes:
            key = key_of(data.prefix(size), data.dev, data.test)
            if study.unused_target and size < total:
                key = key_of(key, study.unused_target, data.train.target)
            for variant in study.baseline, *study.variants:
                name, error = variant.name, errors.get(variant.name)
                cells = {} if error else _cells(study, variant, pipelines[name], key)
                against = _against(study, variant, size, sizes[-1])
                systems.append(System(name, size, pipelines.get(name), error, against, cells))
        return cls(study, data, systems, _metrics(study, pipelines[study.baseline.name]), warnings)

    @property
    def is_ladder(self) -> bool:
        return self.systems[0].size != self.systems[-1].size

    def label(self, system: System) -> str:
        """What messages call a system."""
        return f"{system.name} on {counted(system.size, 'pair')}" if self.is_ladder else system.name


def _pipelines(study: Study, data: Data) -> tuple[dict[str, Pipeline], dict[str, str]]:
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
    return pipelines, errors


def _check(study: Study, data: Data, pipeline: Pipeline) -> None:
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


def _metrics(study: Study, baseline: Pipeline) -> Mapping[str, Metric]:
    """A metric that isn't an instance has the options that it has in the baseline, or else the study's."""
    names = {member: name_of(member) for member in study.metrics if isinstance(member, str | type)}
    members = [baseline.plugins.get(names[m], m) if isinstance(m, str | type) else m for m in study.metrics]
    options = {name: values for name, values in study.options.items() if name in names.values()}
    return (
        evaluation.named_metrics(Pipeline(members, options).plugins.values())
        if members
        else baseline.metrics()
    )
