"""A study's plots, as SVG whose words stay text."""

from __future__ import annotations

import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phraseloom.ablation.results import Results, Row

_INK, _GREY, _RULE = "#1c2430", "#7a8494", "#dde1e7"
_VERDICTS = {"better": "#0b7a5a", "worse": "#c2410c", "": _GREY}
_SERIES = [_INK, "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", _GREY]
_WIDTH = 10.4
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.axisbelow": True,
    "grid.color": _RULE,
    "legend.frameon": False,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], _INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], _GREY),
}


def plots(results: Results) -> dict[str, str]:
    """Those of "differences", "curves" and "costs" that have something to show."""
    done = [row for row in results.rows if not row.error]
    compared = [row for row in done if any(figures.difference for figures in row.metrics.values())]
    wanted = [
        ("differences", _differences, compared),
        ("curves", _curves, done if results.plan.is_ladder else []),
        ("costs", _costs, done),
    ]
    return {name: _svg(name, draw, results, rows) for name, draw, rows in wanted if rows}


def _svg(
    name: str, draw: Callable[[Results, Sequence[Row]], Figure], results: Results, rows: Sequence[Row]
) -> str:
    with matplotlib.style.context(["default", {**_STYLE, "svg.hashsalt": name}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The reader's fonts draw the text.
        svg = io.StringIO()
        draw(results, rows).savefig(
            svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return svg.getvalue()[svg.getvalue().index("<svg") :]


def _short(text: str) -> str:
    return textwrap.fill(text, 44, max_lines=2, placeholder="…")


def _panels(results: Results, rows: Sequence[Row], count: int) -> tuple[Figure, list[Axes]]:
    """Panels side by side, with a line in each for every row."""
    figure = Figure((_WIDTH, 0.75 + 0.34 * len(rows)), layout="constrained")
    panels: list[Axes] = list(figure.subplots(1, count, sharey=True, squeeze=False)[0])
    panels[0].set_yticks(range(len(rows)), [_short(results.plan.label(row.system)) for row in rows])
    panels[0].set_ylim(len(rows) - 0.4, -0.6)
    for panel in panels:
        panel.spines["left"].set_visible(False)
        panel.tick_params(left=False)
        panel.grid(axis="x")
    return figure, panels


def _differences(results: Results, rows: Sequence[Row]) -> Figure:
    figure, panels = _panels(results, rows, len(results.plan.metrics))
    for panel, (name, metric) in zip(panels, results.plan.metrics.items()):
        panel.axvline(0, color=_INK, linewidth=0.9)
        panel.set_xlabel(f"difference in {name.upper()}" + " (lower is better)" * metric.lower_is_better)
        for place, row in enumerate(rows):
            if found := row.metrics[name].difference:
                verdict = results.verdict(row, name)
                colour = _VERDICTS[verdict]
                panel.plot([found.low, found.high], [place, place], color=colour, linewidth=2.2)
                panel.plot(
                    found.value, place, "o", color=colour, markerfacecolor=colour if verdict else "white"
                )
    return figure


def _curves(results: Results, rows: Sequence[Row]) -> Figure:
    names = list(dict.fromkeys(row.system.name for row in rows))
    sizes, metrics = sorted({row.system.size for row in rows}), results.plan.metrics
    figure = Figure((_WIDTH, 3.2 + 0.2 * (len(names) // 3)), layout="constrained")
    *panels, last = figure.subplots(1, len(metrics) + 1, sharex=True)
    handles, measure = [], next(iter(rows[0].sizes))
    for place, name in enumerate(names):
        own = [row for row in rows if row.system.name == name]
        pairs = [row.system.size for row in own]
        look = {"color": _SERIES[place % len(_SERIES)], "marker": "osD^v"[place % 5], "markersize": 4}
        for panel, metric in zip(panels, metrics):
            figures = [row.metrics[metric] for row in own]
            panel.errorbar(
                pairs, [f.mean for f in figures], [f.spread or 0 for f in figures], capsize=2, **look
            )
        handles += last.plot(pairs, [row.sizes[measure] for row in own], **look)
    for panel, label in zip([*panels, last], [*map(str.upper, metrics), measure]):
        panel.set(xscale="log", xlabel="training pairs", ylabel=label)
        panel.set_xticks(
            sizes, [f"{size / 1000:.3g}k" if 1000 <= size < 1e6 else f"{size:,}" for size in sizes]
        )
        panel.minorticks_off()
        panel.grid()
    last.yaxis.set_major_formatter("{x:,.10g}")
    figure.legend(handles, list(map(_short, names)), loc="outside upper center", ncols=3)
    return figure


def _costs(results: Results, rows: Sequence[Row]) -> Figure:
    steps = results.plan.data.steps
    figure, panels = _panels(results, rows, len(steps) + 1)
    columns = {f"{step} (s)": [round(row.seconds(step) or 0, 3) for row in rows] for step in steps}
    columns["model (MB)"] = [row.sizes["model (MB)"] for row in rows]
    for panel, (label, values) in zip(panels, columns.items()):
        panel.barh(range(len(rows)), values, height=0.5, color="#6b93c4")
        panel.set(xlabel=label, xlim=(0, None))
        panel.locator_params(axis="x", nbins=4)
    return figure
