"""Run forged models with bounds checks on: `uv run tests/fuzz/forge.py [PLUGIN]...`. It needs `fork`.

It prints each forgery that leads a kernel out of bounds, crashes or hangs.
"""

import logging
import os
import signal
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

os.environ["NUMBA_BOUNDSCHECK"] = "1"
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from builtin import INSTALLED
from forgeries import forgeries, genuine, replace_part, use

from phraseloom import PhraseloomError
from phraseloom.modelfolder import TABLE
from phraseloom.storage import read_tree

SECONDS = 5
SKIPPED = {"spacy", "given-links"}  # One learns nothing, and the other can't be run again.
OUTCOMES = "ran", "refused", "raised", "out of bounds"


def outcome(folder, part):
    if not (child := os.fork()):
        signal.setitimer(signal.ITIMER_PROF, SECONDS)
        try:
            use(folder, part)
        except PhraseloomError:
            os._exit(1)
        except Exception as error:
            os._exit(3 if str(error) == "index is out of bounds" else 2)
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return OUTCOMES[code] if code >= 0 else signal.Signals(-code).name


def main():
    logging.disable()
    warnings.simplefilter("ignore")
    total = Counter()
    for name in sys.argv[1:] or [TABLE, *sorted({*INSTALLED} - SKIPPED)]:
        print(name, file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            folder, part = genuine(name, Path(scratch))
            use(folder, part)
            for how, tree in forgeries(read_tree(folder / part) if (folder / part).exists() else {}):
                replace_part(folder, part, tree)
                total[found := outcome(folder, part)] += 1
                if found not in OUTCOMES[:3]:
                    print(f"{name}: {how}: {found}", flush=True)
    print(dict(total))
    sys.exit(not total.keys() <= {*OUTCOMES[:3]})


if __name__ == "__main__":
    main()
