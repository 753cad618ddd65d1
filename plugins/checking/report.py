"""Findings, for people."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from phraseloom.api import Text, counted
from phraseloom.plugins.checking.findings import ODD_RATIO, Findings, Slip

_SHOWN, _EXCERPT = 10, 70


class Named(NamedTuple):
    name: str
    text: Text

    def excerpt(self, line: int) -> str:
        if line > len(self.text):
            return f"    {self.name} ends at line {len(self.text)}."
        text = " ".join(self.text[line - 1]) or "(empty)"
        return f"    {self.name}:{line}: {text[:_EXCERPT]}{'...' * (len(text) > _EXCERPT)}"


def report(findings: Findings, source: Named, target: Named, max_length: int) -> Iterator[str]:
    """The lines to print."""
    sizes = findings.source_lines, findings.target_lines
    if sizes[0] != sizes[1]:
        yield f"{source.name} has {counted(sizes[0], 'line')} but {target.name} has {sizes[1]:,}."
    else:
        yield f"{counted(sizes[0], 'pair')}, {'in' if findings.in_step else 'out of'} step."
    for slip in findings.slips[:_SHOWN]:
        yield f"Slip at line {slip.source_line}: {_cause(slip, source, target)}"
        yield source.excerpt(slip.source_line)
        yield target.excerpt(slip.target_line)
    if len(findings.slips) > _SHOWN:
        yield f"{counted(len(findings.slips) - _SHOWN, 'more slip')}, which --json lists."
    causes = {
        "in runs that don't look like translations": findings.unrelated,
        "with an empty side": findings.empty,
        f"too long, with over {max_length} words on a side": findings.too_long,
        f"with a length ratio over {ODD_RATIO} times the usual": findings.odd_ratio,
        "untranslated, the same on both sides": findings.untranslated,
        "duplicating an earlier pair": findings.duplicate,
    }
    owner = f"{source.name} " * bool(findings.slips)
    for cause, lines in causes.items():
        if lines:
            yield f"{counted(len(lines), 'pair')} {cause}: {owner}{_listed(lines)}"


def _cause(slip: Slip, source: Named, target: Named) -> str:
    change = slip.target_skipped - slip.source_skipped
    longer, shorter = (target, source) if change > 0 else (source, target)
    cause = f"{longer.name} has {counted(abs(change), 'line')} more than {shorter.name}"
    if slip.target_skipped < 0:
        cause = f"{target.name} goes back by {counted(-slip.target_skipped, 'line')}"
    elif min(slip.source_skipped, slip.target_skipped):
        cause += f", between here and line {slip.source_line + slip.source_skipped - 1}"
    if (resumed := slip.source_line + slip.source_skipped) > len(source.text):
        return f"{cause}."
    return f"{cause}. Then line {resumed} goes with line {resumed + slip.offset} of {target.name}."


def _listed(lines: Sequence[int]) -> str:
    """`lines 3, 7-12, ...`"""
    runs = [[line for _, line in run] for _, run in groupby(enumerate(lines), lambda at: at[1] - at[0])]
    shown = [f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs[:_SHOWN]]
    return f"line{'s' * (len(lines) > 1)} {', '.join(shown)}{', ...' * (len(runs) > _SHOWN)}"
