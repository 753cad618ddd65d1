"""Plugins in one local file."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from phraseloom import Corpus, Model, PhraseloomError, Pipeline, registry
from phraseloom.cli.flags import changed
from toys import WholeLines

SOURCE = '''
import attrs
from phraseloom.api import Feature, Steps

def step(data, state, move):
    return {step}, state

@attrs.frozen
class MyCount(Feature):
    """Counts.

    scale: What a pair counts for.
    """

    scale: int = 1

    def score_pairs(self, learned, table):
        return table.counts * self.scale * {pairs}

    def steps(self, learned, batch):
        return Steps(option=step)
'''
CORPUS = Corpus.from_pairs([("a", "x"), ("b", "y")])


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_unpackaged", {})
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(SOURCE.format(step=1, pairs=10))
    return tmp_path / "mine.py"


def run(*arguments, stdin=""):
    return subprocess.run(
        [sys.executable, "-m", "phraseloom", *arguments], input=stdin, capture_output=True, encoding="utf-8"
    )


def value():
    shares = Pipeline([WholeLines, "mine.py", "cube"]).train(CORPUS).explain("a").shares
    return next(share.value for share in shares if share.feature == "my-count")


def test_an_edit_of_the_same_size_and_time_meets_no_stale_cache(file):
    assert value() == 11
    stamp = file.stat().st_mtime_ns
    for step, pairs in (2, 10), (2, 30), (1, 10):
        file.write_text(SOURCE.format(step=step, pairs=pairs))
        os.utime(file, ns=(stamp, stamp))
        assert value() == step + pairs


def test_a_pipeline_file_finds_it_beside_itself(tmp_path, monkeypatch):
    (tmp_path / "p.toml").write_text('plugins = ["mine.py"]\n[my-count]\nscale = 3')
    monkeypatch.chdir(tmp_path.parent)
    assert Pipeline.read(tmp_path / "p.toml").plugins["my-count"].scale == 3


def test_flags_set_its_options_by_its_name():
    assert changed(Pipeline([]), ["./mine.py"], None, ["my-count.scale=4"]).plugins["my-count"].scale == 4


def test_a_model_asks_for_the_file_and_then_works(tmp_path):
    (tmp_path / "s").write_text("a\nb\n")
    (tmp_path / "t").write_text("x\ny\n")
    trained = run("train", "s", "t", "--with", "./mine.py", "--set", "my-count.scale=2", "-o", "m")
    assert trained.returncode == 0, trained.stderr
    refused = run("translate", "m", stdin="a\n")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "needs the plugin 'my-count'" in refused.stderr
    assert "--with FILE.py" in refused.stderr
    assert run("translate", "m", "--with", "mine.py", stdin="a\n").stdout == "x\n"
    assert Model.load("m", ["mine.py"]).pipeline.plugins["my-count"].scale == 2


def test_loading_a_model_runs_no_file_that_it_names(tmp_path):
    Pipeline([WholeLines, "distortion", "cube"]).train(CORPUS).save("m")
    (tmp_path / "m/code.py").write_text("open('ran', 'w').close()")
    manifest = json.loads((tmp_path / "m/manifest.json").read_text())
    manifest["pipeline"]["plugins"].append("m/code.py")
    (tmp_path / "m/manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(PhraseloomError, match="needs the plugin"):
        Model.load("m")
    assert not (tmp_path / "ran").exists()


def test_plugins_describes_it():
    output = run("plugins", "./mine.py").stdout
    assert output.startswith("my-count (feature, from ./mine.py)")
    assert "my-count.scale: a whole number; default 1" in output


def test_one_of_several_is_chosen_by_name(file):
    file.write_text(
        "from phraseloom.api import *\nclass Base(Feature): ...\nclass A(Base): ...\nclass B(Base): ..."
    )
    assert list(Pipeline(["mine.py:b", "mine.py:a"]).plugins) == ["b", "a"]
    with pytest.raises(PhraseloomError, match=r"defines a, b\. .* mine\.py:a"):
        Pipeline(["mine.py"])


@pytest.mark.parametrize(
    ("member", "source", "message"),
    [
        ("absent.py", "", "Can't read absent.py"),
        ("mine", "", "For the file, write mine.py"),
        ("mine.py", "from phraseloom.api import Feature", "defines no plugin"),
        ("mine.py", "\nclass A(:", "mine.py, line 2: SyntaxError"),
        ("mine.py", "\n\nimport no_such", "mine.py, line 3: ModuleNotFoundError"),
        ("mine.py", "from phraseloom.api import *\nclass Cube(Feature): ...", "would hide"),
        ("mine.py:b", "from phraseloom.api import *\nclass A(Feature): ...", "has no plugin 'b'"),
    ],
)
def test_mistakes_are_named(file, member, source, message):
    file.write_text(source)
    with pytest.raises(PhraseloomError, match=message):
        Pipeline([member])


def test_another_file_may_not_take_its_name(file):
    shutil.copy(file, "other.py")
    assert registry.register("mine.py") == registry.register(str(file)) == "my-count"
    with pytest.raises(PhraseloomError, match=r"mine\.py and .*other\.py define a plugin named 'my-count'"):
        registry.register("other.py")


def test_its_key_follows_the_local_modules_that_it_imports(file, tmp_path):
    (tmp_path / "lib/deep").mkdir(parents=True)
    (tmp_path / "lib/helper.py").write_text(
        "def later():\n    from deep import inner\n    import helper, absent"
    )
    file.write_text("import sys\nsys.path.append('lib')\nimport helper\n" + file.read_text())
    code = (
        "from phraseloom import Pipeline, cache; print(cache.key_of(*Pipeline(['mine.py']).plugins.values()))"
    )

    def key_after(edited):
        (tmp_path / "lib" / edited).write_text(f"K = {edited!r}")
        return subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout

    first, unrelated, indirect = map(key_after, ["deep/__init__.py", "unused.py", "deep/inner.py"])
    assert first == unrelated != indirect != key_after("helper.py")
