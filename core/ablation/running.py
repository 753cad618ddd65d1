"""Carrying out a plan, a system at a time, without repeating a finished cell."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import attrs

from phraseloom.ablation import report
from phraseloom.ablation.cells import Cell, align_cell, run_cell, train
from phraseloom.ablation.folder import Folder
from phraseloom.ablation.gold import GoldData
from phraseloom.ablation.plan import Plan, System
from phraseloom.ablation.results import Results, Row, judge
from phraseloom.cache import Key
from phraseloom.console import log, notice, task
from phraseloom.errors import PhraseloomError
from phraseloom.folders import building
from phraseloom.memory import budget, limit_memory
from phraseloom.scratch import scratch_folder
from phraseloom.workers import Workers, clusters


def run(plan: Plan, output: Path | None, *, jobs: int | None, cache: bool) -> Results:
    """Run a study. Without `cache`, its systems still share stages, through a folder that it then removes."""
    folder = open_folder(plan, output)
    if folder:
        folder.open()
    announce(plan)
    shared = clusters[-1].folder if clusters else None
    with scratch_folder(shared) as scratch, _each_notice_once(), limit_memory():
        runner, rows = _Runner(plan, folder), []
        work = _Work(plan, jobs, cache, scratch)
        with task("Systems", len(plan.systems)) as advance:
            for system, outcomes in zip(plan.systems, work.outcomes(runner.missing)):
                rows.append(runner.row(system, outcomes))
                advance()
    results = Results.of(plan, rows)
    if folder:
        folder.publish(report.files(results))
    return results


def open_folder(plan: Plan, output: Path | None) -> Folder | None:
    """The folder for a plan's results, checked but not yet made."""
    if output is None:
        return None
    folder = Folder(output)
    folder.check(report.names(plan))
    return folder


def announce(plan: Plan) -> None:
    """Tell of all that is known to be wrong before any work."""
    failures = (f"{system.name} can't run: {system.error}" for system in plan.systems if system.error)
    for message in dict.fromkeys([*plan.warnings, *failures]):
        notice(message)


@attrs.frozen
class _Work:
    """Makes cells, here or on a cluster's worker."""

    plan: Plan
    jobs: int | None
    cache: bool
    scratch: Path

    def outcomes(self, missing: Callable[[System], list[int]]) -> Iterator[Iterable[Cell | str]]:
        """For each system, `cells` for its missing seeds. A cluster takes each system as a whole."""
        systems = self.plan.systems
        pipelines = [system.pipeline for system in systems if system.pipeline and not system.error]
        workers = Workers(self.jobs, {name: p for each in pipelines for name, p in each.plugins.items()})
        if workers.cluster is None:
            return (self.cells(system, missing(system)) for system in systems)
        alone, memory = attrs.evolve(self, jobs=1), budget()

        def work(job: tuple[int, list[int]]) -> list[Cell | str]:
            with limit_memory(memory):
                return list(alone.cells(systems[job[0]], job[1]))

        return workers.spread(work, list(enumerate(map(missing, systems))))

    def cells(self, system: System, seeds: Sequence[int]) -> Iterator[Cell | str]:
        """A cell for each seed, until something goes wrong, which is given as its cause."""
        try:
            yield from map(self._train(system), seeds) if seeds else ()
        except Exception as error:
            yield _cause(system, error)

    def _train(self, system: System) -> Callable[[int], Cell]:
        """Do what a system's seeds share, and give the function from a seed to its cell."""
        assert system.pipeline
        pipeline, study, data, whole = system.pipeline, self.plan.study, self.plan.data, self.plan.data.train
        stages = None if self.cache else self.scratch / "stages"
        if isinstance(data, GoldData):
            return lambda seed: align_cell(pipeline, data, system.size, seed, self.jobs, stages)
        if study.unused_target and system.size < len(whole):
            file = self.scratch / f"after-{system.size}.txt"
            with building(file, durable=False) as new:  # Another worker may be reading it.
                new.write_text("\n".join(whole.target.take(range(system.size, len(whole))).lines()), "utf-8")
            pipeline = study.with_unused_target(pipeline, file)
        trained = train(pipeline, data.prefix(system.size), study.seed, self.jobs, stages)
        return lambda seed: run_cell(trained, data, seed, self.jobs)


def _cause(system: System, error: Exception) -> str:
    log.debug("%s failed.", system.name, exc_info=True)
    return str(error) if isinstance(error, PhraseloomError) else f"{type(error).__name__}: {error}"


@attrs.define
class _Runner:
    plan: Plan
    folder: Folder | None
    done: dict[Key, Cell] = attrs.Factory(dict)

    def missing(self, system: System) -> list[int]:
        """The seeds that a system has yet to run."""
        return [seed for seed, key in system.cells.items() if not system.error and not self._finished(key)]

    def row(self, system: System, outcomes: Iterable[Cell | str]) -> Row:
        """A system's results. Whatever goes wrong in its plugins is its own failure."""
        if system.error:
            return Row(system, error=system.error)
        cells = {seed: self._finished(key) for seed, key in system.cells.items()}
        remark = " (reused)" if all(cells.values()) else ""
        try:
            for cell in outcomes:
                if isinstance(cell, str):
                    raise PhraseloomError(cell)
                cells[cell["seed"]] = self._keep(system.cells[cell["seed"]], cell)
            row = judge(self.plan, system, list(filter(None, cells.values())))
        except Exception as error:
            cause = _cause(system, error)
            notice(f"{self.plan.label(system)} failed: {cause}")
            return Row(system, error=cause)
        name, figures = next(iter(row.metrics.items()))
        scores = " ".join(f"{score:.2f}" for score in figures.scores)
        log.info("%s: %s %s%s", self.plan.label(system), name.upper(), scores, remark)
        return row

    def _finished(self, key: Key) -> Cell | None:
        return self.done.get(key) or (self.folder.cell(key) if self.folder else None)

    def _keep(self, key: Key, cell: Cell) -> Cell:
        if key is not None:
            self.done[key] = cell
        if self.folder:
            self.folder.keep(key, cell)
        return cell


@contextmanager
def _each_notice_once() -> Iterator[None]:
    """Every system and seed would otherwise repeat what it finds in the data."""
    seen: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        repeated = record.getMessage() in seen
        seen.add(record.getMessage())
        return not repeated

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)
