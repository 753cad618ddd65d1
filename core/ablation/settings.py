"""A study as plain settings, which a study file and the command line both give."""

from __future__ import annotations

import typing
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from phraseloom import registry
from phraseloom.ablation.plan import Plan
from phraseloom.ablation.study import Study
from phraseloom.ablation.variants import Variant, split_option
from phraseloom.corpus import Corpus, check_parallel
from phraseloom.errors import PipelineError, suggest
from phraseloom.files import name_of, read_lines, read_toml
from phraseloom.pairfiles import Sides, borrowed
from phraseloom.pipeline import Pipeline

Settings: TypeAlias = dict[str, Any]
"""A study file's contents, with `pipeline` read, and `set` and `vary` keyed by `NAME.OPTION`."""


class _Shape(NamedTuple):
    description: str
    fits: Callable[[Any], bool]


def _is_names(value: Any) -> bool:
    return type(value) is list and all(type(item) is str for item in value)


_TEXT = _Shape("text in quotes", lambda value: type(value) is str)
_NUMBER = _Shape("a whole number", lambda value: type(value) is int)
_TABLE = _Shape("a table", lambda value: type(value) is dict)
_NAMES = _Shape("a list of names in quotes", _is_names)
_PAIR = _Shape(
    'one file or two: ["source", "target"]', lambda value: _is_names(value) and len(value) in (1, 2)
)
_TREES_OF = {"train": ["source_trees", "target_trees"], "dev": ["dev_trees"], "test": ["test_trees"]}
_TREES = [name for names in _TREES_OF.values() for name in names]
_CHANGES = {"pipeline": _TEXT, "with": _NAMES, "without": _NAMES, "set": _TABLE}
_SYSTEM = {**_CHANGES, "from": _TEXT, "against": _TEXT, "seed": _NUMBER}
_STUDY = {
    **_CHANGES,
    **dict.fromkeys(["title", "baseline", "unused_target", "gold", *_TREES], _TEXT),
    **dict.fromkeys(["seeds", "seed", "max_length"], _NUMBER),
    **dict.fromkeys(["toggle", "metrics", "references"], _NAMES),
    **dict.fromkeys(["train", "dev", "test"], _PAIR),
    **dict.fromkeys(["swap", "vary", "systems"], _TABLE),
    "sizes": _Shape("a list", lambda value: type(value) is list),
    "tokenized": _Shape("true or false", lambda value: type(value) is bool),
}
_FIELDS = "title", "seeds", "seed", "sizes", "unused_target", "metrics", "tokenized", "max_length"
"""The settings that are fields of `Study`."""


def read_settings(path: Path) -> Settings:
    """The settings in a study file. Files that it names are found beside it."""
    try:
        settings = _checked(read_toml(path), _STUDY, "A study", path.parent)
        for key in settings.keys() & {"train", "dev", "test", "references", "gold", *_TREES}:
            settings[key] = _beside(settings[key], path.parent)
        swaps, settings["swap"] = settings.get("swap", {}), []
        for old, new in swaps.items():
            if not _is_names(names := [new] if type(new) is str else new):
                raise PipelineError(f"swap.{old} must be a name in quotes, or a list of them.")
            settings["swap"] += [(old, _member(name, path.parent)) for name in names]
        for name, system in (systems := settings.get("systems", {})).items():
            if type(system) is not dict or {"pipeline", "from"} <= system.keys():
                raise PipelineError(f"systems.{name} must be a table, with at most one of pipeline and from.")
            systems[name] = _checked(system, _SYSTEM, f"The system '{name}'", path.parent)
        settings["vary"] = _options(settings.get("vary", {}), path.parent)
        for option, values in settings["vary"].items():
            if type(values) is not list:
                raise PipelineError(f"vary.{option} must be a list of values.")
    except PipelineError as error:
        raise PipelineError(f"{path}: {error}") from None
    return settings


def overridden(settings: Settings, given: Settings) -> Settings:
    """Settings with others laid over them. Changes to pipelines add up, and the rest replace.

    A set of pairs that is replaced takes its trees, gold links and further references with it.
    """
    stale = [name for key in given for name in _TREES_OF.get(key, ())] + ["references"] * ("test" in given)
    stale += ["gold"] * (("test" if "test" in settings else "train") in given)
    merged = {key: value for key, value in settings.items() if key not in stale} | given
    for key in settings.keys() & given.keys():
        if key in ("with", "without", "toggle", "swap"):
            merged[key] = list(dict.fromkeys([*settings[key], *given[key]]))
        elif key in ("set", "vary"):
            merged[key] = settings[key] | given[key]
    for name in {*settings.get("with", ())} & {*given.get("without", ())}:  # The two cancel out.
        merged |= {key: [other for other in merged[key] if other != name] for key in ("with", "without")}
    return merged


def study_of(settings: Settings) -> Study:
    name = settings.get("baseline", "baseline")
    study = Study(
        settings.get("pipeline") or Pipeline.preset("align" if "gold" in settings else "default"),
        baseline=Variant(name, add=settings.get("with", ()), remove=settings.get("without", ())),
        options=_by_plugin(settings.get("set", {})),
        **{key: settings[key] for key in _FIELDS if key in settings},
    ).toggle(*settings.get("toggle", ()))
    for old, new in settings.get("swap", ()):
        study = study.swap(old, new)
    for option, values in settings.get("vary", {}).items():
        study = study.vary(option, values)
    for name, system in settings.get("systems", {}).items():
        study = study.system(
            name,
            system.get("pipeline") or system.get("from"),
            add=system.get("with", ()),
            remove=system.get("without", ()),
            options=_by_plugin(system["set"]),
            against=system.get("against"),
            seed=system.get("seed"),
        )
    return study


def plan_of(settings: Settings, encoding: str, blank: Collection[str], sides: Sides) -> Plan:
    """Read a study's data, and check the study against it. With gold links, it is a study of aligners."""
    study, has_gold = study_of(settings), "gold" in settings
    flags = {"train": "SOURCE TARGET", "dev": "--dev SOURCE TARGET", "test": "--test SOURCE TARGET"}
    for key in ["train"] if has_gold else flags:
        if key not in settings:
            advice = " To judge aligners, give --gold LINKS." * (key == "dev")
            raise PipelineError(f"A study needs {flags[key]}, or `{key}` in its file.{advice}")
    for key in "dev", "references", "unused_target", "dev_trees", "test_trees":
        if has_gold and key in settings:
            raise PipelineError(f"With gold links, a study judges aligners, and has no use for `{key}`.")
    sets = {
        key: Corpus.read(
            *settings[key], encoding=encoding, blank=blank, sides=sides if key == "train" else borrowed(sides)
        ).with_trees(*map(settings.get, names), encoding=encoding)
        for key, names in _TREES_OF.items()
        if key in settings
    }
    judged, references = "test" if "test" in sets else "train", []
    for path in [settings["gold"]] if has_gold else settings.get("references", ()):
        references.append(lines := list(read_lines(path, encoding)))
        check_parallel(name_of(settings[judged][0]), len(sets[judged]), name_of(path), len(lines))
    if has_gold:
        return study.plan_links(sets["train"], references[0], sets.get("test"))
    return study.plan(sets["train"], sets["dev"], sets["test"], *references)


def _checked(table: Mapping[str, Any], shapes: Mapping[str, _Shape], owner: str, folder: Path) -> Settings:
    settings = {key.replace("-", "_"): value for key, value in table.items()}
    for key, value in settings.items():
        if key not in shapes:
            raise PipelineError(f"{owner} has no setting '{key}'. {suggest(key, shapes)}")
        if not shapes[key].fits(value):
            raise PipelineError(f"{key} must be {shapes[key].description}, not {value!r}.")
    for key in settings.keys() & {"with", "toggle", "metrics"}:
        settings[key] = [_member(name, folder) for name in settings[key]]
    if (name := settings.get("pipeline")) is not None:
        settings["pipeline"] = Pipeline.named(name, folder)
    return settings | {"set": _options(settings.get("set", {}), folder)}


def _member(name: str, folder: Path) -> str:
    return registry.register(str(folder / name)) if registry.is_file(name) else name


def _options(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Values by `NAME.OPTION`, whether or not TOML has split that key, with files found in a folder."""
    values: dict[str, Any] = {}
    for key, value in table.items():
        values |= {f"{key}.{k}": item for k, item in value.items()} if type(value) is dict else {key: value}
    return {key: _beside(value, folder) if _takes_files(key) else value for key, value in values.items()}


def _takes_files(key: str) -> bool:
    def holds_paths(hint: Any) -> bool:
        return hint is Path or any(map(holds_paths, typing.get_args(hint)))

    name, option = split_option(key)
    try:
        return holds_paths(typing.get_type_hints(registry.load(name)).get(option.replace("-", "_")))
    except PipelineError:  # The systems that have this plugin will fail with the same message.
        return False


def _beside(value: Any, folder: Path) -> Any:
    if type(value) is list:
        return [_beside(item, folder) for item in value]
    return str(folder / value) if type(value) is str and value != "none" else value


def _by_plugin(values: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    options: dict[str, dict[str, Any]] = {}
    for key, value in values.items():
        name, option = split_option(key)
        options.setdefault(name, {})[option] = value
    return options
