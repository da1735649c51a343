"""Turns the results that everything.py saved into the table and the chart of docs/performance.md."""

import argparse
import json
import re
import statistics
from pathlib import Path

import matplotlib.pyplot as plt
from everything import Result

GENERATED = re.compile(r"(<!-- make bench -->\n).*?(<!-- end -->)", re.DOTALL)


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.{1 if seconds < 0.01 else 0}f}"


def cell(result: Result) -> str:
    times = " / ".join(map(duration, (result.mount, result.run, result.copy)))
    if not result.ratio:
        return f"{times} | no peer"
    peer = min(result.peers, key=result.peers.__getitem__)
    return f"{times} | **{result.ratio:.1f}x** {peer}"


def table(results: list[Result]) -> str:
    sizes = sorted({result.rows for result in results})
    lines = ["| job |" + "".join(f" {rows:,} rows | lead |" for rows in sizes), "| --- " * (1 + 2 * len(sizes)) + "|"]
    by_job = {(result.name, result.rows): result for result in results}
    for group in dict.fromkeys(result.group for result in results):
        members = [result for result in results if result.group == group]
        means = [[each.ratio for each in members if each.rows == rows and each.ratio] for rows in sizes]
        summary = "".join(f" | **{statistics.geometric_mean(ratios):.1f}x** mean |" for ratios in means)
        lines.append(f"| **{group}** |{summary}")
        for name in dict.fromkeys(result.name for result in members):
            lines.append(f"| {name} |" + "".join(f" {cell(by_job[name, rows])} |" for rows in sizes))
    return "\n".join(lines) + "\n"


def draw(results: list[Result], path: Path) -> None:
    raced = [result for result in results if result.ratio]
    names = list(dict.fromkeys(result.name for result in raced))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "rowfs", "font.size": 9})
    figure, axes = plt.subplots(figsize=(8, 0.21 * len(names) + 1), layout="constrained")
    for rows, colour in zip(sorted({result.rows for result in raced}), ("0.7", "tab:orange", "tab:blue"), strict=False):
        points = [(result.ratio, names.index(result.name)) for result in raced if result.rows == rows]
        axes.plot(*zip(*points, strict=True), "o", color=colour, markersize=5, label=f"{rows:,} rows")
    axes.axvline(1, color="tab:red", linewidth=1)
    axes.axvline(2, color="0.3", linewidth=1, linestyle="--")
    ticks = [0.5, 1, 2, 4, 8, 16]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names), -1)
    axes.set_xlabel("The fastest peer's time over rowfs's through the mount. Left of the red line is a loss.")
    axes.grid(axis="y", linewidth=0.3)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("page", type=Path, help="the chart goes beside it, as an SVG file of the same name")
    options = parser.parse_args()
    results = [Result(**each) for each in json.loads(options.results.read_text())]
    options.page.write_text(GENERATED.sub(lambda old: old[1] + table(results) + old[2], options.page.read_text()))
    draw(results, options.page.with_suffix(".svg"))


if __name__ == "__main__":
    main()
