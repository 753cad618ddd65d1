import re
import subprocess

import pytest

from commands import COMMAND, run
from phraseloom import Corpus, Pipeline, WordAligner
from phraseloom.api import Links
from phraseloom.cli.demo import phrasebook

PAIRS = phrasebook("train")


def write(path, lines):
    path.write_text("".join(line + "\n" for line in lines), "utf-8")


def parse(line):
    return [tuple(map(int, link.split("-"))) for link in line.split()]


@pytest.fixture(scope="module")
def aligner():
    return WordAligner.train(Corpus.from_pairs(PAIRS), cache=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, aligner):
    folder = tmp_path_factory.mktemp("align")
    aligner.save(folder / "saved")
    write(folder / "es", [source for source, _ in PAIRS])
    write(folder / "en", [target for _, target in PAIRS])
    write(folder / "three", ["a", "b", "c"])
    write(folder / "glued", ["mi casa ||| my house", "mi casa||| my house"])
    return folder


def test_pairs_that_cant_be_aligned_keep_their_lines_and_change_no_other(folder, aligner):
    odd = ["", "casa |||", "<range> ||| house", "a " * 1500 + "||| b"]
    text = "\r\n".join([*odd, *(" ||| ".join(pair) for pair in PAIRS)])
    output, notices = run("align", "-", "--blank", "<range>", "--scores", "--no-cache", stdin=text)
    rows = [line.split("\t") for line in output.splitlines()]
    assert rows[:4] == [["", "-100.0000"]] * 4
    assert [parse(links) for links, _ in rows[4:]] == [aligner.trained_on.links[n] for n in range(len(PAIRS))]
    assert "3 pairs with an empty side" in notices
    assert "(--max-length): line 4" in notices


def test_a_saved_aligner_gives_the_same_links_one_pair_at_a_time(folder, aligner):
    output, _ = run("align", "es", "en", "--model", "saved", cwd=folder)
    loaded = WordAligner.load(folder / "saved")
    assert list(map(parse, output.splitlines())) == [loaded.align(*pair) for pair in PAIRS]
    assert loaded.align("la maleta roja", "the red suitcase") == [(0, 0), (1, 2), (2, 1)]
    assert loaded.align("Zaragoza 1492", "Zaragoza 1492") == [(0, 0), (1, 1)]
    assert loaded.align("", "house") == []


def test_a_pipe_gets_each_direction_at_once(folder):
    arguments = "align", "-", "--model", folder / "saved", "--direction", "reverse", "--link-scores"
    with subprocess.Popen(
        [*COMMAND, *arguments], bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdin.write(b"la maleta ||| the suitcase\n")
        assert re.fullmatch(rb"0-0:[01]\.\d{3} 1-1:[01]\.\d{3}\n", process.stdout.readline())
        process.stdin.close()


@pytest.mark.parametrize("plugin", ["agreement-hmm", "ibm1"])
def test_priors_settle_what_the_corpus_cant(plugin):
    corpus, crossed = Corpus.from_pairs([("uno dos", "p q")]), [(0, 1), (1, 0)]
    for prior in (
        {"dictionary": [("uno", "q"), ("dos", "p"), ("no", "such")]},
        {"known_links": Links.from_pairs([crossed])},
    ):
        assert WordAligner.train(corpus, Pipeline([plugin]), **prior).trained_on.links[0] == crossed


def test_the_page_keeps_text_as_text(folder):
    write(folder / "gold", ["0-0 1?1"])
    line = '<script>alert(1)</script> "maleta ||| <b> suitcase\n'
    for _ in range(2):
        run("align", "-", "--model", "saved", "--html", "page.html", "--gold", "gold", stdin=line, cwd=folder)
    page = (folder / "page.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search('<script|<b>|"maleta', page)
    assert len(re.findall(r'<td class="[^"]*(sure|possible)', page)) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("glued", "glued, line 2: expected `source ||| target`"),
        ("es three --model saved", f"es has {len(PAIRS)} lines but three has 3"),
        ("three en --model saved", f"three has 3 lines but en has {len(PAIRS)}"),
        ("es en --save en", "won't be replaced"),
        ("es en --html en", "won't be replaced"),
        ("es en --with cube", "takes no part"),
        ("es en --with numeral-match", "takes no part in alignment by agreement-hmm"),
        ("es en --model saved --with ibm1", "only its symmetriser"),
        ("es en --dictionary three", "three, line 1: expected a term, a tab"),
    ],
)
def test_errors_are_one_line(folder, arguments, message):
    _, error = run("align", *arguments.split(), status=1, cwd=folder)
    assert error.count("\n") == 1
    assert message in error


def test_a_translation_models_links_count_words(phrasebook_model, tmp_path):
    phrasebook_model.save(tmp_path / "model")
    aligner = WordAligner.load(tmp_path / "model")
    assert aligner.align("¿Dónde está la maleta?", "Where is the suitcase?") == [(n, n) for n in range(4)]
    assert aligner.align("la maleta roja", "the red suitcase") == [(0, 0), (1, 2), (2, 1)]


def test_a_stream_gives_one_notice(aligner, caplog):
    blocks = [Corpus.from_pairs([("la", "the"), ("", "a")])] * 7
    assert len(list(aligner.stream(blocks))) == 7
    assert caplog.messages == ["Left out 7 pairs with an empty side: lines 2, 4, 6, 8, 10, ..."]


def test_a_saved_aligner_reports_unequal_files_before_any_link(folder):
    write(folder / "longer", ["a", "b", "c", "d"])
    output, error = run("align", "three", "longer", "--model", "saved", cwd=folder, status=1)
    assert not output
    assert "three has 3 lines but longer has 4" in error
