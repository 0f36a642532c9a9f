"""Draws the README's chart. Usage: chart.py < docs/performance.json > docs/performance.svg"""

import json
import math
import sys
from typing import Any
from xml.sax.saxutils import escape

ROW, LEFT, WIDTH, TOP = 24, 430, 360, 56
LOWEST, HIGHEST = 1 / 8, 8
FASTER, SLOWER = "#2a7f62", "#c0573a"


def x_of(ratio: float) -> float:
    clamped = min(max(ratio, LOWEST), HIGHEST)
    return round(LEFT + WIDTH * math.log(clamped / LOWEST, HIGHEST / LOWEST), 1)


def text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def speedup(row: dict[str, Any]) -> float:
    """Sizes are given the other way round."""
    ratio = float(row["ratio"])
    return 1 / ratio if row["bound"] == "at most" else ratio


report = json.load(sys.stdin)
against_a_peer = (", against", "over SQLite", "over the smallest")
rows = [row for row in report["targets"] if row["scope"] == "public" and any(words in row["work"] for words in against_a_peer)]
height = TOP + ROW * len(rows) + 10
print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 50}" height="{height}" font-family="sans-serif" font-size="12">')
print('<rect width="100%" height="100%" fill="white"/>')
print(text(10, 20, f"How many times as fast, or as small: {report['chunks']:,} chunks of {report['terrain']}, public scope", "start"))
for tick in (0.25, 0.5, 1, 2, 4):
    print(f'<path d="M{x_of(tick)} {TOP - 8}V{height - 10}" stroke="{"#333" if tick == 1 else "#ddd"}"/>')
    print(text(x_of(tick), TOP - 14, f"{tick}×", "middle"))
for index, row in enumerate(rows):
    ratio, y = speedup(row), TOP + ROW * index
    start, end = sorted([x_of(1), x_of(ratio)])
    print(text(LEFT - 8, y + 12, row["work"].replace(", over", ", against").removesuffix("'s"), "end"))
    print(f'<rect x="{start}" y="{y}" width="{end - start:.1f}" height="16" fill="{FASTER if ratio >= 1 else SLOWER}"/>')
    print(text(end + 4, y + 12, f"{ratio:.2f}×" if ratio >= 0.1 else f"{ratio:.1g}×", "start"))
print("</svg>")
