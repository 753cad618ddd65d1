"""A declared list of plugins, checked before any work is done."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Iterable, Mapping
from functools import partial
from importlib import resources
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from phraseloom import registry
from phraseloom.errors import PipelineError, suggest
from phraseloom.files import FilePath, is_file, read_toml
from phraseloom.hooks import Aligner, Decoder, Extractor, Feature, Metric, Plugin, Segmenter, Symmetriser
from phraseloom.options import configure, files_of, options_of, plain
from phraseloom.own_values import OwnValues
from phraseloom.trees import SOURCE_TREES, TARGET_TREES, TREES

if TYPE_CHECKING:
    from phraseloom.corpus import Corpus
    from phraseloom.model import Model

T = TypeVar("T")
Member: TypeAlias = str | Plugin | type[Plugin]
"""A plugin's name, its class, an instance with options, or the `.py` file that defines it."""


class Pipeline:
    """Plugins in order, each with its options. The methods that change one return a new pipeline.

    Pairs with more than `max_length` units on a side are left out of training.
    """

    def __init__(
        self,
        plugins: Iterable[Member],
        options: Mapping[str, Mapping[str, Any]] = MappingProxyType({}),
        *,
        max_length: int = 200,
    ) -> None:
        if type(max_length) is not int or max_length < 1:
            raise PipelineError(f"max_length must be a whole number from 1, not {max_length!r}.")
        self.max_length = max_length
        members: dict[str, Plugin] = {}
        for member in plugins:
            name, plugin, given = _resolve(member)
            if name in members:
                raise PipelineError(f"The pipeline names '{name}' twice.")
            if plugin.single and (
                rival := next((n for n in members if members[n].kind == plugin.kind), None)
            ):
                raise PipelineError(f"A pipeline takes one {plugin.kind}, but has '{rival}' and '{name}'.")
            members[name] = configure(name, plugin, {**given, **options.get(name, {})})
        self.plugins: Mapping[str, Plugin] = MappingProxyType(members)
        for name in options:
            self._require(name)

    @classmethod
    def preset(cls, name: str = "default") -> Pipeline:
        """One of the pipelines that come with phraseloom."""
        if name not in presets():
            raise PipelineError(f"No preset is named '{name}'. {suggest(name, presets())}")
        return cls.from_dict(
            tomllib.loads((resources.files(__package__) / f"presets/{name}.toml").read_text("utf-8"))
        )

    @classmethod
    def read(cls, path: FilePath) -> Pipeline:
        """A pipeline from a TOML file. Files that it names are found beside it."""
        try:
            settings = read_toml(path)
            if isinstance(members := settings.get("plugins"), list):
                settings["plugins"] = [
                    str(Path(path).parent / m) if registry.is_file(m) else m for m in members
                ]
            pipeline = cls.from_dict(settings)
        except PipelineError as error:
            raise PipelineError(f"{path}: {error}") from None
        return cls.from_dict(plain(pipeline.to_dict(), lambda file: str(Path(path).parent / file)))

    @classmethod
    def named(cls, name: str, folder: Path = Path()) -> Pipeline:
        """A preset or, for a name that looks like one, a file, which is found from a folder."""
        file = folder / name
        is_path = name not in presets() and (Path(name).suffix or is_file(file) or Path(name).name != name)
        return cls.read(file) if is_path else cls.preset(name)

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> Pipeline:
        """A pipeline from the contents of a pipeline file."""
        options = {name: table for name, table in settings.items() if isinstance(table, Mapping)}
        general = {name.replace("-", "_"): settings[name] for name in settings if name not in options}
        plugins = general.pop("plugins", None)
        for name in general.keys() - {"max_length"}:
            raise PipelineError(
                f"A pipeline has no setting '{name}'. {suggest(name, ['plugins', 'max_length'])} "
                "A plugin's options go under [its-name]."
            )
        if not isinstance(plugins, list) or not all(isinstance(name, str) for name in plugins):
            raise PipelineError('A pipeline starts with a list of names: plugins = ["...", "..."]')
        return cls(plugins, options, **general)

    def to_dict(self) -> dict[str, Any]:
        """What `from_dict` takes, with every option's value."""
        options = {name: values for name, plugin in self.plugins.items() if (values := options_of(plugin))}
        return {"plugins": list(self.plugins), "max_length": self.max_length, **options}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pipeline) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(json.dumps(plain(self.to_dict())))

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Pipeline, max_length=self.max_length), (list(self.plugins.values()),)

    def __repr__(self) -> str:
        return f"Pipeline({list(self.plugins)})"

    def of_kind(self, kind: type[T]) -> dict[str, T]:
        """The plugins of a kind, by name and in order."""
        return {name: plugin for name, plugin in self.plugins.items() if isinstance(plugin, kind)}

    def features(self) -> dict[str, Feature]:
        """All that has a part in a translation's score: the features, the extractors and the decoder."""
        extractors, decoders = self.of_kind(Extractor), self.of_kind(Decoder)
        return {
            **self.of_kind(Feature),
            **{name: OwnValues(name, plugin, len(extractors) > 1) for name, plugin in extractors.items()},
            **{name: OwnValues(name, plugin) for name, plugin in decoders.items()},
        }

    def weights(self) -> dict[str, dict[str, float]]:
        """The weights before tuning, by plugin."""
        return {name: weights for name, plugin in self.features().items() if (weights := plugin.weights())}

    def metrics(self) -> dict[str, Metric]:
        """The pipeline's metrics or, if it names none, the default preset's."""
        return self.of_kind(Metric) or Pipeline.preset().of_kind(Metric)

    def symmetriser(self) -> Symmetriser:
        """The pipeline's symmetriser or, if it names none, the one that its aligner picks."""
        (aligner,) = self.of_kind(Aligner).values()
        return next(iter(self.of_kind(Symmetriser).values()), None) or aligner.symmetriser()

    def add(self, member: Member, **options: Any) -> Pipeline:
        """Add a plugin at the end. If a pipeline takes only one of its kind, it replaces that one."""
        name, plugin, given = _resolve(member)
        if type(self.plugins.get(name)) is plugin:
            return self.set(name, **given | options)
        added = configure(name, plugin, given | options)
        members = [
            added if other == name or (plugin.single and old.kind == plugin.kind) else old
            for other, old in self.plugins.items()
        ]
        is_placed = any(member is added for member in members)
        return Pipeline(members if is_placed else [*members, added], max_length=self.max_length)

    def remove(self, *names: str) -> Pipeline:
        """Take plugins out."""
        for name in names:
            self._require(name)
        return Pipeline(
            [self.plugins[name] for name in self.plugins if name not in names], max_length=self.max_length
        )

    def set(self, name: str, /, **options: Any) -> Pipeline:
        """Change some of a plugin's options."""
        return Pipeline(self.plugins.values(), {name: options}, max_length=self.max_length)

    def with_max_length(self, max_length: int | None) -> Pipeline:
        """Change the most units that a side of a training pair may have. None leaves it."""
        return self if max_length is None else Pipeline(self.plugins.values(), max_length=max_length)

    def tokenized(self) -> Pipeline:
        """Drop the segmenters, so that units are what whitespace separates."""
        return self.remove(*self.of_kind(Segmenter))

    def check(self, kinds: Iterable[Any] = (Extractor, Feature, Decoder), given: Iterable[str] = ()) -> None:
        """Refuse a pipeline that lacks one of some kinds, an input file, or a need that isn't `given`."""
        for kind in kinds:
            if not self.of_kind(kind):
                raise PipelineError(f"The pipeline has no {kind.kind}. `phraseloom plugins` lists them.")
        provided = {thing for plugin in self.plugins.values() for thing in plugin.provides} | {*given}
        if provided & {SOURCE_TREES, TARGET_TREES}:
            provided.add(TREES)
        for name, plugin in self.plugins.items():
            for need in plugin.needs:
                if need not in provided:
                    flag = f" Give --{need.replace(' ', '-')}." * (need in (SOURCE_TREES, TARGET_TREES))
                    flag += " Give --source-trees, --target-trees or both." * (need == TREES)
                    if not flag and (others := registry.providers(need)):
                        flag = f" Add one of these with --with: {', '.join(others)}."
                    raise PipelineError(f"{name} needs {need}, which nothing in the pipeline provides.{flag}")
            for file in files_of(plugin):
                if not is_file(file):
                    raise PipelineError(f"{name}: there is no file {file}")
            plugin.check(self.plugins)

    def train(
        self,
        corpus: Corpus,
        dev: Corpus | None = None,
        *,
        seed: int = 0,
        jobs: int | None = None,
        cache: bool = True,
    ) -> Model:
        """Train and tune a model. With a tuner and no `dev`, a slice of the corpus is held out."""
        from phraseloom.trainer import train

        return train(self, corpus, dev, seed=seed, jobs=jobs, cache=cache)

    def _require(self, name: str) -> None:
        if name not in self.plugins:
            advice = f"--with {name} adds it." if name in registry.names() else suggest(name, self.plugins)
            raise PipelineError(f"The pipeline has no plugin '{name}'. {advice}")


def presets() -> list[str]:
    """The names of the pipelines that come with phraseloom."""
    return sorted(
        file.name.removesuffix(".toml") for file in (resources.files(__package__) / "presets").iterdir()
    )


def _resolve(member: Member) -> tuple[str, type[Plugin], dict[str, Any]]:
    if isinstance(member, str):
        name = registry.register(member)
        return name, registry.load(name), {}
    if isinstance(member, type):
        return registry.register(member), member, {}
    return registry.register(type(member)), type(member), options_of(member)
