"""The files that a finished study writes."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

import tomli_w

from phraseloom.ablation import tables
from phraseloom.ablation.changes import changes
from phraseloom.ablation.plan import Plan, System
from phraseloom.ablation.results import Results
from phraseloom.options import plain

REPORT = "report.html"
_FIXED = "results.json", "results.md", "results.tex", REPORT, "differences.svg", "curves.svg", "costs.svg"


def names(plan: Plan) -> list[str]:
    """Every file that `files` may give."""
    return [*_FIXED, *(name for _, _, name in _outputs(plan))]


def files(results: Results) -> dict[str, str]:
    """The text of each file, by its path in the study's folder."""
    from phraseloom.ablation.plots import plots  # Matplotlib is slow to import.

    drawn = plots(results)
    cells = {(row.system, cell["seed"]): cell for row in results.rows for cell in row.cells}
    return {
        "results.json": json.dumps(results.to_dict(), indent=1, ensure_ascii=False) + "\n",
        "results.md": tables.markdown(results),
        "results.tex": tables.latex(results),
        REPORT: _page(results, drawn),
        **{f"{name}.svg": svg for name, svg in drawn.items()},
        **{
            name: "".join(sentence["text"] + "\n" for sentence in cells[system, seed]["sentences"])
            for system, seed, name in _outputs(results.plan)
            if (system, seed) in cells
        },
    }


def _outputs(plan: Plan) -> Iterator[tuple[System, int, str]]:
    """The file for each cell's output. A number tells apart names that reduce to the same."""
    for number, system in enumerate(plan.systems, 1):
        stem = re.sub(
            r"[^A-Za-z0-9]+", "-", f"{number:02} {system.name[:60]} {f'{system.size}' * plan.is_ladder}"
        )
        for seed in system.cells:
            yield system, seed, f"outputs/{stem.strip('-')}.seed{seed}.txt"


def _page(results: Results, drawn: dict[str, str]) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("phraseloom"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    plan = results.plan
    compared = [
        (row, other) for row in results.rows if (other := results.against(row)) and not results.repeats(row)
    ]
    return environment.get_template(REPORT).render(
        plan=plan,
        metric=next(iter(plan.metrics)).upper(),
        notes=[*tables.failures(results), *plan.warnings],
        scores=tables.score_tables(results),
        costs=tables.cost_table(results),
        legend=tables.legend(results),
        plots=drawn,
        changes=[(row, other, changes(plan, row, other)) for row, other in compared],
        pipelines={s.name: tomli_w.dumps(plain(s.pipeline.to_dict())) for s in plan.systems if s.pipeline},
    )
