"""`import` and `export`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from phraseloom.cli import flags
from phraseloom.cli.extensions import hookimpl


@hookimpl
def register_commands(register: Callable[[str, Callable[..., None]], None]) -> None:
    register("import", import_)
    register("export", export)


def import_(
    ini: Annotated[
        Path, typer.Argument(metavar="MOSES_INI", help="A phrase-based system, with text tables.")
    ],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="The folder to write.")],
    encoding: flags.Encoding = "utf-8",
    jobs: flags.Jobs = None,
) -> None:
    """Make a model of a Moses system, with the same scores."""
    from phraseloom.api import check_destination, progress_bars
    from phraseloom.plugins.formats.moses import import_model

    check_destination(output, "model")
    with progress_bars():
        import_model(ini, encoding=encoding, jobs=jobs).save(output)


def export(
    folder: flags.ModelFolder,
    name: Annotated[str, typer.Option("--format", metavar="NAME", help="moses, lexicon or shortlist.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="PATH", help="Where to write.")],
    with_: flags.With = None,  # Naming a plugin's file registers it, so that a model that uses it loads.
    set_: flags.Set = None,
) -> None:
    """Write a model, or the lexicon of a model or aligner, for another tool."""
    from phraseloom import PhraseloomError, Pipeline
    from phraseloom.api import progress_bars
    from phraseloom.plugins.formats.hooks import Format

    plugin = flags.changed(Pipeline([name]), None, None, set_).plugins[name]
    if not isinstance(plugin, Format):
        raise PhraseloomError(f"'{name}' is not a format: its kind is {plugin.kind}.")
    with progress_bars():
        plugin.export(folder, output)
