"""The game for OpenSpiel. Importing this module registers it as `python_batman_returns`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from batman_env.checks import whole_number
from batman_env.engine.state import CHIPS, COMMANDO_EMBLEMS, COMMANDOS, MAX_PLAYERS
from batman_env.errors import IllegalActionError, InputError, brief
from batman_env.extras import require_extra
from batman_env.game.access import dealt_position
from batman_env.game.game import Game, Position, View
from batman_env.game.records import FACES, Deal
from batman_env.game.rules import Rules

require_extra("openspiel", "The OpenSpiel game")

import pyspiel  # noqa: E402

__all__ = ["BatmanGame", "BatmanState"]


# The rules' options as OpenSpiel's parameters, which can hold no None, no tuple and no comma.

BY_THE_RULEBOOK = -1

DEFAULTS = Rules().to_json()
DEFAULTS["players"] = DEFAULTS.pop("num_players")
DEFAULTS["board"] = ""  # a file's path, or Gotham City
DEFAULTS["battle_die"] = "/".join(map(str, DEFAULTS["battle_die"]))
DEFAULTS["emblems_needed"] = BY_THE_RULEBOOK


def _read_rules(params: Mapping[str, Any]) -> Rules:
    options = dict(params)
    options["num_players"] = options.pop("players")
    options["board"] = options["board"] or None
    if options["emblems_needed"] == BY_THE_RULEBOOK:
        options["emblems_needed"] = None
    try:
        options["battle_die"] = [int(count) for count in options["battle_die"].split("/")]
    except (AttributeError, ValueError):
        typed = brief(params["battle_die"])
        raise InputError(f'battle_die takes three counts like "3/2/1", not {typed}.') from None
    return Rules(**options)


# The deal as a row of chance nodes: the first player, each chip's space, and then the backs.
#
# A back is 1 for an emblem and 0 for a blank. One node settles both clowns of a pair, by the back
# of the first. So each deal is exactly one path.

CHIPS_WITH_A_NODE = (*range(COMMANDOS), *range(COMMANDOS, CHIPS, 2))
PUBLIC_STEPS = 1 + CHIPS
STEPS = PUBLIC_STEPS + len(CHIPS_WITH_A_NODE)


def _outcomes(rules: Rules, dealt: Sequence[int]) -> list[tuple[int, float]]:
    """What the next node may show, each with its chance."""
    if not dealt:
        return _evenly(range(rules.num_players))
    if len(dealt) < PUBLIC_STEPS:
        return _evenly(sorted(set(rules.board.circles) - set(dealt[1:])))
    backs = dealt[PUBLIC_STEPS:]
    if len(backs) >= COMMANDOS:
        return _evenly((0, 1))
    emblem = (COMMANDO_EMBLEMS - sum(backs)) / (COMMANDOS - len(backs))
    return [(back, chance) for back, chance in ((0, 1 - emblem), (1, emblem)) if chance]


def _describe_dealing(step: int, outcome: int) -> str:
    if step == 0:
        return f"player {outcome} starts"
    if step < PUBLIC_STEPS:
        return f"chip {step - 1} lies on {outcome}"
    return (
        f"chip {CHIPS_WITH_A_NODE[step - PUBLIC_STEPS]} {'has' if outcome else 'lacks'} an emblem"
    )


def _to_deal(dealt: Sequence[int]) -> Deal:
    emblems = 0
    for chip, back in zip(CHIPS_WITH_A_NODE, dealt[PUBLIC_STEPS:], strict=True):
        emblems |= back << chip
        if chip >= COMMANDOS:
            emblems |= (1 - back) << (chip + 1)
    return Deal(dealt[0], dealt[1:PUBLIC_STEPS], emblems)


def _to_backs(backs: Sequence[bool | None]) -> list[int]:
    """The outcomes that deal these backs, which are given by chip."""
    return [int(bool(backs[chip])) for chip in CHIPS_WITH_A_NODE]


def _evenly(choices: Sequence[int]) -> list[tuple[int, float]]:
    return [(choice, 1 / len(choices)) for choice in choices]


# What OpenSpiel shows a player. All that it says of the backs comes from a `View`.

BACKS = {True: "E", False: "-", None: "?"}
PUBLIC_FACTS = (
    "phase",
    "to_act",
    "turn",
    "roll",
    "explosions",
    "race_open",
    "positions",
    "announced",
    "lost_to_penguin",
    "held",
    "chip_spaces",
)


class Observer:
    """OpenSpiel's `PyObserver`. The tensor is the environment's vector, and all 0 during the deal.

    With `perfect_recall` there is only a string, since a game can have thousands of events.
    """

    def __init__(self, rules: Rules, private: bool, perfect_recall: bool) -> None:
        self._private = private
        self._perfect_recall = perfect_recall
        self.tensor: np.ndarray | None = None
        self.dict: dict[str, np.ndarray] = {}
        if not perfect_recall:
            self.tensor = np.zeros(rules.observation_size, np.float32)
            self.dict = {name: self.tensor[at] for name, at in rules.observation_layout.items()}

    def set_from(self, state: Any, player: int) -> None:
        if self.tensor is not None:
            view = self._view(state, player)
            self.tensor[:] = 0 if view is None else view.observation

    def string_from(self, state: Any, player: int) -> str:
        view = self._view(state, player)
        lines = [f"player {player}"] if self._private else []
        if view is not None:
            lines.append(_describe_backs(view))
        # The history tells when each known back was seen, so the backs need no history.
        if view is None or self._perfect_recall:
            lines.append(f"history{state.public_history}")
        else:
            lines.append(_describe_position(view))
        return "\n".join(lines)

    def _view(self, state: Any, player: int) -> View | None:
        if state.position is None:
            return None
        return state.position.view(player if self._private else None)


class HandObserver:
    """Only what is private to a player: the backs of the chips that they hold.

    A chip is never given up, so this is also all that they have ever seen in private.
    """

    def __init__(self) -> None:
        self.tensor = np.zeros(2 * CHIPS, np.float32)
        self.dict = {"emblem": self.tensor[:CHIPS], "blank": self.tensor[CHIPS:]}

    def set_from(self, state: Any, player: int) -> None:
        backs = self._backs(state, player)
        self.tensor[:] = [back is shown for shown in (True, False) for back in backs]

    def string_from(self, state: Any, player: int) -> str:
        backs = "".join(BACKS[back] for back in self._backs(state, player))
        return f"player {player}\nbacks {backs}"

    def _backs(self, state: Any, player: int) -> list[bool | None]:
        if state.position is None:
            return [None] * CHIPS
        view = state.position.view(player)
        hand = view.held[player]
        return [back if chip in hand else None for chip, back in enumerate(view.backs)]


def _describe_backs(view: View) -> str:
    return "backs " + "".join(BACKS[back] for back in view.backs)


def _describe_position(view: View) -> str:
    return "\n".join(f"{name} {getattr(view, name)}" for name in PUBLIC_FACTS)


# OpenSpiel's game and state.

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
        self.rules = rules = _read_rules(params)
        # A turn has at most an answer to announcing, a move and the others' answers, and as many
        # dice. OpenSpiel takes this length as the bound for the chance nodes too.
        longest = STEPS + rules.max_turns * (rules.num_players + 1)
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
        return f"turns {truth.turns}\n{_describe_backs(truth)}\n{_describe_position(truth)}"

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
            return _outcomes(self.rules, self.history())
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
        backs = _to_backs(sampled.view("all").backs)
        anew = [*history[:PUBLIC_STEPS], *backs, *history[STEPS:]]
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
            return _describe_dealing(self.move_number(), action)
        if self.position.phase == "battle" and 0 <= action < len(FACES):
            return FACES[action]
        return f"roll {action}"

    def _deal(self, outcome: int) -> None:
        dealt = self.history()
        possible = [each for each, _ in _outcomes(self.rules, dealt)]
        if outcome not in possible:
            raise IllegalActionError(f"The deal goes on with one of {possible}, not {outcome}.")
        self.public_history += f" {outcome}" if len(dealt) < PUBLIC_STEPS else " ?"
        if len(dealt) + 1 == STEPS:
            self.position = dealt_position(self.rules, _to_deal([*dealt, outcome]))


pyspiel.register_game(GAME_TYPE, BatmanGame)
