"""A turn, step by step: announce, roll, move, battle, free-for-all.

Dice are steps of this state machine. Their values come from outside, in `dice.py` or a record.
"""

from batman_env.engine.moves import find_moves
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import count_bits, lowest_bit
from batman_env.engine.runtime.lanes import equal_finder
from batman_env.engine.state import CHIPS, MAX_PLAYERS, NO_CHIP, NOBODY, Face, Outcome, Phase, State
from batman_env.engine.tables import Tables
from batman_env.engine.tells import forget_play, note_battle, note_move

chips_dealt_to = equal_finder(CHIPS)


@compiled
def set_up(game: State, rules: Tables) -> None:
    """Begin a game whose `chip_space`, `emblems` and `first_player` are already dealt."""
    game.outcome = Outcome.NONE
    game.captor = NOBODY
    game.race_open = False
    game.roll = game.explosions = game.turns = game.revealed = game.taken = 0
    for seat in range(MAX_PLAYERS):
        game.position[seat] = rules.start[seat]
        game.held[seat] = game.declined_with[seat] = 0
        game.announced[seat] = game.lost_to_penguin[seat] = False
        forget_play(game, seat)
    game.turn = game.first_player
    begin_turn(game, rules)


@compiled
def begin_turn(game: State, rules: Tables) -> None:
    """The question goes by chips, not emblems, so that being asked gives no secret away."""
    game.player = game.turn
    enough_chips = count_bits(game.held[game.player]) >= rules.emblems_needed
    asked = enough_chips and not game.announced[game.player]
    game.phase = Phase.ANNOUNCE if asked else Phase.ROLL


@compiled
def may_announce(game: State, rules: Tables) -> bool:
    return count_bits(game.held[game.player] & game.emblems) >= rules.emblems_needed


@compiled
def announce(game: State, yes: bool) -> None:
    """YES shows the backs of the chips held now. Chips taken later stay secret."""
    if yes:
        game.announced[game.player] = True
        game.revealed |= game.held[game.player]
    else:
        game.declined_with[game.player] = count_bits(game.held[game.player])
    game.phase = Phase.ROLL


@compiled
def roll_movement_die(game: State, rules: Tables, roll: int) -> None:
    game.roll = roll
    find_moves(game, rules)
    game.phase = Phase.MOVE


@compiled
def move(game: State, rules: Tables, space: int) -> None:
    chip = chip_on(game, rules, space)
    meets_penguin = bool(rules.is_battle_space[space]) and may_battle_penguin(game, game.player)
    battles = meets_penguin or chip != NO_CHIP
    note_move(game, space, chip, battles)
    game.position[game.player] = space
    game.roll = 0
    if battles:
        game.phase = Phase.BATTLE
    else:
        end_turn(game, rules)


@compiled
def may_battle_penguin(game: State, seat: int) -> bool:
    return bool(game.announced[seat] or game.race_open)


@compiled
def chip_on(game: State, rules: Tables, space: int) -> int:
    lying_there = chips_dealt_to(game.chip_space, space) & ~game.taken
    return lowest_bit(lying_there) if lying_there else NO_CHIP


@compiled
def battle(game: State, rules: Tables, face: int) -> None:
    in_free_for_all = game.player != game.turn
    chip = NO_CHIP if in_free_for_all else chip_on(game, rules, game.position[game.player])
    note_battle(game, face)
    if face == Face.BAT and chip != NO_CHIP:
        take_chip(game, chip)
        end_turn(game, rules)
    elif face == Face.BAT:
        game.captor = game.player
        end_game(game, Outcome.CAPTURED)
    else:
        lose_battle(game, rules, face)
        if game.explosions == rules.explosions:
            end_game(game, Outcome.PENGUIN_WINS)
        elif in_free_for_all:
            ask_next_player(game, rules)
        elif chip == NO_CHIP and not game.lost_to_penguin[game.player]:
            open_free_for_all(game, rules)
        else:
            end_turn(game, rules)


@compiled
def take_chip(game: State, chip: int) -> None:
    game.held[game.player] |= 1 << chip
    game.taken |= 1 << chip


@compiled
def lose_battle(game: State, rules: Tables, face: int) -> None:
    """Catwoman and the umbrella both send Batman home; the umbrella also sets off an explosion."""
    game.position[game.player] = rules.start[game.player]
    if face == Face.UMBRELLA:
        game.explosions += 1


@compiled
def open_free_for_all(game: State, rules: Tables) -> None:
    """After a player's first lost battle from a Battle Space, the others get their chance."""
    game.lost_to_penguin[game.player] = True
    if rules.race:
        game.race_open = True
        end_turn(game, rules)
    else:
        ask_next_player(game, rules)


@compiled
def ask_next_player(game: State, rules: Tables) -> None:
    """The free-for-all goes once round the table, from the loser on."""
    game.player = seat_after(rules, game.player)
    if game.player == game.turn:
        end_turn(game, rules)
    else:
        game.phase = Phase.FREE_FOR_ALL


@compiled
def join_free_for_all(game: State, rules: Tables, yes: bool) -> None:
    if yes:
        game.phase = Phase.BATTLE
    else:
        ask_next_player(game, rules)


@compiled
def end_turn(game: State, rules: Tables) -> None:
    game.turns += 1
    if game.turns == rules.max_turns:
        end_game(game, Outcome.TURN_LIMIT)
    else:
        game.turn = seat_after(rules, game.turn)
        begin_turn(game, rules)


@compiled
def seat_after(rules: Tables, seat: int) -> int:
    return 0 if seat + 1 == rules.players else seat + 1


@compiled
def end_game(game: State, outcome: Outcome) -> None:
    game.outcome = outcome
    game.phase = Phase.OVER
