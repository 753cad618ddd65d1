"""How a command ends early: on Ctrl-C, when its output has nowhere to go, or on a fault to be mended."""

from __future__ import annotations

import io
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from phraseloom.errors import PhraseloomError

INTERRUPTED, PIPE_CLOSED = 130, 141
"""The statuses that a shell gives to a program that SIGINT or SIGPIPE ends."""
_GRACE_SECONDS = 1.0


@contextmanager
def plain_endings() -> Iterator[None]:
    """Run a whole command, in the main thread."""
    interrupted = _watch_for_ctrl_c()
    _prepare_streams()
    try:
        try:
            yield
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        if interrupted.is_set():  # An import or the compiler has turned it into an error of its own.
            sys.exit(INTERRUPTED)
        if message := _message(error):
            sys.exit(f"phraseloom: {message}")
        raise


def _message(error: Exception) -> str | None:
    match error:
        case PhraseloomError():
            return str(error)
        case OSError():
            return f"{error.strerror or error}" + (f": {error.filename}" if error.filename else "")
        case MemoryError():
            return "out of memory."
    return None


def _watch_for_ctrl_c() -> threading.Event:
    """Give KeyboardInterrupt a moment to unwind and tidy up, and then end the process regardless.

    Python raises it only between calls to compiled code, and then waits for the workers. Ending abruptly is
    safe, because nothing is ever written in place.
    """
    interrupted, (reader, writer) = threading.Event(), socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach(), warn_on_full_buffer=False)

    def watch() -> None:
        while number := reader.recv(1):
            # A debugger or a server may have a handler of its own.
            if number[0] == signal.SIGINT and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
                interrupted.set()
                time.sleep(_GRACE_SECONDS)
                if os.isatty(2):
                    os.write(2, b"\x1b[?25h\n")  # Progress bars hide the cursor.
                os._exit(INTERRUPTED)

    threading.Thread(target=watch, name="ctrl-c", daemon=True).start()
    return interrupted


def _prepare_streams() -> None:
    if isinstance(old := sys.stdout, io.TextIOWrapper) and not old.isatty():
        output = io.BufferedWriter(_Output(old.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(output, "utf-8", line_buffering=old.write_through)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


class _Output(io.FileIO):
    """Standard output, whose first failure ends the command. What is still buffered is then dropped."""

    _has_failed = False

    def write(self, data: Any) -> int:
        if self._has_failed:
            return len(data)
        try:
            return super().write(data)
        except OSError as error:
            self._has_failed = True
            if isinstance(error, BrokenPipeError):
                sys.exit(PIPE_CLOSED)
            raise PhraseloomError(f"Can't write to standard output: {error.strerror}") from None
