import os
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest

from phraseloom import kernelcache
from phraseloom.api import kernel
from phraseloom.fingerprint import digest, function_digest

CALLER = "from phraseloom.api import kernel\nfrom callee import f\n@kernel\ndef g(): return f()\n"
CALLEE = "from phraseloom.api import kernel\nN = {}\n@kernel\ndef f(): return N\n"


def run(folder, cache):
    program = "import logging, caller; logging.basicConfig(level='INFO'); print(caller.g())"
    environment = os.environ | {"PHRASELOOM_CACHE": str(cache)}
    done = subprocess.run(
        [sys.executable, "-Bc", program], cwd=folder, env=environment, capture_output=True, check=True
    )
    return int(done.stdout), b"Compiling" in done.stderr


def test_kernels_are_cached_until_a_callee_in_another_file_changes(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    assert run(tmp_path, tmp_path / "cache") == (1, True)
    assert run(tmp_path, tmp_path / "cache") == (1, False)
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    assert run(tmp_path, tmp_path / "cache") == (2, True)
    assert run(tmp_path, tmp_path / "caller.py" / "not-writable") == (2, True)


def test_a_cached_kernel_runs_without_the_imports_that_compiling_needs(tmp_path):
    (tmp_path / "caller.py").write_text(
        "import sys, numpy as np\nfrom phraseloom.api import kernel\n"
        "@kernel(allocates=True)\ndef f(word): return len(np.empty(3)) + (hash(word) == hash(word + ''))\n"
        "def g(): return f('a') * 10 + ('numba.np.arraymath' in sys.modules)\n"
    )
    assert run(tmp_path, tmp_path / "cache") == (41, True)
    assert run(tmp_path, tmp_path / "cache") == (40, False)


def half(number):
    return number / 2


def compiles(argument):
    """Whether a run that starts now has to compile. Its result must be right either way."""
    fresh = kernel(half)
    assert fresh(argument) == argument / 2
    return bool(fresh.dispatcher.stats.cache_misses)


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    monkeypatch.setenv("PHRASELOOM_CACHE", str(tmp_path))
    return tmp_path / "kernels"


def test_damaged_machine_code_is_compiled_again(kernels):
    assert compiles(3)
    (file,) = filter(Path.is_file, kernels.rglob("*"))
    whole = file.read_bytes()
    place = whole.index(b"half", len(whole) // 4)
    for damaged in b"", whole[:-9], whole[:place] + b"calf" + whole[place + 4 :]:
        file.write_bytes(damaged)
        assert [compiles(3), compiles(3)] == [True, False]


def test_one_signature_is_never_taken_for_another(kernels):
    assert [compiles(3), compiles(np.float32(3))] == [True, True]
    first, second = filter(Path.is_file, kernels.rglob("*"))
    first.write_bytes(second.read_bytes())
    assert sorted([compiles(3), compiles(np.float32(3))]) == [False, True]


RACER = """
import sys, numpy as np
from callee import half
half.dispatcher
print(flush=True), input()
for kind in sys.argv[1:]:
    assert half(np.dtype(kind).type(3)) == 1.5
print(len(half.dispatcher.stats.cache_misses))
"""


def test_runs_that_compile_at_once_keep_each_others_work(kernels, tmp_path):
    def start(*kinds):
        command = [sys.executable, "-Bc", RACER, *kinds]
        return subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    (tmp_path / "callee.py").write_text(
        "from phraseloom.api import kernel\n@kernel\ndef half(n): return n / 2"
    )
    racers = [start("i1", "i2", "i4", "i8"), start("f4", "f8", "u1", "i8")]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        os.write(racer.stdin.fileno(), b"\n")
    assert all(racer.communicate()[0].strip() for racer in racers)
    assert start("i1", "i2", "i4", "i8", "f4", "f8", "u1").communicate(b"\n")[0].split() == [b"0"]


def test_kernels_that_were_used_longest_ago_make_room(kernels, monkeypatch):
    monkeypatch.setattr(kernelcache, "LIMIT", 150_000)
    for age in 1, 2:
        (folder := kernels / "0.1-plain" / digest(age)).mkdir(parents=True)
        (folder / "code").write_bytes(bytes(100_000))
        os.utime(folder, (10 - age, 10 - age))
    assert [compiles(3), compiles(3)] == [True, False]
    assert [folder.name for folder in kernels.glob("0.1-plain/*")] == [digest(1)]


def test_a_digest_sees_options_and_the_fields_of_annotated_tuples():
    def of(fields="a b", decorator="kernel"):
        scope = {"kernel": kernel, "Pair": namedtuple("Pair", fields), "__name__": "made"}
        exec(f"@{decorator}\ndef first(pair: 'Pair'): return pair.a", scope)
        return function_digest(scope["first"])

    assert of() == of()
    assert len({of(), of(fields="b a"), of(decorator="kernel(fastmath=True)")}) == 3


def test_a_kernel_has_the_same_key_in_every_process():
    script = (
        "from phraseloom.fingerprint import function_digest\n"
        "from phraseloom.plugins.tuners.mira import _learn\n"
        "print(function_digest(_learn))"
    )
    environments = ({**os.environ, "PYTHONHASHSEED": str(seed)} for seed in range(3))
    assert (
        len({subprocess.check_output([sys.executable, "-c", script], env=env) for env in environments}) == 1
    )
