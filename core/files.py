"""Reading lines of text: the one place where bytes become strings."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import tomllib
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, cast

from phraseloom.arguments import ArgumentError
from phraseloom.console import notice
from phraseloom.errors import InputError
from phraseloom.limits import LONGEST_LINE

FilePath: TypeAlias = str | PathLike[str]

_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_LINE_END = re.compile("\r?\n\ufeff?")
"""Files that were joined with `cat` have a byte order mark at the start of each."""
_ADVICE = (
    "Name its encoding, such as latin-1, euc-jp or utf-16, with --encoding or, for a plugin's file, "
    "--set PLUGIN.encoding=NAME. If it is gzipped, end its name in .gz."
)


def name_of(path: FilePath) -> str:
    """What messages call a file."""
    if not isinstance(path, str | PathLike):
        raise ArgumentError("the path of a file", path)
    return "standard input" if str(path) == "-" else str(path)


def is_file(path: FilePath) -> bool:
    """`Path.is_file`, but false rather than an error for a name that no file can have."""
    return os.path.isfile(path)  # noqa: PTH113


PAIR_SUFFIXES = ".tmx", ".csv", ".tsv"
"""Those of files that hold both sides of a corpus."""


def suffix_of(path: FilePath) -> str:
    """The suffix that tells a file's format, in lower case: `.tsv` for `a.tsv` and `a.TSV.gz`."""
    name = Path(name_of(path).lower())
    return Path(name.stem).suffix if name.suffix in _UNPACKERS else name.suffix


def read_bytes(path: FilePath) -> Iterator[bytes]:
    """The bytes of a file, as they are ready. `-` is standard input; `.gz`, `.bz2` and `.xz` are unpacked."""
    name = name_of(path)
    unpack = _UNPACKERS.get(Path(path).suffix.lower(), open)
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else unpack(path, "rb") as file:
            while data := cast(io.BufferedIOBase, file).read1(LONGEST_LINE):
                yield data
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"Can't read {name}: {getattr(error, 'strerror', None) or error}") from None


def read_lines(path: FilePath, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of a file, without their line ends."""
    return chain.from_iterable(read_blocks(path, encoding))


def read_blocks(path: FilePath, encoding: str = "utf-8", advice: str = _ADVICE) -> Iterator[list[str]]:
    """The lines of a file, as many at a time as are ready, so that a pipe is never kept waiting.

    Only a line feed ends a line. A carriage return before it, and a byte order mark, are dropped.
    """
    name, decoder = name_of(path), _decoder(encoding)
    done, rest = 0, ""
    try:
        for data in chain(read_bytes(path), [b""]):
            text = rest + decoder.decode(data, final=not data)
            if "\0" in text:
                line = done + 1 + text.partition("\0")[0].count("\n")
                raise InputError(f"{name}, line {line}: has a NUL, so it is not {encoding} text. {advice}")
            text = text.removeprefix("\ufeff")
            *lines, rest = _LINE_END.split(text) if "\r" in text or "\ufeff" in text else text.split("\n")
            # No later line can be too long, since it lies within one read.
            if len(lines[0] if lines else rest.removesuffix("\r")) > LONGEST_LINE:
                raise InputError(
                    f"{name}, line {done + 1}: a line may have at most {LONGEST_LINE:,} characters. "
                    "Only a line feed ends one."
                )
            if lines:
                done += len(lines)
                yield lines
    except UnicodeDecodeError as error:
        line = done + 1 + error.object[: error.start].decode(encoding, "ignore").count("\n")
        raise InputError(f"{name}, line {line}: not {encoding} text. {advice}") from None
    except UnicodeError as error:
        raise InputError(f"Can't read {name}: {error}") from None
    if not done and rest.endswith("\r") and rest.count("\r") > 1:
        raise InputError(f"{name} ends its lines with carriage returns alone. Save it with LF or CRLF ends.")
    if not done and rest.count("\r") > 1:
        notice(f"{name} has carriage returns but no line feed, so it is read as one line.")
    if rest:
        yield [rest.removesuffix("\r")]


def read_toml(path: FilePath) -> dict[str, Any]:
    """The contents of a TOML file, which is always UTF-8."""
    try:
        blocks = read_blocks(path, advice="TOML must be saved as UTF-8.")
        return tomllib.loads("\n".join(chain.from_iterable(blocks)))
    except RecursionError:
        raise InputError(f"{name_of(path)}: its brackets are nested too deeply.") from None
    except ValueError as error:  # Not only TOMLDecodeError: Python refuses integers of thousands of digits.
        raise InputError(f"{name_of(path)}: {error}") from None


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # Refuses codecs that aren't text encodings.
    except (LookupError, ValueError):
        raise InputError(f"Unknown encoding '{encoding}'.") from None
    return codecs.getincrementaldecoder(encoding)()
