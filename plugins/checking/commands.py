"""`check`."""

import json
from collections.abc import Callable
from typing import Annotated

import typer

from phraseloom.cli import flags
from phraseloom.cli.extensions import hookimpl


@hookimpl
def register_commands(register: Callable[[str, Callable[..., None]], None]) -> None:
    register("check", check)


def check(
    source: flags.Source,
    target: flags.Target = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object, with every line.")] = False,
    max_length: Annotated[int, typer.Option(metavar="N", min=1, help="More words are too long.")] = 200,
    blank: flags.Blank = None,
    sides: flags.Sides = None,
    encoding: flags.Encoding = "utf-8",
    jobs: flags.Jobs = None,
) -> None:
    """Find the faults of a corpus, and where its sides slip out of step.

    The exit code is 1 if the sides differ in length or slip. Training copes with the other faults.
    """
    from phraseloom.api import name_of, progress_bars, read_sides
    from phraseloom.plugins.checking import findings
    from phraseloom.plugins.checking.report import Named, report

    names = ("source", "target") if target is None else (name_of(source), name_of(target))
    with progress_bars():
        texts = read_sides(source, target, encoding, blank or (), sides)
        found = findings.check(*texts, max_length=max_length, jobs=jobs)
    if as_json:
        slips = [slip._asdict() for slip in found.slips]
        print(json.dumps({"in_step": found.in_step, **found._asdict(), "slips": slips}))
    else:
        print(*report(found, Named(names[0], texts[0]), Named(names[1], texts[1]), max_length), sep="\n")
    if not found.in_step:
        raise typer.Exit(1)
