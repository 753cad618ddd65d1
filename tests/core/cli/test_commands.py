import json
import os
import subprocess

import pytest

from commands import COMMAND, run
from phraseloom import Model
from phraseloom.cli.demo import phrasebook

(QUESTION, ANSWER), *_ = phrasebook("test")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, phrasebook_model):
    folder = tmp_path_factory.mktemp("with space")
    for part in "train", "dev":
        for language, lines in zip(("es", "en"), zip(*phrasebook(part))):
            (folder / f"{part}.{language}").write_text("\n".join(lines) + "\n", "utf-8")
    phrasebook_model.save(folder / "model")
    return folder


def test_demo():
    output, notices = run("demo")
    assert ANSWER in output
    assert "model-written" in notices


def test_train_equals_the_python_api(folder, phrasebook_model):
    output, summary = run(
        "train", "train.es", "train.en", "--dev", "dev.es", "dev.en", "-o", "new", "--no-cache", cwd=folder
    )
    assert output == ""
    assert all(part in summary for part in ("(0 dropped)", "agreement-hmm", "Dev BLEU"))
    assert Model.load(folder / "new").weights == phrasebook_model.weights


def test_tune_with_another_tuner_and_metric(folder):
    _, summary = run(
        "tune", "model", "dev.es", "dev.en", "-o", "tuned", "--with", "mert", "--with", "ter", cwd=folder
    )
    assert "TER" in summary
    assert {"mert", "ter"} <= Model.load(folder / "tuned").pipeline.plugins.keys()


def test_translate_in_a_c_locale(folder, phrasebook_model):
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output, _ = run("translate", folder / "model", "--scores", stdin=f"{QUESTION}\r\n\nñu", env=environment)
    rows = [line.split("\t") for line in output.splitlines()]
    assert [text.lower() for text, _ in rows] == [ANSWER.lower(), "", "ñu"]
    assert float(rows[0][1]) == pytest.approx(phrasebook_model.explain(QUESTION).score, abs=1e-4)


def test_nbest_numbers_follow_the_input(folder):
    output, _ = run("translate", folder / "model", "--nbest", 2, stdin=f"{QUESTION}\n\n{QUESTION}\n")
    rows = [line.split(" ||| ") for line in output.splitlines()]
    assert [row[0] for row in rows] == ["0", "0", "1", "2", "2"]
    assert rows[0][1] == ANSWER != rows[1][1]


def test_bars_in_the_text_add_no_field_to_an_nbest_line(folder):
    output, _ = run("translate", folder / "model", "--nbest", 1, stdin="hotel ||| hotel\n")
    _, text, _, _ = output.split("|||")
    assert text.count("&#124;") == 3


def test_a_pipe_gets_each_answer_at_once_and_may_close(folder):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "translate", folder / "model"], bufsize=0, **pipes) as process:
        for _ in range(2):
            process.stdin.write(f"{QUESTION}\n".encode())
            assert process.stdout.readline().decode() == f"{ANSWER}\n"
        process.stdout.close()
        process.stdin.write(b"hola\n")
        process.stdin.close()
        assert b"Error" not in process.stderr.read()


def test_explain(folder):
    output, _ = run("explain", folder / "model", QUESTION)
    assert output.startswith(ANSWER)
    *shares, total = (float(line.split()[-1]) for line in output.split("share\n")[1].splitlines())
    assert sum(shares) == pytest.approx(total, abs=0.02)


def test_score(folder):
    output, _ = run("score", "dev.en", "dev.en", "--json", "--metric", "bleu", "--metric", "ter", cwd=folder)
    assert json.loads(output) == {"bleu": 100, "ter": 0}


def test_plugins():
    listed = {entry["name"]: entry["kind"] for entry in json.loads(run("plugins", "--json")[0])}
    assert listed.items() >= {("cube", "decoder"), ("words", "segmenter"), ("distortion", "reordering")}
    assert "cube.beam: a whole number" in run("plugins", "cube")[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train train.es dev.en -o out", "dev.en has"),
        ("train absent train.en -o out", "Can't read absent"),
        ("train train.es train.en -o dev.en", "won't be replaced"),
        ("train absent absent -o out --with stak", "closest is 'stack'"),
        ("train absent absent -o out --set beam=3", "NAME.OPTION=VALUE"),
        ("translate absent", "no model folder"),
        ("translate model --set ngram-lm.order=2", "takes part in training"),
        ("score dev.en train.en", "train.en has"),
        ("score dev.en dev.en --metric cube", "not a metric"),
    ],
)
def test_errors_are_one_line(folder, arguments, message):
    output, error = run(*arguments.split(), status=1, cwd=folder)
    assert (output, error.count("\n")) == ("", 1)
    assert message in error
    assert not (folder / "out").exists()


def test_a_plain_dev_table_may_come_before_a_corpus_with_columns(phrasebook_model, tmp_path):
    rows = "".join(f"0\t{target}\t{source}\n" for source, target in phrasebook("train"))
    (tmp_path / "train.tsv").write_text(rows, "utf-8")
    (tmp_path / "dev.tsv").write_text("\n".join(map("\t".join, phrasebook("dev"))), "utf-8")
    run("train", "--dev", "dev.tsv", "train.tsv", "--columns", "3,2", "-o", "m", cwd=tmp_path)
    assert Model.load(tmp_path / "m").weights == phrasebook_model.weights
