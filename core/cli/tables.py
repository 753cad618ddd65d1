"""Plain tables, with columns that line up in any script."""

from collections.abc import Sequence


def print_table(header: Sequence[str], rows: Sequence[Sequence[str | float]]) -> None:
    """Print rows under a header. A column with numbers is set to the right."""
    from rich.cells import cell_len

    cells = [header, *([cell if isinstance(cell, str) else f"{cell:.3f}" for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells)]
    right = [any(not isinstance(row[column], str) for row in rows) for column in range(len(header))]
    for row in cells:
        pads = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths))
        print("  ".join(pad + cell if r else cell + pad for cell, pad, r in zip(row, pads, right)).rstrip())
