"""The `spaces` network, which `champion` is: its weights, its agent, and its compiled layers."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from batman_env.agents.networks.features import (
    ACTION_FEATURES,
    PARSED,
    TABLE_FEATURES,
    describe,
    survey_board,
)
from batman_env.agents.networks.mlp import Network, NetworkAgent, Weights
from batman_env.agents.protocols import Asked
from batman_env.engine import bitsets
from batman_env.engine.actions import may_say_no, may_say_yes
from batman_env.engine.state import MAX_SPACES, Phase, State
from batman_env.engine.tables import Tables, as_tables
from batman_env.errors import InputError
from batman_env.forms.form import Form
from batman_env.forms.v0 import FIXED_SIZE, Parts, as_parts, write_fixed_parts
from batman_env.game.board import Board
from batman_env.game.rules import Rules
from batman_env.jit import lanes
from batman_env.jit.compiling import compiled, compiled_apart
from batman_env.jit.intrinsics import Array, Memory, record_reader
from batman_env.jit.lanes import (
    BLOCK,
    LANES,
    Lanes,
    add_product,
    aligned,
    apply_layer,
    larger,
    load,
    times,
    total,
)

MAX_WIDTH = 2048
MAX_ACTIONS = MAX_SPACES + LANES

# A position's head holds its context, and its weights for the hidden layer and for the features.
HIDDEN_WEIGHTS, FEATURE_WEIGHTS, HEAD = LANES, 2 * LANES, 2 * LANES + ACTION_FEATURES
# An action's features take two loads, which overlap. This drops the overlap from the second.
SECOND_LOAD = ACTION_FEATURES - LANES
NO_OVERLAP = (np.arange(LANES) >= LANES - SECOND_LOAD).astype(np.float32)

SCRATCH = np.dtype(
    [
        ("first", np.float32, (MAX_WIDTH,)),
        ("second", np.float32, (MAX_WIDTH,)),
        ("head", np.float32, (BLOCK,)),
        ("action", np.float32, (MAX_ACTIONS, ACTION_FEATURES)),
        ("parsed", PARSED),
        ("table", np.float32, (TABLE_FEATURES + TABLE_FEATURES % 2,)),
        ("active", np.uint16, (MAX_WIDTH,)),
        ("legal", np.int64, (MAX_ACTIONS,)),
        ("logits", np.float32, (MAX_ACTIONS,)),  # in the order of `legal`
        ("vector", np.float32, (FIXED_SIZE,)),
    ]
)
Scratch: TypeAlias = Any
as_scratch = record_reader(SCRATCH)

Stacks = tuple[np.ndarray, ...]  # each layer of several networks
NO_LOGITS = np.empty((0, 0), np.float32)


class Map(NamedTuple):
    """What the features need to know of the rules, in games of any number of players."""

    tables_by_players: tuple[np.ndarray, ...]  # for 2, 3 and 4
    survey: np.ndarray


@functools.lru_cache(maxsize=8)
def map_of(rules: Rules) -> Map:
    tables = tuple(rules.replace(num_players=players).tables for players in (2, 3, 4))
    return Map(tables, survey_board(rules))


class SpaceScorer(Network):
    """Scores each legal action with the same weights, so what it learns of one space holds for all.

    The table's features set a `context` and output weights, whose layer is stored as `taste`. An
    action's features and the context make a small hidden layer. The action's logit is the output
    weights times that layer and the features themselves.
    """

    kind = "spaces"

    def __init__(self, weights: Weights, rules: Rules) -> None:
        super().__init__(weights, ("table_in", "table_out", "context", "taste", "action"))
        first = self._width_after("table_in", TABLE_FEATURES)
        width = self._width_after("table_out", first)
        self._width_after("action", ACTION_FEATURES, LANES)
        self._width_after("context", width, LANES)
        self._width_after("taste", width, LANES + ACTION_FEATURES)
        if max(first, width) > MAX_WIDTH:
            raise InputError(f"a spaces network is at most {MAX_WIDTH} wide.")
        self.rules, self.map = rules, map_of(rules)
        self.inputs, self.outputs = rules.observation_size, rules.num_actions
        self.layers = (
            self._packed("table_in"),
            self._packed("table_out"),
            self._packed("context", "taste"),
            self._packed("action", multiple=LANES),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return SpaceScorer, (self.weights, self.rules)  # The map is large, and quick to make again.

    def reads(self, size: int) -> bool:
        """It reads only the parts that both versions begin with."""
        return size in (self.inputs, Form(1).on(self.rules).size)

    def on_board(self, board: Board) -> "SpaceScorer":
        if board == self.rules.board:
            return self
        try:
            return SpaceScorer(self.weights, self.rules.replace(board=board))
        except InputError:  # It learned without climbing up, which this board needs.
            return SpaceScorer(self.weights, self.rules.replace(board=board, climb_up=True))

    def logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        logits = np.zeros(masks.shape, np.float32)
        self._run(observations, masks, np.empty(0), logits)
        return logits

    def choose(
        self, observations: np.ndarray, masks: np.ndarray, uniforms: np.ndarray
    ) -> np.ndarray:
        return self._run(observations, masks, uniforms, NO_LOGITS)

    def _run(
        self, observations: np.ndarray, masks: np.ndarray, uniforms: np.ndarray, logits: np.ndarray
    ) -> np.ndarray:
        observations, masks = plain_arrays(observations, masks, self.outputs)
        actions = np.empty(len(masks), np.int64)
        given = (new_scratch(), observations, masks, uniforms)
        _choose_rows(*self.map, self.layers, *given, logits, actions)
        return actions

    def _packed(self, *layers: str, multiple: int = lanes.BLOCK) -> np.ndarray:
        weight, bias = (
            np.concatenate([self.weights[f"{layer}.{part}"] for layer in layers])
            for part in ("weight", "bias")
        )
        return lanes.pack(weight, bias, multiple)


def plain_arrays(
    observations: np.ndarray, masks: np.ndarray, outputs: int
) -> tuple[np.ndarray, np.ndarray]:
    """The arrays with the shapes and types that the compiled code trusts them to have."""
    fits = observations.ndim == 2 and observations.shape[1] >= FIXED_SIZE
    if not fits or masks.shape != (len(observations), outputs):
        raise InputError(
            f"Expected whole observations, and masks of {outputs} actions, "
            f"not shapes {observations.shape} and {masks.shape}."
        )
    if masks.dtype != np.int8:
        masks = (masks != 0).view(np.int8)
    return np.require(observations, np.float32, ["C", "W"]), np.require(masks, None, ["C", "W"])


class SpaceAgent(NetworkAgent):
    """Plays a `spaces` network from states, which spares writing and reading whole vectors."""

    network: SpaceScorer
    memory_dtype = None
    reads_events = False

    def choose(self, asked: Asked) -> np.ndarray:
        self._follow(asked.rules)
        games, stacks = len(asked.states), tuple(layer[None] for layer in self.network.layers)
        networks = np.zeros(games, np.int64)
        return choose_with(self.network, stacks, self.form, asked, networks, self._uniforms(games))


def stack(networks: Sequence[SpaceScorer]) -> Stacks:
    """Networks of one width, so that one call can play them all."""
    layers = zip(*(network.layers for network in networks), strict=True)
    return tuple(np.stack(each, out=aligned(len(each), *each[0].shape)) for each in layers)


def choose_with(
    like: SpaceScorer,
    stacks: Stacks,
    form: Form,
    asked: Asked,
    networks: np.ndarray,
    uniforms: np.ndarray,
) -> np.ndarray:
    """Each state's action by its network in `stacks`. All have learned the rules of `like`."""
    rules, actions = asked.rules, np.empty(len(networks), np.int64)
    learned = like.map.tables_by_players[rules.num_players - 2]
    given = (_hidden_places(form, rules), new_scratch(), asked.states, networks, uniforms)
    _choose_in_states(rules.tables, learned, like.map.survey, stacks, *given, actions)
    return actions


@functools.lru_cache(maxsize=32)
def _hidden_places(form: Form, rules: Rules) -> np.ndarray:
    """The places of the observation that `form` hides, among those that this network reads."""
    vector = np.ones(form.on(rules).size)
    form.on(rules).hide(vector)
    return np.flatnonzero(vector[:FIXED_SIZE] == 0)


def new_scratch() -> np.ndarray:
    """Memory for `as_scratch`, for one thread."""
    return aligned(SCRATCH.itemsize // 4)


@compiled
def hidden_layer(layer: Array, head: Array, features: Array) -> Lanes:
    """One action's hidden layer. It takes two sums, so that neither waits for the other."""
    even, odd = load(head, 0), load(layer, ACTION_FEATURES * LANES)
    for i in range(0, ACTION_FEATURES, 2):
        even = add_product(even, features[i], load(layer, i * LANES))
        odd = add_product(odd, features[i + 1], load(layer, (i + 1) * LANES))
    return larger(add_product(even, odd, 1), 0)


@compiled
def logit_of(hidden: Lanes, head: Array, features: Array) -> float:
    terms = times(hidden, load(head, HIDDEN_WEIGHTS))
    terms = add_product(terms, load(features, 0), load(head, FEATURE_WEIGHTS))
    last_weights = times(load(head, FEATURE_WEIGHTS + SECOND_LOAD), load(NO_OVERLAP, 0))
    return total(add_product(terms, load(features, SECOND_LOAD), last_weights))


@compiled_apart
def score(
    seen: Parts, tables: Tables, survey: Array, layers: Any, count: int, scratch: Scratch
) -> None:
    """Fill `scratch.logits` for the first `count` actions of `scratch.legal`."""
    describe(
        seen,
        tables,
        survey,
        scratch.parsed,
        scratch.legal[:count],
        scratch.table[:],
        scratch.action[:],
    )
    table_in, table_out, head, action = layers
    apply_layer(table_in, scratch.table[:], 0.0, scratch.active, scratch.first[:])
    apply_layer(table_out, scratch.first[:], 0.0, scratch.active, scratch.second[:])
    apply_layer(head, scratch.second[:], -math.inf, scratch.active, scratch.head[:])
    for i in range(count):
        hidden = hidden_layer(action, scratch.head[:], scratch.action[i])
        logit = logit_of(hidden, scratch.head[:], scratch.action[i])
        # Any observation must give a legal action.
        scratch.logits[i] = logit if abs(logit) < 1e30 else 0


@compiled
def list_legal(mask: Array, legal: Array) -> int:
    """Write the legal actions to `legal`, which needs room for one more, and count them."""
    count: Any = np.uint64(0)
    for action in range(len(mask)):
        legal[count] = action
        count += np.uint64(mask[action] != 0)
    return np.int64(count)  # type: ignore[return-value]


@compiled
def tables_for(seen: Parts, tables_by_players: Any) -> Tables:
    return as_tables(tables_by_players[(seen.seated[2] > 0) + (seen.seated[3] > 0)])


@compiled
def pick(logits: Array, count: int, uniform: float) -> int:
    """The place of the logit that `uniform` draws, or of the best if `uniform` is negative."""
    place, best = 0, logits[0]
    for i in range(count):
        place, best = (i if logits[i] > best else place), max(best, logits[i])
    if uniform < 0:
        return place
    whole = 0.0
    for i in range(count):
        logits[i] = math.exp(logits[i] - best)
        whole += logits[i]
    place, so_far = 0, 0.0
    for i in range(count - 1):
        so_far += logits[i]
        place += so_far <= uniform * whole
    return place


@compiled
def _choose_rows(
    tables_by_players: Any,
    survey: Array,
    layers: Any,
    memory: Memory,
    observations: Array,
    masks: Array,
    uniforms: Array,
    logits: Array,
    actions: Array,
) -> None:
    """Pick an action for each row: the best, if `uniforms` is empty. `logits` may be empty too."""
    scratch = as_scratch(memory)
    for row in range(len(observations)):
        seen, count = as_parts(observations[row]), list_legal(masks[row], scratch.legal[:])
        score(seen, tables_for(seen, tables_by_players), survey, layers, count, scratch)
        for i in range(count if len(logits) else 0):
            logits[row, scratch.legal[i]] = scratch.logits[i]
        place = pick(scratch.logits[:], count, uniforms[row] if len(uniforms) else -1.0)
        actions[row] = scratch.legal[place] if count else 0


@compiled_apart
def score_state(state: State, tables: Tables, survey: Array, layers: Any, scratch: Scratch) -> int:
    """Fill `scratch.legal` and `.logits` from what the player to act knows, and count them."""
    count = _read_state(state, tables, scratch)
    score(as_parts(scratch.vector[:]), tables, survey, layers, count, scratch)
    return count


@compiled
def _read_state(state: State, tables: Tables, scratch: Scratch) -> int:
    write_fixed_parts(state, tables, state.player, state.player, scratch.vector[:])
    count = 0
    if state.phase == Phase.MOVE:
        space = bitsets.first_after(state.reachable, tables.words, bitsets.NONE)
        while space != bitsets.NONE:
            scratch.legal[count] = space
            space = bitsets.first_after(state.reachable, tables.words, space)
            count += 1
    scratch.legal[count] = tables.yes
    count += may_say_yes(state, tables)
    scratch.legal[count] = tables.no
    return count + may_say_no(state)


@compiled
def _choose_in_states(
    table_bytes: Memory,
    learned_tables: Memory,
    survey: Array,
    stacks: Any,
    hidden: Array,
    memory: Memory,
    states: Array,
    networks: Array,
    uniforms: Array,
    actions: Array,
) -> None:
    """`networks` says whose layers of `stacks` play each state, and `hidden` lists the places of
    the vector that are set to 0. The features are those of the rules that the network learned."""
    scratch, learned = as_scratch(memory), as_tables(learned_tables)
    for row in range(len(states)):
        count, n = _read_state(states[row], as_tables(table_bytes), scratch), networks[row]
        for place in hidden:
            scratch.vector[place] = 0
        layers = (stacks[0][n], stacks[1][n], stacks[2][n], stacks[3][n])
        score(as_parts(scratch.vector[:]), learned, survey, layers, count, scratch)
        actions[row] = scratch.legal[
            pick(scratch.logits[:], count, uniforms[row] if len(uniforms) else -1.0)
        ]
