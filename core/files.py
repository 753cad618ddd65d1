"""Reading lines of text: the one place where bytes become strings."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TypeAlias, cast

from phraseloom.errors import InputError

FilePath: TypeAlias = str | PathLike[str]
_ADVICE = (
    "Name its encoding (such as --encoding latin-1 or utf-16) or, if it is gzipped, end its name in .gz."
)


def name_of(path: FilePath) -> str:
    """What messages call a file."""
    return "standard input" if str(path) == "-" else str(path)


def read_lines(path: FilePath, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of a file, without their line ends. `-` is standard input; a `.gz` file is unpacked."""
    return chain.from_iterable(read_blocks(path, encoding))


def read_blocks(path: FilePath, encoding: str = "utf-8") -> Iterator[list[str]]:
    """The lines of a file, as many at a time as are ready, so that a pipe is never kept waiting.

    Only a line feed ends a line. A carriage return before it, and a byte order mark, are dropped.
    """
    decoder = _decoder(encoding)
    done, has_returns = 0, False
    unfinished: list[str] = []
    try:
        with _open(path) as file:
            while data := file.read1(1 << 20):
                text = decoder.decode(data)
                if "\0" in text:
                    line = done + 1 + text.partition("\0")[0].count("\n")
                    raise InputError(
                        f"{name_of(path)}, line {line}: has a NUL, so it is not {encoding} text. {_ADVICE}"
                    )
                *lines, rest = text.split("\n")
                has_returns = has_returns or "\r" in text
                if lines:
                    lines[0] = "".join([*unfinished, lines[0]])
                    unfinished.clear()
                    done += len(lines)
                    yield [line.removesuffix("\r") for line in lines] if has_returns else lines
                unfinished.append(rest)
            if last := "".join([*unfinished, decoder.decode(b"", final=True)]):
                yield [last.removesuffix("\r")]
    except UnicodeDecodeError as error:
        line = done + 1 + error.object[: error.start].decode(encoding, "ignore").count("\n")
        raise InputError(f"{name_of(path)}, line {line}: not {encoding} text. {_ADVICE}") from None
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise InputError(f"Can't read {name_of(path)}: {getattr(error, 'strerror', None) or error}") from None


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # Refuses codecs that aren't text encodings.
        name = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"Unknown encoding '{encoding}'.") from None
    return codecs.getincrementaldecoder("utf-8-sig" if name == "utf-8" else name)()


def _open(path: FilePath) -> AbstractContextManager[io.BufferedIOBase]:
    if str(path) == "-":
        return nullcontext(cast(io.BufferedIOBase, sys.stdin.buffer))
    return gzip.open(path) if Path(path).suffix == ".gz" else Path(path).open("rb")
