"""Words a CPU second, on one thread: a model through `translate`, and moses2 at a pop limit of 10.

Both translate the text several times over, and the time that each takes on one line is left out.
"""

import argparse
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

from harness import PHRASELOOM, header, row, run
from search import ESCAPES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("ini", type=Path, help="a tuned Moses system with binary tables")
    parser.add_argument("text", type=Path, help="tokenised text to translate")
    parser.add_argument("--moses", type=Path, required=True, help="a Moses build")
    parser.add_argument("--copies", type=int, default=10)
    given = parser.parse_args()
    text = given.text.read_text("utf-8") * given.copies
    ours = *PHRASELOOM, "translate", given.model.resolve(), "--jobs", 1
    theirs = given.moses / "bin/moses2", "-f", given.ini.resolve(), "-cbp", 10, "-threads", 1

    def rate(command: tuple[object, ...], text: str, work: Path) -> int:
        loading, whole = (
            min(run(*command, stdin=part, work=work).cpu_seconds for _ in range(2))
            for part in (text.partition("\n")[0], text)
        )
        return round(len(text.split()) / (whole - loading))

    with tempfile.TemporaryDirectory() as folder:
        rates = rate(ours, text, Path(folder)), rate(theirs, escape(text, ESCAPES), Path(folder))
    header("phraseloom", "moses2", "times as fast")
    row(*rates, rates[0] / rates[1])


if __name__ == "__main__":
    main()
