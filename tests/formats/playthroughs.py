"""Recorded playthroughs, which pin `batman_v0`: its deals, dice, observations and rewards.

A change that breaks one needs a new version of the environment. To add one, put it in `GAMES` and
run `python -m tests.formats.playthroughs`, which writes only the files that are missing.
"""

import json
from pathlib import Path

import numpy as np

from batman_env import batman_v0, files, load_agent

SAMPLES = Path(__file__).with_name("samples")

# The seed and the environment's options.
GAMES = {
    "two_players": (5, {"num_players": 2}),
    "three_players_points": (2**64 + 1, {"num_players": 3, "reward": "points"}),
    "four_players": (2, {}),
    "race_on_a_board": (
        1,
        {"board": "board_v1.toml", "free_for_all": "race", "climb_up": False, "emblems_needed": 2},
    ),
    "turn_limit": (0, {"num_players": 2, "max_turns": 6, "battle_die": [4, 1, 1]}),
}


def path_of(name):
    return SAMPLES / f"batman_v0_{name}.jsonl"


def start(seed, options):
    board = {"board": SAMPLES / options["board"]} if "board" in options else {}
    env = batman_v0.env(**options | board)
    env.reset(seed=seed)
    return env


def glance(env):
    """What the agent to act gets, and its vector."""
    observation, reward, terminated, truncated, _ = env.last()
    legal = np.flatnonzero(observation["action_mask"]).tolist()
    facts = {"agent": env.agent_selection, "legal": legal, "reward": reward}
    return facts | {"terminated": terminated, "truncated": truncated}, observation["observation"]


def record(seed, options):
    """A header, then a line a step. `changes` is against the same agent's last vector."""
    env, player = start(seed, options), load_agent("greedy", 0)
    layout = {name: [part.start, part.stop] for name, part in env.observation_layout.items()}
    yield {"seed": seed, "options": options, "layout": layout, "state": rounded(env.state())}
    last = dict.fromkeys(env.agents, 0)
    for agent in env.agent_iter():
        facts, vector = glance(env)
        changed, last[agent] = np.flatnonzero(vector != last[agent]), vector
        action = player.act(env.game.view(env.game.player)) if facts["legal"] else None
        changes = dict(zip(changed.tolist(), rounded(vector[changed]), strict=True))
        yield {"facts": facts, "action": action, "changes": changes}
        env.step(action)


def rounded(vector):
    return [round(value, 6) for value in vector.tolist()]


if __name__ == "__main__":
    for name, game in GAMES.items():
        if not path_of(name).exists():
            lines = (json.dumps(line, separators=(",", ":")) + "\n" for line in record(*game))
            files.write_whole(path_of(name), "".join(lines))
