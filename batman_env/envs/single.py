"""The Gymnasium environment: one learner at a table of opponents."""

import copy
from collections.abc import Iterable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from batman_env.agents.protocols import Agent, seeded
from batman_env.envs import common
from batman_env.errors import IllegalActionError, InputError
from batman_env.forms.actions import is_action
from batman_env.game.access import catch_up, memory_of
from batman_env.game.game import Game, viewer_for
from batman_env.game.rules import DEFAULT_PLAYERS, Rules
from batman_env.game.seeds import derive_seed
from batman_env.render.modes import RENDER_FPS, RENDER_MODES, Renderer
from batman_env.rollout.learner import LearnerGames, Transition
from batman_env.rollout.options import (
    LEARNER_OPTIONS,
    RENDER_OPTIONS,
    form_and_rules,
    plain_options,
)


class HasOpponents(common.FixedSettings):
    """The part that every single-agent environment has."""

    def _hold(self, games: LearnerGames) -> None:
        self._games, self._form, self._rules = games, games.form, games.rules
        self._generator: np.random.Generator | None = None

    def _spaces(self) -> tuple[gymnasium.spaces.Box, gymnasium.spaces.Discrete]:
        """One game's observation space and action space."""
        form, rules, illegal = self._form, self._rules, self._games.illegal.mode
        return (
            common.observation_space(form, rules, illegal=illegal),
            common.action_space(form, rules, illegal=illegal),
        )

    def set_opponents(self, opponents: Any) -> None:
        """Play other `opponents` from each game's next deal. It takes what `opponents=` takes."""
        self._games.set_opponents(opponents)

    @property
    def opponents(self) -> Any:
        """The opponents as they were given. Assigning to this calls `set_opponents`."""
        return self._games.opponents

    @opponents.setter
    def opponents(self, opponents: Any) -> None:
        self.set_opponents(opponents)


class HasPlainSpec(HasOpponents):
    """Gymnasium's `spec` holds the rules as data, so a data set can make its environment again."""

    _spec: EnvSpec | None = None

    @property
    def spec(self) -> EnvSpec | None:
        """What `gymnasium.make` made it from."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            spec = copy.copy(spec)
            spec.kwargs = plain_options(spec.kwargs, self._rules)
        self._spec = spec


class SingleAgentEnv(HasPlainSpec, gymnasium.Env[np.ndarray, Any]):
    """`batman/Returns-v0`, which takes the arguments of `SingleAgentEnvV1` that version 0 has."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012
    _version = 0
    _games: "LearnerGame"

    def __init__(
        self,
        num_players: int = DEFAULT_PLAYERS,
        opponents: Any = "random",
        seat: int | None = None,
        illegal: str = "pass",
        reward: str = "win",
        render_mode: str | None = None,
        render_player: int | str | None = None,
        rules: Rules | None = None,
        **options: Any,
    ) -> None:
        options |= {"num_players": num_players, "rules": rules, "reward": reward}
        others = ("illegal", *LEARNER_OPTIONS, *RENDER_OPTIONS)
        form, rules = form_and_rules(self._version, options, *others)
        self._hold(
            LearnerGame(
                opponents=opponents, seat=seat, illegal=illegal, rules=rules, **form.to_json()
            )
        )
        viewer_for(render_player, self._rules, "render_player")
        self.render_player = render_player
        self.render_mode = Renderer(render_mode).mode
        self.observation_space, self.action_space = self._spaces()
        self._ended = False

    @property
    def game(self) -> Game:
        """The game in progress, with every back."""
        if not self._games.seeded:
            raise InputError("Call reset() before using the environment.")
        return self._games.game

    @property
    def seat(self) -> int:
        """The learner's seat in this game."""
        return int(self._games.seats[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start the first game of `seed`, or without one the next game.

        `options` may hold "first_player", or a "record" to go on from.
        """
        self._games.reset(common.seed_for_reset(self, seed, self._generator), options)
        super().reset(seed=None if seed is None else int(seed))
        self._generator, self._ended = self.np_random, False
        return self._observe(illegal=False)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Play `action`, and the opponents until the learner has a choice again."""
        if self._ended:
            raise InputError("The game is over: call reset().")
        self._games.require_reset()
        reward, terminated, truncated, illegal = (each.item() for each in self._games.step(action))
        self._ended = terminated or truncated
        observation, info = self._observe(illegal)
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """The legal actions, as MaskablePPO asks for them. A finished game offers only NO."""
        self._games.require_reset()
        if self._games.follow_game():
            self._mask = self._games.observe()[1][0]
        return self._games.for_learner(self._mask)

    def render(self) -> Any:
        """The game as `render_mode` shows it, with the backs that `render_player` knows."""
        return Renderer(self.render_mode).render(self.game.view(self.render_player))

    def _observe(self, illegal: bool) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        vectors, masks = self._games.observe()
        self._mask = masks[0]
        info = {"action_mask": self._mask.copy(), "illegal_action": illegal}
        if self._ended or self._games.keeps_keys:
            endings = self._games.endings(np.array([self._ended]))
            info |= {name: facts.item() for name, facts in endings.items()}
        return vectors[0], info


class SingleAgentEnvV1(SingleAgentEnv):
    """`batman/Returns-v1`: one learner at a table of opponents.

    The environment plays the opponents, and the learner's decisions that have one legal action.

    Args:
        num_players: 2, 3 or 4.
        opponents: an agent or its name; a list with one for each other seat, from the learner's
            left; or a dict from those to weights, from which each game draws one.
        seat: the learner's seat. None draws it for each game.
        illegal: "pass" plays an illegal action as staying put, or as NO. "raise" refuses it.
        reward: "progress", "win" or "points".
        actions: "spaces", or the easier "goals".
        sees: whose backs the learner sees: "own", "hands" or "all".
        hide: the parts of the observation that are set to 0.
        render_mode: None, "ansi", "human" or "rgb_array".
        render_player: whose backs `render` shows: a seat, "all", or None for the public ones.
        rules: a `Rules`.
        **options: arguments of `Rules`, which override `rules`.
    """

    _version = 1

    def __init__(
        self,
        num_players: int = DEFAULT_PLAYERS,
        opponents: Any = "random",
        seat: int | None = None,
        illegal: str = "pass",
        reward: str = "progress",
        actions: str = "spaces",
        sees: str = "own",
        hide: Iterable[str] = (),
        render_mode: str | None = None,
        render_player: int | str | None = None,
        rules: Rules | None = None,
        **options: Any,
    ) -> None:
        options |= {"actions": actions, "sees": sees, "hide": hide}
        options |= {"render_mode": render_mode, "render_player": render_player, "rules": rules}
        super().__init__(num_players, opponents, seat, illegal, reward, **options)


class SingleAgentEnvV2(SingleAgentEnv):
    """`batman/Returns-v2`: one learner at a table of opponents.

    The environment plays the opponents, and the learner's decisions that have one legal action.

    Args:
        num_players: 2, 3 or 4.
        opponents: an agent or its name; a list with one for each other seat, from the learner's
            left; or a dict from those to weights, from which each game draws one.
        seat: the learner's seat. None draws it for each game.
        illegal: "nearest" plays the legal action nearest to an illegal one. "pass" stays put or
            says NO, and "raise" refuses it.
        reward: "dense", "progress", "win" or "points".
        actions: "spaces", or the easier "goals".
        sees: whose backs the learner sees: "own", "hands" or "all".
        hide: the parts of the observation that are set to 0.
        render_mode: None, "ansi", "human" or "rgb_array".
        render_player: whose backs `render` shows: a seat, "all", or None for the public ones.
        rules: a `Rules`.
        **options: arguments of `Rules`, which override `rules`.
    """

    _version = 2

    def __init__(
        self,
        num_players: int = DEFAULT_PLAYERS,
        opponents: Any = "random",
        seat: int | None = None,
        illegal: str = "nearest",
        reward: str = "dense",
        actions: str = "spaces",
        sees: str = "own",
        hide: Iterable[str] = (),
        render_mode: str | None = None,
        render_player: int | str | None = None,
        rules: Rules | None = None,
        **options: Any,
    ) -> None:
        options |= {"actions": actions, "sees": sees, "hide": hide}
        options |= {"render_mode": render_mode, "render_player": render_player, "rules": rules}
        super().__init__(num_players, opponents, seat, illegal, reward, **options)


class LearnerGame(LearnerGames):
    """The one game of a `SingleAgentEnv`.

    The learner's seat and the opponents' draws depend on the seed and the game's number alone.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(1, keep_history=True, **options)
        self._lent: Game | None = None

    @property
    def game(self) -> Game:
        """The game in progress. It follows the steps, and they follow what is played on it."""
        if self._lent is None:
            self._lent = self.arena.game(0)
        return self._lent

    def choose_seats(self, numbers: np.ndarray) -> int:
        self._lent = None
        self._table_seed = derive_seed(self.arena.seed, "table", int(numbers[0]))
        return self._table_seed % self.rules.num_players

    def choose_opponents(self, rows: np.ndarray) -> np.ndarray:
        self.lineups[:] = self.mixture.draw(self.rng, 1)
        for place, opponent in enumerate(self.mixture.lineups[self.lineups[0]], 1):
            own = seeded(opponent, derive_seed(self._table_seed, place))
            self.arena.set_agent(place, own, as_it_is=True)
        return np.arange(1, self.rules.num_players)

    def step(self, actions: Any, ignored: np.ndarray | None = None) -> Transition:
        """`actions` is the one action."""
        self.follow_game()
        if not is_action(actions, self.observer.num_actions):
            raise self._illegal(0, actions)
        try:
            return super().step(np.array([int(actions)]))
        finally:
            if self._lent is not None:
                catch_up(self._lent, self.arena.game(0))

    def follow_game(self) -> bool:
        """Take over what the user has played on `game`, and say whether there was anything."""
        if self._lent is None or memory_of(self._lent) == self._store.memory_of(0):
            return False
        self.arena.put(self._store.all_rows, self._lent)
        catch_up(self._lent, self.arena.game(0))
        return True

    def _enlist(self, lineups: list[list[Agent]]) -> None:
        """Each game seats copies of its own."""

    def _illegal(self, row: int, action: object) -> IllegalActionError:
        return self.observer.illegal(self._store.memory_of(row), action)
