"""Turn checked options into the record that the engine reads."""

import functools

import numpy as np

from batman_env.engine.state import Face
from batman_env.engine.tables import NO_CIRCLE, NO_MANHOLE, NO_WAY, TABLES, measure_distances
from batman_env.game.board import Board


@functools.lru_cache(maxsize=16)
def build_tables(
    board: Board, climb_up: bool, starts: tuple[int, ...], battle_die: tuple[int, ...], **plain: int
) -> np.ndarray:
    """`plain` are the options that go into the fields of their names as they are."""
    memory = np.zeros(TABLES.itemsize, np.uint8)
    tables = memory.view(TABLES)[0]
    spaces = board.spaces

    for name, value in plain.items():
        tables[name] = value
    tables["battle_die"] = np.repeat(list(Face), battle_die)
    tables["start"][: len(starts)] = starts
    tables["spaces"] = spaces
    tables["words"] = (spaces + 63) // 64
    tables["circles"] = len(board.circles)
    tables["circle_space"][: len(board.circles)] = board.circles
    tables["circle_at"][:] = NO_CIRCLE
    tables["circle_at"][list(board.circles)] = range(len(board.circles))
    tables["is_battle_space"][list(board.battle_spaces)] = True
    tables["is_manhole"][[manhole for manhole, _ in board.shafts]] = True
    tables["is_underground"][:spaces] = [cell.level == "underground" for cell in board.cells]

    ways_by_space = board.ways(climb_up)
    ways = [way for from_space in ways_by_space for way in from_space]
    tables["first_way"][1 : spaces + 1] = np.cumsum([len(each) for each in ways_by_space])
    tables["way_to"][: len(ways)] = [way.target for way in ways]
    tables["way_manhole"][: len(ways)] = [
        NO_MANHOLE if way.manhole is None else way.manhole for way in ways
    ]
    measure_distances(memory)

    distances = tables["distances"][: spaces * spaces].reshape(spaces, spaces)
    to_penguin = distances[:, list(board.battle_spaces)].min(axis=1)
    tables["penguin_distance"][:spaces] = to_penguin
    tables["farthest_from_penguin"] = to_penguin[to_penguin < NO_WAY].max()
    memory.flags.writeable = False  # All games of these rules share it.
    return memory.view()
