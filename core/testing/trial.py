"""A plugin under test, and the ways to say what it did wrong."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar

import attrs
import numpy as np

from phraseloom.cache import StageCache
from phraseloom.corpus import Corpus
from phraseloom.errors import InputError, PhraseloomError
from phraseloom.hooks import Tuner
from phraseloom.links import Alignment, Links
from phraseloom.model import Model
from phraseloom.pipeline import Pipeline
from phraseloom.storage import read_tree, write_tree
from phraseloom.table import Phrases
from phraseloom.trainer import Trainer
from phraseloom.training import Training
from phraseloom.workers import Workers

P = TypeVar("P")
T = TypeVar("T")


class ContractError(AssertionError):
    """A plugin broke a promise of its kind."""


@attrs.frozen(eq=False, slots=False)
class Trial(Generic[P]):
    name: str
    plugin: P
    pipeline: Pipeline  # which holds the plugin
    corpus: Corpus
    lines: Sequence[str]  # to translate
    seed: int
    folder: Path

    def fail(self, fault: str, /, **case: object) -> NoReturn:
        """Report a fault, with a labelled line for each part of the case that shows it."""
        __tracebackhide__ = True
        width = max(map(len, case), default=0) + 1
        shown = [
            f"  {label.replace('_', ' ') + ':':{width}} {_shown(value)}" for label, value in case.items()
        ]
        raise ContractError("\n".join([f"{self.name}: {fault}", *shown]))

    def require(self, holds: object, fault: str, /, **case: object) -> None:
        __tracebackhide__ = True
        if not holds:
            self.fail(fault, **case)

    @contextmanager
    def doing(self, action: str) -> Iterator[None]:
        """Report any exception in this block as a fault, with what was being done."""
        try:
            yield
        except ContractError:
            raise
        except Exception as error:
            cause = error if isinstance(error, PhraseloomError) else f"{type(error).__name__}: {error}"
            raise ContractError(f"{self.name}: {action} failed. {cause}") from error

    @contextmanager
    def allowing_refusal(self, action: str) -> Iterator[None]:
        """`doing`, where the plugin may turn the input down with an `InputError`."""
        with self.doing(action), suppress(InputError):
            yield

    @contextmanager
    def keeping(self, what: str, tree: Any) -> Iterator[None]:
        """Require that this block leaves a tree of arrays as it was."""
        before = self._files(tree)
        yield
        self._compare(before, self._files(tree), f"it changed {what}, which others share. Work on a copy.")

    def repeatable(self, action: str, work: Callable[[int], T]) -> T:
        """The tree that `work(jobs)` gives, which must be the same for one thread and for two."""
        with self.doing(action):
            first, second = work(1), work(2)
            self.require_same(
                first,
                second,
                f"{action} gave different results with one thread and with two. Take random numbers from the "
                "seed, and fill every array.",
            )
        return first

    def require_same(self, first: Any, second: Any, fault: str) -> None:
        """Require that two trees would be saved as the same bytes."""
        self._compare(self._files(first), self._files(second), fault)

    def reloaded(self, tree: T) -> T:
        """A tree as it comes back from a saved model."""
        with self.doing("saving what it learned"):
            loaded: T = read_tree(self._write(tree))
        return loaded

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def training(self, jobs: int, *, aligned: bool = False) -> Training:
        """What the pipeline's aligner would be shown or, if `aligned`, its extractors."""
        trainer = Trainer(self.pipeline, Workers(jobs), self.seed, StageCache(enabled=False))
        training, *_ = trainer.prepare(self.corpus)
        return trainer.align(training) if aligned else training

    def train(self, jobs: int, corpus: Corpus | None = None) -> Model:
        """An untuned model."""
        pipeline = self.pipeline.remove(*self.pipeline.of_kind(Tuner))
        return pipeline.train(
            self.corpus if corpus is None else corpus, seed=self.seed, jobs=jobs, cache=False
        )

    @cached_property
    def model(self) -> Model:
        """`train(1)`, in which no stage may change the last one's arrays: on disk, changes can be lost."""
        pipeline = self.pipeline.remove(*self.pipeline.of_kind(Tuner))
        trainer = Trainer(pipeline, Workers(1), self.seed, StageCache(enabled=False))
        with self.doing("training"):
            training, summary, _ = trainer.prepare(self.corpus)
            training = trainer.align(training)
            with self.keeping("the corpus or its links", _made(training)):
                training = trainer.extract(training)
            with self.keeping("the corpus, its links or the table", _made(training)):
                return trainer.model(training, summary)

    def _write(self, tree: Any) -> Path:
        write_tree(folder := self.folder / uuid.uuid4().hex, tree)
        return folder

    def _files(self, tree: Any) -> dict[str, bytes]:
        with self.doing("saving what it learned"):
            return {file.stem: file.read_bytes() for file in self._write(tree).iterdir()}

    def _compare(self, first: dict[str, bytes], second: dict[str, bytes], fault: str) -> None:
        if first != second:
            arrays = sorted(name for name in first.keys() - {"index"} if first[name] != second.get(name))
            self.fail(fault, differing=", ".join(arrays) or "a number or a string")


def _made(training: Training) -> list[Any]:
    """What the stages so far have made."""
    fields = attrs.astuple(training, recurse=False)
    return [
        dict(training.learned),
        *(f for f in fields if isinstance(f, Corpus | Alignment | Links | Phrases)),
    ]


def close(first: Any, second: Any) -> bool:
    """Whether two scores, or arrays of them, are equal but for rounding."""
    return np.shape(first) == np.shape(second) and np.allclose(first, second, rtol=1e-5, atol=1e-4)


def is_array(value: Any, shape: tuple[int, ...]) -> bool:
    """Whether a value is an array of finite numbers with a given shape."""
    return isinstance(value, np.ndarray) and value.shape == shape and bool(np.isfinite(value).all())


def _shown(value: object) -> str:
    if isinstance(value, np.ndarray):
        return np.array2string(value, max_line_width=1000, precision=5, threshold=24, separator=", ")
    return f"{value:.6g}" if isinstance(value, float) else str(value)
