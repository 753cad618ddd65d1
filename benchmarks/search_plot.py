"""Plot what `search.py` measured: one panel for each of its work folders."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    given = parser.parse_args()
    figure = Figure(figsize=(3.6 * len(given.folders), 3.2), layout="constrained")
    for folder, axes in zip(given.folders, figure.subplots(1, len(given.folders), squeeze=False)[0]):
        results = json.loads((folder / "results.json").read_text())
        for name, label in ("cube", "cube, by beam"), ("moses2", "moses2, by pop limit"):
            axes.plot(*zip(*results[name].values()), marker="o", markersize=4, label=label)
        for limit, point in results["moses2"].items():
            axes.annotate(limit, point, xytext=(2, -11), textcoords="offset points", fontsize=8)
        axes.set(title=folder.name, xscale="log", xlabel="CPU seconds")
        axes.margins(0.1)
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("mean model score")
    figure.axes[0].legend(loc="lower right", fontsize=8)
    figure.savefig(given.output, dpi=90)


if __name__ == "__main__":
    main()
