import json
from itertools import product
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from commands import run
from phraseloom import Corpus
from phraseloom.api import Text
from phraseloom.plugins.checking import tracking
from phraseloom.plugins.checking.findings import Slip, check
from support import DATA


def cipher(size, seed=0):
    """Sentences of eight words, and their translations, so that only the words can show what belongs."""
    draw = Random(seed)
    sentences = [draw.sample(range(100, 400), 8) for _ in range(size)]
    return [[" ".join(f"{side}{word}" for word in words) for words in sentences] for side in "st"]


def varied(size, seed=0):
    """The same, of any length."""
    draw, lengths = Random(seed), Random(seed).choices(range(3, 9), k=size)
    sentences = [draw.sample(range(100, 400), length) for length in lengths]
    return [[" ".join(f"{side}{word}" for word in words) for words in sentences] for side in "st"]


def findings(source, target, **options):
    return check(Text.from_lines(source), Text.from_lines(target), jobs=1, **options)


def test_a_clean_corpus_has_no_findings():
    found = findings(*varied(500))
    assert found.in_step
    assert not any(found[2:])


def test_faulty_pairs_are_named_by_line():
    source, target = varied(300)
    source[4], target[9] = "", " "
    source[19], target[19] = "a " * 31, "b " * 31
    source[29], target[29] = "s101", " ".join(target[40:44])
    target[39] = source[39].upper()
    source[49] = target[49] = "12 + 3"
    source[59], target[59] = source[0], target[0]
    assert findings(source, target, max_length=30)[2:] == ([], [], [5, 10], [20], [30], [40], [60])


def test_slips_that_cancel_out_are_found_by_words_alone():
    source, target = cipher(1000)
    del target[700], source[800]
    assert findings(source, target).slips == [Slip(701, 701, 1, 0, -1), Slip(801, 800, 0, 1, 0)]


@pytest.mark.parametrize(("start", "lost"), [(0, 1), (5, 1), (400, 3), (300, 400), (990, 10)])
def test_lost_lines_are_found_on_either_side(start, lost):
    source, target = varied(1000)
    del target[start : start + lost]
    assert findings(source, target).slips == [Slip(start + 1, start + 1, lost, 0, -lost)]
    assert findings(target, source).slips == [Slip(start + 1, start + 1, 0, lost, lost)]


def test_blocks_that_changed_places():
    source, target = varied(1200)
    target[400:800] = target[600:800] + target[400:600]
    slips = findings(source, target).slips
    assert [(slip.source_line, slip.offset) for slip in slips] == [(401, 200), (601, -200), (801, 0)]


def test_a_run_of_unrelated_lines_is_no_slip():
    source, target = varied(1000)
    target[500:550] = varied(50, seed=1)[1]
    found = findings(source, target)
    assert found.in_step
    assert len({*found.unrelated} ^ {*range(501, 551)}) <= 2


def test_a_corpus_sorted_by_length_is_in_step():
    pairs = sorted(zip(*varied(1000)), key=lambda pair: len(pair[0]))
    assert findings(*zip(*pairs)).in_step


def test_unrelated_files_dont_vouch_for_themselves():
    found = findings(varied(1000)[0], varied(1000, seed=1)[1])
    assert found.in_step
    assert len(found.unrelated) > 800


def test_a_file_that_was_cut_short():
    source, target = varied(2000)
    assert findings(source, target[:600]).slips == [Slip(601, 601, 1400, 0, -1400)]


@given(*[st.lists(st.sampled_from(["", "a", "a b", "b c d e", "1", "日本"]), max_size=30)] * 2)
def test_slips_account_for_the_difference_in_length(source, target):
    found = findings(source, target)
    assert sum(slip.target_skipped - slip.source_skipped for slip in found.slips) == len(target) - len(source)
    assert all(1 <= line <= len(source) for lines in found[3:] for line in lines)
    assert all(1 <= slip.source_line <= len(source) + 1 and slip.target_line >= 1 for slip in found.slips)


def test_the_best_path_equals_brute_force():
    scores = np.random.default_rng(0).normal(0, 15, (6, 3))
    paths, best = np.zeros(3, tracking._PATH), np.zeros(7, tracking._PATH)
    paths["score"] = -np.inf, 0, -np.inf
    tracking._extend(scores, np.arange(3), np.int64(0), paths, best)

    def total(states):
        changes = [new for old, new in zip((1, *states), states) if old != new]
        return scores[range(6), states].sum() - sum(
            tracking._CHANGE if s else tracking._LOSS for s in changes
        )

    assert best["score"][-1] == pytest.approx(max(map(total, product(range(3), repeat=6))))


def test_the_command(tmp_path):
    source, target = varied(400)
    (tmp_path / "a.tsv").write_text("".join(map("{}\t{}\n".format, source, target)) + "<range>\tb\n")
    output, notices = run("check", "a.tsv", "--blank", "<range>", cwd=tmp_path)
    assert (output, notices.replace("Compiling for this machine. Later runs reuse the result.\n", "")) == (
        "401 pairs, in step.\n1 pair with an empty side: line 401\n",
        "",
    )
    target.insert(100, "")
    (tmp_path / "es").write_text("\n".join(source))
    (tmp_path / "en").write_text("\n".join(target))
    assert run("check", "es", "en", cwd=tmp_path, status=1)[0].splitlines() == [
        "es has 400 lines but en has 401.",
        "Slip at line 101: en has 1 line more than es. Then line 101 goes with line 102 of en.",
        f"    es:101: {source[100]}",
        "    en:101: (empty)",
    ]
    found = json.loads(run("check", "es", "en", "--json", cwd=tmp_path, status=1)[0])
    assert (found["in_step"], found["slips"]) == (False, [Slip(101, 101, 0, 1, 1)._asdict()])


@pytest.mark.shared
def test_raw_japanese():
    corpus = Corpus.read(DATA / "kyoto/raw/dev.ja", DATA / "kyoto/raw/dev.en")
    source, target = corpus.source.lines(), corpus.target.lines()
    assert findings(source, target).in_step
    del source[500]
    (slip,) = findings(source, target).slips
    assert abs(slip.source_line - 501) <= 2
