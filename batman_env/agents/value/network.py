"""A value network: the value of a position, the mean over a battle, and the network's file.

`docs/value.md` describes the file.
"""

import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from batman_env.agents.networks.files import read_tensor_file, write_tensor_file
from batman_env.agents.value.features import (
    Belief,
    count_features,
    count_points,
    first_listed,
    see_back,
    stack_belief,
    stack_standings,
    write_features,
    write_final_shares,
)
from batman_env.engine.dice import face_chance
from batman_env.engine.scoring import has_winners
from batman_env.engine.state import MAX_PLAYERS, NO_CHIP, SIDES, Face, Phase, State, stack_state
from batman_env.engine.tables import Tables
from batman_env.engine.turns import battle, chip_on, seat_after
from batman_env.errors import InputError
from batman_env.files import FilePath
from batman_env.game.rules import Rules
from batman_env.jit.compiling import compiled, compiled_apart
from batman_env.jit.intrinsics import Array, copy_record, lowest_bit, stack_record, unsigned
from batman_env.jit.lanes import (
    BLOCK,
    LANES,
    add_product,
    larger,
    load,
    pack,
    smaller,
    store,
    unequal,
)

FORMAT = "batman-value"
VERSION = 1
PLAYERS = (2, 3, 4)
LAYERS = ("first", "second", "last")
MAX_WIDTH = 256  # of a layer, and so of the features too
MAX_LOGIT = 30.0

# A battle ends in a face of the die, or in this: a bat that wins a chip with an emblem.
EMBLEM = len(Face)
ENDINGS = EMBLEM + 1

Layers: TypeAlias = tuple[Array, Array, Array]

# The positions that one decision or die leads to differ in few features. So the first layer is
# worked out in full for one of them, the baseline, and for the others only where they differ.
BASELINE = np.dtype(
    [
        ("is_set", np.int64),
        ("features", np.float32, (MAX_WIDTH,)),
        ("sums", np.float32, (MAX_WIDTH,)),
    ]
)
Baseline: TypeAlias = Any
ZEROS = np.zeros(MAX_WIDTH, np.float32)

stack_baseline = stack_record(BASELINE)
_stack_row = stack_record(np.dtype([("at", np.float32, (MAX_WIDTH,))]))
stack_values = stack_record(
    np.dtype(
        [
            ("mean", np.float64, (MAX_PLAYERS,)),
            ("chance", np.float64, (ENDINGS,)),
            ("after", np.float64, (ENDINGS, MAX_PLAYERS)),
        ]
    )
)


@compiled
def forget(baseline: Baseline) -> None:
    """Make it ready for a new decision or die."""
    baseline.is_set = False


@compiled_apart
def write_value(
    state: State, tables: Tables, layers: Layers, belief: Belief, baseline: Baseline, shares: Array
) -> None:
    """Each seat's expected share, where no move and no battle is due."""
    standings = stack_standings()
    count_points(state, tables, belief, standings)
    if has_winners(state, tables):
        write_final_shares(tables, standings, shares)
    elif state.phase == Phase.OVER:
        for seat in range(tables.players):
            shares[seat] = 0
    else:
        features, chances = _stack_row().at, _stack_row().at
        write_features(state, tables, belief, standings, features)
        _run_network(layers, features, baseline, chances)
        total = np.float32(0)
        for outcome in range(tables.players + 1):  # The last is: nobody wins.
            chances[outcome] = math.exp(chances[outcome])
            total += chances[outcome]
        seat = first_listed(state, tables, belief)
        for place in range(tables.players):
            shares[seat] = chances[place] / total
            seat = seat_after(tables, seat)


@compiled
def _run_network(layers: Layers, features: Array, baseline: Baseline, logits: Array) -> None:
    first, second, last = layers
    hidden, deeper = _stack_row().at, _stack_row().at
    if not baseline.is_set:
        baseline.is_set = True
        _add_changes(first, features[:], ZEROS, first[-1], -math.inf, baseline.sums[:])
        for start in range(0, MAX_WIDTH, LANES):
            store(baseline.features, start, load(features, start))
    _add_changes(first, features[:], baseline.features[:], baseline.sums[:], 0.0, hidden[:])
    _add_changes(second, hidden[:], ZEROS, second[-1], 0.0, deeper[:])
    sums, inputs = load(last, last.size - LANES), len(last) - 1
    for start in range(0, inputs, BLOCK):
        active = _changed(deeper, ZEROS, start, inputs)
        while active:
            unit = unsigned(start + lowest_bit(active))
            active &= active - 1
            sums = add_product(sums, deeper[unit], load(last, np.int64(unit) * LANES))
    store(logits, 0, smaller(larger(sums, -MAX_LOGIT), MAX_LOGIT))


@compiled
def _add_changes(
    layer: Array, inputs: Array, old: Array, sums: Array, floor: float, out: Array
) -> None:
    """From a layer's `sums` for the `old` inputs to its outputs for the new ones."""
    count, width = len(layer) - 1, layer.shape[1]
    for block in range(0, width, BLOCK):
        a, b = load(sums, block), load(sums, block + LANES)
        c, d = load(sums, block + 2 * LANES), load(sums, block + 3 * LANES)
        for start in range(0, count, BLOCK):
            changed = _changed(inputs, old, start, count)
            while changed:
                i = start + lowest_bit(changed)
                changed &= changed - 1
                x, at = inputs[unsigned(i)] - old[unsigned(i)], i * width + block
                a = add_product(a, x, load(layer, at))
                b = add_product(b, x, load(layer, at + LANES))
                c = add_product(c, x, load(layer, at + 2 * LANES))
                d = add_product(d, x, load(layer, at + 3 * LANES))
        store(out, block, larger(a, floor))
        store(out, block + LANES, larger(b, floor))
        store(out, block + 2 * LANES, larger(c, floor))
        store(out, block + 3 * LANES, larger(d, floor))


@compiled
def _changed(inputs: Array, old: Array, start: int, count: int) -> int:
    """A bit for each of the 64 inputs from `start` on that differs. Only `count` are inputs."""
    bits = 0
    for lane in range(0, BLOCK, LANES):
        bits |= unequal(load(inputs, start + lane), load(old, start + lane)) << lane
    return bits if count - start >= BLOCK else bits & (1 << count - start) - 1


@compiled
def chip_at_stake(state: State, tables: Tables) -> int:
    """The chip for which a battle is due. NO_CHIP if none is, or if it is with The Penguin."""
    if state.phase != Phase.BATTLE or state.player != state.turn:
        return NO_CHIP
    return chip_on(state, tables, state.position[state.player])


@compiled
def end_battle(state: State, tables: Tables, belief: Belief, ending: int) -> None:
    chip = chip_at_stake(state, tables)
    face = Face.BAT.value if ending == EMBLEM else ending
    battle(state, tables, face)
    if face == Face.BAT and chip != NO_CHIP:
        see_back(belief, chip, ending == EMBLEM)


@compiled_apart
def look_ahead(
    state: State,
    tables: Tables,
    layers: Layers,
    belief: Belief,
    baseline: Baseline,
    values: Any,
    same_losses: bool,
) -> None:
    """Write the `mean` value of a game in which no move is due.

    If a battle is due, also write each ending's `chance`, and the value `after` it. A lost battle
    for one chip is much like that for another, so `same_losses` keeps those values as they are.
    """
    battles = state.phase == Phase.BATTLE
    _write_chances(state, tables, belief, battles, values.chance)
    later, later_belief = stack_state(), stack_belief()
    for seat in range(tables.players):
        values.mean[seat] = 0
    for ending in range(ENDINGS):
        if values.chance[ending] <= 0:
            continue
        if not (same_losses and Face.BAT < ending < EMBLEM):
            copy_record(later, state)
            copy_record(later_belief, belief)
            if battles:
                end_battle(later, tables, later_belief, ending)
            write_value(later, tables, layers, later_belief, baseline, values.after[ending])
        for seat in range(tables.players):
            values.mean[seat] += values.chance[ending] * values.after[ending, seat]


@compiled
def _write_chances(state: State, tables: Tables, belief: Belief, battles: bool, out: Array) -> None:
    for ending in range(ENDINGS):
        out[ending] = face_chance(tables, ending) if battles else ending == 0
    chip = chip_at_stake(state, tables)
    if chip != NO_CHIP:
        out[EMBLEM] = out[Face.BAT.value] * belief.odds[chip]
        out[Face.BAT.value] -= out[EMBLEM]


class ValueNetwork:
    """One small network for each number of players.

    `weights` are shaped as torch's `Linear` has them, and named like `2.first.weight`. `notes` say
    how they were trained.
    """

    def __init__(
        self, weights: Mapping[str, np.ndarray], notes: Mapping[str, Any] | None = None
    ) -> None:
        self.weights = {name: np.array(array, np.float32) for name, array in weights.items()}
        self.notes = dict(notes or {})
        _check(self.weights)
        self._packed: dict[int, Layers] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.weights, self.notes)  # Packed layers would lose their alignment.

    def __repr__(self) -> str:
        return f"<ValueNetwork of {sum(map(np.size, self.weights.values())):,} weights>"

    @classmethod
    def untrained(cls, seed: int, widths: tuple[int, int] = (64, 64)) -> Self:
        """Random weights: a start for training, and a value that is bad on purpose."""
        rng, weights = np.random.default_rng(seed), {}
        for players in PLAYERS:
            sizes = (count_features(players), *widths, players + 1)
            for layer, inputs, outputs in zip(LAYERS, sizes, sizes[1:], strict=False):
                weights[f"{players}.{layer}.weight"] = rng.normal(
                    0, inputs**-0.5, (outputs, inputs)
                )
                weights[f"{players}.{layer}.bias"] = np.zeros(outputs)
        return cls(weights)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        weights, notes = read_tensor_file(path, FORMAT, VERSION)
        try:
            return cls(weights, notes)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def save(self, path: FilePath) -> None:
        write_tensor_file(path, FORMAT, VERSION, self.weights, self.notes)

    def layers(self, players: int) -> Layers:
        """The network for so many players, as compiled code takes it."""
        if players not in self._packed:
            weights = [self.weights[name] for name in names_for(players)]
            first, second = pack(weights[0], weights[1]), pack(weights[2], weights[3])
            self._packed[players] = first, second, pack(weights[4], weights[5], LANES)
        return self._packed[players]


def names_for(players: int) -> list[str]:
    return [f"{players}.{layer}.{part}" for layer in LAYERS for part in ("weight", "bias")]


@functools.cache
def shipped_value(name: str = "value") -> ValueNetwork:
    return ValueNetwork.load(Path(__file__).with_name(f"{name}.safetensors"))


def value_for(rules: Rules) -> ValueNetwork:
    """The shipped value that suits these rules. Games like `skill` have their own."""
    like_skill = rules.at_limit == "points" and rules.battle_die == (SIDES, 0, 0)
    return shipped_value("skill") if like_skill else shipped_value()


def _check(weights: Mapping[str, np.ndarray]) -> None:
    """Compiled code checks no bounds, so every shape must fit."""
    names = {name for players in PLAYERS for name in names_for(players)}
    if weights.keys() != names:
        odd = sorted(weights.keys() ^ names)[:3]
        raise InputError(f"the weights do not make a value network: see {odd}.")
    for players in PLAYERS:
        inputs = count_features(players)
        for layer in LAYERS:
            weight, bias = weights[f"{players}.{layer}.weight"], weights[f"{players}.{layer}.bias"]
            widths = (players + 1,) if layer == "last" else range(1, MAX_WIDTH + 1)
            if bias.ndim != 1 or len(bias) not in widths or weight.shape != (len(bias), inputs):
                raise InputError(f"{players}.{layer} has the shape {weight.shape}, which is wrong.")
            if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
                raise InputError(f"{players}.{layer} holds numbers that are not finite.")
            inputs = len(bias)
