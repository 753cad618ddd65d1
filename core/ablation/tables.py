"""A study's tables as plain cells, and those in Markdown and LaTeX."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from phraseloom.ablation.results import Figures, Results, Row
from phraseloom.console import counted
from phraseloom.evaluation import format_difference
from phraseloom.significance import LEVEL, format_p

_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "#$%&_{}"}
    | {sign: "{" + sign + "}" for sign in "[]*"}  # which would belong to the line break before them
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
)


class Line(NamedTuple):
    row: Row
    cells: list[str]
    verdict: str = ""


class Table(NamedTuple):
    title: str
    header: list[str]
    lines: list[Line]
    words: int  # how many columns hold words, before those that hold numbers

    def padded(self, cells: Sequence[Sequence[str]] = ()) -> list[list[str]]:
        """The header and the lines, or other cells of that shape, with each column of one width."""
        cells = cells or [self.header, *(line.cells for line in self.lines)]
        widths = [max(3, *map(cell_len, column)) for column in zip(*cells)]
        pads = [[" " * (width - cell_len(cell)) for cell, width in zip(line, widths)] for line in cells]
        return [
            [
                cell + pad if column < self.words else pad + cell
                for column, (cell, pad) in enumerate(zip(*pair))
            ]
            for pair in zip(cells, pads)
        ]


def score_tables(results: Results) -> list[Table]:
    """A table for each metric."""
    plan, tables = results.plan, []
    shows_against = any(variant.against for variant in plan.study.variants)
    shows_judged = any(row.filtered for row in results.rows)
    for name in plan.metrics:
        details = list(
            dict.fromkeys(key for r in results.rows if r.metrics for key in r.metrics[name].details)
        )
        header = ["system", *["against"] * shows_against, *["pairs"] * plan.is_ladder]
        header += ["judged"] * shows_judged
        header += [name.upper(), *details, "difference", "95% interval", "p"]
        lines = []
        for row in results.rows:
            system = row.system
            cells = [system.name, *[system.against[0] if system.against else ""] * shows_against]
            cells += [f"{system.size:,}"] * plan.is_ladder
            cells += [f"{len(plan.data.test) - row.filtered:,}"] * shows_judged
            cells += ["failed"] if row.error else _figures(row.metrics[name], details)
            cells += ["same system"] * results.repeats(row)
            lines.append(Line(row, _filled(cells, header), "" if row.error else results.verdict(row, name)))
        tables.append(Table(name.upper(), header, lines, 1 + shows_against))
    return tables


def _figures(figures: Figures, details: Sequence[str]) -> Iterator[str]:
    yield f"{figures.mean:.2f}" + ("" if figures.spread is None else f" ± {figures.spread:.2f}")
    yield from (f"{figures.details[key]:.2f}" if key in figures.details else "" for key in details)
    if (found := figures.difference) and figures.p is not None:
        yield from format_difference(found)
        yield format_p(figures.p) + "*" * figures.is_significant


def cost_table(results: Results) -> Table:
    """Time and model size."""
    is_ladder, steps, lines = results.plan.is_ladder, results.plan.data.steps, []
    done = [row for row in results.rows if not row.error]
    header = [
        "system",
        *["pairs"] * is_ladder,
        *(f"{step} (s)" for step in steps),
        *(done[0].sizes if done else ()),
    ]
    for row in done:
        cells = [row.system.name, *[f"{row.system.size:,}"] * is_ladder]
        cells += ["cached" if (time := row.seconds(step)) is None else f"{time:.2f}" for step in steps]
        cells += [f"{size:,}" if isinstance(size, int) else f"{size:,.1f}" for size in row.sizes.values()]
        lines.append(Line(row, cells))
    return Table("Time and size", header, lines, 1)


def _filled(cells: list[str], header: Sequence[str]) -> list[str]:
    return cells + [""] * (len(header) - len(cells))


def legend(results: Results) -> str:
    """How to read the score tables."""
    study, test = results.plan.study, results.plan.data.test
    seeds = max(len(system.cells) for system in results.plan.systems)
    text = f"Mean ± standard deviation over {seeds} tuning seeds" if seeds > 1 else "One run"
    text += f", on {counted(len(test), 'test sentence')}."
    if count := sum(any(figures.difference for figures in row.metrics.values()) for row in results.rows):
        noise = "test-set and tuning noise" if seeds > 1 else "test-set noise only"
        text += "" if study.variants else " Differences are from the largest corpus."
        text += f" Intervals and p cover {noise}"
        text += f", and p is corrected for {count} comparisons (Holm)." if count > 1 else "."
        text += f" * marks p < {LEVEL}."
    if any(row.filtered for row in results.rows):
        text += " A system that filters is judged only on the pairs that it keeps, which are easier."
    return text


def failures(results: Results) -> list[str]:
    """A line for each row that failed, or one for all the sizes of a system that couldn't start."""
    lines = (
        f"{row.system.name if row.system.error else results.plan.label(row.system)} failed: {row.error}"
        for row in results.rows
        if row.error
    )
    return [" ".join(line.split()) for line in dict.fromkeys(lines)]


def markdown(results: Results) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~#])", r"\\\1", text)

    parts = []
    for table in *score_tables(results), cost_table(results):
        lines = ([*map(escaped, c[: table.words]), *c[table.words :]] for _, c, _ in table.lines)
        header, *body = table.padded([list(map(escaped, table.header)), *lines])
        rule = ["-" * (len(cell) - 1) + "-:"[column >= table.words] for column, cell in enumerate(header)]
        parts.append("\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *body)))
    parts += map(escaped, [legend(results), *failures(results), *results.plan.warnings])
    return "\n\n".join(parts) + "\n"


def latex(results: Results) -> str:
    def escaped(text: str, is_number: bool = False) -> str:
        text = " ".join(text.split()).translate(_LATEX)
        return text.replace("-", "$-$") if is_number else text

    parts = [r"% Needs \usepackage{booktabs}."]
    captions = [legend(results)] * len(results.plan.metrics) + ["Time for one run, and model size."]
    for table, caption in zip([*score_tables(results), cost_table(results)], captions):
        lines = ([escaped(c, i >= table.words) for i, c in enumerate(line.cells)] for line in table.lines)
        padded = table.padded([list(map(escaped, table.header)), *lines])
        header, *body = (" & ".join(cells) + r" \\" for cells in padded)
        columns = ("l" * table.words).ljust(len(table.header), "r")
        parts += ["", r"\begin{table}", r"\centering", rf"\begin{{tabular}}{{{columns}}}"]
        parts += [r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
        parts += [rf"\caption{{{escaped(f'{results.plan.study.title}. {caption}')}}}", r"\end{table}"]
    return "\n".join(parts) + "\n"
