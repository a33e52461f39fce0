"""The PettingZoo AEC environment."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from batman_env.engine import one_game
from batman_env.engine.knowledge import ALL_SEEING
from batman_env.envs.common import (
    RENDER_OPTIONS,
    Dealer,
    checked_rules,
    passes_illegal,
    pays_points,
    vector_space,
)
from batman_env.errors import InputError, unknown
from batman_env.game.game import Game
from batman_env.game.position import viewer_for
from batman_env.game.public import OVER, PHASE_BYTE, PLAYER_BYTE
from batman_env.render.modes import RENDER_FPS, RENDER_MODES, Renderer

Observation = dict[str, np.ndarray]


class BatmanEnv(AECEnv[str, Observation, Any]):
    """The game for 2 to 4 agents. `docs/environment.md` describes it."""

    metadata = {  # noqa: RUF012 - PettingZoo's convention
        "name": "batman_v0",
        "render_modes": list(RENDER_MODES),
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        num_players: int = 4,
        render_mode: str | None = None,
        illegal: str = "raise",
        reward: str = "win",
        render_player: int | str | None = None,
        **rules: Any,
    ) -> None:
        super().__init__()
        self.rules = checked_rules({"num_players": num_players, **rules}, *RENDER_OPTIONS)
        self._passes_illegal = passes_illegal(illegal)
        self._pays_points = pays_points(reward)
        viewer_for(render_player, self.rules, "render_player")
        self.render_player = render_player
        self.render_mode = render_mode
        self._renderer = Renderer(render_mode)
        self._dealer = Dealer(self.rules)
        self._game: Game | None = None
        self._stepped = False  # since `agent_iter` last gave an agent

        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.num_players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_layout = self.rules.observation_layout
        size, actions = self.rules.observation_size, self.rules.num_actions
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=vector_space(size), action_mask=spaces.Box(0, 1, (actions,), np.int8)
            )
            for agent in self.possible_agents
        }
        self.action_spaces = {agent: spaces.Discrete(actions) for agent in self.possible_agents}
        self.state_space = vector_space(size + 1)

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    @property
    def game(self) -> Game:
        if self._game is None:
            raise InputError("Call reset() before using the environment.")
        return self._game

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._game = game = self._dealer.next_game(seed, options)
        self._stepped = True
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self.agent_selection = self.agents[game._memory[PLAYER_BYTE]]
        # What a record's chips earned before this reset is not paid again.
        self._paid = [0.0 if game.is_over else self._earned(seat) for seat in self._seats.values()]
        if game.is_over:
            self._pay()
            self._finish()
        if self.render_mode == "human":
            self.render()

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        self.game  # noqa: B018 - raises before a reset
        self._stepped = True
        return _Turns(self, max_iter)

    def observe(self, agent: str) -> Observation:
        game, rules = self._game or self.game, self.rules
        try:
            seat = self._seats[agent]
        except (KeyError, TypeError):
            raise unknown("agent", agent, self.possible_agents) from None
        vector = np.empty(rules.observation_size, np.float32)
        mask = np.empty(rules.num_actions, np.int8)
        one_game.observe(game._memory, game.rules.tables, seat, seat, vector, mask)
        return {"observation": vector, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._game is None or not self.agents:
            raise InputError("No agent is left to act: call reset().")
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def state(self) -> np.ndarray:
        """Seat 0's vector with every back known, and last the share of `max_turns` that is used."""
        game = self.game
        state = np.empty(self.rules.observation_size + 1, np.float32)
        mask = np.empty(self.rules.num_actions, np.int8)
        one_game.observe(game._memory, game.rules.tables, 0, ALL_SEEING, state, mask)
        state[-1] = game.turns / self.rules.max_turns
        return state

    def step(self, action: Any) -> None:
        game = self._game or self.game
        memory = game._memory
        self._stepped = True
        if memory[PHASE_BYTE] == OVER:
            if not self.agents:
                raise InputError("The game is over and every agent has left: call reset().")
            if action is not None:
                raise game._illegal(action)
            self._was_dead_step(None)
            return

        if self._passes_illegal:
            game.play_or_pass(action)
        else:
            game.play(action)
        over = memory[PHASE_BYTE] == OVER
        if over or self._pays_points:
            self._cumulative_rewards[self.agent_selection] = 0.0
            self._pay()
        if over:
            self._finish()
        self.agent_selection = self.possible_agents[memory[PLAYER_BYTE]]
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        return self._renderer.render(self.game.view(self.render_player))

    def close(self) -> None:
        self._renderer.close()

    def _earned(self, seat: int) -> float:
        return one_game.earned(self.game._memory, self.rules.tables, seat, self._pays_points)

    def _pay(self) -> None:
        for agent, seat in self._seats.items():
            earned = self._earned(seat)
            self.rewards[agent] = earned - self._paid[seat]
            self._paid[seat] = earned
        self._accumulate_rewards()

    def _finish(self) -> None:
        result = self.game.result
        at_limit = result is not None and result.outcome == "turn_limit"
        self.terminations = dict.fromkeys(self.agents, not at_limit)
        self.truncations = dict.fromkeys(self.agents, at_limit)


class _Turns:
    """`agent_iter`, with the check of PettingZoo's order wrapper: no turn without a step."""

    __slots__ = ("_env", "_left")

    def __init__(self, env: BatmanEnv, limit: int) -> None:
        self._env = env
        self._left = limit

    def __iter__(self) -> "_Turns":
        return self

    def __next__(self) -> str:
        env = self._env
        if not env.agents or self._left <= 0:
            raise StopIteration
        if not env._stepped:
            raise InputError("Call step() or reset() in each turn of the agent_iter loop.")
        env._stepped = False
        self._left -= 1
        return env.agent_selection
