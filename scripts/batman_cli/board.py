"""`batman board`: check a board file, and draw it with its space numbers."""

from pathlib import Path
from typing import Annotated, Any

import typer

from batman_cli.console import print_json, say
from batman_cli.options import AsJson
from batman_cli.outputs import kind_of
from batman_env import files
from batman_env.errors import InputError
from batman_env.game.board import Board
from batman_env.render import text
from batman_env.render.drawing import draw_board
from batman_env.render.svg import draw_board_svg
from batman_env.render.words import count, printable


def board(
    file: Annotated[
        Path | None, typer.Argument(help="A board file. [default: Gotham City]")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Also draw it to a .png or .svg file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check a board file, and draw it with its space numbers."""
    kind = out and kind_of(out, (".png", ".svg"), file)
    checked = Board.default() if file is None else Board.load(file)
    if out is not None:
        files.write_whole(out, _picture(checked, kind == ".svg"))
    facts = _facts(checked)
    if as_json:
        print_json(facts)
    else:
        name = printable(checked.name).strip() or "This"
        print(f"{name} is a valid board of {count(checked.spaces, 'space')}.\n")
        text.show(text.board_text(checked))
        print("", *_in_words(facts), sep="\n")
    if out is not None:
        say(f"Wrote {out}")


def _picture(checked: Board, as_svg: bool) -> str | bytes:
    if as_svg:
        return draw_board_svg(checked, numbers=True)
    from batman_env.render.raster import to_png

    return to_png(draw_board(checked, numbers=True))


def _facts(checked: Board) -> dict[str, Any]:
    try:
        checked.check_ways(climb_up=False)
        needs_climb_up = False
    except InputError:
        needs_climb_up = True
    names = ("name", "spaces", "starts", "circles", "battle_spaces", "shafts", "links")
    return {name: getattr(checked, name) for name in names} | {"needs_climb_up": needs_climb_up}


def _in_words(facts: dict[str, Any]) -> list[str]:
    def listed(name: str, form: str = "{0}") -> str:
        return ", ".join(map(form.format, facts[name])) or "none"

    lines = [
        f"Starts 1 to 4: {listed('starts')}",
        f"Circles: {len(facts['circles'])}",
        f"Battle Spaces: {listed('battle_spaces')}",
        f"Manholes: {listed('shafts', '{0[0]} over {0[1]}')}",
        f"Links: {listed('links', '{0[0]}-{0[1]}')}",
    ]
    if facts["needs_climb_up"]:
        lines.append("It cannot be played with --no-climb-up: some spaces would be out of reach.")
    return lines
