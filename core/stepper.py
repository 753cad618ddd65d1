"""Running the features' steps from a decoder's kernel.

Steps are called through their addresses, so a decoder is compiled once, whatever features it meets.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from phraseloom.arrays import Array, Float, Int
from phraseloom.kernel import intrinsic, kernel
from phraseloom.stacks import Stacks
from phraseloom.steps import REFUSE, Move

MOVE_NUMBERS = [name for name in Move._fields if name not in ("covered", "words", "stacks")]
CURSOR = np.dtype(
    [(name, np.int64) for name in (*MOVE_NUMBERS, "covered", "length", "lenient", "final")]
    + [("score", np.float64)]
)
"""The move that steps are shown. `covered` is the address of `length` booleans. While `lenient` is set,
a refusal leaves its feature's state as it was. Steps add their weighted scores to `score`. After a refusal,
`final` says whether it holds for every hypothesis with this coverage."""

CALL = np.dtype([("function", np.int64), ("argument", np.int64), ("feature", np.int64), ("final", np.int64)])


class Stepper(NamedTuple):
    """The steps of all stateful features for one batch. Set `cursor[0]`, then call `advance` or `look`."""

    cursor: Array  # CURSOR[1]
    start: Array  # int64[features]: the states at the start of a sentence
    span: Array  # each of these four is CALL[features that have such a step]
    option: Array
    outlook: Array
    finish: Array
    stacks: Stacks  # to `forget` at the start of each sentence
    values: Array  # float64[weights]: steps add their unweighted scores here


@kernel(inline=True)
def advance(stepper: Stepper, calls: Array, states: Array) -> Float:
    """Run the `span` or the `option` steps, updating the states. The weighted score, or -inf if refused."""
    cursor = stepper.cursor[0]
    cursor.score = 0.0
    for index in range(len(calls)):
        call = calls[index]
        feature = np.uint64(call.feature)
        state = _call(call.function, call.argument, states[feature])
        if state != REFUSE:
            states[feature] = state
        elif not cursor.lenient:
            cursor.final = call.final
            return -np.inf
    return cursor.score


@kernel(inline=True)
def look(stepper: Stepper, calls: Array, states: Array) -> Float:
    """Run the `outlook` or the `finish` steps. The weighted score."""
    cursor = stepper.cursor[0]
    cursor.score = 0.0
    for index in range(len(calls)):
        call = calls[index]
        _call(call.function, call.argument, states[np.uint64(call.feature)])
    return cursor.score


@intrinsic
def _call(typing: Any, function: Int, argument: Int, state: Int) -> Any:
    """Call a compiled `(address, int64) -> int64` by its address. Its exceptions pass through."""
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention, inputs = context.call_conv, (types.voidptr, types.int64)
        callee = builder.inttoptr(
            arguments[0], convention.get_function_type(types.int64, inputs).as_pointer()
        )
        address = builder.inttoptr(arguments[1], context.get_value_type(types.voidptr))
        status, result = convention.call_function(
            builder, callee, types.int64, inputs, (address, arguments[2])
        )
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return result

    return types.int64(types.int64, types.int64, types.int64), generate
