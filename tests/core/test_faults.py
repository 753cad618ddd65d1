"""Ctrl-C, kills, full disks and closed pipes, each done for real to a child process."""

import itertools
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pinned
import pytest

from commands import COMMAND, run
from phraseloom import Model, PhraseloomError, Pipeline, folders, modelfolder
from phraseloom.api import Vocabulary, notice
from phraseloom.cache import StageCache
from phraseloom.cli.demo import phrasebook
from phraseloom.fingerprint import digest
from phraseloom.places import cache_folder
from phraseloom.scratch import PREFIX, scratch_folder

resource = pytest.importorskip("resource")
NOTICE = "Compiling for this machine. Later runs reuse the result.\n"
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


def contents(folder):
    return {file.relative_to(folder): file.is_file() and file.read_bytes() for file in folder.rglob("*")}


def save(path, word, size=1):
    words = {"source": Vocabulary([word]), "target": Vocabulary([word]), "bulk": np.ones(size, np.uint8)}
    modelfolder.write(path, "aligner", modelfolder.Saved(Pipeline(["union"]), {modelfolder.WORDS: words}))


def saved_word(path):
    return modelfolder.read(path, "aligner").parts[modelfolder.WORDS]["source"][0]


def is_killed_at(moment, work):
    """Fork a child that gets SIGKILL as it is about to do its nth thing to a file."""
    if not (child := os.fork()):
        moments = itertools.count()

        def count(event, _):
            if (
                event in ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir")
                and next(moments) == moment
            ):
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(count)
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("can_swap", [True, False])
def test_a_kill_at_any_moment_leaves_the_old_model_or_the_new(
    tmp_path, tmp_path_factory, monkeypatch, can_swap
):
    if not can_swap:
        monkeypatch.setattr(folders, "_exchange", lambda *_: False)
    elif not folders._exchange(*(tmp_path_factory.mktemp("probe") for _ in range(2))):
        pytest.skip("needs a file system that can swap folders")
    monkeypatch.setattr(os, "fsync", lambda _: None)  # It is slow, and matters only in a power cut.
    path, seen = tmp_path / "saved", []
    save(path, "old")
    while is_killed_at(len(seen), lambda: save(path, "new")):
        seen.append(saved_word(path) if path.exists() else "missing")
        with scratch_folder(tmp_path):
            pass
        assert list(tmp_path.iterdir()) == [path]
        assert saved_word(path) == ("new" if seen[-1] == "new" else "old")
        if seen[-1] == "new":
            save(path, "old")
    states = [state for state, _ in itertools.groupby(seen)]
    assert states == (["old", "new"] if can_swap else ["old", "missing", "new"])


def test_all_is_synced_before_it_takes_the_old_models_place(tmp_path, monkeypatch):
    save(path := tmp_path / "saved", "old")
    synced = {}
    monkeypatch.setattr(os, "fsync", lambda file: synced.update({os.fstat(file).st_ino: saved_word(path)}))
    save(path, "new")
    assert {synced[entry.stat().st_ino] for entry in (path, *path.rglob("*"))} == {"old"}
    assert synced[tmp_path.stat().st_ino] == "new"


def test_the_work_of_a_live_run_is_no_leftover(tmp_path):
    with folders.building(tmp_path / "slow") as file:
        file.write_text("slow")
        save(tmp_path / "quick", "word")
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["quick", "slow"]


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(
        ["sh", "-c", 'mount -t tmpfs -o size=256k tmpfs "$0"', disk], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_leaves_the_old_model_and_costs_a_cache_only_time(small_disk):
    save(small_disk / "saved", "old")
    before = contents(small_disk)
    with pytest.raises(PhraseloomError, match=r"Can't write .*saved: No space left"):
        save(small_disk / "saved", "new", size=2**20)
    result, _ = StageCache(folder=small_disk).fetch(digest(), lambda: np.ones(2**20))
    assert result.sum() == 2**20
    assert contents(small_disk) == before
    with pytest.raises(PhraseloomError, match="mount point"):
        modelfolder.check_destination(small_disk, "model")


DYING = """
import os, signal
from phraseloom.api import Feature

class Dying(Feature):
    def train(self, training):
        if "DIE" in os.environ:
            os.kill(os.getpid(), signal.SIGKILL)
        return {}
"""


def test_training_resumes_after_a_kill_and_a_file_size_limit(tmp_path):
    (tmp_path / "pairs").write_text("".join(f"{a} ||| {b}\n" for a, b in phrasebook("train")[:60]), "utf-8")
    (tmp_path / "dying.py").write_text(DYING)
    (cache := tmp_path / "cache").mkdir()
    (cache / "kernels").symlink_to(cache_folder() / "kernels")
    model = pinned.unpack(tmp_path / "out") / "model"
    # Under a limit on the size of files, Python would leave bytecode that is cut short.
    environment = os.environ | {"PHRASELOOM_CACHE": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
    before = contents(model.parent)

    def train(**options):
        return run("train", "pairs", "--with", "dying.py", "-o", model, cwd=tmp_path, **options)[1]

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    train(env=environment | {"DIE": ""}, status=-signal.SIGKILL)
    assert train(env=environment, preexec_fn=limit, status=1).endswith(f"write {model}: File too large\n")
    assert contents(model.parent) == before
    stages = {words[0]: words[-1] for words in map(str.split, train(env=environment).splitlines())}
    assert stages["consistent-phrases"] == stages["ngram-lm"] == "(cached)"
    assert "dying" in Model.load(model, [str(tmp_path / "dying.py")]).weights
    assert not list(tmp_path.rglob(f"{PREFIX}*"))


def test_runs_that_share_a_stage_cache_all_get_the_right_result(tmp_path, monkeypatch):
    monkeypatch.setenv("PHRASELOOM_CACHE_GB", str(2**-17))  # Room for two of the three entries.

    def fetch(turn):
        result, _ = StageCache(folder=tmp_path).fetch(digest(turn % 3), lambda: np.full(100, turn % 3))
        return set(result.tolist())

    with ThreadPoolExecutor(4) as runs:
        assert list(runs.map(fetch, range(90))) == [{0}, {1}, {2}] * 30
    assert not list(tmp_path.glob(f"{PREFIX}*"))


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:-1], lambda old: old[:-1] + b"\7"])
def test_a_damaged_stage_is_rebuilt(tmp_path, damage):
    cache = StageCache(folder=tmp_path)
    cache.fetch(digest(), lambda: np.arange(3))
    (file,) = tmp_path.glob("*/*.npy")
    file.write_bytes(damage(file.read_bytes()))
    fetched = [cache.fetch(digest(), lambda: np.arange(3)) for _ in range(2)]
    assert [(result.tolist(), cached) for result, cached in fetched] == [
        ([0, 1, 2], False),
        ([0, 1, 2], True),
    ]


def test_a_reused_stage_gives_its_notices_again(tmp_path, caplog):
    cache = StageCache(folder=tmp_path)

    def outer():
        cache.fetch(digest("inner"), lambda: notice("inner"))
        with ThreadPoolExecutor(1) as other_run:
            other_run.submit(notice, "of another run")
        notice("outer")

    for key, reused in ("first", False), ("first", True), ("second", False), ("second", True):
        caplog.clear()
        assert cache.fetch(digest(key), outer) == (None, reused)
        assert caplog.messages == (["inner", "outer"] if reused else ["inner", "of another run", "outer"])


def test_trimming_removes_only_entries(tmp_path, monkeypatch):
    monkeypatch.setenv("PHRASELOOM_CACHE_GB", "0")
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis/draft").write_text("mine")
    StageCache(folder=tmp_path).fetch(digest(), lambda: 1)
    assert [entry.name for entry in tmp_path.iterdir()] == ["thesis"]


def test_code_that_is_edited_during_a_run_doesnt_pass_for_the_edit(tmp_path):
    (tmp_path / "mine.py").write_text("N = 1\n")
    start = "from phraseloom.fingerprint import package_digest; import mine, pathlib, time; "
    edit = "time.sleep(0.05); pathlib.Path('mine.py').write_text('N = 2'); "
    during, after, again = (
        subprocess.check_output(
            [sys.executable, "-Bc", f"{program}print(package_digest('mine'))"], cwd=tmp_path
        )
        for program in (start + edit, start, start)
    )
    assert during != after == again


STUCK = {
    "a kernel": """
import numpy as np
from phraseloom.api import kernel

@kernel
def spin(number, rounds):
    for _ in range(rounds):
        number = np.sin(number)
    return number

spin(1.0, 1)
print("stuck", flush=True)
spin(1.0, 10**15)
""",
    "a worker": """
import hashlib
from phraseloom.api import Workers

def work(shard):
    print("stuck", flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)

Workers(2).run(work, iter([0]))
""",
    "a save": """
import pathlib, time
from phraseloom.api import building

with building(pathlib.Path("out/model")) as folder:
    folder.mkdir()
    print("stuck", flush=True)
    time.sleep(1000)
""",
}


@pytest.mark.parametrize("place", STUCK)
def test_ctrl_c_ends_work_that_would_take_hours(tmp_path, place):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    (tmp_path / "stuck.py").write_text(STUCK[place])
    command = [*COMMAND, "translate", "model", "--with", "stuck.py"]
    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=as_in_a_terminal, **PIPES) as process:
        try:
            assert process.stdout.readline() == b"stuck\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.1)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 130
        finally:
            process.kill()
        assert process.stderr.read().decode() in ("", NOTICE)
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("arguments", [["--version"], ["translate", "model"]])
def test_output_that_has_nowhere_to_go(tmp_path, arguments):
    def ending(output, **options):
        command, text = [*COMMAND, *arguments], b"hola\n" * 2000
        done = subprocess.run(
            command, input=text, stdout=output, stderr=subprocess.PIPE, cwd=tmp_path, **options
        )
        return done.returncode, done.stderr.decode().removeprefix(NOTICE)

    pinned.unpack(tmp_path)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        assert ending(pipe) == (141, "")
    with (tmp_path / "output").open("wb") as file:
        found = ending(file, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5, 5)))
    assert found == (1, "phraseloom: Can't write to standard output: File too large\n")


@pytest.mark.parametrize(
    "arguments",
    [
        "train text text -o",
        "tune model text text -o",
        "align text text --save",
        "align text text --html",
        "import text -o",
        "export model --format moses -o",
        "export model --format lexicon -o",
        "export model --format shortlist -o",
        "ablate text text --dev text text --test text text --toggle itg -o",
    ],
)
@pytest.mark.parametrize("output", ["text", "mine"])
def test_no_command_writes_over_the_users_files(tmp_path, monkeypatch, arguments, output, app):
    monkeypatch.chdir(tmp_path)
    pinned.unpack(tmp_path)
    (tmp_path / "mine").mkdir()
    for file in "text", "mine/notes":
        (tmp_path / file).write_text("a b\nc d\n")
    before = contents(tmp_path)
    with pytest.raises(PhraseloomError, match=r"won't be (replaced|used)|not a folder"):
        app([*arguments.split(), output], standalone_mode=False)
    assert contents(tmp_path) == before


@pytest.fixture(scope="module")
def app():
    import typer

    from phraseloom.cli import align, train
    from phraseloom.cli.ablate import ablate
    from phraseloom.cli.extensions import register_commands
    from phraseloom.cli.train import tune

    app = typer.Typer()
    for command in ablate, align, train, tune:
        app.command()(command)
    register_commands(lambda name, command: app.command(name)(command))
    return typer.main.get_command(app).main


def test_a_file_among_a_models_arrays_is_not_lost(tmp_path):
    save(path := tmp_path / "saved", "old")
    (path / modelfolder.WORDS / "notes.txt").write_text("mine")
    with pytest.raises(PhraseloomError, match=r"holds _words.notes\.txt"):
        save(path, "new")
