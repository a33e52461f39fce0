"""What Python calls for an array of matches. `tables` holds the rules as plain bytes."""

from batman_env.engine.actions import count_legal, is_legal, nth_legal, passing_action, write_mask
from batman_env.engine.compiling import compiled
from batman_env.engine.dice import AGENT, below, draw
from batman_env.engine.intrinsics import copy_record
from batman_env.engine.match import deal, play
from batman_env.engine.observation import write_observation
from batman_env.engine.scoring import earned, points, win_share
from batman_env.engine.state import NOBODY, Array, Memory, Phase
from batman_env.engine.tables import as_tables


@compiled
def deal_rows(
    matches: Array,
    tables: Memory,
    seed_key: int,
    rows: Array,
    numbers: Array,
    first_players: Array,
    events: Array,
) -> None:
    for i in range(len(rows)):
        events[i] = deal(
            matches[rows[i]], as_tables(tables), seed_key, numbers[i], first_players[i]
        )


@compiled
def check_rows(matches: Array, tables: Memory, rows: Array, actions: Array, legal: Array) -> None:
    for i in range(len(rows)):
        legal[i] = is_legal(matches[rows[i]].game, as_tables(tables), actions[i])


@compiled
def passing_actions(matches: Array, tables: Memory, rows: Array, actions: Array) -> None:
    for i in range(len(rows)):
        actions[i] = passing_action(matches[rows[i]].game, as_tables(tables))


@compiled
def play_rows(matches: Array, tables: Memory, rows: Array, actions: Array, events: Array) -> None:
    for i in range(len(rows)):
        events[i] = play(matches[rows[i]], as_tables(tables), actions[i])


@compiled
def observe_rows(
    matches: Array, tables: Memory, rows: Array, seats: Array, vectors: Array, masks: Array
) -> None:
    rules = as_tables(tables)
    for i in range(len(rows)):
        write_observation(matches[rows[i]].game, rules, seats[i], seats[i], vectors[i])
        write_mask(matches[rows[i]].game, rules, seats[i], masks[i])


@compiled
def earnings(matches: Array, tables: Memory, seats: Array, pay_points: bool, out: Array) -> None:
    for row in range(len(matches)):
        out[row] = earned(matches[row].game, as_tables(tables), seats[row], pay_points)


@compiled
def random_actions(matches: Array, tables: Memory, actions: Array) -> None:
    rules = as_tables(tables)
    for row in range(len(matches)):
        game = matches[row].game
        luck = draw(matches[row].dice, AGENT + game.player)
        actions[row] = nth_legal(game, rules, below(luck, count_legal(game, rules)))


@compiled
def step_and_restart(
    matches: Array,
    numbers: Array,
    actions: Array,
    ended: Array,
    rewards: Array,
    outcomes: Array,
    scores: Array,
    players: Array,
    vectors: Array,
    masks: Array,
    tables: Memory,
    seed_key: int,
    batch_size: int,
) -> None:
    """One decision in each game. A game that ends is scored, kept in `ended`, and dealt anew.

    `ended` may have no rows, to keep nothing, and `vectors` no columns, to observe nothing.
    """
    rules = as_tables(tables)
    for row in range(len(matches)):
        match = matches[row]
        game = match.game
        play(match, rules, actions[row])
        outcomes[row] = game.outcome
        over = game.phase == Phase.OVER
        for seat in range(rules.players):
            rewards[row, seat] = win_share(game, rules, seat) if over else 0
            scores[row, seat] = points(game, seat) if over else 0
        if over:
            if len(ended):
                copy_record(ended[row], match)
            numbers[row] += batch_size
            deal(match, rules, seed_key, numbers[row], NOBODY)
        seat = players[row] = game.player
        if vectors.shape[1]:
            write_observation(game, rules, seat, seat, vectors[row])
            write_mask(game, rules, seat, masks[row])
