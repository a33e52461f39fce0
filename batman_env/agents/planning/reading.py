"""Reading the rivals: how well each guess at a seat's backs and style explains its play so far.

A guess has two parts. The clowns' part is a number below 64, whose bit `p` says that the first twin
of pair `p` has the emblem. The other part counts the emblems on the seat's unrevealed Commandos.
A reading is public: it uses no back but those that announcing has shown.
"""

from typing import Any, TypeAlias

import numpy as np

from batman_env.agents.planning.styles import (
    LAPSE,
    MAX_OPTIONS,
    Options,
    list_options,
    odds_weight,
    public_weight,
    spare_options,
)
from batman_env.agents.value.outlook import STYLES
from batman_env.agents.value.replaying import replay_event, rewind
from batman_env.engine.knowledge import twins
from batman_env.engine.match import VALUE_BITS
from batman_env.engine.runtime.compiling import compiled, compiled_apart, compiled_fastmath
from batman_env.engine.runtime.intrinsics import count_bits, stack_record
from batman_env.engine.state import (
    CHIPS,
    COMMANDO_CHIPS,
    COMMANDO_EMBLEMS,
    COMMANDOS,
    MAX_PLAYERS,
    STATE,
    Array,
    Phase,
    State,
)
from batman_env.engine.tables import Tables
from batman_env.engine.turns import may_battle_penguin

GUESSES = 64
COUNTS = COMMANDO_EMBLEMS + 1
LEAST = np.float32(1e-8)  # No guess is ever ruled out by play, so no move is impossible.
# By chip and guess: 1 if that clown has the emblem.
HAS_EMBLEM = np.zeros((CHIPS, GUESSES), np.float32)
HAS_EMBLEM[COMMANDOS::2] = np.arange(GUESSES) >> np.arange(6)[:, None] & 1
HAS_EMBLEM[COMMANDOS + 1 :: 2] = 1 - HAS_EMBLEM[COMMANDOS::2]

READING = np.dtype(
    [
        ("events", np.int64),  # how many have been read
        ("last_battle", np.int64),  # the turn in which it was
        ("game", STATE),  # after those events
        ("likelihood", np.float32, (MAX_PLAYERS, STYLES, COUNTS, GUESSES)),
    ],
    align=True,
)
Reading: TypeAlias = Any

spare_reading = stack_record(READING)
spare_row = stack_record(np.dtype([("at", np.float32, (GUESSES,))]))
spare_weights = stack_record(np.dtype([("at", np.float64, (MAX_OPTIONS,))]))


@compiled_apart
def read_events(
    reading: Reading, seen: State, rules: Tables, tastes: Array, codes: Array, viewer: int
) -> None:
    """Catch up with `codes`, which led to `seen`. A viewer need not read its own play.

    `tastes` is styles by two by tastes. A new reading needs only its `events` set to 0.
    """
    game, options = reading.game, spare_options()
    if reading.events == 0:
        rewind(seen, rules, game)
        reading.last_battle = 0
        for seat in range(rules.players):
            reading.likelihood[seat, :, 0] = 1
    for event in range(reading.events, len(codes)):
        seat, action = game.player, codes[event] & VALUE_BITS
        game.emblems = seen.emblems & game.revealed
        likelihood, commandos = reading.likelihood[seat], secret_commandos(game, seat)
        if game.phase == Phase.BATTLE:
            reading.last_battle = game.turns
        elif seat != viewer and game.phase in (Phase.MOVE.value, Phase.ANNOUNCE.value):
            list_options(game, rules, action, options)
            if options.count > 1:
                _weigh_decision(game, rules, tastes, options, likelihood)
        replay_event(game, rules, codes[event])
        if seat != viewer and secret_commandos(game, seat) & ~commandos:
            _add_commando(likelihood, count_bits(commandos) + 1)
        elif seat != viewer and commandos & game.revealed:
            _show_commandos(likelihood, count_bits(commandos & seen.emblems))
    reading.events = len(codes)


@compiled
def secret_commandos(game: State, seat: int) -> int:
    return game.held[seat] & COMMANDO_CHIPS & ~game.revealed


@compiled
def count_guesses(game: State, seat: int) -> int:
    """How many counts of emblems the seat's unrevealed Commandos allow."""
    return min(count_bits(secret_commandos(game, seat)), COMMANDO_EMBLEMS) + 1


@compiled_fastmath
def _weigh_decision(
    game: State, rules: Tables, tastes: Array, options: Options, likelihood: Array
) -> None:
    """Multiply each guess by the chance of what was chosen, if that guess were true."""
    seat, counts = game.player, count_guesses(game, game.player)
    weights, chance, lacking = spare_weights().at, spare_row().at, spare_row().at
    _write_lacking(game, rules, lacking)
    may_be_ready = may_battle_penguin(game, seat) or (
        count_bits(game.held[seat]) >= rules.emblems_needed
    )
    total = np.float32(0)
    for style in range(STYLES):
        for ready in range(may_battle_penguin(game, seat), 1 + may_be_ready):
            for option in range(options.count):
                weights[option] = public_weight(tastes[style, ready], options.facts[option])
            for count in range(counts):
                if game.phase == Phase.ANNOUNCE and not ready:
                    chance[:] = options.chosen == 0  # NO is then the only legal answer.
                else:
                    _write_chance(game, tastes[style, ready], options, weights, count, chance)
                row, emblems, wanted = likelihood[style, count], np.float32(count), ready == 1
                for guess in range(GUESSES):
                    applies = (lacking[guess] <= emblems) == wanted
                    row[guess] *= chance[guess] if applies else np.float32(1)
        for count in range(counts):
            for guess in range(GUESSES):
                total += likelihood[style, count, guess]
    scale = np.float32(GUESSES) / max(total, LEAST)
    for style in range(STYLES):
        for count in range(counts):
            row = likelihood[style, count]
            for guess in range(GUESSES):
                row[guess] = max(row[guess] * scale, LEAST)


@compiled
def _write_lacking(game: State, rules: Tables, lacking: Array) -> None:
    """By guess: the emblems that the player's Commandos must supply to make it ready."""
    lacking[:] = 0 if may_battle_penguin(game, game.player) else rules.emblems_needed
    for chip in range(COMMANDOS, CHIPS):
        if game.held[game.player] >> chip & 1:
            for guess in range(GUESSES):
                lacking[guess] -= HAS_EMBLEM[chip, guess]


@compiled
def _write_chance(
    game: State, tastes: Array, options: Options, weights: Array, count: int, chance: Array
) -> None:
    """By guess: the chance that a style picks the chosen option."""
    known, total = game.held[game.player] | game.revealed, spare_row().at
    emblems_left = COMMANDO_EMBLEMS - count - count_bits(game.emblems & COMMANDO_CHIPS)
    commando = odds_weight(tastes, 0, emblems_left / max(count_bits(COMMANDO_CHIPS & ~known), 1))
    total[:] = 0
    for option in range(options.count):
        chip = options.chip[option]
        blank = emblem = np.float32(weights[option] * (commando if 0 <= chip < COMMANDOS else 1))
        if chip >= COMMANDOS and twins(known) >> chip & 1:
            blank = np.float32(weights[option] * odds_weight(tastes, chip, 0.0))
            emblem = np.float32(weights[option] * odds_weight(tastes, chip, 1.0))
        has_emblem = HAS_EMBLEM[max(chip, 0)]
        for guess in range(GUESSES):
            total[guess] += emblem if has_emblem[guess] else blank
        if option == options.chosen:
            for guess in range(GUESSES):
                chance[guess] = emblem if has_emblem[guess] else blank
    kept, at_random = np.float32(1 - tastes[LAPSE]), np.float32(tastes[LAPSE] / options.count)
    for guess in range(GUESSES):
        chance[guess] = kept * chance[guess] / total[guess] + at_random


@compiled
def _add_commando(likelihood: Array, commandos: int) -> None:
    """Of `count` emblems on them all, the newest Commando has one with chance count / commandos."""
    for style in range(STYLES):
        rows = likelihood[style]
        for count in range(min(commandos, COMMANDO_EMBLEMS), 0, -1):
            newest, older = np.float32(count / commandos), np.float32(1 - count / commandos)
            for guess in range(GUESSES):
                without = rows[count, guess] if count < commandos else np.float32(0)
                rows[count, guess] = without * older + rows[count - 1, guess] * newest


@compiled
def _show_commandos(likelihood: Array, emblems: int) -> None:
    for style in range(STYLES):
        for guess in range(GUESSES):
            likelihood[style, 0, guess] = likelihood[style, emblems, guess]
