"""The Batman Returns 3-D Board Game as a PettingZoo and Gymnasium environment. Unofficial."""

import gymnasium
import pettingzoo

from batman_env.agents.base import Agent
from batman_env.agents.loading import load_agent
from batman_env.engine.state import Outcome
from batman_env.errors import IllegalActionError, InputError
from batman_env.game.batch import Batch
from batman_env.game.board import Board
from batman_env.game.game import Game
from batman_env.game.public import Result
from batman_env.game.rules import Rules
from batman_env.game.view import View

__version__ = "0.1.0"

__all__ = [
    "Agent",
    "Batch",
    "Board",
    "Game",
    "IllegalActionError",
    "InputError",
    "Outcome",
    "Result",
    "Rules",
    "View",
    "load_agent",
]

pettingzoo.register("aec", "batman/Returns-v0", entry_point="batman_env.batman_v0:env")
gymnasium.register(
    "batman/Returns-v0",
    entry_point="batman_env.envs.single:SingleAgentEnv",
    vector_entry_point="batman_env.envs.vector:SingleAgentVectorEnv",
)
