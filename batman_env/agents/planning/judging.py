"""`master`'s judgement of the decisions in logged games."""

import numpy as np

from batman_env.agents.planning.deciding import JUDGEMENT, judge
from batman_env.agents.planning.planner import shipped_planner
from batman_env.agents.value.logged_games import as_logged
from batman_env.game.rules import Rules


def judge_decisions(
    rules: Rules,
    states: np.ndarray,
    codes: np.ndarray,
    lengths: np.ndarray,
    seats: np.ndarray | None = None,
) -> np.ndarray:
    """A row for each decision with more than one legal action, judged on what its player knew.

    The games are given as `value/logged_games.py` describes. `seats` names one seat of each game,
    and None judges all. The fields are `game`, `event`, `player`, `action`, `best`, and the
    player's expected share of the win after those two actions: `value` and `best_value`.
    """
    judged_seats = np.full(len(states), -1 if seats is None else seats, np.int64)
    out = np.empty(int(np.sum(lengths)), JUDGEMENT)
    brain = shipped_planner().brain(rules.num_players)
    count = judge(rules.tables, brain, *as_logged(states, codes, lengths), judged_seats, out)
    return out[:count].copy()
