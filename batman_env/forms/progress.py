"""The dense reward of `batman_v1`: how far a seat has come on the way to the win, less the time.

A step pays the change in `progress`, so a loop of moves earns only the cost of its turns. It reads
the seat's own backs and public facts, so it tells the seat no secret.
"""

from batman_env.engine.runtime.compiling import compiled
from batman_env.engine.runtime.intrinsics import count_bits
from batman_env.engine.scoring import win_share
from batman_env.engine.state import State
from batman_env.engine.tables import Tables
from batman_env.engine.turns import may_battle_penguin

EMBLEMS = 2.0  # for all those needed to announce
ANNOUNCING = 0.5
NEARNESS = 1.0  # for the way from the farthest space to The Penguin, once he may be battled
WIN = 5.0
ROUND = 0.4  # the cost of a turn of each player. Without it, a wasted move hardly shows.


@compiled
def progress(game: State, rules: Tables, seat: int) -> float:
    emblems = count_bits(game.held[seat] & game.emblems)
    total = EMBLEMS * min(emblems / max(rules.emblems_needed, 1), 1.0)
    if may_battle_penguin(game, seat):
        away = rules.penguin_distance[game.position[seat]] / rules.farthest_from_penguin
        total += ANNOUNCING + NEARNESS * (1 - min(away, 1.0))
    return total + WIN * win_share(game, rules, seat) - ROUND * game.turns / rules.players
