"""`master`: it reads its rivals, and looks one move ahead with a value network.

For each decision, `read_events` brings the opponent model up to date, `believe` turns it into odds
for the backs, and `write_action_values` rates each legal action under those odds. What it has
learned is a `Planner`, whose file `docs/value.md` describes.
"""

import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from batman_env.agents.networks.files import read_tensor_file, write_tensor_file
from batman_env.agents.planning.beliefs import believe
from batman_env.agents.planning.opponent_model import (
    LAPSE,
    OPPONENT_MODEL,
    OpponentModel,
    read_events,
    stack_opponent_model,
)
from batman_env.agents.protocols import Asked, BuiltInAgent
from batman_env.agents.scripted import choose_by_deduction
from batman_env.agents.value.features import STYLES, Belief, stack_belief
from batman_env.agents.value.luck import as_logged
from batman_env.agents.value.network import (
    PLAYERS,
    Layers,
    ValueNetwork,
    chip_at_stake,
    look_ahead,
    stack_values,
)
from batman_env.engine.actions import count_legal, decide, nth_legal
from batman_env.engine.dice import below, scramble
from batman_env.engine.knowledge import ALL_SEEING, SPECTATOR, look, twins
from batman_env.engine.match import ACTION_EVENT, KIND_BITS, VALUE_BITS
from batman_env.engine.moves import NO_SPACE, next_move
from batman_env.engine.state import (
    CHIPS,
    HIGHEST_ROLL,
    LOWEST_ROLL,
    MAX_SPACES,
    NO_CHIP,
    SIDES,
    Phase,
    State,
    stack_state,
)
from batman_env.engine.tables import Tables, as_tables
from batman_env.engine.turns import roll_movement_die
from batman_env.errors import InputError, brief
from batman_env.files import FilePath
from batman_env.game.access import event_codes, state_of
from batman_env.game.game import View
from batman_env.game.rules import Rules
from batman_env.jit.compiling import compiled, compiled_apart
from batman_env.jit.intrinsics import Array, Memory, copy_record, stack_record

FORMAT = "batman-planner"
VERSION = 1
MASTER_FILE = Path(__file__).with_name("master.safetensors")
STYLES_SHAPE = (len(PLAYERS), STYLES, 2, LAPSE + 1)

PATIENCE = 10  # rounds with no battle, after which it plays as `detective` does until there is one

# A planner's arrays for one number of players: layers, styles and priors.
Brain: TypeAlias = tuple[Layers, Array, Array]

JUDGEMENT = np.dtype(
    [(name, np.int64) for name in ("game", "event", "player", "action", "best")]
    + [("value", np.float64), ("best_value", np.float64)]
)

stack_action_values = stack_record(np.dtype([("at", np.float64, (MAX_SPACES + 2,))]))


class Planner:
    """A value as the player sees it, and the styles by which it reads its rivals.

    `styles` holds the opponent model's weights: `(numbers of players, styles, 2, weights)`.
    `priors` are the chances of the styles before any play. `notes` say how it was trained.
    """

    def __init__(
        self,
        value: ValueNetwork,
        styles: np.ndarray,
        priors: np.ndarray,
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        self.value, self.notes = value, dict(notes or {})
        self.styles = np.array(styles, np.float32, order="C")
        self.priors = np.array(priors, np.float32)
        if self.styles.shape != STYLES_SHAPE or not (np.abs(self.styles) < 1e4).all():
            raise InputError(
                f"the styles' weights (tastes) must be finite numbers of the shape {STYLES_SHAPE}."
            )
        if not (np.abs(self.styles[..., LAPSE] - 0.5) <= 0.5).all():
            raise InputError("a style's chance of a lapse must lie between 0 and 1.")
        chances = self.priors.shape == (STYLES,) and self.priors.min() >= 0
        if not chances or not abs(self.priors.sum() - 1) < 1e-3:
            raise InputError(f"priors must be {STYLES} chances that add up to 1.")

    @classmethod
    def load(cls, path: FilePath) -> Self:
        tensors, notes = read_tensor_file(path, FORMAT, VERSION)
        styles, priors = tensors.pop("tastes", np.zeros(0)), tensors.pop("priors", np.zeros(0))
        try:
            return cls(ValueNetwork(tensors), styles, priors, notes)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def save(self, path: FilePath) -> None:
        tensors = self.value.weights | {"tastes": self.styles, "priors": self.priors}
        write_tensor_file(path, FORMAT, VERSION, tensors, self.notes)

    def brain(self, players: int) -> Brain:
        return self.value.layers(players), self.styles[PLAYERS.index(players)], self.priors


@functools.cache
def shipped_planner() -> Planner:
    return Planner.load(MASTER_FILE)


class MasterAgent(BuiltInAgent):
    """It plays any board and options, and always the same move in the same position.

    `planner` is what it has learned, and defaults to the shipped one. `noise` makes it explore.
    """

    memory_dtype = OPPONENT_MODEL
    reads_events = True
    draws_when_forced = False

    def __init__(
        self,
        planner: Planner | None = None,
        name: str = "master",
        seed: int | None = None,
        *,
        noise: float = 0.0,
    ) -> None:
        super().__init__(name, seed)
        self.planner = planner or shipped_planner()
        self.noise = float(noise)

    @classmethod
    def from_file(cls, path: FilePath, name: str, seed: int | None = None) -> Self:
        return cls(Planner.load(path), name, seed)

    def act(self, view: View) -> int:
        self._require_turn(view)
        codes = _codes_of(view)
        memory = np.zeros((1, view.rules.num_players), OPPONENT_MODEL)
        rows, lengths = np.zeros(1, np.int64), np.array([len(codes)], np.int64)
        asked = Asked(view.rules, state_of(view), rows, codes[None], lengths, memory)
        return int(self.choose(asked)[0])

    def choose(self, asked: Asked) -> np.ndarray:
        """An arena's way to ask for many decisions at once."""
        actions = np.empty(len(asked.states), np.int64)
        brain = self.planner.brain(asked.rules.num_players)
        key = scramble(self._key, self._next_draw()) if self.noise else 0
        _choose_actions(
            asked.rules.tables,
            brain,
            asked.states,
            asked.rows,
            asked.codes,
            asked.lengths,
            asked.memory,
            self.noise,
            key,
            actions,
        )
        return actions

    def action_values(self, view: View) -> np.ndarray:
        """By action: the expected share of the win of the player whose `view` this is.

        That player must be the one to decide. An illegal action has NaN.
        """
        self._require_turn(_checked(view))
        values = np.full(view.rules.num_actions, np.nan)
        self._think(view, values)
        return values

    def beliefs(self, view: View) -> np.ndarray:
        """Each chip's chance of an emblem, from the backs in `view` and from how the others played.

        Any view will do, a spectator's too.
        """
        return self._think(_checked(view), np.empty(0))

    def _think(self, view: View, values: np.ndarray) -> np.ndarray:
        viewer, odds = view.player, np.empty(CHIPS)
        if viewer is None:
            viewer = SPECTATOR if None in view.backs else ALL_SEEING
        brain = self.planner.brain(view.rules.num_players)
        _write_thoughts(
            view.rules.tables, brain, state_of(view), _codes_of(view), viewer, odds, values
        )
        return odds


def _checked(view: View) -> View:
    if not isinstance(view, View):
        raise InputError(f"master needs a view, such as game.view(0), not {brief(view)}.")
    return view


def _codes_of(view: View) -> np.ndarray:
    return np.array(event_codes(view), np.uint16)


def judge_decisions(
    rules: Rules,
    states: np.ndarray,
    codes: np.ndarray,
    lengths: np.ndarray,
    seats: np.ndarray | None = None,
) -> np.ndarray:
    """A row for each decision with more than one legal action, judged on what its player knew.

    The games are given as `value/luck.py` describes. `seats` names one seat of each game,
    and None judges all. The fields are `game`, `event`, `player`, `action`, `best`, and the
    player's expected share of the win after those two actions: `value` and `best_value`.
    """
    judged_seats = np.full(len(states), -1 if seats is None else seats, np.int64)
    out = np.empty(int(np.sum(lengths)), JUDGEMENT)
    brain = shipped_planner().brain(rules.num_players)
    states, codes, lengths = as_logged(states, codes, lengths)
    count = _judge(rules.tables, brain, states, codes, lengths, judged_seats, out)
    return out[:count].copy()


@compiled_apart
def _choose_actions(
    table_bytes: Memory,
    brain: Brain,
    states: Array,
    rows: Array,
    codes: Array,
    lengths: Array,
    memory: Array,
    noise: float,
    key: int,
    actions: Array,
) -> None:
    """`memory` holds an opponent model for each game and seat. `noise` is for exploring."""
    tables, belief, values = as_tables(table_bytes), stack_belief(), stack_action_values().at[:]
    layers, styles, priors = brain
    for i in range(len(states)):
        seen, row = states[i], rows[i]
        model = memory[row, seen.player]
        read_events(model, seen, tables, styles, codes[row, : lengths[row]], seen.player)
        if count_legal(seen, tables) == 1 or _is_stalled(model, tables):
            actions[i] = choose_by_deduction(seen, tables, seen.turns)
        else:
            believe(model, seen, tables, priors, seen.player, belief)
            write_action_values(seen, tables, layers, belief, values)
            actions[i] = _best_action(seen, tables, values, noise, scramble(key, i))


@compiled
def _is_stalled(model: OpponentModel, tables: Tables) -> bool:
    """Waiting can look a little better than acting, turn after turn, though nobody wins by it."""
    return model.state.turns - model.last_battle > PATIENCE * tables.players


@compiled
def _best_action(seen: State, tables: Tables, values: Array, noise: float, bits: int) -> int:
    """With noise, a draw from the softmax of the values at that temperature."""
    best, best_value = nth_legal(seen, tables, 0), -math.inf
    for n in range(count_legal(seen, tables)):
        action = nth_legal(seen, tables, n)
        value = values[action]
        if noise:
            uniform = (below(scramble(bits, n), 1 << 20) + 0.5) / (1 << 20)
            value -= noise * math.log(-math.log(uniform))
        if value > best_value:
            best, best_value = action, value
    return best


@compiled_apart
def write_action_values(
    seen: State, tables: Tables, layers: Layers, belief: Belief, out: Array
) -> None:
    """By action: the player's expected share of the win. Illegal actions are left as they are."""
    if seen.phase != Phase.ANNOUNCE:
        _value_actions(seen, tables, layers, belief, out)
        return
    later = stack_state()
    for n in range(count_legal(seen, tables)):
        answer = nth_legal(seen, tables, n)
        copy_record(later, seen)
        decide(later, tables, answer)
        out[answer] = _value_before_roll(later, tables, layers, belief)


@compiled_apart
def _value_actions(seen: State, tables: Tables, layers: Layers, belief: Belief, out: Array) -> None:
    later, values, for_plain_chips = stack_state(), stack_values(), stack_values()
    # Losing a battle is worth the same for every chip, unless going for it gives a back away.
    telling, losses_known = twins(seen.held[seen.player] & ~seen.revealed), False
    for n in range(count_legal(seen, tables)):
        action = nth_legal(seen, tables, n)
        copy_record(later, seen)
        decide(later, tables, action)
        chip = chip_at_stake(later, tables)
        plain = chip != NO_CHIP and not telling >> chip & 1
        result = for_plain_chips if plain else values
        look_ahead(later, tables, layers, belief, result, plain and losses_known)
        losses_known |= plain
        out[action] = result.mean[seen.player]


@compiled
def _value_before_roll(state: State, tables: Tables, layers: Layers, belief: Belief) -> float:
    """The mean over the rolls of the best move. The highest roll allows every move there is."""
    by_space, mean = stack_action_values().at[:], 0.0
    for roll in range(HIGHEST_ROLL, LOWEST_ROLL - 1, -1):
        roll_movement_die(state, tables, roll)
        if roll == HIGHEST_ROLL:
            _value_actions(state, tables, layers, belief, by_space)
        best, space = -math.inf, next_move(state, tables, NO_SPACE)
        while space != NO_SPACE:
            best, space = max(best, by_space[space]), next_move(state, tables, space)
        mean += best / SIDES
    return mean


@compiled_apart
def _write_thoughts(
    table_bytes: Memory,
    brain: Brain,
    states: Array,
    codes: Array,
    viewer: int,
    odds: Array,
    out: Array,
) -> None:
    """For the one view in `states`: its beliefs and, unless `out` is empty, its action values."""
    tables, seen, (layers, styles, priors) = as_tables(table_bytes), states[0], brain
    model, belief = stack_opponent_model(), stack_belief()
    model.events = 0
    read_events(model, seen, tables, styles, codes, viewer)
    believe(model, seen, tables, priors, viewer, belief)
    for chip in range(CHIPS):
        odds[chip] = belief.odds[chip]
    if len(out):
        write_action_values(seen, tables, layers, belief, out)


@compiled_apart
def _judge(
    table_bytes: Memory,
    brain: Brain,
    states: Array,
    codes: Array,
    lengths: Array,
    seats: Array,
    out: Array,
) -> int:
    """Judge each true choice of `seats`, or of all where that is negative. Returns their number."""
    tables, model, seen = as_tables(table_bytes), stack_opponent_model(), stack_state()
    belief, values, count = stack_belief(), stack_action_values().at[:], 0
    layers, styles, priors = brain
    for row in range(len(states)):
        model.events = 0
        for event in range(lengths[row]):
            if codes[row, event] & KIND_BITS != ACTION_EVENT:
                continue
            read_events(model, states[row], tables, styles, codes[row, :event], SPECTATOR)
            player = model.state.player
            if seats[row] >= 0 and seats[row] != player:
                continue
            recall(model, states[row], seen)
            if count_legal(seen, tables) > 1:
                believe(model, seen, tables, priors, player, belief)
                write_action_values(seen, tables, layers, belief, values)
                judged, count = out[count], count + 1
                judged.game, judged.event, judged.player = row, event, player
                judged.action = codes[row, event] & VALUE_BITS
                judged.best = _best_action(seen, tables, values, 0.0, 0)
                judged.value, judged.best_value = values[judged.action], values[judged.best]
    return count


@compiled
def recall(model: OpponentModel, last: State, seen: State) -> None:
    """Fill `seen` with what the player to act knew, at the point that the model has reached."""
    model.state.emblems = last.emblems
    look(model.state, model.state.player, seen)
