"""Draws speeds, as multiples of a peer's, in an SVG bar chart."""

import math
from collections.abc import Sequence
from xml.sax.saxutils import escape

WIDTH, LEFT, RIGHT, TOP, BOTTOM, ROW, BAR = 760, 310, 50, 48, 34, 26, 16
INK, GRID, OURS, PEER = "#222", "#ddd", "#c8501e", "#555"


def text(x: float, y: float, words: str, anchor: str = "start", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{more}>{escape(words)}</text>'


def draw(title: str, bars: Sequence[tuple[str, float]]) -> str:
    most = math.ceil(max(value for _, value in bars))
    unit = (WIDTH - LEFT - RIGHT) / most
    end = TOP + ROW * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{end + BOTTOM}" '
        f'font-family="sans-serif" font-size="13" fill="{INK}">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        text(WIDTH / 2, 24, title, "middle", ' font-size="15" font-weight="bold"'),
    ]
    for times in range(most + 1):
        x = LEFT + times * unit
        parts.append(f'<path d="M{x:.0f} {TOP - 6}V{end}" stroke="{GRID}"/>')
        parts.append(text(x, end + 18, f"{times}x", "middle"))
    for number, (label, value) in enumerate(bars):
        y = TOP + number * ROW
        parts += [
            text(LEFT - 10, y + 13, label, "end"),
            f'<rect x="{LEFT}" y="{y}" width="{value * unit:.0f}" height="{BAR}" fill="{OURS}"/>',
            text(LEFT + value * unit + 6, y + 13, f"{value:.1f}x"),
        ]
    line = f"M{LEFT + unit:.0f} {TOP - 6}V{end}"
    parts.append(f'<path d="{line}" stroke="{PEER}" stroke-dasharray="4 3"/>')
    return "\n".join([*parts, "</svg>\n"])
