"""What play shows to the whole table: the chips that a player went for, and those left lying."""

from batman_env.engine.moves import chips_in_reach
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import unsigned
from batman_env.engine.state import NO_BATTLE, NO_CHIP, State


@compiled
def forget_play(game: State, seat: int) -> None:
    game.passed[seat] = game.battled[seat] = game.last_roll[seat] = 0
    game.moves[seat] = game.stays[seat] = 0
    game.last_face[seat] = NO_BATTLE
    game.last_from[seat] = game.last_to[seat] = game.position[seat]


@compiled
def note_move(game: State, space: int, chip: int, battles: bool) -> None:
    """Before the player moves to `space`, on which `chip` lies."""
    seat, chosen = unsigned(game.player), 0 if chip == NO_CHIP else 1 << chip
    game.passed[seat] |= chips_in_reach(game) & ~chosen
    game.battled[seat] |= chosen
    game.moves[seat] += 1
    game.stays[seat] += (space == game.position[seat]) & (not battles)
    game.last_roll[seat], game.last_face[seat] = game.roll, NO_BATTLE
    game.last_from[seat], game.last_to[seat] = game.position[seat], space


@compiled
def note_battle(game: State, face: int) -> None:
    """A free-for-all is no part of the turn of those who join it."""
    if game.player == game.turn:
        game.last_face[game.player] = face
