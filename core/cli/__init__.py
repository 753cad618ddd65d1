"""The command line. Commands import what they need when they run, which keeps `--help` quick."""

from __future__ import annotations

import atexit
import gc
import logging
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from phraseloom.cli import flags
from phraseloom.cli.ablate import ablate
from phraseloom.cli.align import align
from phraseloom.cli.demo import demo
from phraseloom.cli.ending import plain_endings
from phraseloom.cli.new_plugin import new_plugin
from phraseloom.cli.plugins import plugins
from phraseloom.cli.score import score
from phraseloom.cli.train import train, tune
from phraseloom.cli.translate import explain, translate
from phraseloom.console import log

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
_BUILT_IN = demo, train, tune, translate, explain, align, score, ablate, plugins, new_plugin


def _name(command: Callable[..., None]) -> str:
    return command.__name__.replace("_", "-")


def _register(name: str, command: Callable[..., None]) -> None:
    app.command(name, cls=flags.Command)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("phraseloom", version("phraseloom"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Phrase-based translation and word alignment, with every technique a plugin."""


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # Looked up late: progress bars replace the stream.


@plain_endings()
def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and workers need the cores.
    atexit.register(gc.freeze)  # Collecting numba's objects on the way out takes a fifth of a second.
    log.addHandler(_Notices())
    log.setLevel(logging.INFO)
    for command in _BUILT_IN:
        _register(_name(command), command)
    if not any(sys.argv[1:2] == [_name(command)] for command in _BUILT_IN):
        from phraseloom.cli.extensions import register_commands

        register_commands(_register)
    app(prog_name="phraseloom")
