"""`plugins`."""

import json
import textwrap
from typing import Annotated, Any

import typer

from phraseloom.cli.tables import print_table
from phraseloom.console import notice
from phraseloom.errors import PipelineError


def plugins(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Show this one's help and options.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """List the installed plugins, or describe one."""
    from phraseloom import registry

    entries = [registry.describe(name)] if name else []
    for other in [] if name else registry.names():
        try:
            entries.append(registry.describe(other))
        except PipelineError as error:
            notice(str(error))
    entries.sort(key=lambda entry: entry["kind"])
    if as_json:
        print(json.dumps(entries, indent=1, ensure_ascii=False, default=str))
    elif name:
        _print_help(entries[0])
    else:
        print_table(["kind", "name", "summary"], [(e["kind"], e["name"], e["summary"]) for e in entries])


def _print_help(entry: dict[str, Any]) -> None:
    print(f"{entry['name']} ({entry['kind']}, from {entry['package']})\n\n{entry['help']}")
    if entry["needs"]:
        print(f"\nNeeds {' and '.join(entry['needs'])}.")
    for option in entry["options"]:
        default = "required" if option["default"] is None else f"default {json.dumps(option['default'])}"
        print(f"\n  {entry['name']}.{option['name']}: {option['type']}; {default}")
        print(textwrap.fill(option["help"], 100, initial_indent="      ", subsequent_indent="      "))
