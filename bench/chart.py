#!/usr/bin/env python3
"""Measures whole builds beside clang and cargo, keeps the figures in chart.json, and draws the README's chart."""

import argparse
import json
import sys
from pathlib import Path

import packages
import workspace
from toolchain import HERE, Failure

FIGURES = HERE / "chart.json"
CHART = HERE.parent / "docs/chart.svg"
# Each row's label, and its package. The Rust workspace has none.
ROWS = {"Lua": "lua5.4", "zstd": "libzstd", "CPython": "python3.11", "Rust workspace": None}
PANELS = {"build": "CPU time to build", "run": "CPU time to run"}

# In pixels. A bar of UNIT is as long as clang's or cargo's.
LABELS, PANEL, UNIT, TOP, ROW, BAR = 120, 270, 140, 46, 26, 16
LONGEST_RATIO = 1.6


def measure(label: str, build: Path, rounds: int) -> dict[str, float]:
    package = ROWS[label]
    if package:
        figures = packages.compare(package, build, rounds)
    else:
        workspace.prepare(build)
        figures = workspace.measure("release", rounds)
    return {name: round(figures[name], 2) for name in PANELS}


def draw_panel(left: int, title: str, ratios: list[float]) -> list[str]:
    bottom = TOP + ROW * len(ratios)
    parts = [
        f'<text x="{left}" y="18" font-weight="bold">{title}</text>',
        f'<text x="{left + UNIT}" y="{TOP - 10}" text-anchor="middle" fill="#666">clang, cargo</text>',
    ]
    for row, ratio in enumerate(ratios):
        top, width = TOP + ROW * row, round(UNIT * min(ratio, LONGEST_RATIO))
        parts += [
            f'<rect x="{left}" y="{top}" width="{UNIT}" height="{BAR}" fill="#ddd"/>',
            f'<rect x="{left}" y="{top}" width="{width}" height="{BAR}" fill="#2a6fb0"/>',
            f'<text x="{left + max(width, UNIT) + 6}" y="{top + BAR - 3}">{ratio:.2f}×</text>',
        ]
    return [*parts, f'<path d="M{left + UNIT} {TOP - 6}V{bottom - 4}" stroke="#666"/>']


def draw(figures: dict[str, dict[str, float]]) -> str:
    labels = [label for label in ROWS if label in figures]
    width, height = LABELS + PANEL * len(PANELS), TOP + ROW * len(labels)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif"'
        ' font-size="13">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        *(f'<text x="8" y="{TOP + ROW * row + BAR - 3}">{label}</text>' for row, label in enumerate(labels)),
    ]
    for column, (name, title) in enumerate(PANELS.items()):
        parts += draw_panel(LABELS + PANEL * column, title, [figures[label][name] for label in labels])
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, nargs="?", help="lathe's build folder; without it, only draw")
    parser.add_argument("--only", nargs="+", default=ROWS, choices=ROWS, help="the rows to measure again")
    parser.add_argument("--rounds", type=int, default=5, help="of each workload; the least counts")
    options = parser.parse_args()
    figures = json.loads(FIGURES.read_text()) if FIGURES.exists() else {}
    for label in options.only if options.build else []:
        figures[label] = measure(label, options.build, options.rounds)
        print(label, figures[label], flush=True)
        FIGURES.write_text(json.dumps(figures, indent=2) + "\n")
    CHART.write_text(draw(figures))


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"chart: {failure}")
