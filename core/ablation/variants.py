"""Changes to a pipeline, which are made only when a study is planned so that one can fail by itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import attrs

from phraseloom import registry
from phraseloom.errors import PipelineError
from phraseloom.pipeline import Member, Pipeline

Options: TypeAlias = Mapping[str, Mapping[str, Any]]
"""Values, by plugin and option."""


@attrs.frozen
class Variant:
    """A named system: where it starts from, what it changes, and what it is compared with."""

    name: str = attrs.field()
    start: Pipeline | str | None = None  # a pipeline, an earlier system's name, or the baseline
    add: Sequence[Member] = ()
    remove: Sequence[str] = ()
    options: Options = attrs.Factory(dict)
    against: str | None = None  # another system's name, or the baseline
    seed: int | None = None  # the first that tunes it, or the study's

    @name.validator
    def _check_name(self, _: object, name: str) -> None:
        if not name.strip() or not name.isprintable():
            raise PipelineError(f"A system's name must be one line of printable text, not {name!r}.")

    def changed(self, pipeline: Pipeline, shared: Options) -> Pipeline:
        """Make the changes. A plugin that is new to the pipeline gets its `shared` options first."""
        pipeline = pipeline.remove(*self.remove)
        for member in self.add:
            name = name_of(member)
            inherited = {} if name in pipeline.plugins else shared.get(name, {})
            pipeline = pipeline.add(member, **{**inherited, **self.options.get(name, {})})
        for name, values in self.options.items():
            pipeline = pipeline.set(name, **values)
        return pipeline


def name_of(member: Member) -> str:
    """What a pipeline calls a plugin."""
    return registry.register(member if isinstance(member, str | type) else type(member))


def split_option(text: str) -> tuple[str, str]:
    """The two parts of `NAME.OPTION`."""
    name, _, option = text.partition(".")
    if not name or not option:
        raise PipelineError(f"Expected NAME.OPTION, not '{text}'.")
    return name, option
