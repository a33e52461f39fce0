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

for _version, _suffix in enumerate(("", "V1", "V2")):
    _id, _module = f"batman/Returns-v{_version}", f"batman_env.batman_v{_version}"
    pettingzoo.register("aec", _id, entry_point=f"{_module}:env")
    if _version > 0:
        pettingzoo.register("parallel", _id, entry_point=f"{_module}:parallel_env")
    gymnasium.register(
        _id,
        entry_point=f"batman_env.envs.single:SingleAgentEnv{_suffix}",
        vector_entry_point=f"batman_env.envs.vector:SingleAgentVectorEnv{_suffix}",
    )
