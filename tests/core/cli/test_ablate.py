import json

import pytest
import typer
from typer.testing import CliRunner

from phraseloom import PhraseloomError
from phraseloom.cli.ablate import ablate
from phraseloom.cli.demo import phrasebook
from phraseloom.cli.score import score

DATA = "train.es", "train.en", "--dev", "dev.es", "dev.en", "--test", "test.es", "test.en"

LEAFY = """
from phraseloom.api import Feature

class Leafy(Feature):
    needs = ("source trees",)

    def score_pairs(self, learned, table):
        return table.targets.lengths[table.target] * 1.0
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    app = typer.Typer()
    app.command()(ablate)
    app.command()(score)
    parts = {"train": phrasebook("train"), "dev": phrasebook("dev")[::2], "test": phrasebook("dev")[1::2]}
    for part, pairs in parts.items():
        for language, lines in zip(("es", "en"), zip(*pairs)):
            (tmp_path / f"{part}.{language}").write_text("\n".join(lines) + "\n", "utf-8")

    def run(*arguments):
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    monkeypatch.chdir(tmp_path)
    return run


def test_a_study_and_a_comparison_of_its_outputs(run, tmp_path, caplog):
    flags = (
        "--toggle",
        "ngram-lm",
        "--vary",
        "cube.beam=0",
        "--seeds",
        "1",
        "--pipeline",
        "fast",
        "--no-cache",
    )
    table = run("ablate", *DATA, *flags, "-o", "out")
    baseline, without, failed = json.loads((tmp_path / "out/results.json").read_text("utf-8"))["systems"]
    figures = without["metrics"]["bleu"]
    assert f"{figures['difference']:+.2f}" in table.splitlines()[2]
    assert (failed["name"], failed["status"]) == ("cube.beam=0", "failed")
    assert "One seed" in caplog.text

    outputs = "out/outputs/02-without-ngram-lm.seed0.txt", "out/outputs/01-baseline.seed0.txt"
    compared = json.loads(run("score", outputs[0], "test.en", "--against", outputs[1], "--json"))["bleu"]
    assert compared["against"] == round(baseline["metrics"]["bleu"]["mean"], 2)
    assert compared["p"] == pytest.approx(figures["p_uncorrected"])


def test_a_plugin_file_that_needs_trees(run, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("phraseloom.registry._unpackaged", {})
    (tmp_path / "leafy.py").write_text(LEAFY)
    for part in "train", "dev", "test":
        lines = (tmp_path / f"{part}.es").read_text("utf-8").splitlines()
        trees = ("(S " + " ".join(f"(X {word})" for word in line.split()) + ")\n" for line in lines)
        (tmp_path / f"{part}.penn").write_text("".join(trees), "utf-8")
    study = "ablate", *DATA, "--pipeline", "fast", "--seeds", "1", "--toggle", "leafy.py"
    assert "fails" in run(*study, "--dry-run")
    study += "--source-trees", "train.penn", "--dev-trees", "dev.penn"
    assert "fails" in run(*study, "--dry-run")
    assert "so the test set needs them too (--test-trees)" in caplog.text
    table = run(*study, "--test-trees", "test.penn", "--sizes", "100", "-o", "out")
    assert "with leafy" in table
    assert "failed" not in table


def test_an_output_against_itself(run):
    table = run("score", "test.es", "test.en", "--against", "test.es", "--metric", "nist")
    assert table.splitlines()[1].split()[3:] == ["+0.00", "[+0.00,", "+0.00]", "1.000", "+0.00", "1.000"]


def test_a_dry_run_of_a_study_file_with_flags(run, tmp_path):
    (tmp_path / "studies").mkdir()
    (tmp_path / "studies/s.toml").write_text(
        'train = ["../train.es", "../train.en"]\ndev = ["../dev.es", "../dev.en"]\ntest = ["no", "no"]\n'
        '[systems.mine]\nwith = ["mert"]'
    )
    flags = "--swap", "cube=stack", "--vary", 'ngram-lm.text=["dev.en","test.en"],dev.en', "--sizes", "50,all"
    plan = run("ablate", "--study", "studies/s.toml", *DATA[5:], *flags, "--dry-run", "-o", "out")
    names = [
        "baseline",
        "stack for cube",
        'ngram-lm.text=["dev.en","test.en"]',
        "ngram-lm.text=dev.en",
        "mine",
    ]
    assert [line.split("  ")[0] for line in plan.splitlines()[1:11]] == names * 2
    assert "30 runs to do" in plan
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*DATA[:5], "-o", "out"], "--test SOURCE TARGET"),
        (DATA, "-o DIR"),
        ([*DATA, "-o", "."], "holds no study"),
        ([*DATA, "-o", "out", "--vary", "beam=1"], "NAME.OPTION=A,B"),
        ([*DATA, "-o", "out", "--reference", "train.en"], "but train.en has"),
    ],
)
def test_mistakes_are_named(run, arguments, message):
    with pytest.raises(PhraseloomError, match=message):
        run("ablate", *arguments)


def test_faults_of_plugin_files_end_a_study_before_any_work(run, tmp_path, monkeypatch):
    monkeypatch.setattr("phraseloom.registry._unpackaged", {})
    files = {"v1.py": LEAFY, "v2.py": LEAFY, "bad.py": "def f(:"}
    files["two.toml"] = '[systems.v1]\nwith = ["v1.py"]\n[systems.v2]\nwith = ["v2.py"]'
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(PhraseloomError, match=r"v1\.py and .*v2\.py define a plugin named 'leafy'"):
        run("ablate", *DATA, "--study", "two.toml", "-o", "out")
    with pytest.raises(PhraseloomError, match=r"bad\.py, line 1: SyntaxError"):
        run("ablate", *DATA, "--toggle", "bad.py", "--toggle", "mbr", "-o", "out")
    assert not (tmp_path / "out").exists()
