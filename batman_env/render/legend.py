"""The key to the drawing, which both pages show."""

from batman_env.render import board_map, colours, icons
from batman_env.render.shapes import Line, Panel, Sprite, Stamp, sprite
from batman_env.render.svg import to_svg


def legend() -> list[tuple[str, str]]:
    """Each symbol as SVG, with its meaning."""
    floor = board_map.tile(0, 0, colours.TILES["sidewalk"])

    def space(mark: str, name: str = "") -> Sprite:
        return sprite(floor, *board_map.mark_shapes(mark, name, 0, 0))

    symbols = {
        "A player's Batman": icons.figure(0),
        "That player's Start": sprite(*board_map.house(0, 0, colours.home(0), "0")),
        "A Commando chip": icons.chip(None),
        "A clown chip (R for red)": icons.chip("red"),
        "A chip's odds of an emblem": icons.tag("50%", colours.PANEL_LIGHT, colours.PALE),
        "The odds, then master's belief, in percent": icons.odds_and_belief(50, 72),
        "A back with an emblem": icons.back(True),
        "A blank back": icons.back(False),
        "A back that is not seen": icons.back(None),
        "Where the move may end": board_map.light(),
        "The space that an agent would choose": icons.choice(1.0),
        "The probability that it chooses this space": icons.choice(0.62),
        "A manhole": space("M", "A"),
        "The grate under it": space("G", "A"),
        "A link: its ends are one step apart": sprite(Line(((-18, 8), (18, -8)), colours.LINK, 3)),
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
