"""Race `cube` against moses2's cube pruning on one model: mean model score against CPU time, on one thread.

The model is a Moses system with text tables. moses2 runs it from its fastest form, a probing table and a
binary language model. Loading is left out on both sides.
"""

import argparse
import gzip
import json
import re
import statistics
import time
from pathlib import Path
from xml.sax.saxutils import escape

from harness import PHRASELOOM, header, row, run
from phraseloom import Model

ESCAPES = {"|": "&#124;", "[": "&#91;", "]": "&#93;", "'": "&apos;", '"': "&quot;"}


def binarise(ini: Path, moses: Path, work: Path) -> None:
    """Write `binary.ini`, which names binary forms of the tables that `ini` names."""
    text = ini.read_text()
    table, reordering, lm = (
        re.search(rf"^{feature} .*path=(\S+).*", text, re.MULTILINE)
        for feature in ("PhraseDictionaryMemory", "LexicalReordering", "KENLM")
    )
    with gzip.open(ini.parent / table[1]) as pairs, gzip.open(ini.parent / reordering[1]) as orders:
        joined = (
            b"%s {{LexRO %s}}\n" % (a.rstrip(), b.split(b" ||| ")[2].strip()) for a, b in zip(pairs, orders)
        )
        with (work / "table").open("wb") as file:
            file.writelines(joined)
    width = re.search(r"num-features=(\d+)", reordering[0])[1]
    options = "--num-scores", 4, "--num-lex-scores", width, "--log-prob", "--input-pt", "table"
    run(moses / "bin/CreateProbingPT", *options, "--output-dir", "table.bin", work=work)
    (work / "table").unlink()
    run("build_binary", ini.parent / lm[1], "lm.bin", work=work)
    text = text.replace("PhraseDictionaryMemory", "ProbingPT").replace(f"path={table[1]}", "path=table.bin")
    text = text.replace(f"path={reordering[1]}", "property-index=0").replace(f"path={lm[1]}", "path=lm.bin")
    (work / "binary.ini").write_text(text)


def moses2(moses: Path, lines: list[str], pop_limit: int, repeats: int, work: Path) -> tuple[float, float]:
    command = (
        moses / "bin/moses2",
        "-f",
        "binary.ini",
        "-search-algorithm",
        1,
        "-cbp",
        pop_limit,
        "-threads",
        1,
    )
    text = "".join(escape(line, ESCAPES) + "\n" for line in lines)
    loading = min(run(*command, work=work).cpu_seconds for _ in range(repeats))
    runs = [run(*command, "-output-hypo-score", stdin=text, work=work) for _ in range(repeats)]
    scores = [float(line.split()[0]) for line in runs[0].output.splitlines()]
    return min(done.cpu_seconds for done in runs) - loading, statistics.fmean(scores)


def cube(model: Model, lines: list[str], beam: int, repeats: int) -> tuple[float, float]:
    model, seconds = model.using(model.pipeline.set("cube", beam=beam)), []
    for _ in range(repeats):
        started = time.process_time()
        scores = [best.score for (best,) in model.translations(lines, jobs=1)]
        seconds.append(time.process_time() - started)
    return min(seconds), statistics.fmean(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ini", type=Path, help="the system's moses.ini")
    parser.add_argument("text", type=Path, help="tokenised text to translate")
    parser.add_argument("--moses", type=Path, required=True, help="a Moses build; build_binary is on PATH")
    parser.add_argument(
        "--work", type=Path, required=True, help="keeps both forms of the model, and results.json"
    )
    parser.add_argument("--pop-limits", type=int, nargs="*", default=[10, 100, 1000])
    parser.add_argument(
        "--beams", type=int, nargs="*", default=[3, 5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 320]
    )
    parser.add_argument("--repeats", type=int, default=2, help="the fastest of this many runs counts")
    given = parser.parse_args()
    ini, work, lines = given.ini.resolve(), given.work.resolve(), given.text.read_text("utf-8").splitlines()
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "binary.ini").exists():
        binarise(ini, given.moses, work)
    if not (work / "model").exists():
        run(*PHRASELOOM, "import", ini, "-o", "model", work=work)
    model = Model.load(work / "model")
    model.translate(lines[:10])

    theirs = {limit: moses2(given.moses, lines, limit, given.repeats, work) for limit in given.pop_limits}
    ours = {beam: cube(model, lines, beam, given.repeats) for beam in given.beams}
    (work / "results.json").write_text(json.dumps({"moses2": theirs, "cube": ours}))
    header("search", "CPU s", "mean model score", "the first beam to reach it", "times as fast")
    for beam, (seconds, score) in ours.items():
        row(f"cube, beam {beam}", f"{seconds:.3f}", f"{score:.4f}", "", "")
    for limit, (seconds, score) in theirs.items():
        beam = next((beam for beam in ours if ours[beam][1] >= score - 1e-4), None)
        row(
            f"moses2, pop limit {limit}",
            seconds,
            f"{score:.4f}",
            beam or "none",
            seconds / ours[beam][0] if beam else "",
        )


if __name__ == "__main__":
    main()
