"""What Python calls for an array of matches. `tables` holds the rules as plain bytes."""

from batman_env.engine import bitsets
from batman_env.engine.actions import is_legal, passing_action, write_legal_set, write_mask
from batman_env.engine.dice import below, scramble
from batman_env.engine.match import deal, play
from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import copy_record, fetch_and_add
from batman_env.engine.scoring import earned, points, win_share
from batman_env.engine.state import NOBODY, Array, Memory, Phase
from batman_env.engine.tables import as_tables
from batman_env.forms.v0 import write_observation

CLAIM = 64  # rows that a thread takes at a time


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


# A batch keeps each game's legal actions in a small array apart from the games. The calling thread
# reads only that between steps, so each game stays in the cache of the core that plays it.


@compiled
def write_legal_sets(matches: Array, tables: Memory, legal: Array) -> None:
    for row in range(len(matches)):
        write_legal_set(matches[row].game, as_tables(tables), legal[row])


@compiled
def first_illegal(legal: Array, actions: Array) -> int:
    """Its row, or -1."""
    for row in range(len(legal)):
        if not (0 <= actions[row] < 64 * legal.shape[1] and bitsets.has(legal[row], actions[row])):
            return row
    return -1


@compiled
def random_actions(legal: Array, key: int, drawn: int, actions: Array) -> None:
    words = legal.shape[1]
    for row in range(len(legal)):
        n = below(scramble(key, drawn + row), bitsets.count(legal[row], words))
        actions[row] = bitsets.nth(legal[row], words, n)


@compiled
def claim_rows(shares: Array, thread: int) -> tuple[int, int]:
    """The next few rows of this thread's share, or else of another's: cores differ in speed.

    A row of `shares` begins with the next row that nobody has claimed, and the share's end.
    """
    for turn in range(len(shares)):
        share = shares[(thread + turn) % len(shares)]
        start = fetch_and_add(share, CLAIM)
        if start < share[1]:
            return start, min(start + CLAIM, share[1])
    return 0, 0


@compiled
def step_and_restart(
    matches: Array,
    numbers: Array,
    actions: Array,
    legal: Array,
    ended: Array,
    rewards: Array,
    outcomes: Array,
    scores: Array,
    players: Array,
    vectors: Array,
    masks: Array,
    tables: Memory,
    seed_key: int,
    shares: Array,
    thread: int,
) -> None:
    """One decision in each game. A game that ends is scored, kept in `ended`, and dealt anew.

    `ended` may have no rows, to keep nothing, and `vectors` no columns, to observe nothing.
    """
    rules = as_tables(tables)
    while True:
        start, stop = claim_rows(shares, thread)
        if start == stop:
            return
        for row in range(start, stop):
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
                numbers[row] += len(matches)
                deal(match, rules, seed_key, numbers[row], NOBODY)
            seat = players[row] = game.player
            write_legal_set(game, rules, legal[row])
            if vectors.shape[1]:
                write_observation(game, rules, seat, seat, vectors[row])
                write_mask(game, rules, seat, masks[row])
