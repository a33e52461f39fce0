"""The Batman Returns 3-D Board Game as a PettingZoo and Gymnasium environment. Unofficial."""

import gymnasium
import pettingzoo

from batman_env.agents.loading import load_agent
from batman_env.agents.networks.files import save_agent
from batman_env.agents.protocols import Agent
from batman_env.engine.state import Outcome
from batman_env.errors import AgentError, IllegalActionError, InputError, RulesWarning
from batman_env.forms.form import Form
from batman_env.game.batch import Batch, Step
from batman_env.game.board import Board
from batman_env.game.game import Game, Position, View
from batman_env.game.public import Result
from batman_env.game.rules import Rules
from batman_env.rollout.returns import returns_by_seat

__version__ = "0.2.0"

__all__ = [
    "Agent",
    "AgentError",
    "Batch",
    "Board",
    "Form",
    "Game",
    "IllegalActionError",
    "InputError",
    "Outcome",
    "Position",
    "Result",
    "Rules",
    "RulesWarning",
    "Step",
    "View",
    "load_agent",
    "returns_by_seat",
    "save_agent",
]

pettingzoo.register("aec", "batman/Returns-v0", entry_point="batman_env.batman_v0:env")
gymnasium.register(
    "batman/Returns-v0",
    entry_point="batman_env.envs.single:SingleAgentEnv",
    vector_entry_point="batman_env.envs.vector:SingleAgentVectorEnv",
)
pettingzoo.register("aec", "batman/Returns-v1", entry_point="batman_env.batman_v1:env")
pettingzoo.register(
    "parallel", "batman/Returns-v1", entry_point="batman_env.batman_v1:parallel_env"
)
gymnasium.register(
    "batman/Returns-v1",
    entry_point="batman_env.envs.single:SingleAgentEnvV1",
    vector_entry_point="batman_env.envs.vector:SingleAgentVectorEnvV1",
)
