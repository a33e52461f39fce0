"""What a drawing is made of: colours and shapes. `svg.py` and `raster.py` need nothing else.

Shapes make a sprite, which is made once and stamped wherever it is needed. Stamps make a panel.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

# The palette. No fact is told by colour alone: each also has a shape, a letter or a number.

NIGHT = "#10141f"
PANEL = "#1c2335"
PANEL_LIGHT = "#2b3550"
INK = "#151926"
WHITE = "#ffffff"
PALE = "#eef1f7"
MUTED = "#a5afc6"
STEEL = "#5d6880"
GOLD = "#ffd23f"
LIT = "#ffe885"
FIRE = "#ff6b35"
ICE = "#bfe6f7"
BATTLE = "#b3263a"
LINK = "#1fa5a0"
HEAT = "#d81b8c"
BETTER = "#12803c"
BELIEF = "#7ff0e0"
COOL = "#dcc9d9"
MOON = "#46527a"
WINDOW = "#8f8456"
TILES = {"sidewalk": "#c9cfdc", "underground": "#9fb9c4"}

SEATS = ("#56b4e9", "#ff9d3c", "#4cd0a0", "#e79ad0")
CLOWNS = {
    "red": "#f2645a",
    "yellow": "#f5d547",
    "green": "#6cc551",
    "teal": "#45d0d0",
    "blue": "#6c9bff",
    "violet": "#bd8bf5",
}


def mix(one: str, other: str, share: float) -> str:
    """The colour that lies `share` of the way from one to the other."""
    pairs = zip(bytes.fromhex(one[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(start + (end - start) * share) for start, end in pairs).hex()


def heat(share: float) -> str:
    return mix(COOL, HEAT, share)


def home(seat: int) -> str:
    return mix(SEATS[seat], WHITE, 0.55)


Point: TypeAlias = tuple[float, float]

PITCH = 48  # from one space to the next


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str | None
    radius: float = 0
    edge: str | None = None
    edge_width: float = 1.5


class Oval(NamedTuple):
    x: float
    y: float
    x_radius: float
    y_radius: float
    fill: str | None
    edge: str | None = None
    edge_width: float = 1.5


class Polygon(NamedTuple):
    points: tuple[Point, ...]
    fill: str | None
    edge: str | None = None
    edge_width: float = 1.5


class Line(NamedTuple):
    points: tuple[Point, ...]
    edge: str
    edge_width: float = 1.5


class Text(NamedTuple):
    """One line, with `y` at the middle of its capitals."""

    x: float
    y: float
    text: str
    size: float
    fill: str
    anchor: str = "middle"  # or "start" or "end"
    bold: bool = False

    @property
    def baseline(self) -> float:
        return self.y + 0.35 * self.size


Shape: TypeAlias = Box | Oval | Polygon | Line | Text


@dataclass(frozen=True, eq=False)
class Sprite:
    """A group of shapes. It is compared by identity, so a back end can cheaply cache its work."""

    shapes: tuple[Shape, ...]


class Stamp(NamedTuple):
    sprite: Sprite
    x: float = 0
    y: float = 0
    name: str = ""  # lets a web page follow a figure from one drawing to the next


class Panel(NamedTuple):
    """A drawing, or one part of it. The title says what it shows, for screen readers."""

    title: str
    width: int
    height: int
    stamps: tuple[Stamp, ...]

    def placed(self, x: float, y: float) -> list[Stamp]:
        return [stamp._replace(x=stamp.x + x, y=stamp.y + y) for stamp in self.stamps]


def sprite(*shapes: Shape) -> Sprite:
    return Sprite(shapes)


def disc(
    x: float, y: float, radius: float, fill: str | None, edge: str | None = None, width: float = 1.5
) -> Oval:
    return Oval(x, y, radius, radius, fill, edge, width)


def mirrored(
    half: Sequence[Point], x: float = 0, y: float = 0, scale: float = 1
) -> tuple[Point, ...]:
    """A symmetric outline around (x, y), from its right half."""
    whole = [*half, *((-across, down) for across, down in reversed(half) if across)]
    return tuple((x + across * scale, y + down * scale) for across, down in whole)
