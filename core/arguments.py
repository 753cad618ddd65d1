"""Checks on what a program passes in, which no reader of files has seen."""

import reprlib
from collections.abc import Iterable, Iterator
from typing import Any

from phraseloom.errors import InputError
from phraseloom.limits import LONGEST_LINE


class ArgumentError(InputError, TypeError):
    """An argument of the wrong type."""

    def __init__(self, wanted: str, found: object) -> None:
        super().__init__(wanted, f"{type(found).__name__}: {reprlib.repr(found)}")

    def __str__(self) -> str:
        return "Expected {}, but found {}".format(*self.args)


def items_of(given: Any, wanted: str) -> Iterator[Any]:
    """The items of a collection. Looping over a string would work, but never as meant."""
    if isinstance(given, str | bytes | bytearray) or not isinstance(given, Iterable):
        raise ArgumentError(wanted, given)
    return iter(given)


def check_line(line: object, number: int) -> None:
    """Refuse what could not be a line of a file."""
    if not isinstance(line, str):
        raise ArgumentError(f"a string as line {number}", line)
    if len(line) > LONGEST_LINE:
        raise InputError(f"line {number}: a line may have at most {LONGEST_LINE:,} characters.")
    try:
        line.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"line {number}: {line[error.start]!a} is no character. Was it decoded in the wrong encoding?"
        ) from None
