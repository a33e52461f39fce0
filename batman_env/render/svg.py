"""The drawing and its legend as SVG."""

from collections.abc import Mapping
from html import escape
from weakref import WeakKeyDictionary

from batman_env.game.board import Board
from batman_env.game.game import View
from batman_env.render import board_map, icons, shapes
from batman_env.render.drawing import draw_board, draw_view
from batman_env.render.shapes import (
    NIGHT,
    Box,
    Line,
    Oval,
    Panel,
    Shape,
    Sprite,
    Stamp,
    Text,
    sprite,
)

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


def legend() -> list[tuple[str, str]]:
    """The key that the pages show: each symbol as SVG, with its meaning."""
    floor = board_map.tile(0, 0, shapes.TILES["sidewalk"])

    def space(mark: str, name: str = "") -> Sprite:
        return sprite(floor, *board_map.mark_shapes(mark, name, 0, 0))

    symbols = {
        "A player's Batman": icons.figure(0),
        "That player's Start": sprite(*board_map.house(0, 0, shapes.home(0), "0")),
        "A Commando chip": icons.chip(None),
        "A clown chip (R for red)": icons.chip("red"),
        "A chip's odds of an emblem": icons.tag("50%", shapes.PANEL_LIGHT, shapes.PALE),
        "The odds, then master's belief, in percent": icons.odds_and_belief(50, 72),
        "A back with an emblem": icons.back(True),
        "A blank back": icons.back(False),
        "A back that is not seen": icons.back(None),
        "Where the move may end": board_map.light(),
        "The space that an agent would choose": icons.choice(1.0),
        "The probability that it chooses this space": icons.choice(0.62),
        "A review: the move that was played": icons.judged(better=False),
        "A review: the better move": icons.judged(better=True),
        "A manhole": space("M", "A"),
        "The grate under it": space("G", "A"),
        "A link: its ends are one step apart": sprite(Line(((-18, 8), (18, -8)), shapes.LINK, 3)),
        "A Battle Space": space("B"),
        "A circle with no chip": space("o"),
        "Bat: the battle is won": icons.battle_die("bat"),
        "Catwoman: back to the Start": icons.battle_die("catwoman"),
        "Umbrella: back to the Start, and an explosion": icons.battle_die("umbrella"),
        "An explosion": icons.explosion(True),
    }
    return [
        (to_svg(Panel("", 48, 48, (Stamp(symbol, 24, 24),))), meaning)
        for meaning, symbol in symbols.items()
    ]
