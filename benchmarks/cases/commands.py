"""Cases for the command line, each followed by its peers. Times include starting the program."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.sax.saxutils import escape

from cases import Case, UnavailableError, Watch, unseen
from cases.samples import Sample
from harness import PHRASELOOM, run
from search import ESCAPES, binarise

_Work = Callable[[Sample, Watch], object]


def _ours(
    name: str,
    pairs: int,
    arguments: Callable[[Sample], list[object]],
    corpus: str = "hansards",
    **peers: _Work,
) -> Iterator[Case]:
    """`name` is the start of the command, and then any remark after a colon."""
    words = name.partition(":")[0].split()

    def work(sample: Sample, watch: Watch) -> None:
        jobs = ["--jobs", watch.jobs] * (words[0] in _THREADED)
        watch.phraseloom(*words, *arguments(sample), *jobs, *["--no-cache"] * (words[0] in _CACHED))

    yield (ours := Case(f"phraseloom {name}", work, corpus, pairs, is_program=True))
    for peer, their_work in peers.items():
        yield ours._replace(name=peer, work=their_work, peer_of=ours.name)


_CACHED = "train", "align", "ablate"
_THREADED = *_CACHED, "tune", "translate", "check", "import"
_MOSES_SHARE = 0.25  # Making its binary tables is slow.


def _first_demo(_: Sample, watch: Watch) -> None:
    watch.phraseloom("demo", PHRASELOOM_CACHE=str(watch.folder))


def _scored(sample: Sample) -> list[object]:
    return [sample.file("outputs", sample.outputs), sample.column("target")]


def _directions(sample: Sample) -> list[object]:
    settings = (("--set", f"given-links.{way}={sample.links(way)}") for way in ("forward", "reverse"))
    return [*sample.files, "--with", "grow-diag-final-and", *(word for pair in settings for word in pair)]


def _study(sample: Sample) -> list[object]:
    size = max(len(sample.rows) // 20, 10)
    held_out = sample.samples.of(sample.name, unseen(2 * size)).rows
    dev, test = (
        sample.file(name, (" ||| ".join(row[:2]) for row in rows))
        for name, rows in (("dev", held_out[:size]), ("test", held_out[size:]))
    )
    return [*sample.files, "--dev", dev, "--test", test, "--toggle", "lexical-weighting", "-o", "study"]


def _with_cues(sample: Sample) -> list[object]:
    sample.training().untuned(sample.pipeline.add("modality-llr")).save(path := sample.folder / "cues")
    return [path]


def _like_moses(sample: Sample) -> list[object]:
    return [sample.training(_MOSES_SHARE).exportable_model, sample.column("source")]


def _fast_align(sample: Sample, watch: Watch) -> None:
    for direction in [], ["-r"]:
        watch.program("fast_align", "-i", sample.pairs_file, "-d", "-o", "-v", *direction)


def _eflomal(sample: Sample, watch: Watch) -> None:
    watch.program("eflomal-align", "-i", sample.pairs_file, "-f", "forward", "-r", "reverse")


def _atools(sample: Sample, watch: Watch) -> None:
    forward, reverse = sample.links("forward"), sample.links("reverse")
    watch.program("atools", "-i", forward, "-j", reverse, "-c", "grow-diag-final-and")


def _sacrebleu(sample: Sample, watch: Watch) -> None:
    outputs, references = _scored(sample)
    watch.program("sacrebleu", references, "-i", outputs, "-m", "bleu", "chrf", "--force")


def _lmplz(sample: Sample, watch: Watch) -> None:
    order = sample.pipeline.to_dict()["ngram-lm"]["order"]
    options = "-o", order, "-S", "200M", "-T", watch.folder, "--discount_fallback"
    watch.program("lmplz", *options, "--text", sample.column("target"), "--arpa", "lm.arpa")


def _moses2(sample: Sample, watch: Watch) -> None:
    """From its binary tables, with a pop limit of 100. `search.py` compares the two at equal scores."""
    moses, training = sample.samples.moses, sample.training(_MOSES_SHARE)
    folder = training.folder
    if not (moses / "bin/moses2").exists() or not shutil.which("build_binary"):
        raise UnavailableError("moses2 or build_binary is not installed")
    if not (folder / "binary.ini").exists():
        binarise(training.moses_ini, moses, folder)
    for name in "table.bin", "lm.bin":
        (watch.folder / name).symlink_to(folder / name)
    text = "".join(escape(line, ESCAPES) + "\n" for line in sample.sources)
    options = "-cbp", 100, "-threads", watch.jobs
    watch.program(moses / "bin/moses2", "-f", folder / "binary.ini", *options, stdin=text)


def cases() -> Iterator[Case]:
    def model(sample: Sample) -> Path:
        return sample.training().saved_model

    yield from _ours("--help", 0, lambda _: [])
    yield from _ours("plugins", 0, lambda _: [])
    yield from _ours("new-plugin", 0, lambda _: ["my-feature"])
    yield Case("phraseloom demo: the first, which compiles", _first_demo, is_program=True)
    yield from _ours("demo", 0, lambda _: [])
    yield from _ours("train", 10_000, lambda s: [*s.files, "-o", "model"], "tatoeba")
    yield from _ours("tune", unseen(200), lambda s: [model(s), *s.files, "-o", "model"])
    yield from _ours("translate: one sentence", 0, lambda s: [model(s), s.file("one", s.sources[:1])])
    yield from _ours("translate", unseen(1000), lambda s: [model(s), s.column("source")])
    yield from _ours("translate: the moses preset", unseen(1000), _like_moses, moses2=_moses2)
    yield from _ours("translate --nbest 100", unseen(200), lambda s: [model(s), s.column("source")])
    yield from _ours("explain", 0, lambda s: [model(s), s.sources[0]])
    yield from _ours("align", 10_000, lambda s: [*s.files], eflomal=_eflomal)
    yield from _ours("align --with diagonal", 10_000, lambda s: [*s.files], fast_align=_fast_align)
    yield from _ours("align --with given-links", 20_000, _directions, atools=_atools)
    yield from _ours("align --model", unseen(20_000), lambda s: [s.training().saved_aligner, *s.files])
    yield from _ours("score", 5000, _scored, sacrebleu=_sacrebleu)
    yield from _ours("check", 10_000, lambda s: [*s.files])
    yield from _ours("ablate --seeds 2", 2000, _study, "tatoeba")
    yield from _ours("cues", 0, _with_cues, "tatoeba")
    yield from _ours("export --format moses", 5000, lambda s: [s.exportable_model, "-o", "moses"])
    yield from _ours("import", 5000, lambda s: [s.moses_ini, "-o", "model"])


LMPLZ = Case("lmplz", _lmplz, pairs=20_000, is_program=True, peer_of="ngram-lm: train")


def without_case(work: Path) -> list[str]:
    listed = run(*PHRASELOOM, "--help", work=work).output.partition("Commands:")[2]
    timed = {case.name.split()[1].rstrip(":") for case in cases() if not case.peer_of}
    return [f"phraseloom {name}" for name in re.findall(r"^  (\S+)", listed, re.M) if name not in timed]
