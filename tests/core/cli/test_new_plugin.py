import runpy
import sys
import tomllib

import pytest

from phraseloom import PhraseloomError, registry
from phraseloom.cli.new_plugin import kinds, new_plugin


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_unpackaged", {})


@pytest.mark.parametrize("kind", kinds())
def test_each_kind_passes_its_own_test(kind, tmp_path, monkeypatch):
    new_plugin(f"my-{kind}", kind)
    folder = tmp_path / f"my-{kind}"
    monkeypatch.syspath_prepend(folder)
    runpy.run_path(folder / f"tests/test_my_{kind}.py")["test_it_keeps_the_contract_of_its_kind"]()
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    module, name = project["entry-points"]["phraseloom"][f"my-{kind}"].split(":")
    assert getattr(sys.modules.pop(module), name).kind == kind
    assert not any("phraseloom" in dependency for dependency in project["dependencies"])


@pytest.mark.parametrize(
    ("name", "expected"), [("feature", "MyFeature"), ("none", "MyNone"), ("a_2b", "A2b")]
)
def test_a_name_never_collides_with_the_code_around_it(name, expected):
    new_plugin(name)
    assert runpy.run_path(f"{name}/phraseloom_{name}.py")[expected].kind == "feature"


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        *((name, "feature", "can't name") for name in ("", "../up", "a/b", "My", "a.py", "1a", "a-", "a\n")),
        ("ngram-lm", "feature", "installed already"),
        ("ngram_lm", "feature", "'ngram-lm' is installed"),
        ("plugins", "feature", "a setting"),
        ("mine", "features", "--kind must be one of aligner, decoder"),
    ],
)
def test_bad_names_write_nothing(name, kind, message, tmp_path):
    with pytest.raises(PhraseloomError, match=message):
        new_plugin(name, kind)
    assert list(tmp_path.iterdir()) == []


def test_it_writes_over_nothing(tmp_path):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "folder").mkdir()
    (tmp_path / "link").symlink_to("nowhere")
    for name in "file", "folder", "link":
        with pytest.raises(PhraseloomError, match="exists already"):
            new_plugin(name)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "folder", "link"]
    assert (tmp_path / "file").read_text() == "mine"
