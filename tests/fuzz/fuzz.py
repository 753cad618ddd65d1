"""Fuzz a reader with Atheris: `uv run --group fuzz tests/fuzz/fuzz.py NAME --seconds 600`.

Kernels run with bounds checks. An input that gives anything but a result or a `PhraseloomError` is saved in
FOLDER/NAME/failures, and the run goes on. The next run takes up the inputs that this one found.
"""

import argparse
import gc
import json
import logging
import os
import random
import re
import sys
import tempfile
import time
import traceback
import types
import warnings
from functools import partial
from pathlib import Path

os.environ["NUMBA_BOUNDSCHECK"] = "1"
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import atheris

from phraseloom import PhraseloomError
from phraseloom.kernel import Kernel
from samples import SAMPLES, TOKENS, Sample, mutated

SLOW = 2.0
"""CPU seconds. An input that takes longer is a failure."""


class Run:
    def __init__(self, sample: Sample, folder: Path, seconds: float) -> None:
        self.sample, self.folder, self.seconds = sample, folder, seconds
        self.scratch = tempfile.TemporaryDirectory()
        self.path = sample.write(Path(self.scratch.name))
        sample.read(self.path)  # Compiling is not fuzzing.
        self.started = time.process_time()
        self.executions = self.accepted = 0
        self.failures: set[str] = set()

    def __call__(self, data: bytes) -> None:
        self.path.write_bytes(data)
        started = time.process_time()
        try:
            self.sample.read(self.path)
            self.accepted += 1
        except PhraseloomError:
            pass
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            self.fail(f"{type(error).__name__}-{Path(place.filename).stem}-{place.name}", data)
        self.executions += 1
        if (now := time.process_time()) - started > SLOW:
            self.fail("slow", data)
        if now - self.started >= self.seconds:
            self.finish(now - self.started)

    def fail(self, kind: str, data: bytes) -> None:
        if (kind := re.sub(r"[^\w-]", "", kind)) not in self.failures:
            self.failures.add(kind)
            (self.folder / "failures" / kind).write_bytes(data)
            (self.folder / "failures" / f"{kind}.log").write_text(traceback.format_exc(), "utf-8")

    def finish(self, seconds: float) -> None:
        counts = {"executions": self.executions, "accepted": self.accepted, "failures": sorted(self.failures)}
        print(
            json.dumps({"reader": self.folder.name, "cpu_seconds": round(seconds, 1), **counts}), flush=True
        )
        self.scratch.cleanup()
        os._exit(bool(self.failures))  # libFuzzer knows only the wall clock.


def mutate(valid: str, data: bytes, most: int, seed: int) -> bytes:
    """Mostly change whole words and lines, since changing bytes seldom gets past the syntax."""
    draw = random.Random(seed)
    if draw.random() < 0.3:
        data = atheris.Mutate(data, most)
        return data if draw.random() < 0.2 else data.decode(errors="ignore").replace("\0", "").encode()
    text = mutated(valid, draw) if draw.random() < 0.3 else data.decode(errors="ignore")
    return mutated(text, draw).encode()[:most]


def instrument(modules: str) -> None:
    """Trace the Python functions of some modules. Kernels keep their code, which numba reads."""
    objects = gc.get_objects()
    kernels = {found.py_func for found in objects if type(found) is Kernel}
    for found in objects:
        is_plain = type(found) is types.FunctionType and found not in kernels
        if is_plain and re.fullmatch(rf"phraseloom\.(.*\.)?({modules})", found.__module__ or ""):
            atheris.instrument_func(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SAMPLES)
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time")
    parser.add_argument("--folder", type=Path, default=Path("build/fuzz"))
    arguments = parser.parse_args()
    sample, folder = SAMPLES[arguments.name], arguments.folder / arguments.name
    for part in "inputs", "failures":
        (folder / part).mkdir(parents=True, exist_ok=True)
    (folder / "inputs" / "sample").write_bytes(sample.text.encode())
    entries = ("".join(f"\\x{byte:02x}" for byte in token.encode()) for token in TOKENS)
    (folder / "tokens").write_text("".join(f'"{entry}"\n' for entry in entries))

    logging.disable()
    run = Run(sample, folder, arguments.seconds)
    warnings.simplefilter("error", RuntimeWarning)  # NumPy's overflows and NaNs.
    instrument(sample.modules)
    flags = f"-dict={folder}/tokens", f"-artifact_prefix={folder}/failures/", "-max_len=4096", "-verbosity=0"
    atheris.Setup(
        [sys.argv[0], str(folder / "inputs"), *flags], run, custom_mutator=partial(mutate, sample.text)
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main()
