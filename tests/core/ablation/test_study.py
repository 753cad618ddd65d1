import json
from collections import Counter
from pathlib import Path

import attrs
import numpy as np
import pytest

from phraseloom import Corpus, PhraseloomError, Pipeline, Study, score
from phraseloom.api import Feature, Metric, read_lines
from phraseloom.cli.demo import phrasebook
from phraseloom.significance import holm

TRAIN, DEV = Corpus.from_pairs(phrasebook("train")), Corpus.from_pairs(phrasebook("dev")[::2])
TEST = Corpus.from_pairs(phrasebook("dev")[1::2])
DATA = TRAIN, DEV, TEST
QUICK = Pipeline.preset("fast").set("mira", rounds=2, nbest=20)
calls = Counter()


@attrs.frozen(kw_only=True)
class Counting(Feature):
    """Counts how often it is trained, and fails on request."""

    label: str = "counting"
    path: Path | None = None

    def train(self, training):
        calls[self.label] += 1
        calls["lines"] = len(training.corpus) + (len(list(read_lines(self.path))) if self.path else 0)
        if self.label == "broken":
            raise KeyError("no such thing")
        if calls.pop(f"interrupt {self.label}", 0):
            raise KeyboardInterrupt
        return {}

    def score_pairs(self, learned, table):
        return np.zeros(len(table))


@pytest.fixture(autouse=True)
def _fresh_counts():
    calls.clear()


def pipelines(study):
    return {system.name: system.pipeline for system in study.plan(*DATA).systems}


def test_toggles_swaps_and_options_make_the_pipelines_that_they_say():
    study = Study(QUICK).toggle("ngram-lm", "mbr").swap("cube", "stack").vary("ngram-lm.order", [2, 3])
    assert pipelines(study.system("both", "with mbr", remove=["distortion"])) == {
        "baseline": QUICK,
        "without ngram-lm": QUICK.remove("ngram-lm"),
        "with mbr": QUICK.add("mbr"),
        "stack for cube": QUICK.remove("cube").add("stack"),
        "ngram-lm.order=2": QUICK.set("ngram-lm", order=2),
        "ngram-lm.order=3": QUICK.set("ngram-lm", order=3),
        "both": QUICK.add("mbr").remove("distortion"),
    }


def test_shared_options_reach_every_system_that_has_the_plugin():
    study = Study(QUICK, options={"mbr": {"nbest": 7}, "ngram-lm": {"order": 2}}, tokenized=True)
    found = pipelines(study.toggle("mbr").vary("ngram-lm.order", [3]).system("own", Pipeline.preset()))
    assert found["with mbr"].plugins["mbr"].nbest == 7
    assert [pipeline.plugins["ngram-lm"].order for pipeline in found.values()] == [2, 2, 3, 2]
    assert not any("words" in pipeline.plugins for pipeline in found.values())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Study(QUICK).toggle("ngram-lmm"), "closest is 'ngram-lm'"),
        (lambda: Study(QUICK, options={"cub": {"beam": 1}}), "closest is 'cube'"),
        (lambda: Study(QUICK.remove("cube")), "no decoder"),
        (lambda: Study(QUICK).toggle("mbr", "mbr"), "two systems"),
        (lambda: Study(QUICK).system("a", against="baselin"), "closest is 'baseline'"),
        (lambda: Study(QUICK).system("a\nb"), "one line"),
        (lambda: Study(QUICK, sizes=[0]), "corpus size"),
        (lambda: Study(QUICK, sizes=[10**6]), "too few"),
        (lambda: Study(QUICK, seeds=0), "one seed"),
        (lambda: Study(QUICK, metrics=["cube"]), "not a metric"),
        (lambda: Study(QUICK, unused_target="ngram-lm.txt"), "closest is 'text'"),
    ],
)
def test_a_study_that_cannot_work_is_refused_before_any_work(make, message, tmp_path):
    with pytest.raises(PhraseloomError, match=message):
        make().run(*DATA, output=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_each_cell_is_what_training_and_tuning_by_hand_give(tmp_path):
    study = Study(QUICK, seeds=2).toggle("ngram-lm", "mira").vary("ngram-lm.order", [3])
    results = study.system("again", seed=2).run(*DATA, output=tmp_path / "out")
    untuned = QUICK.remove("ngram-lm", "mira").train(TRAIN).using(QUICK.remove("ngram-lm"))
    outputs = [untuned.tune(DEV, seed=seed).translate(TEST.source.lines()) for seed in (0, 1)]
    scores = [score(lines, TEST.target.lines())["bleu"] for lines in outputs]
    figures = results["without ngram-lm"].metrics["bleu"]
    assert figures.scores == pytest.approx(scores)
    assert figures.difference.value == pytest.approx(
        np.mean(scores) - results["baseline"].metrics["bleu"].mean
    )
    assert list(read_lines(tmp_path / "out/outputs/02-without-ngram-lm.seed1.txt")) == outputs[1]

    assert [[cell["seed"] for cell in row.cells] for row in results.rows] == [
        [0, 1],
        [0, 1],
        [0],
        [0, 1],
        [2, 3],
    ]
    assert results["ngram-lm.order=3"].metrics["bleu"].p is None  # It is the baseline.
    compared = [results[name].metrics["bleu"] for name in ("without ngram-lm", "without mira", "again")]
    assert [one.p for one in compared] == holm([one.difference.p for one in compared])
    saved = json.loads((tmp_path / "out/results.json").read_text())["systems"][1]
    assert (saved["metrics"]["bleu"]["scores"], saved["metrics"]["bleu"]["p"]) == (figures.scores, figures.p)


@pytest.mark.parametrize("cache", [True, False])
def test_shared_stages_run_once_and_their_time_counts_for_all(cache, stage_cache):
    results = Study(QUICK.add(Counting), seeds=2).vary("cube.beam", [2]).run(*DATA, cache=cache)
    assert calls["counting"] == 1
    assert stage_cache.exists() == cache
    assert results["cube.beam=2"].seconds("train") == results["baseline"].seconds("train") > 0


def test_failures_are_rows(caplog):
    study = Study(QUICK, seeds=1).toggle("nonesuch", "agreement-hmm", Counting(label="broken"), "distortion")
    results = study.system("heir", "with nonesuch").system("rival", against="with counting").run(*DATA)
    assert "No plugin is named" in results["with nonesuch"].error
    assert "needs word links" in results["without agreement-hmm"].error
    assert results["with counting"].error == "KeyError: 'no such thing'"
    assert "with nonesuch" in results["heir"].error
    assert results["rival"].metrics["bleu"].difference is None
    assert results["without distortion"].metrics["bleu"].difference
    assert caplog.text.index("needs word links") < caplog.text.index("no such thing")


def test_an_interrupted_study_resumes(tmp_path):
    study = Study(QUICK.add(Counting), seeds=1).vary("counting.label", ["second"])
    calls["interrupt second"] = 1
    with pytest.raises(KeyboardInterrupt):
        study.run(*DATA, output=tmp_path / "out", cache=False)
    resumed = study.run(*DATA, output=tmp_path / "out", cache=False)
    assert (calls["counting"], calls["second"]) == (1, 2)

    damaged, _ = sorted((tmp_path / "out/cells").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:50])
    again = attrs.evolve(study, metrics=["bleu", "ter"]).run(*DATA, output=tmp_path / "out", cache=False)
    assert calls["counting"] + calls["second"] == 4
    assert [r.metrics["bleu"].scores for r in again.rows] == [r.metrics["bleu"].scores for r in resumed.rows]


def test_any_change_gives_a_cell_another_key(tmp_path, monkeypatch):
    def key(study, data=DATA):
        return next(iter(study.plan(*data).systems[0].cells.values()))

    (file := tmp_path / "file").write_text("one")
    study = Study(QUICK.add(Counting, path=file))
    first = key(study)
    assert key(attrs.evolve(study, seeds=5, title="Renamed").toggle("mbr")) == first
    keys = [
        *(key(study, [p.take(range(5)) if p is part else p for p in DATA]) for part in DATA),
        key(attrs.evolve(study, options={"cube": {"beam": 7}})),
        key(attrs.evolve(study, max_length=9)),
        key(attrs.evolve(study, seed=1)),
        key(attrs.evolve(study, sizes=[50])),
        key(attrs.evolve(study, sizes=[50], unused_target="ngram-lm.text")),
    ]
    file.write_text("two")
    keys.append(key(study))
    monkeypatch.setattr("phraseloom.cache.package_digest", lambda module: "edited code")
    assert len({first, *keys, key(study)}) == len(keys) + 2


def test_a_ladder_trains_on_prefixes(tmp_path):
    study = Study(QUICK.remove("mira").add(Counting), sizes=["all", 40, 10**6], metrics=["ter"])
    results = study.run(*DATA, output=tmp_path / "out")
    alone = study.pipeline.train(Corpus.from_pairs(phrasebook("train")[:40]))
    assert [row.system.size for row in results.rows] == [40, len(TRAIN)]
    assert [s["text"] for s in results["baseline", 40].cells[0]["sentences"]] == alone.translate(
        TEST.source.lines()
    )
    assert results.verdict(results["baseline", 40], "ter") == "worse"
    assert any("1,000,000" in warning for warning in results.plan.warnings)
    assert "Learning curves" in (tmp_path / "out/report.html").read_text("utf-8")

    attrs.evolve(study, sizes=[40], unused_target="counting.path").run(*DATA)
    assert calls["lines"] == len(TRAIN)


def test_details_are_averaged_over_seeds():
    @attrs.frozen(kw_only=True)
    class Length(Metric):
        def statistics(self, outputs, sentences, references):
            return np.column_stack([outputs.lengths, np.full(len(outputs), len(references))])

        def score(self, totals):
            return totals[..., 0] * 1.0

        def details(self, totals):
            return {"half": totals[0] / 2, "references": totals[1] / len(TEST)}

    results = Study(QUICK, seeds=2, metrics=[Length]).run(*DATA, TEST.source.lines())
    figures = results["baseline"].metrics["length"]
    assert figures.details == {"half": figures.mean / 2, "references": 2}


def test_shared_sentences_are_named():
    train = Corpus.from_pairs([("a b", "x y"), ("c", "z"), ("", "")])
    dev = Corpus.from_pairs([("b a", "y x"), ("new", "z")])
    test = Corpus.from_pairs([("a", "x"), ("", "q"), ("a  b", "other"), ("b a", "r")])
    first, second, third = Study(QUICK).plan(train, dev, test).warnings
    assert all(part in first for part in ("training text", "1 of 4 test", "line 3"))
    assert all(part in second for part in ("training text", "1 of 2 dev", "line 2"))
    assert all(part in third for part in ("dev set", "1 of 4 test", "line 4"))


def test_only_a_studys_own_files_are_replaced(tmp_path):
    study, out = Study(QUICK.remove("mira")), tmp_path / "out"
    (tmp_path / "results.json").write_text("mine")
    for path in tmp_path, tmp_path / "results.json", tmp_path / "results.json/inside":
        with pytest.raises(PhraseloomError, match=r"holds no study|not a folder"):
            study.run(*DATA, output=path)
    study.toggle("distortion").run(*DATA, output=out)
    (out / "outputs/notes.txt").write_text("mine")
    study.run(*DATA, output=out)
    assert sorted(file.name for file in (out / "outputs").iterdir()) == ["01-baseline.seed0.txt", "notes.txt"]
    (out / "differences.svg").write_text("mine")
    with pytest.raises(PhraseloomError, match="not from a study"):
        study.toggle("distortion").run(*DATA, output=out)
    assert (out / "differences.svg").read_text() == (tmp_path / "results.json").read_text() == "mine"


def test_a_metric_in_a_file_takes_its_options(tmp_path, monkeypatch):
    monkeypatch.setattr("phraseloom.registry._unpackaged", {})
    (file := tmp_path / "m.py").write_text(
        "from phraseloom.plugins.metrics.nist import Nist\nclass Mine(Nist): ..."
    )
    for study in (
        Study(QUICK, metrics=[str(file)], options={"mine": {"tokeniser": "char"}}),
        Study(QUICK.add(str(file), tokeniser="char"), metrics=[str(file)]),
    ):
        assert study.plan(*DATA).metrics["mine"].tokeniser == "char"


def test_a_variant_that_cannot_be_tuned_is_found_before_any_work():
    *_, system = Study(QUICK).toggle("mbr").vary("bleu.weight", [0]).plan(*DATA).systems
    assert "weight above 0" in system.error
