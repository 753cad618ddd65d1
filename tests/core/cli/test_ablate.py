import json
import subprocess
import sys

import pytest

from phraseloom.cli.demo import phrasebook

DATA = "train.es", "train.en", "--dev", "dev.es", "dev.en", "--test", "test.es", "test.en"


@pytest.fixture
def run(tmp_path):
    parts = {"train": phrasebook("train"), "dev": phrasebook("dev")[::2], "test": phrasebook("dev")[1::2]}
    for part, pairs in parts.items():
        for language, lines in zip(("es", "en"), zip(*pairs)):
            (tmp_path / f"{part}.{language}").write_text("\n".join(lines) + "\n", "utf-8")

    def run(*arguments, status=0):
        command = [sys.executable, "-m", "phraseloom", *arguments]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=tmp_path)
        assert done.returncode == status, done.stderr
        return done.stdout, done.stderr

    return run


def test_a_study_and_a_comparison_of_its_outputs(run, tmp_path):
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
    table, notices = run("ablate", *DATA, *flags, "-o", "out")
    baseline, without, failed = json.loads((tmp_path / "out/results.json").read_text("utf-8"))["systems"]
    figures = without["metrics"]["bleu"]
    assert f"{figures['difference']:+.2f}" in table.splitlines()[2]
    assert (failed["name"], failed["status"]) == ("cube.beam=0", "failed")
    assert "One seed" in notices

    outputs = "out/outputs/02-without-ngram-lm.seed0.txt", "out/outputs/01-baseline.seed0.txt"
    compared = json.loads(run("score", outputs[0], "test.en", "--against", outputs[1], "--json")[0])["bleu"]
    assert compared["against"] == round(baseline["metrics"]["bleu"]["mean"], 2)
    assert compared["p"] == pytest.approx(figures["p_uncorrected"])


def test_an_output_against_itself(run):
    table, _ = run("score", "test.es", "test.en", "--against", "test.es", "--metric", "nist")
    assert table.splitlines()[1].split()[3:] == ["+0.00", "[+0.00,", "+0.00]", "1.000", "+0.00", "1.000"]


def test_a_dry_run_of_a_study_file_with_flags(run, tmp_path):
    (tmp_path / "studies").mkdir()
    (tmp_path / "studies/s.toml").write_text(
        'train = ["../train.es", "../train.en"]\ndev = ["../dev.es", "../dev.en"]\ntest = ["no", "no"]\n'
        '[systems.mine]\nwith = ["mert"]'
    )
    flags = "--swap", "cube=stack", "--vary", 'ngram-lm.text=["dev.en","test.en"],dev.en', "--sizes", "50,all"
    plan, _ = run("ablate", "--study", "studies/s.toml", *DATA[5:], *flags, "--dry-run", "-o", "out")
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
def test_mistakes_are_one_line(run, arguments, message):
    _, notices = run("ablate", *arguments, status=1)
    assert message in notices
    assert notices.count("\n") == 1
