import json

import pytest

from commands import run
from phraseloom import Corpus, PhraseloomError, Pipeline, Study, WordAligner, score
from phraseloom.api import format_links
from phraseloom.cli.demo import phrasebook
from structural_support import DICTIONARY, POSTER, POSTER_LINKS, conllu, parsed
from support import ROOT

PAIRS = phrasebook("train")[:200]
CORPUS = Corpus.from_pairs(PAIRS)


def links_of(corpus, pipeline=None):
    return format_links(WordAligner.train(corpus, pipeline, cache=False).trained_on.links)


@pytest.fixture(scope="module")
def gold():
    """Every other pair, by the default aligner."""
    return [line * (row % 2) for row, line in enumerate(links_of(CORPUS))]


def test_aligners_are_judged_on_the_pairs_that_have_gold_links(gold, tmp_path):
    study = Study().vary("posterior.threshold", [0.99]).toggle("ngram-lm", "characters", "structural")
    results = study.run_links(CORPUS, gold, output=tmp_path / "study")
    strict = links_of(CORPUS, Pipeline.preset("align").add("posterior", threshold=0.99))
    wanted = score(*zip(*(pair for pair in zip(strict, gold) if pair[1])), metrics=["aer"])["aer"]
    figures = results["posterior.threshold=0.99"].metrics["aer"]
    assert results["baseline"].metrics["aer"].scores == [0]
    assert figures.scores == [figures.difference.value] == [pytest.approx(wanted)]
    assert results.verdict(results["posterior.threshold=0.99"], "aer") == "worse"
    assert results.repeats(results["without ngram-lm"])
    assert "would change" in results["with characters"].error
    assert "needs source trees" in results["with structural"].error
    assert "Shaded links" in (tmp_path / "study/report.html").read_text("utf-8")
    assert "tune" not in str(results)


def test_a_test_set_joins_each_prefix_of_the_corpus(gold):
    test, rest = Corpus.from_pairs(PAIRS[:40]), Corpus.from_pairs(PAIRS[40:])
    results = Study(sizes=[10, "all"]).run_links(rest, gold[:40], test)
    small = links_of(Corpus.from_pairs(PAIRS[:50]))
    outputs = [sentence["text"] for sentence in results["baseline", 10].cells[0]["sentences"]]
    assert outputs == [line for line, wanted in zip(small, gold[:40]) if wanted]
    assert results["baseline", 160].metrics["aer"].scores == [0]


def test_refusals(gold):
    with pytest.raises(PhraseloomError, match="has 199 lines but the corpus has 200"):
        Study().plan_links(CORPUS, gold[1:])
    with pytest.raises(PhraseloomError, match="line 200: '0-99' is outside its pair"):
        Study().plan_links(CORPUS, [*gold[:-1], "0-99"])
    with pytest.raises(PhraseloomError, match="bleu judges translations"):
        Study(metrics=["bleu"]).plan_links(CORPUS, gold)
    with pytest.raises(PhraseloomError, match="aer judges links"):
        Study(metrics=["aer"]).plan(CORPUS, CORPUS, CORPUS)
    with pytest.raises(PhraseloomError, match="Corpus sizes need"):
        Study(sizes=[10]).plan_links(CORPUS, gold)
    with pytest.raises(PhraseloomError, match="With trees"):
        Study().plan_links(parsed(POSTER), gold, CORPUS)


def test_the_papers_study_and_a_saved_aligner_from_the_command_line(tmp_path):
    corpus = parsed(
        *[POSTER] * 4, ("請求 雑音/1/obl 一/1/obl 二/1/obl", "claim b/1/obl c/1/obl d/1/obl e/1/obl")
    )
    right = " ".join(f"{i}-{j}" for i, j in POSTER_LINKS)
    files = {
        "ja": "\n".join(corpus.source.lines()),
        "en": "\n".join(corpus.target.lines()),
        "ja.conllu": conllu(corpus.source_trees),
        "en.conllu": conllu(corpus.target_trees),
        "gold": "\n".join([right] * 4 + ["1-1"]),
        "terms": DICTIONARY,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    data = "ja", "en", "--source-trees", "ja.conllu", "--target-trees", "en.conllu"
    options = "--set", "dictionary-match.path=terms", "--set", "transliteration.readings=0"
    study = "--study", ROOT / "studies/nakazawa-2007.toml", "--gold", "gold", "-o", "study"
    output, _ = run("ablate", *data, *options, *study, cwd=tmp_path)
    systems = {s["name"]: s for s in json.loads((tmp_path / "study/results.json").read_bytes())["systems"]}
    assert {system["status"] for system in systems.values()} == {"done"}
    assert systems["filtering"]["runs"][0]["filtered"] == [4]
    assert systems["filtering"]["metrics"]["character-f"]["difference"] > 0
    assert "judged only on the pairs that it keeps" in output

    preset = "--pipeline", "nakazawa-2007", "--without", "substring-cooccurrence"
    links, _ = run("align", *data, *options, *preset, "--save", "saved", cwd=tmp_path)
    (tmp_path / "terms").unlink()
    assert links.splitlines() == [right] * 4 + ["0-0"]
    assert run("align", *data, "--model", "saved", cwd=tmp_path)[0] == links
    assert "Give --source-trees" in run("align", "ja", "en", "--model", "saved", cwd=tmp_path, status=1)[1]
