"""Why a step can't be compiled, in its author's terms rather than the compiler's."""

from __future__ import annotations

import dis
import functools
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from phraseloom.errors import PipelineError
from phraseloom.steps import Move

_AS_PYTHON = "To run it as Python, which is slower, return Steps(..., compiled=False)."
_AS_DATA = f"Make an array of it in `steps`, and pass that as `data`. {_AS_PYTHON}"
_WORDS = f"Words are numbers: in `steps`, make an array with batch.targets.vocabulary.where. {_AS_PYTHON}"
_RETURNS = "`span` and `option` return (scores, state), and `outlook` and `finish` return scores."

_CAUSES = [
    (
        r"Untyped global name '(?P<name>\w+)'.*<class '(?P<type>dict|set|list)'",
        "`{name}` is a {type}.",
        _AS_DATA,
    ),
    (r"reflected (?P<type>list|set).* variable '(?P<name>\w+)'", "`{name}` is a {type}.", _AS_DATA),
    (r"Untyped global name 'self'", "it reads `self`.", f"Pass what it needs as `data`. {_AS_PYTHON}"),
    (r"Untyped global name '(?P<name>\w+)'", "`{name}` can't be used in compiled code.", _AS_PYTHON),
    (
        r"Unknown attribute '(?P<name>\w+)' of type Move",
        "a move has no `{name}`.",
        f"It has {', '.join(Move._fields)}.",
    ),
    (r"Unknown attribute '(?P<name>\w+)' of type int32", "a number has no `{name}`.", _WORDS),
    (r"failed to unpack (none|float|int|bool)", "it returns one value.", _RETURNS),
    (r"No conversion from .* to int64 for '\$", "its state isn't one integer.", "For more, see `push`."),
    (r"_entries\(", "its scores aren't a number or a tuple of numbers.", _RETURNS),
    (r"NRT required", "it makes an array or a list.", "Take off @kernel, or give it allocates=True."),
]
"""What the compiler says, what that means, and what to do."""


class StepError(ValueError):
    """A fault that is found before compiling: its line, what it is, and what to do."""


def vet(step: Any) -> None:
    """Refuse a plain step that would compile into something its author can't have meant."""
    first = step.__code__.co_firstlineno
    try:
        inspect.signature(step).bind(*range(3))
    except TypeError:
        raise StepError(first, "it has the wrong arguments.", "A step takes (data, state, move).") from None
    instructions = list(dis.get_instructions(step))
    for this, then in zip(instructions, [*(other.opname for other in instructions[1:]), ""]):
        line = (this.positions and this.positions.lineno) or first
        if not this.opname.endswith("_CONST"):
            continue
        if this.argval is None and (this.opname == "RETURN_CONST" or then == "RETURN_VALUE"):
            raise StepError(line, "it can end without returning a value.", _RETURNS)
    if compared := next(_word_comparisons(step), None):
        raise StepError(compared, "it compares with a string.", _WORDS)


def vet_lone_score(name: str, phase: str, step: Any) -> None:
    """Refuse an `outlook` or a `finish` that returns two values, where its feature has one weight."""
    code = getattr(getattr(step, "py_func", step), "__code__", None)
    if code and (line := _pair_return(code)):
        place = f"{code.co_name} ({code.co_filename}, line {line})"
        raise PipelineError(f"{name}: its `{phase}`, {place}, returns two values for one weight.\n{_RETURNS}")


@functools.cache
def _pair_return(code: CodeType) -> int | None:
    """The first line that returns two values, unless the second is written as an (index, value) pair."""
    instructions = list(dis.get_instructions(code))
    for before, this, then in zip(instructions, instructions[1:], [*instructions[2:], instructions[-1]]):
        if this.opname == "BUILD_TUPLE":
            is_pair = this.arg == 2 and before.opname != "BUILD_TUPLE" and type(before.argval) is not tuple
        else:
            constant = this.argval if this.opname.endswith("_CONST") else None
            is_pair = type(constant) is tuple and len(constant) == 2 and type(constant[1]) is not tuple
        if is_pair and (this.opname == "RETURN_CONST" or then.opname == "RETURN_VALUE"):
            return (this.positions and this.positions.lineno) or code.co_firstlineno
    return None


def _word_comparisons(step: Any) -> Iterator[int]:
    """The lines that compare a string with what comes only from the state and the move, and so is a number.

    Whatever comes from `data` or a global may be a string itself.
    """
    numbers = {*step.__code__.co_varnames[1:3], "range", "len", "enumerate"}
    read: list[tuple[int, str]] = []  # on this line: a column, and "number", "string" or "unknown"
    for this in dis.get_instructions(step):
        place, values = this.positions or dis.Positions(), this.argval
        column, values = place.col_offset or 0, values if isinstance(values, tuple | frozenset) else [values]
        read = [] if this.starts_line else read
        if this.opname == "LOAD_CONST":
            read += [(column, "string" if isinstance(value, str) else "number") for value in values]
        elif this.opname.startswith(("LOAD_FAST", "LOAD_GLOBAL", "LOAD_DEREF")):
            read += [(column, "number" if name in numbers else "unknown") for name in values]
        elif this.opname.startswith("STORE_FAST"):
            is_number = {kind for _, kind in read} == {"number"}
            numbers = numbers | {*values} if is_number else numbers - {*values}
        elif this.opname in ("COMPARE_OP", "CONTAINS_OP"):
            operands = {kind for start, kind in read if start >= column}
            if operands == {"number", "string"} and place.lineno:
                yield place.lineno


def explain(name: str, step: Any, data: Any, error: Exception) -> str:
    """Two lines: where and what the fault is, and the way out."""
    code = getattr(getattr(step, "py_func", step), "__code__", None)
    if code is None or inspect.ismethod(step):
        return f"{name}: a step must be a plain function, not a {type(step).__name__}.\n{_AS_PYTHON}"
    if isinstance(error, StepError):
        line, cause, advice = error.args
    elif misfit := next(_misfits(data), None):
        line, cause = code.co_firstlineno, f"its `data` holds a {misfit}."
        advice = f"Give it arrays and numbers, or a tuple of them. {_AS_PYTHON}"
    else:
        message = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        place = re.search(rf'{re.escape(Path(code.co_filename).name)}", line (\d+)', message)
        line, (cause, advice) = place[1] if place else code.co_firstlineno, _translated(message)
    return f"{name}: can't compile {code.co_name} ({code.co_filename}, line {line}): {cause}\n{advice}"


def _translated(message: str) -> tuple[str, str]:
    lines = [
        line.strip() for line in message.splitlines() if line.strip() and not line.startswith("Failed in")
    ]
    said = lines[0]
    if said.startswith("No implementation of function"):  # The next line has the call.
        said = f"numba has no {lines[1].removeprefix('>>> ')}"
    for pattern, cause, advice in _CAUSES:
        if found := re.search(pattern, said):
            return cause.format(**found.groupdict()), advice
    return said[:200], _AS_PYTHON


def _misfits(data: Any) -> Iterator[str]:
    """The types in some data that aren't numbers, strings or arrays of them."""
    if isinstance(data, tuple):
        for item in data:
            yield from _misfits(item)
    elif isinstance(data, np.ndarray):
        yield from ["NumPy array of objects"] * data.dtype.hasobject
    elif not isinstance(data, int | float | str | np.generic | None):
        yield type(data).__name__
