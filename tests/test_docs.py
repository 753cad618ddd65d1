"""The examples in the docs run, and the catalogue is current.

A page's `python` and `sh` blocks run in order, in a folder that holds the demo's phrasebook as train.es,
train.en, dev.es and so on. Its Python blocks share their variables. A `python` or `toml` block whose first
line is `# name.py` or `# name.toml` is saved under that name instead. No other block is run.
"""

import os
import re
import subprocess
import sys
import sysconfig
import textwrap
from types import ModuleType

import pytest

from phraseloom import registry
from phraseloom.cli.demo import phrasebook
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r"^(?P<indent> *)```(?P<language>\w*)\n(?P<code>.*?)^(?P=indent)```$", re.DOTALL | re.MULTILINE
)
FILE_NAME = re.compile(r"# ([\w-]+\.(?:py|toml))\n")


def blocks(page):
    """The line, language and code of each block."""
    text = page.read_text("utf-8")
    for block in BLOCK.finditer(text):
        yield text.count("\n", 0, block.start("code")) + 1, block["language"], textwrap.dedent(block["code"])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for part in "train", "dev", "test":
        for language, lines in zip(("es", "en"), zip(*phrasebook(part))):
            (tmp_path / f"{part}.{language}").write_text("\n".join(lines) + "\n", "utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setattr(registry, "_unpackaged", {})
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "examples", module := ModuleType("examples"))
    for line, language, code in blocks(page):
        if language in ("python", "toml") and (named := FILE_NAME.match(code)):
            (folder / named[1]).write_text(code, "utf-8")
        elif language == "python":
            exec(compile("\n" * (line - 1) + code, page, "exec"), vars(module))
        elif language == "sh":
            assert not re.search(r"\b(pip|uv) ", code), f"{page.name}, line {line}: make it a console block."
            done = subprocess.run(
                ["bash", "-euo", "pipefail", "-c", code],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
            )
            assert done.returncode == 0, f"{page.name}, line {line}:\n{code}\n{done.stdout}{done.stderr}"


def test_the_tutorials_features_are_as_short_as_it_says():
    codes = [code for *_, code in blocks(ROOT / "docs/tutorial.md")]
    lengths = {named[1]: code.count("\n") for code in codes if (named := FILE_NAME.match(code))}
    assert lengths["balance.py"] <= 10
    assert lengths["stutter.py"] <= 25


def test_the_catalogue_is_current():
    command = [sys.executable, "-m", "phraseloom", "plugins", "--markdown"]
    current = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    is_current = (ROOT / "docs/plugins.md").read_text("utf-8") == current
    assert is_current, "docs/plugins.md is stale. Run: phraseloom plugins --markdown > docs/plugins.md"
