"""What lies between the spaces: the city, and The Penguin's Arctic World."""

import itertools
import math
from collections.abc import Iterator

from batman_env.render import colours, icons
from batman_env.render.colours import INK, PANEL, PANEL_LIGHT
from batman_env.render.shapes import PITCH, Box, Point, Polygon, Shape, Text, disc, mirrored


def arctic_world(centres: list[Point]) -> Iterator[Shape]:
    """One sheet of ice for each run of cells in a row, and The Penguin in the middle of them."""
    if not centres:
        return
    runs = itertools.groupby(enumerate(centres), lambda at: (at[1][0] - at[0] * PITCH, at[1][1]))
    for _, run in runs:
        (x, y), *rest = (centre for _, centre in run)
        yield Box(x - 24, y - 24.5, (len(rest) + 1) * PITCH, PITCH + 1, colours.ICE)
    middle = [sum(along) / len(centres) for along in zip(*centres, strict=True)]
    x, y = min(centres, key=lambda centre: math.dist(centre, middle))
    roomy = {(x + PITCH * i, y + PITCH * j) for i in (-1, 0, 1) for j in (-1, 0, 1)} <= {*centres}
    scale = 3 if roomy else 1.2
    yield from icons.penguin(x, y + scale, scale)
    yield Box(x - 4 * scale, y - 16 * scale, 8 * scale, 7 * scale, INK, scale / 2)
    yield Box(x - 7 * scale, y - 9.6 * scale, 14 * scale, 1.6 * scale, INK, scale / 2)
    yield Box(x - 4 * scale, y - 11.2 * scale, 8 * scale, 1.6 * scale, colours.BATTLE)
    if roomy:
        yield Text(x, y + 54, "ARCTIC WORLD", icons.SMALL, INK, bold=True)


def skyline(middle: Point, taken: list[Point]) -> Iterator[Shape]:
    """The city, if the sidewalk leaves room for it."""
    x, y = middle
    if min(max(abs(x - other_x), abs(y - other_y)) for other_x, other_y in taken) < 4 * PITCH:
        return
    yield disc(x + 84, y - 92, 26, colours.MOON)
    yield disc(x + 73, y - 99, 23, PANEL)
    for index, floors in enumerate((5, 8, 6, 11, 7, 4, 6)):
        left, top = x - 138 + 40 * index, y + 116 - 18 * floors
        yield Box(left, top, 36, 18 * floors + 8, PANEL_LIGHT, 2)
        if floors > 7:
            yield Polygon(mirrored([(0, -24), (12, 1)], left + 18, top), PANEL_LIGHT)
        for floor, side in itertools.product(range(floors), range(2)):
            glass = PANEL if (index * 5 + floor * 3 + side * 4) % 7 else colours.WINDOW
            yield Box(left + 8 + 13 * side, top + 8 + 18 * floor, 7, 9, glass)
