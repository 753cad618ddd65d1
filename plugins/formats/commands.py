"""`import` and `export`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from phraseloom.cli import flags
from phraseloom.cli.extensions import hookimpl


@hookimpl
def register_commands(register: Callable[[str, Callable[..., None]], None]) -> None:
    register("export", export)


def export(
    folder: flags.ModelFolder,
    name: Annotated[str, typer.Option("--format", metavar="NAME", help="moses, lexicon or shortlist.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="PATH", help="Where to write.")],
    set_: flags.Set = None,
) -> None:
    """Write a model, or the lexicon of a model or aligner, for another tool."""
    from phraseloom import PhraseloomError, Pipeline
    from phraseloom.plugins.formats.hooks import Format

    plugin = flags.changed(Pipeline([name]), None, None, set_).plugins[name]
    if not isinstance(plugin, Format):
        raise PhraseloomError(f"'{name}' is not a format: its kind is {plugin.kind}.")
    plugin.export(folder, output)
