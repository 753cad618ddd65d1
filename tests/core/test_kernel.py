import os
import subprocess
import sys
from collections import namedtuple

from phraseloom.api import kernel
from phraseloom.fingerprint import function_digest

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


def test_a_digest_sees_options_and_the_fields_of_annotated_tuples():
    def digest(fields="a b", decorator="kernel"):
        scope = {"kernel": kernel, "Pair": namedtuple("Pair", fields), "__name__": "made"}
        exec(f"@{decorator}\ndef first(pair: 'Pair'): return pair.a", scope)
        return function_digest(scope["first"])

    assert digest() == digest()
    assert len({digest(), digest(fields="b a"), digest(decorator="kernel(fastmath=True)")}) == 3
