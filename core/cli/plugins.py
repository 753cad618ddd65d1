"""`plugins`."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Annotated, Any

import typer

from phraseloom.cli.tables import print_table
from phraseloom.console import notice
from phraseloom.errors import PipelineError


def plugins(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME|FILE.py]", help="Show this one's help and options.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print a catalogue in Markdown.")] = False,
) -> None:
    """List the installed plugins, or describe one."""
    from phraseloom import registry

    entries = [registry.describe(one) for one in registry.names_in(name)] if name else []
    for other in [] if name else registry.names():
        try:
            entries.append(registry.describe(other))
        except PipelineError as error:
            notice(str(error))
    entries.sort(key=lambda entry: entry["kind"])
    if as_json:
        print(json.dumps(entries, indent=1, ensure_ascii=False, default=str))
    elif markdown:
        print("\n\n".join(_catalogue(entries)))
    elif name:
        print("\n\n".join(block for entry in entries for block in _help(entry, entry["package"] or name)))
    else:
        print_table(["kind", "name", "summary"], [(e["kind"], e["name"], e["summary"]) for e in entries])


def _help(entry: dict[str, Any], origin: str) -> Iterator[str]:
    yield f"{entry['name']} ({entry['kind']}, from {origin})"
    yield from _prose(entry)
    for option in entry["options"]:
        default = "required" if option["default"] is None else f"default {_default(option)}"
        text = textwrap.wrap(option["help"], 100, initial_indent="      ", subsequent_indent="      ")
        yield "\n".join([f"  {entry['name']}.{option['name']}: {option['type']}; {default}", *text])


def _catalogue(entries: Sequence[dict[str, Any]]) -> Iterator[str]:
    kinds = {kind: list(group) for kind, group in groupby(entries, lambda entry: entry["kind"])}
    yield "# Plugins"
    yield (
        "Add one with `--with NAME`, take one out with `--without NAME`, and set an option with\n"
        "`--set NAME.OPTION=VALUE`. This page is the output of `phraseloom plugins --markdown`."
    )
    yield _table(
        ["Kind", "In a pipeline", "Plugins"],
        [
            [kind, "one" if group[0]["single"] else "any", ", ".join(map(_link, group))]
            for kind, group in kinds.items()
        ],
    )
    for kind, group in kinds.items():
        yield f"## Kind: {kind}"
        for entry in group:
            yield f"### {entry['name']}"
            yield from map(_escaped, _prose(entry))
            if entry["options"]:
                yield _table(["Option", "Takes", "Default", "Meaning"], [*map(_option_row, entry["options"])])


def _prose(entry: dict[str, Any]) -> Iterator[str]:
    if entry["help"]:
        yield entry["help"]
    if entry["needs"]:
        yield f"Needs {' and '.join(entry['needs'])}."


def _default(option: dict[str, Any]) -> str:
    return json.dumps(option["default"], ensure_ascii=False, default=str)


def _link(entry: dict[str, Any]) -> str:
    return f"[{entry['name']}](#{entry['name']})"


def _option_row(option: dict[str, Any]) -> list[str]:
    default = "required" if option["default"] is None else f"`{_default(option)}`"
    return [f"`{option['name']}`", option["type"], default, _escaped(option["help"])]


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _escaped(text: str) -> str:
    """Text in which nothing outside backticks is taken for a tag or for emphasis."""
    return re.sub(r"(`[^`]*`)|[<*]", lambda found: found[1] or f"\\{found[0]}", text)
