"""Turning a feature's steps into addresses that a decoder's kernel can call.

Each step is compiled inside a small wrapper, which builds its `Move` and weighs its scores. The wrapper
finds the feature's data by a pointer to numba's own form of it. This module is imported on first use,
because it imports numba.
"""

from __future__ import annotations

import ctypes
import functools
import inspect
import weakref
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target

from phraseloom.arrays import Array, Int, Ragged
from phraseloom.diagnosis import explain, vet, vet_lone_score
from phraseloom.errors import PipelineError
from phraseloom.fingerprint import digest, function_digest
from phraseloom.kernel import Kernel, cached, intrinsic, kernel
from phraseloom.stacks import Stacks
from phraseloom.stepper import MOVE_NUMBERS
from phraseloom.steps import Move, Steps


class Scene(NamedTuple):
    """What a wrapper needs besides the feature's data."""

    cursor: Array
    targets: Ragged
    stacks: Stacks
    weights: Array  # this feature's
    values: Array


class Binding:
    """One feature's steps, bound to one batch. Its addresses are good for as long as it lives."""

    def __init__(self, name: str, steps: Steps, scene: Scene) -> None:
        self.name, self.steps, self.scene = name, steps, scene
        self._callbacks: list[Callable[[int], int]] = []

    def call(self, phase: str) -> tuple[int, int]:
        """The function and argument that run the step called `phase`."""
        step, moves = getattr(self.steps, phase), phase in ("span", "option")
        if not moves and len(self.scene.weights) == 1:
            vet_lone_score(self.name, phase, step)
        if not self.steps.compiled:
            self._callbacks.append(callback := _interpreted(step, moves, self.steps.data, self.scene))
            _callbacks[id(callback)] = callback
            return _callback_address(), id(callback)
        try:
            with global_compiler_lock:
                layout, memory = self._frame
                return _step_address(step, moves, layout), memory.ctypes.data
        except (NumbaError, ValueError) as error:
            raise PipelineError(explain(self.name, step, self.steps.data, error)) from error

    @functools.cached_property
    def _frame(self) -> tuple[_Layout, Array]:
        frame = (self.steps.data, self.scene)
        layout = _layout(frame)
        memory = np.empty(layout.size // 8 + 1, np.int64)
        layout.store(memory, frame)
        return layout, memory


class _Layout:
    """What is compiled for one type of frame. numba's types are too slow to find or hash for every batch."""

    def __init__(self, kind: Any) -> None:
        store = _compile(FunctionType(_store_frame.__code__, globals()), types.void(types.int64[::1], kind))
        context = cpu_target.target_context
        self.kind, self.size = kind, context.get_abi_sizeof(context.get_data_type(kind))
        self.store: Callable[[Array, Any], None] = store.entry_point
        self.addresses: dict[tuple[object, bool], int] = {}


_layout_of_type = functools.cache(_Layout)


def _layout(frame: Any) -> _Layout:
    if (key := _outline(frame)) not in _layouts:
        _layouts[key] = _layout_of_type(numba.typeof(frame))
    return _layouts[key]


def _outline(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return type(value), isinstance(value, tuple) and tuple(map(_outline, value))


_layouts: dict[object, _Layout] = {}


# Compiled steps


def _moving_wrapper(pointer: Any, state: Int) -> Int:
    data, scene = _load(pointer)
    scores, state = _step(data, state, _move(scene))
    _add(scene, _entries(scores))
    return state


def _looking_wrapper(pointer: Any, state: Int) -> Int:
    data, scene = _load(pointer)
    _add(scene, _entries(_step(data, state, _move(scene))))
    return state


_step: Any = None  # Each copy of a wrapper has its own.


def _step_address(step: Any, moves: bool, layout: _Layout) -> int:
    """A step that is defined afresh for each batch is known by its code, and so is compiled only once."""
    function = getattr(step, "py_func", step)
    if any(isinstance(cell.cell_contents, np.ndarray) for cell in function.__closure__ or ()):
        raise ValueError("it reads an array of the function around it. Pass that as `data`.")
    key = function_digest(step) if "<locals>" in function.__qualname__ else step, moves
    if key not in layout.addresses:
        layout.addresses[key] = _wrap(step, moves, layout.kind)
    return layout.addresses[key]


def _wrap(step: Any, moves: bool, layout: Any) -> int:
    template = _moving_wrapper if moves else _looking_wrapper
    wrapper = FunctionType(template.__code__, globals() | {"_step": _checked(step)})
    return _address(_compile(wrapper, types.int64(types.CPointer(layout), types.int64), python=False))


def _checked(function: Any, known: dict[Any, Kernel] | None = None) -> Any:
    """A plain function as a kernel with bounds checks, and so too the plain functions that it calls."""
    if not inspect.isfunction(function) or function.__module__.partition(".")[0] in ("numpy", "numba"):
        return function
    if known is None:
        vet(function)
        known = {}
    if function not in known:
        scope = dict(function.__globals__)
        copy = FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)
        copy.__qualname__ = function.__qualname__
        known[function] = Kernel(copy, {"_nrt": True, "forceinline": True, "boundscheck": True})
        scope |= {name: _checked(scope[name], known) for name in function.__code__.co_names if name in scope}
    return known[function]


def _store_frame(memory: Array, frame: Any) -> None:
    _store(memory.ctypes.data, frame)


def _compile(function: FunctionType, signature: Any, *, python: bool = True) -> Any:
    key = digest(function_digest(function), str(signature), _field_names(signature.args))
    function.__qualname__ += key  # Machine code from different runs is linked by name.
    jit = numba.njit(_nrt=False, error_model="numpy", no_cpython_wrapper=not python, no_cfunc_wrapper=True)
    dispatcher = cached(jit(function), key)
    dispatcher.compile(signature)
    return dispatcher.overloads[signature.args]


def _field_names(layout: Any) -> list[Any]:
    """What the text of a type leaves out: the fields of its named tuples, and where they are declared."""
    if isinstance(layout, types.CPointer):
        return _field_names(layout.dtype)
    if not isinstance(layout, tuple | types.BaseTuple):
        return []
    return [
        getattr(layout, "instance_class", None),
        getattr(layout, "fields", None),
        *map(_field_names, layout),
    ]


def _address(compiled: Any) -> int:
    _loaded.append(compiled)
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


_loaded: list[Any] = []


@kernel(inline=True)
def _move(scene: Scene) -> Move:
    at, targets, pair = scene.cursor[0], scene.targets, np.uint64(scene.cursor[0].pair)
    first, last = (targets.offsets[pair], targets.offsets[pair + np.uint64(1)]) if at.pair >= 0 else (0, 0)
    return Move(
        at.sentence,
        at.start,
        at.end,
        at.previous_start,
        at.previous_end,
        _view(np.bool_(0), at.covered, at.length),
        at.done,
        at.gap,
        at.option,
        at.pair,
        at.lead,
        _view(np.int32(0), np.int64(targets.values.ctypes.data) + 4 * first, last - first),
        scene.stacks,
    )


@kernel(inline=True)
def _add(scene: Scene, entries: Any) -> None:
    for index, value in entries:
        if not 0 <= index < len(scene.weights):
            raise PipelineError("A step returned more scores than its feature has weights.")
        scene.values[index] += value
        scene.cursor[0]["score"] += scene.weights[index] * value


@intrinsic
def _entries(typing: Any, scores: Any) -> Any:
    """Any form of `Scores` as (index, value) pairs."""
    entry = types.Tuple((types.int64, types.float64))
    result = types.UniTuple(entry, max(len(scores), 1) if isinstance(scores, types.BaseTuple) else 1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def convert(index: int, value: Any, kind: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.cast(builder, value, kind, entry)
            value = context.cast(builder, value, kind, types.float64)
            return context.make_tuple(builder, entry, (context.get_constant(types.int64, index), value))

        if not isinstance(scores, types.BaseTuple):
            return context.make_tuple(builder, result, [convert(0, arguments[0], scores)])
        parts = [convert(i, builder.extract_value(arguments[0], i), kind) for i, kind in enumerate(scores)]
        nothing = convert(0, context.get_constant(types.float64, 0), types.float64)
        return context.make_tuple(builder, result, parts or [nothing])

    return (
        (result(scores), generate)
        if isinstance(scores, types.BaseTuple | types.Number | types.Boolean)
        else None
    )


@intrinsic
def _view(typing: Any, like: Any, address: Any, length: Any) -> Any:
    """The array of `length` values such as `like` at an address."""
    kind = types.Array(like, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        size = context.get_constant(types.intp, context.get_abi_sizeof(context.get_data_type(like)))
        data = builder.inttoptr(arguments[1], array.data.type)
        context.populate_array(
            array, data=data, shape=[arguments[2]], strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    return kind(like, types.intp, types.intp), generate


@intrinsic
def _load(typing: Any, pointer: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.unpack_value(builder, pointer.dtype, arguments[0])

    return pointer.dtype(pointer), generate


@intrinsic
def _store(typing: Any, address: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], context.get_data_type(value).as_pointer())
        context.pack_value(builder, value, arguments[1], pointer)

    return types.void(types.intp, value), generate


# Steps left as Python

_callbacks: weakref.WeakValueDictionary[int, Callable[[int], int]] = weakref.WeakValueDictionary()


def _interpreted(step: Any, moves: bool, data: Any, scene: Scene) -> Callable[[int], int]:
    function, add = getattr(step, "py_func", step), _add.py_func  # type: ignore[attr-defined]

    def callback(state: int) -> int:
        at = scene.cursor[0]
        memory = (ctypes.c_bool * int(at["length"])).from_address(int(at["covered"]))
        numbers: dict[str, Any] = {name: int(at[name]) for name in MOVE_NUMBERS}
        covered, words = (
            np.array(memory),
            scene.targets.row(at["pair"]) if at["pair"] >= 0 else np.empty(0, np.int32),
        )
        result = function(data, state, Move(**numbers, covered=covered, words=words, stacks=scene.stacks))
        scores, state = result if moves else (result, state)
        parts = scores if isinstance(scores, tuple) else (scores,)
        add(scene, [part if isinstance(part, tuple) else (index, part) for index, part in enumerate(parts)])
        return int(state)

    return callback


def _run_callback(key: int, state: int) -> int:
    return _callbacks[key](state)


def _callback_wrapper(key: Int, state: Int) -> Int:
    with numba.objmode(result="int64"):
        result = _run_callback(key, state)
    return result  # noqa: RET504 (numba can't return from that block)


@functools.cache
def _callback_address() -> int:
    dispatcher = cached(numba.njit(_callback_wrapper), function_digest(_callback_wrapper))
    dispatcher.compile(types.int64(types.intp, types.int64))
    return _address(dispatcher.overloads[types.intp, types.int64])
