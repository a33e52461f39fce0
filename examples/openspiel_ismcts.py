"""OpenSpiel: its ISMCTS bot plays against a random player.

python examples/openspiel_ismcts.py --out runs/ismcts.json
batman replay runs/ismcts.json
"""

import json
from pathlib import Path

import numpy as np
import pyspiel
import typer
from open_spiel.python.algorithms import ismcts, mcts
from open_spiel.python.bots.uniform_random import UniformRandomBot

import batman_env.envs.openspiel  # noqa: F401 - registers the game


def main(out: Path = Path("runs/ismcts.json"), simulations: int = 20, seed: int = 0):
    game = pyspiel.load_game("python_batman_returns", {"players": 2})
    luck = np.random.RandomState(seed)
    evaluator = mcts.RandomRolloutEvaluator(random_state=luck)
    searcher = ismcts.ISMCTSBot(game, evaluator, 1.0, simulations, random_state=luck)
    # The bot's own resampler takes no seed.
    searcher.set_resampler(lambda state, player: state.resample_from_infostate(player, luck.rand))
    bots = [searcher, UniformRandomBot(1, luck)]

    state = game.new_initial_state()
    while not state.is_terminal():
        if state.is_chance_node():
            outcomes, chances = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(luck.choice(outcomes, p=chances))
        else:
            state.apply_action(bots[state.current_player()].step(state))
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(json.dumps(state.position.record()), encoding="utf-8")
    print(f"{state.position.result}\nNow run: batman replay {out}")


if __name__ == "__main__":
    typer.run(main)
