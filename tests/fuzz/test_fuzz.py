"""A short, seeded run for every reader. `fuzz.py` makes the long ones."""

import json
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from random import Random

import pytest

from phraseloom import PhraseloomError
from samples import SAMPLES, mutated
from support import ROOT


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_mutated_file_is_read_or_refused(name, tmp_path):
    sample, draw, read = SAMPLES[name], Random(0), 0
    for _ in range(100):
        path = sample.write(tmp_path, mutated(sample.text, draw)[:4096].encode())
        with suppress(PhraseloomError):
            sample.read(path)
            read += 1
    assert read > 0


@pytest.mark.skipif(not find_spec("atheris"), reason="needs the dependency group `fuzz`")
def test_the_fuzzer_runs(tmp_path):
    command = [sys.executable, ROOT / "tests/fuzz/fuzz.py", "links", "--seconds", "1", "--folder", tmp_path]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert result["executions"] > result["accepted"] > 0
