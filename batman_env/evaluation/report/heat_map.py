"""The plot of where an agent's moves end."""

import itertools

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Circle, Rectangle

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
    darkest = shares.max() or 1
    for axes, (level, spaces) in zip(panels, levels, strict=True):
        for space, cell in spaces:
            x, y, shade = cell.column, cell.row, shares[space] / darkest
            ink = "white" if shade > 0.6 else "black"
            edge = {"ec": "black", "lw": 2, "zorder": 2} if cell.mark == "B" else {"ec": "#999999"}
            axes.add_patch(
                Rectangle((x - 0.5, y - 0.5), 1, 1, fc=colormaps["Blues"](shade), **edge)
            )
            if space in board.circles:
                axes.add_patch(Circle((x, y), 0.42, fill=False, ec=ink, lw=0.8))
            if numbered:
                axes.text(x, y, str(space), ha="center", va="center_baseline", color=ink)
        axes.set(xlim=(-0.6, columns - 0.4), ylim=(rows - 0.4, -0.6), aspect=1, title=level)
        axes.set_axis_off()
    scale = ScalarMappable(Normalize(0, darkest), "Blues")
    figure.colorbar(scale, ax=panels, shrink=0.6, label="share of its moves, %")
    figure.supxlabel(KEY, fontsize=10)
    return figures.to_svg(panels[0])
