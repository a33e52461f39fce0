"""Where the points of a finished game came from."""

from batman_env.game.game import View
from batman_env.render.cast import STRANGERS, Cast

HEADINGS = ["Points", "Chips", "Emblems", "Capture", "Total"]


def score_sheet(view: View, cast: Cast = STRANGERS) -> list[list[str]]:
    """A row of headings and one for each seat, or no rows while the game goes on."""
    result = view.result
    if result is None:
        return []
    backs, rows = view.backs, [HEADINGS]
    for seat, (held, total) in enumerate(zip(view.held, result.scores, strict=True)):
        emblems = sum(bool(backs[chip]) for chip in held)
        points = len(held), emblems, total - len(held) - emblems, total
        rows.append([cast.full(seat), *map(str, points)])
    return rows


def score_text(view: View, cast: Cast = STRANGERS) -> str:
    """The same sheet for a terminal."""
    rows = score_sheet(view, cast)
    width = max((len(name) for name, *_ in rows), default=0)
    return "\n".join(
        name.ljust(width) + "".join(cell.rjust(9) for cell in cells) for name, *cells in rows
    )
