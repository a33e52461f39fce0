"""The Gymnasium environment: one learner at a table of opponents."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from batman_env.agents.base import Agent, seeded
from batman_env.agents.loading import load_opponents
from batman_env.engine import one_game
from batman_env.envs.common import (
    LEARNER_OPTIONS,
    RENDER_OPTIONS,
    Dealer,
    checked_rules,
    checked_seat,
    passes_illegal,
    pays_points,
    vector_space,
)
from batman_env.errors import InputError
from batman_env.game.game import Game
from batman_env.game.position import viewer_for
from batman_env.game.seeds import derive_seed
from batman_env.render.modes import RENDER_FPS, RENDER_MODES, Renderer
from batman_env.rollout.arena import agent_failed


class SingleAgentEnv(gymnasium.Env[np.ndarray, Any]):
    """It plays the opponents, and the learner's decisions that have one legal action.

    A list of `opponents` is seated from the learner's left. Once the game is over the mask offers
    only NO, so that it is never empty.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        num_players: int = 4,
        opponents: Any = "random",
        seat: int | None = None,
        illegal: str = "pass",
        reward: str = "win",
        render_mode: str | None = None,
        render_player: int | str | None = None,
        **rules: Any,
    ) -> None:
        rules["num_players"] = num_players
        self.rules = checked_rules(rules, *LEARNER_OPTIONS, *RENDER_OPTIONS)
        self._opponents = load_opponents(self.rules, opponents)
        self._fixed_seat = checked_seat(seat, self.rules)
        self._passes_illegal = passes_illegal(illegal)
        self._pays_points = pays_points(reward)
        viewer_for(render_player, self.rules, "render_player")
        self.render_player = render_player
        self.render_mode = render_mode
        self._renderer = Renderer(render_mode)
        self._dealer = Dealer(self.rules)
        self._game: Game | None = None
        self.seat = self._fixed_seat or 0

        self.observation_layout = self.rules.observation_layout
        self.observation_space = vector_space(self.rules.observation_size)
        self.action_space = spaces.Discrete(self.rules.num_actions)

    @property
    def game(self) -> Game:
        if self._game is None:
            raise InputError("Call reset() before using the environment.")
        return self._game

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        self._game = self._dealer.next_game(seed, options)
        super().reset(seed=None if seed is None else self._dealer.seed)
        this_game = derive_seed(self._dealer.seed, "table", self._dealer.number)
        players = self.rules.num_players
        self.seat = this_game % players if self._fixed_seat is None else self._fixed_seat
        self._seated: dict[int | None, Agent] = {
            (self.seat + place) % players: seeded(opponent, derive_seed(this_game, place))
            for place, opponent in enumerate(self._opponents, 1)
        }
        self._paid = 0.0 if self._game.is_over else self._earned()
        self._ended = False
        self._play_until_choice()
        return self._observe(illegal=False)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        game = self.game
        if self._ended:
            raise InputError("The game is over: call reset().")
        if game.is_over:  # It ended before the learner's first decision.
            legal = game._checked_action(action) == self.rules.no
            if not legal and not self._passes_illegal:
                raise game._illegal(action)
        elif self._passes_illegal:
            legal = game.play_or_pass(action)
        else:
            game.play(action)
            legal = True
        self._play_until_choice()

        earned = self._earned()
        reward, self._paid = earned - self._paid, earned
        result = game.result
        self._ended = result is not None
        truncated = result is not None and result.outcome == "turn_limit"
        observation, info = self._observe(illegal=not legal)
        return observation, reward, self._ended and not truncated, truncated, info

    def action_masks(self) -> np.ndarray:
        mask = np.empty(self.rules.num_actions, np.int8)
        one_game.write_mask(self.game._memory, self.rules.tables, self.seat, mask)
        mask[-1] |= self.game.is_over
        return mask

    def render(self) -> Any:
        return self._renderer.render(self.game.view(self.render_player))

    def close(self) -> None:
        self._renderer.close()

    def _play_until_choice(self) -> None:
        game = self.game
        while not game.is_over:
            if game.player == self.seat:
                legal = game.legal_actions()
                if len(legal) > 1:
                    break
                game.play(legal[0])
                continue
            opponent = self._seated[game.player]
            try:
                game.play(opponent.act(game.view(game.player)))
            except Exception as error:
                self._ended = True  # Or the next step would play the opponent's decision.
                raise agent_failed(opponent, game, error) from error

    def _earned(self) -> float:
        return one_game.earned(self.game._memory, self.rules.tables, self.seat, self._pays_points)

    def _observe(self, illegal: bool) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        info = {"action_mask": self.action_masks(), "illegal_action": illegal}
        return self.game.view(self.seat).observation, info
