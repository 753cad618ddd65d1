"""A study: a baseline, some variants, and how to compare them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import attrs

from phraseloom.ablation.data import Data
from phraseloom.ablation.gold import GoldData
from phraseloom.ablation.plan import Plan
from phraseloom.ablation.results import Results
from phraseloom.ablation.running import run
from phraseloom.ablation.variants import Options, Variant, name_of, split_option
from phraseloom.corpus import Corpus
from phraseloom.errors import PipelineError, suggest
from phraseloom.files import FilePath
from phraseloom.pipeline import Member, Pipeline
from phraseloom.text import Text


@attrs.frozen(eq=False)
class Study:
    """Pipelines to compare. The methods that add systems return a new study.

    pipeline: What the baseline starts from.
    seeds: How often each system is tuned, with the seeds from `seed` up. Training takes `seed` itself.
    sizes: A ladder of corpus sizes. Each is a prefix of the corpus, and one larger than that is skipped.
    unused_target: `NAME.OPTION`, which is given a file of the target text that a prefix leaves out.
    metrics: What judges the test set, by default the baseline's. Tuning aims at each pipeline's own.
    options: Options for plugins in whichever systems have them, unless a system sets its own.
    tokenized: Drop the segmenters of the pipelines that systems start from, and score words as they are.
    """

    pipeline: Pipeline = attrs.Factory(Pipeline.preset)
    seeds: int = attrs.field(default=3, kw_only=True)
    seed: int = attrs.field(default=0, kw_only=True)
    sizes: Sequence[int | Literal["all"]] = attrs.field(default=(), kw_only=True)
    unused_target: str | None = attrs.field(default=None, kw_only=True)
    metrics: Sequence[Member] = attrs.field(default=(), kw_only=True)
    options: Options = attrs.field(factory=dict, kw_only=True)
    tokenized: bool = attrs.field(default=False, kw_only=True)
    max_length: int | None = attrs.field(default=None, kw_only=True)
    title: str = attrs.field(default="Ablation study", kw_only=True)
    baseline: Variant = attrs.field(default=Variant("baseline"), kw_only=True)
    variants: Sequence[Variant] = attrs.field(default=(), kw_only=True)

    def __attrs_post_init__(self) -> None:
        if self.seeds < 1 or self.seed < 0 or any((variant.seed or 0) < 0 for variant in self.variants):
            raise PipelineError("A study needs at least one seed, and none below 0.")
        for size in self.sizes:
            if size != "all" and (type(size) is not int or size < 1):
                raise PipelineError(f"A corpus size is a number of pairs from 1, or 'all', not {size!r}.")
        names = [self.baseline.name]
        for variant in self.variants:
            if variant.name in names:
                raise PipelineError(f"The study has two systems named '{variant.name}'.")
            for other in variant.start, variant.against:
                if isinstance(other, str) and other not in names:
                    raise PipelineError(
                        f"No system before '{variant.name}' is named '{other}'. {suggest(other, names)}"
                    )
            names.append(variant.name)

    @classmethod
    def read(cls, path: FilePath) -> Study:
        """The study in a TOML file. Its data is for the command line: here, `run` takes the corpora."""
        from phraseloom.ablation.settings import read_settings, study_of

        return study_of(read_settings(Path(path)))

    def system(
        self,
        name: str,
        start: Pipeline | str | None = None,
        *,
        add: Iterable[Member] = (),
        remove: Iterable[str] = (),
        options: Options | None = None,
        against: str | None = None,
        seed: int | None = None,
    ) -> Study:
        """Add a system. It starts from a pipeline or an earlier system, and is compared `against` an earlier
        system. Both default to the baseline. `seed` is the first that tunes it, if not the study's."""
        variant = Variant(name, start, tuple(add), tuple(remove), options or {}, against, seed)
        return attrs.evolve(self, variants=(*self.variants, variant))

    def toggle(self, *members: Member) -> Study:
        """Add a system for each plugin: without it if the baseline has it, and otherwise with it."""
        study, present = self, self.pipeline_of(self.baseline, {}).plugins
        for member in members:
            if (name := name_of(member)) in present:
                study = study.system(f"without {name}", remove=[name])
            else:
                study = study.system(f"with {name}", add=[member])
        return study

    def swap(self, old: str, new: Member) -> Study:
        """Add a system with one plugin in place of another."""
        return self.system(f"{name_of(new)} for {old}", remove=[old], add=[new])

    def vary(self, option: str, values: Iterable[Any]) -> Study:
        """Add a system for each value of `NAME.OPTION`, with that plugin even if the baseline lacks it."""
        study, (name, key) = self, split_option(option)
        for value in values:
            study = study.system(f"{option}={value}", add=[name], options={name: {key: value}})
        return study

    def plan(self, train: Corpus, dev: Corpus, test: Corpus, *references: Iterable[str]) -> Plan:
        """Check the study against its data. `references` are further translations of the test set."""
        return Plan.of(self, Data(train, dev, test, [test.target, *map(Text.from_lines, references)]))

    def run(
        self,
        train: Corpus,
        dev: Corpus,
        test: Corpus,
        *references: Iterable[str],
        output: FilePath | None = None,
        jobs: int | None = None,
        cache: bool = True,
    ) -> Results:
        """Train, tune, test and compare. An `output` folder gets the report, and lets the study resume."""
        folder = None if output is None else Path(output)
        return run(self.plan(train, dev, test, *references), folder, jobs=jobs, cache=cache)

    def plan_links(self, train: Corpus, gold: Iterable[str], test: Corpus | None = None) -> Plan:
        """Check a study of the systems' aligners against its data.

        `gold` has a line of links for each pair of `train`, or else of `test`, which the aligners then train
        on too. A pair whose line is empty isn't judged. The metrics are by default the `align` preset's.
        """
        study = attrs.evolve(
            self, tokenized=True, metrics=self.metrics or [*Pipeline.preset("align").metrics()]
        )
        return Plan.of(study, GoldData.of(train, gold, test))

    def run_links(
        self,
        train: Corpus,
        gold: Iterable[str],
        test: Corpus | None = None,
        *,
        output: FilePath | None = None,
        jobs: int | None = None,
        cache: bool = True,
    ) -> Results:
        """`run`, for the study that `plan_links` describes."""
        folder = None if output is None else Path(output)
        return run(self.plan_links(train, gold, test), folder, jobs=jobs, cache=cache)

    def pipeline_of(self, variant: Variant, earlier: Mapping[str, Pipeline]) -> Pipeline:
        """A system's pipeline, given those of the systems before it."""
        start = self.pipeline if variant is self.baseline else variant.start or self.baseline.name
        if isinstance(start, Pipeline):
            start = (start.tokenized() if self.tokenized else start).with_max_length(self.max_length)
            shared = {name: values for name, values in self.options.items() if name in start.plugins}
            return variant.changed(
                Pipeline(start.plugins.values(), shared, max_length=start.max_length), self.options
            )
        if start not in earlier:
            raise PipelineError(f"It starts from '{start}', which can't be built.")
        return variant.changed(earlier[start], self.options)

    def with_unused_target(self, pipeline: Pipeline, file: FilePath) -> Pipeline:
        """A pipeline with `unused_target` set to a file, if it has that plugin. A list of files grows."""
        if not self.unused_target:
            return pipeline
        name, option = split_option(self.unused_target)
        if name not in pipeline.plugins:
            return pipeline
        given = pipeline.to_dict().get(name, {}).get(option.replace("-", "_"))
        return pipeline.set(name, **{option: [*given, file] if isinstance(given, tuple | list) else file})
