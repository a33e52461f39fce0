"""OpenSpiel's game and state."""

from collections.abc import Callable, Mapping
from typing import Any

from batman_env.checks import whole_number
from batman_env.engine.state import MAX_PLAYERS
from batman_env.envs.openspiel import deal as dealing
from batman_env.envs.openspiel.observer import (
    HandObserver,
    Observer,
    describe_backs,
    describe_position,
)
from batman_env.envs.openspiel.parameters import DEFAULTS, read_rules
from batman_env.errors import IllegalActionError, InputError, brief
from batman_env.extras import require_extra
from batman_env.game.access import dealt_position
from batman_env.game.game import Game, Position
from batman_env.game.history import FACES

require_extra("openspiel", "The OpenSpiel game")

import pyspiel  # noqa: E402

GAME_TYPE = pyspiel.GameType(
    short_name="python_batman_returns",
    long_name="Python Batman Returns 3-D Board Game",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.GENERAL_SUM,  # When The Penguin wins, nobody does.
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=MAX_PLAYERS,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=False,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=DEFAULTS,
)
CHANCE, TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
LONGEST_GAME = 2**30 - 1  # OpenSpiel adds the decisions and the chance nodes up in 32 bits.


class BatmanGame(pyspiel.Game):
    """The game that `pyspiel.load_game("python_batman_returns", params)` makes.

    Args:
        params: `players`, and the other options of `Rules` by their names. `battle_die` is written
            as "3/2/1" and `board` is a path. An `emblems_needed` of -1 follows the rulebook.
    """

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        params = DEFAULTS | dict(params or {})
        self.rules = rules = read_rules(params)
        # A turn has at most an answer to announcing, a move and the others' answers, and as many
        # dice. OpenSpiel takes this length as the bound for the chance nodes too.
        longest = dealing.STEPS + rules.max_turns * (rules.num_players + 1)
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.num_actions,
            max_chance_outcomes=rules.board.spaces,
            num_players=rules.num_players,
            min_utility=0.0,
            max_utility=1.0,
            utility_sum=None,
            max_game_length=min(longest, LONGEST_GAME),
        )
        super().__init__(GAME_TYPE, info, params)

    def __reduce__(self) -> tuple[Any, ...]:
        """OpenSpiel's own pickling would lose `rules`."""
        return BatmanGame, (self.get_parameters(),)

    def new_initial_state(self) -> "BatmanState":
        return BatmanState(self)

    def make_py_observer(
        self, iig_obs_type: Any = None, params: Any = None
    ) -> Observer | HandObserver:
        """The observer of one `IIGObservationType`. It takes no `params`."""
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if params:
            raise InputError(f"The observer takes no parameters, not {brief(params)}.")
        private = kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        if kind.private_info == pyspiel.PrivateInfoType.ALL_PLAYERS or not (
            private or kind.public_info
        ):
            raise InputError("An observer sees what is public, one player's backs, or both.")
        if not kind.public_info:
            return HandObserver()
        return Observer(self.rules, private, kind.perfect_recall)


class BatmanState(pyspiel.State):
    """A state of `game`, as `game.new_initial_state()` makes it.

    The deal and the dice are chance nodes. A roll's outcome is the number that the die shows.
    """

    def __init__(self, game: BatmanGame) -> None:
        super().__init__(game)
        self.rules = game.rules
        self.position: Position | None = None  # until the deal is done
        self.public_history = ""  # the actions so far, with "?" for each back that was dealt

    def __str__(self) -> str:
        if self.position is None:
            return f"dealing {self.history()}"
        truth = self.position.view("all")
        return f"turns {truth.turns}\n{describe_backs(truth)}\n{describe_position(truth)}"

    def current_player(self) -> int:
        position = self.position
        if position is None or position.phase in ("roll", "battle"):
            return CHANCE
        return TERMINAL if position.player is None else position.player

    def is_terminal(self) -> bool:
        return self.position is not None and self.position.is_over

    def returns(self) -> list[float]:
        """Each seat's share of the win."""
        result = None if self.position is None else self.position.result
        winners = () if result is None else result.winners
        seats = range(self.rules.num_players)
        return [1 / len(winners) if seat in winners else 0.0 for seat in seats]

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if self.position is None:
            return dealing.outcomes(self.rules, self.history())
        return [
            (FACES.index(outcome) if isinstance(outcome, str) else outcome, chance)
            for outcome, chance in self.position.chance_outcomes()
        ]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "BatmanState":
        """A state that `player` cannot tell from this one, with the unknown backs dealt anew."""
        player = whole_number("player", player, 0, self.rules.num_players - 1)
        seed = int(sampler() * 2**53)
        if self.position is None:
            sampled = Game(self.rules, seed)
        else:
            sampled = self.position.view(player).sample_game(seed)
        history = self.history()
        backs = dealing.to_backs(sampled.view("all").backs)
        anew = [*history[: dealing.PUBLIC_STEPS], *backs, *history[dealing.STEPS :]]
        state = self.get_game().new_initial_state()
        for action in anew[: len(history)]:
            state.apply_action(action)
        return state

    def _legal_actions(self, _player: int) -> list[int]:
        return [] if self.position is None else self.position.legal_actions()

    def _apply_action(self, action: int) -> None:
        position = self.position
        if position is None:
            self._deal(action)
            return
        is_face = position.phase == "battle" and 0 <= action < len(FACES)
        position.apply(FACES[action] if is_face else action)
        self.public_history += f" {action}"

    def _action_to_string(self, player: int, action: int) -> str:
        if player != CHANCE:
            return {self.rules.yes: "YES", self.rules.no: "NO"}.get(action, f"move to {action}")
        if self.position is None:
            return dealing.describe(self.move_number(), action)
        if self.position.phase == "battle" and 0 <= action < len(FACES):
            return FACES[action]
        return f"roll {action}"

    def _deal(self, outcome: int) -> None:
        dealt = self.history()
        possible = [each for each, _ in dealing.outcomes(self.rules, dealt)]
        if outcome not in possible:
            raise IllegalActionError(f"The deal goes on with one of {possible}, not {outcome}.")
        self.public_history += f" {outcome}" if len(dealt) < dealing.PUBLIC_STEPS else " ?"
        if len(dealt) + 1 == dealing.STEPS:
            self.position = dealt_position(self.rules, dealing.to_deal([*dealt, outcome]))


pyspiel.register_game(GAME_TYPE, BatmanGame)
