"""The drawing as SVG."""

from collections.abc import Mapping
from html import escape
from weakref import WeakKeyDictionary

from batman_env.game.board import Board
from batman_env.game.game import View
from batman_env.render.colours import NIGHT
from batman_env.render.drawing import draw_board, draw_view
from batman_env.render.shapes import Box, Line, Oval, Panel, Shape, Sprite, Stamp, Text

_written: WeakKeyDictionary[Sprite, str] = WeakKeyDictionary()


def draw_svg(view: View, shading: Mapping[int, float] | None = None, numbers: bool = False) -> str:
    """The game as `view` knows it, as the text of an SVG file.

    Args:
        view: From `game.view(player)`. Only the backs that it knows are drawn.
        shading: A probability for some spaces, such as an agent's of moving there.
        numbers: Whether each space bears its number.
    """
    return to_svg(draw_view(view, shading=shading, numbers=numbers), NIGHT)


def draw_board_svg(
    board: Board, shading: Mapping[int, float] | None = None, numbers: bool = False
) -> str:
    """An empty board, as the text of an SVG file.

    Args:
        board: Such as `rules.board`.
        shading: A value of 0 or more for some spaces. The largest is drawn darkest.
        numbers: Whether each space bears its number.
    """
    return to_svg(draw_board(board, shading, numbers), NIGHT)


def to_svg(panel: Panel, background: str | None = None) -> str:
    behind = f'<rect width="100%" height="100%" fill="{background}"/>' if background else ""
    return "".join([opening(panel), behind, *map(stamp_svg, panel.stamps), "</svg>"])


def opening(panel: Panel) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{panel.width}" height="{panel.height}" '
        f'viewBox="0 0 {panel.width} {panel.height}" role="img" aria-label="{escape(panel.title)}" '
        'font-family="Helvetica,Arial,sans-serif" stroke-linejoin="round" stroke-linecap="round">'
    )


def stamp_svg(stamp: Stamp) -> str:
    inside = _written.get(stamp.sprite)
    if inside is None:
        inside = _written[stamp.sprite] = "".join(map(_shape_svg, stamp.sprite.shapes))
    name = f' data-name="{stamp.name}"' if stamp.name else ""
    return f'<g transform="translate({stamp.x:g} {stamp.y:g})"{name}>{inside}</g>'


def _shape_svg(shape: Shape) -> str:
    if isinstance(shape, Text):
        bold = ' font-weight="bold"' if shape.bold else ""
        return (
            f'<text x="{shape.x:g}" y="{shape.baseline:g}" font-size="{shape.size:g}" '
            f'fill="{shape.fill}" text-anchor="{shape.anchor}"{bold}>{escape(shape.text)}</text>'
        )
    paint = f'fill="{getattr(shape, "fill", None) or "none"}"'
    if shape.edge:
        paint += f' stroke="{shape.edge}" stroke-width="{shape.edge_width:g}"'
    if isinstance(shape, Box):
        size = f'width="{shape.width:g}" height="{shape.height:g}" rx="{shape.radius:g}"'
        return f'<rect x="{shape.x:g}" y="{shape.y:g}" {size} {paint}/>'
    if isinstance(shape, Oval):
        size = f'rx="{shape.x_radius:g}" ry="{shape.y_radius:g}"'
        return f'<ellipse cx="{shape.x:g}" cy="{shape.y:g}" {size} {paint}/>'
    points = " ".join(f"{round(x, 1):g},{round(y, 1):g}" for x, y in shape.points)
    return f'<{"polyline" if isinstance(shape, Line) else "polygon"} points="{points}" {paint}/>'
