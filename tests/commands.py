"""Running the command line as a user would."""

import subprocess
import sys

COMMAND = [sys.executable, "-m", "phraseloom"]


def run(*arguments, stdin="", status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], input=stdin.encode(), capture_output=True, **options
    )
    assert done.returncode == status, done.stderr.decode()
    return done.stdout.decode(), done.stderr.decode()
