"""Draws the README's chart from the benchmark's CSV: speed on the left, drift on the right."""

import argparse
import csv
import statistics
import sys
from pathlib import Path

# The benchmark's contenders, grouped by what they may do to the weights before the clock starts.
GROUPS = {
    "Unpacked weights": {
        "samebits": "samebits",
        "openblas": "OpenBLAS",
        "mkl": "MKL",
        "onednn": "oneDNN",
        "highway-tile": "Highway, 4×2 tile",
    },
    "Weights packed once": {"samebits-packed": "samebits", "onnxruntime": "ONNX Runtime"},
}
CAUSES = {"batch": "batch size", "slice": "column slice", "threads": "thread count", "isa": "ISA"}

# Mid-tones on no background, which read on light pages and on dark ones.
INK, OURS, THEIRS, DRIFT = "#768390", "#2f81f7", "#9aa4af", "#d9652b"
WIDTH, ROW, BAR = 880, 26, 16
SPEED_LEFT, SPEED_WIDTH = 140, 250
DRIFT_LEFT, DRIFT_STEP, DRIFT_WIDTH = 456, 106, 52

Table = dict[str, dict[str, float]]


def read_table(path: Path, suite: str) -> Table:
    """One suite's figures, by row and column."""
    table: Table = {}
    with path.open(newline="") as file:
        for line in csv.DictReader(file):
            if line["suite"] == suite and not line["column"].startswith("target"):
                table.setdefault(line["row"], {})[line["column"]] = float(line["value"])
    return table


def mean_speeds(matmuls: list[dict[str, float]]) -> dict[str, float]:
    return {name: statistics.geometric_mean(row[name] for row in matmuls) for name in matmuls[0]}


def text(x: float, y: float, content: str, colour: str = INK, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" fill="{colour}" {style}>{content}</text>'


def bar(x: float, baseline: float, width: float, colour: str, opacity: float = 1) -> str:
    return (
        f'<rect x="{x}" y="{baseline - BAR + 3}" width="{width:.1f}" height="{BAR}" rx="2" '
        f'fill="{colour}" opacity="{opacity}"/>'
    )


def percentage(share: float) -> str:
    """Rounding never turns some drift into none."""
    return "&lt;1%" if 0 < share < 1 else f"{share:.0f}%"


def library_row(y: int, label: str, speed: float, top: float, drift: dict[str, float]) -> list[str]:
    ours = label == "samebits"
    ink, weight = (OURS, 'font-weight="700"') if ours else (INK, "")
    length = SPEED_WIDTH * speed / top
    marks = [
        text(SPEED_LEFT - 10, y, label, ink, f'text-anchor="end" {weight}'),
        bar(SPEED_LEFT, y, length, OURS if ours else THEIRS),
        text(SPEED_LEFT + length + 6, y, f"{speed:.0f}", ink, weight),
    ]
    for column, cause in enumerate(CAUSES):
        x = DRIFT_LEFT + column * DRIFT_STEP
        if cause not in drift:
            marks.append(text(x, y, "no switch", style='font-style="italic"'))
            continue
        marks.append(bar(x, y, DRIFT_WIDTH, THEIRS, 0.2))
        marks.append(bar(x, y, DRIFT_WIDTH * drift[cause] / 100, DRIFT))
        marks.append(text(x + DRIFT_WIDTH + 5, y, percentage(drift[cause]), ink, weight))
    return marks


def draw(matmuls: list[dict[str, float]], drifts: Table) -> str:
    speeds = mean_speeds(matmuls)
    top = max(speeds.get(name, 0) for group in GROUPS.values() for name in group)
    heading = 'font-size="15" font-weight="700"'
    marks = [
        text(SPEED_LEFT, 20, "Speed on one core", style=heading),
        text(SPEED_LEFT, 40, f"GFLOP/s, geomean of {len(matmuls)} matmul shapes"),
        text(DRIFT_LEFT, 20, "Outputs whose bits change with", style=heading),
    ]
    for column, label in enumerate(CAUSES.values()):
        marks.append(text(DRIFT_LEFT + column * DRIFT_STEP, 40, label))
    y = 44
    for title, group in GROUPS.items():
        y += ROW + 4
        marks.append(text(0, y, title, style='font-weight="700"'))
        marks.append(f'<path d="M{SPEED_LEFT + 20} {y - 4}H{WIDTH}" stroke="{INK}" opacity=".3"/>')
        for name, label in group.items():
            if name in speeds and name in drifts:
                y += ROW
                marks += library_row(y, label, speeds[name], top, drifts[name])
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 12}" width="{WIDTH}" '
        'role="img" font-family="Helvetica, Arial, sans-serif" font-size="13">'
    )
    title = "<title>Each library's speed, and the share of its outputs that change</title>"
    return "\n".join([opening, title, *marks, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("svg", type=Path)
    arguments = parser.parse_args()
    try:
        six, drifts = read_table(arguments.csv, "six"), read_table(arguments.csv, "drift")
        # A convolution's name has colons, and the BLAS libraries have no figure for it.
        matmuls = [row for name, row in six.items() if ":" not in name]
        if not matmuls or "samebits" not in matmuls[0] or "samebits" not in drifts:
            sys.exit(f"chart: {arguments.csv} lacks samebits' six and drift suites: run make bench")
        arguments.svg.write_text(draw(matmuls, drifts), encoding="utf-8")
    except OSError as error:
        sys.exit(f"chart: {error}")


if __name__ == "__main__":
    main()
