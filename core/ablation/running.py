"""Carrying out a plan, a system at a time, without repeating a finished cell."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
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
from phraseloom.scratch import scratch_folder


def run(plan: Plan, output: Path | None, *, jobs: int | None, cache: bool) -> Results:
    """Run a study. Without `cache`, its systems still share stages, through a folder that it then removes."""
    folder = open_folder(plan, output)
    if folder:
        folder.open()
    announce(plan)
    with scratch_folder() as scratch, _each_notice_once():
        runner, rows = _Runner(plan, folder, jobs, cache, scratch), []
        with task("Systems", len(plan.systems)) as advance:
            for system in plan.systems:
                rows.append(runner.row(system))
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


@attrs.define
class _Runner:
    plan: Plan
    folder: Folder | None
    jobs: int | None
    cache: bool
    scratch: Path
    done: dict[Key, Cell] = attrs.Factory(dict)

    def row(self, system: System) -> Row:
        """A system's results. Whatever goes wrong in its plugins is its own failure."""
        if system.error:
            return Row(system, error=system.error)
        cells = {seed: self._finished(key) for seed, key in system.cells.items()}
        try:
            run = None if all(cells.values()) else self._train(system)
            for seed, key in system.cells.items():
                if run and not cells[seed]:
                    cells[seed] = self._keep(key, run(seed))
            row = judge(self.plan, system, list(filter(None, cells.values())))
        except Exception as error:
            log.debug("%s failed.", system.name, exc_info=True)
            cause = str(error) if isinstance(error, PhraseloomError) else f"{type(error).__name__}: {error}"
            notice(f"{self.plan.label(system)} failed: {cause}")
            return Row(system, error=cause)
        name, figures = next(iter(row.metrics.items()))
        scores = " ".join(f"{score:.2f}" for score in figures.scores)
        log.info("%s: %s %s%s", self.plan.label(system), name.upper(), scores, "" if run else " (reused)")
        return row

    def _train(self, system: System) -> Callable[[int], Cell]:
        """Do what a system's seeds share, and give the function from a seed to its cell."""
        assert system.pipeline
        pipeline, study, data, whole = system.pipeline, self.plan.study, self.plan.data, self.plan.data.train
        stages = None if self.cache else self.scratch / "stages"
        if isinstance(data, GoldData):
            return lambda seed: align_cell(pipeline, data, system.size, seed, self.jobs, stages)
        if study.unused_target and system.size < len(whole):
            file = self.scratch / f"after-{system.size}.txt"
            file.write_text("\n".join(whole.target.take(range(system.size, len(whole))).lines()), "utf-8")
            pipeline = study.with_unused_target(pipeline, file)
        trained = train(pipeline, data.prefix(system.size), study.seed, self.jobs, stages)
        return lambda seed: run_cell(trained, data, seed, self.jobs)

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
