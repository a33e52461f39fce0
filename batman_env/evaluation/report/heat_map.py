"""The plot of where an agent's moves end."""

import itertools

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Circle, Rectangle
from matplotlib.text import Text

from batman_env.evaluation.report import figures
from batman_env.game.board import Board

INCHES_A_SPACE = 0.36
MOST_NUMBERED_COLUMNS = 24
KEY = "circle: a chip may lie there; thick edge: Battle Space"


def heat_map(board: Board, moves: np.ndarray, agent: str) -> str:
    """`moves` has a count for each space."""
    rows, columns = (
        1 + max(each) for each in zip(*((c.row, c.column) for c in board.cells), strict=True)
    )
    numbered = columns <= MOST_NUMBERED_COLUMNS
    width = max(figures.WIDTH, 0.6 + INCHES_A_SPACE * min(columns, MOST_NUMBERED_COLUMNS))
    side = min(INCHES_A_SPACE, width / columns)
    levels = [
        (level, list(spaces))
        for level, spaces in itertools.groupby(enumerate(board.cells), lambda each: each[1].level)
    ]
    title = f"{agent}\nwhere its {moves.sum():,} moves end"
    figure = figures.titled(title, 0.5 + len(levels) * (0.35 + side * rows), width)
    panels = figure.subplots(len(levels), squeeze=False)[:, 0]

    shares = 100 * moves / max(moves.sum(), 1)
    darkest, blues = shares.max() or 1, colormaps["Blues"]
    for axes, (level, spaces) in zip(panels, levels, strict=True):
        for space, cell in spaces:
            x, y, shade = cell.column, cell.row, shares[space] / darkest
            ink = "white" if shade > 0.6 else "black"
            edge = {"ec": "black", "lw": 2, "zorder": 2} if cell.mark == "B" else {"ec": "#999999"}
            marks: list[Artist] = [Rectangle((x - 0.5, y - 0.5), 1, 1, fc=blues(shade), **edge)]
            if space in board.circles:
                marks.append(Circle((x, y), 0.42, fill=False, ec=ink, lw=0.8))
            if numbered:
                marks.append(Text(x, y, str(space), ha="center", va="center_baseline", color=ink))
            for mark in marks:
                axes.add_artist(mark).set_in_layout(False)  # Measuring each one is slow.
        axes.set(xlim=(-0.6, columns - 0.4), ylim=(rows - 0.4, -0.6), aspect=1, title=level)
        axes.set_axis_off()
    scale = ScalarMappable(Normalize(0, darkest), blues)
    figure.colorbar(scale, ax=panels, shrink=0.6, label="share of its moves, %")
    figure.supxlabel(KEY, fontsize=10)
    return figures.to_svg(panels[0])
