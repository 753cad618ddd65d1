"""Try each stated limit, at it and just beyond, with 2 GiB of address space and 10 CPU seconds (Linux).

python benchmarks/limits.py [NAME]...

Run it twice if kernels must be compiled, which counts against the cap.
"""

import csv
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import chdir
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from phraseloom import Corpus, Pipeline, limits
from phraseloom.cli.demo import phrasebook
from phraseloom.model import LONGEST_NBEST

BYTES, SECONDS = 2 << 30, 10
PAIRS = phrasebook("train")
LENGTH_BOUND = "diagonal", "hmm", "ibm3", "ibm4", "ibm5", "flow-network", "isa-links", "joint-phrases"
"""Plugins besides the default's that work on every cell of a pair."""
BOOK = "".join(f"{source}\t{target}\n" for source, target in PAIRS)


def file(name: str, text: str) -> str:
    Path(name).write_text(text, "utf-8")
    return name


def words(count: int, side: int = 0) -> str:
    return " ".join(islice(cycle(" ".join(pair[side] for pair in PAIRS).split()), count))


def command(*arguments: str) -> list[str]:
    return ["-m", "phraseloom", *arguments, "--jobs", "1"]


def translate(line: str, *flags: str, model: str = "model") -> list[str]:
    return command("translate", model, file("input", f"{line}\n"), *flags)


def train(extra: str, *flags: str) -> list[str]:
    return command("train", file("pairs.tsv", BOOK + extra), "-o", "trained", "--no-cache", *flags)


def glossary(term: str) -> list[str]:
    return ["--with", "glossary", "--set", "glossary.path=" + file("terms.tsv", f"{term}\t{term}\n")]


def long_pair(size: int, flags: Sequence[str] = ()) -> list[str]:
    return train(f"{words(size)}\t{words(size, 1)}\n", "--tokenized", "--max-length", "10000", *flags)


def memory(segment: str) -> str:
    sides = "".join(f'<tuv xml:lang="{language}"><seg>{segment}</seg></tuv>' for language in ("es", "en"))
    return file("a.tmx", f"<tmx><body><tu>{sides}</tu></body></tmx>")


def reading(*paths: str) -> list[str]:
    return ["-c", f"import phraseloom; phraseloom.Corpus.read(*{paths})"]


def tree(size: int, head: Callable[[int], int]) -> str:
    rows = enumerate(words(size).split(), 1)
    return file("trees", "".join(f"{n}\t{word}\t_\tX\t_\t_\t{head(n)}\tdep\t_\t_\n" for n, word in rows))


def searched(size: int, head: Callable[[int], int]) -> list[str]:
    return translate(words(size), "--source-trees", tree(size, head), model="syntax")


def balanced(size: int, word: int) -> int:
    """The head of a word in a balanced binary tree."""
    while (low := word & -word) * 2 <= size:
        if (word := (word - low) | 2 * low) <= size:
            return word
    return 0


def read_tree(path: str, line: str) -> list[str]:
    return ["-c", f"import phraseloom; phraseloom.read_trees('{path}', [{line!r}])"]


def vocabulary(size: int) -> list[str]:
    lines = (" ".join(map(hex, range(start, min(start + 20, size)))) for start in range(0, size, 20))
    file("source", "".join(f"{line}\n" for line in lines))
    file("target", "a\n" * len(range(0, size, 20)))
    return reading("source", "target")


CASES: dict[str, tuple[int, Callable[[int], list[str]]]] = {
    "line": (limits.LONGEST_LINE, lambda n: translate(words(n // 3)[:n])),
    "line-one-word": (limits.LONGEST_LINE, lambda n: translate("a" * n)),
    "line-in-training": (limits.LONGEST_LINE, lambda n: train(f"a\t{words(n // 3)[: n - 2]}\n")),
    "line-in-check": (
        limits.LONGEST_LINE,
        lambda n: command("check", file("a.tsv", f"{BOOK}a\t{'b' * (n - 2)}")),
    ),
    "line-tmx": (limits.LONGEST_LINE, lambda n: reading(memory("a" * n))),
    "csv-cell": (csv.field_size_limit(), lambda n: reading(file("a.csv", f"a,{'b' * n}\n"))),
    "pair": (limits.LONGEST_PAIR, long_pair),
    **{
        f"pair-{name}": (limits.LONGEST_PAIR, partial(long_pair, flags=["--with", name]))
        for name in LENGTH_BOUND
    },
    "tree-depth": (limits.DEEPEST_TREE, lambda n: searched(n, lambda word: word - 1)),
    "tree-depth-penn": (
        limits.DEEPEST_TREE,
        lambda n: read_tree(file("t", "(X el " * n + ")" * n), "el " * n),
    ),
    "tree-words": (limits.LARGEST_TREE, lambda n: read_tree(tree(n, lambda word: word // 2), words(n))),
    "tree-searched": (limits.LONGEST_SEARCHED_TREE, lambda n: searched(n, partial(balanced, n))),
    "tree-searched-flat": (
        limits.LONGEST_SEARCHED_TREE,
        lambda n: searched(n, lambda word: min(word - 1, 1)),
    ),
    "phrase": (
        limits.LONGEST_PHRASE,
        lambda n: train(
            f"{words(n)}\t{words(n, 1)}\n",
            *("--tokenized", "--max-length", f"{n}", "--set", f"consistent-phrases.max_length={n}"),
        ),
    ),
    "phrase-glossary": (limits.LONGEST_PHRASE, lambda n: translate(words(10 * n), *glossary(words(n)))),
    "phrase-dictionary": (
        limits.LONGEST_PHRASE,
        lambda n: command(
            "align", file("a.tsv", BOOK), "--dictionary", file("d", f"{words(n)}\t{words(n, 1)}")
        ),
    ),
    "vocabulary": (limits.LARGEST_VOCABULARY, vocabulary),
    "nbest": (LONGEST_NBEST, lambda n: translate(words(12), "--nbest", f"{n}")),
    "order": (10, lambda n: train("", "--set", f"ngram-lm.order={n}")),
}


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


def run(arguments: list[str]) -> str:
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with Path("errors").open("w") as errors:
        process = subprocess.Popen(
            [sys.executable, *arguments],
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env=environment,
            preexec_fn=cap,
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    said = Path("errors").read_text("utf-8").strip().rpartition("\n")[2]
    outcome = "done" if status == 0 else "killed" if process.returncode < 0 else said
    return f"{usage.ru_utime + usage.ru_stime:4.1f} s {usage.ru_maxrss >> 10:5} MiB  {outcome}"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        corpus = Corpus.from_pairs(PAIRS)
        Pipeline.preset().train(corpus, jobs=1).save("model")
        syntax = Pipeline.preset().tokenized().add("ist-itg")
        flat = "".join(f"(X {source})\n" for source, _ in PAIRS)
        syntax.train(corpus.with_trees(file("trees", flat)), jobs=1).save("syntax")
        for name in sys.argv[1:] or CASES:
            limit, case = CASES[name]
            for size in limit, limit + 1:
                print(f"{name:18}{size:12,}  {run(case(size))}", flush=True)


if __name__ == "__main__":
    main()
