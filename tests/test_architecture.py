"""The core knows no plugin, and plugins know only the public API."""

import ast
import subprocess
import sys
import tomllib

import pytest

import phraseloom
from phraseloom import registry
from support import ROOT

BUILT_IN = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["phraseloom"]


NAMES = BUILT_IN.keys() - {"words"}  # which is also a field of several types
PUBLIC = (
    *(f"phraseloom.{name}" for name in phraseloom.__all__),
    *("phraseloom.api.", "phraseloom.cli.flags", "phraseloom.cli.extensions.hookimpl", "phraseloom.plugins."),
)


def nodes(folder):
    for file in (ROOT / folder).rglob("*.py"):
        yield from ((file.name, node) for node in ast.walk(ast.parse(file.read_bytes())))


def imports(folder):
    for name, node in nodes(folder):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{'phraseloom.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((name, prefix + alias.name) for alias in node.names)


def test_the_core_never_imports_or_names_a_plugin():
    assert [found for found in imports("core") if found[1].startswith("phraseloom.plugins")] == []
    compared = [
        (name, part)
        for name, node in nodes("core")
        if isinstance(node, ast.Compare)
        for part in ast.walk(node)
    ]
    assert [name for name, part in compared if isinstance(part, ast.Constant) and part.value in NAMES] == []


def test_plugins_use_only_the_public_api():
    ours = [found for found in imports("plugins") if found[1].startswith("phraseloom")]
    assert [found for found in ours if not found[1].startswith(PUBLIC)] == []


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_plugin_and_option_has_help(name):
    entry = registry.describe(name)
    assert entry["summary"].endswith(".")
    assert [option["name"] for option in entry["options"] if not option["help"]] == []


@pytest.mark.parametrize(
    ("command", "unwanted"), [("--help", "numpy"), ("plugins", "numba"), ("plugins", "scipy")]
)
def test_quick_commands_import_nothing_slow(command, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "phraseloom", command], capture_output=True, check=True
    )
    assert unwanted not in {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
