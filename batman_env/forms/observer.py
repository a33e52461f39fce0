"""A form under particular rules: its sizes, and what Python calls to write its vectors."""

import functools
from collections.abc import Iterable
from types import MappingProxyType
from typing import Any, Protocol

import numpy as np

from batman_env.engine.knowledge import ALL_SEEING
from batman_env.engine.state import Array, Memory
from batman_env.engine.tables import TABLES
from batman_env.errors import IllegalActionError
from batman_env.forms import choices, v0, v1
from batman_env.forms.kernels import kernels_for

VERSIONS = (v0, v1)
KERNELS = tuple(kernels_for(version.write_observation) for version in VERSIONS)
# Looking these up in `np` at each decision would take a thirtieth of the AEC loop's time.
empty, FLOAT32, INT8 = np.empty, np.dtype(np.float32), np.dtype(np.int8)


class AnyRules(Protocol):
    """What a form needs of `Rules`, which lies above it."""

    @property
    def tables(self) -> np.ndarray: ...

    def __hash__(self) -> int: ...


class Observer:
    """`Form.on` makes one. Its methods trust their arguments."""

    def __init__(
        self, rules: AnyRules, version: int, goals: bool, reward: int, hide: Iterable[str]
    ) -> None:
        self._made_from = (rules, version, goals, reward, hide)
        self.tables, self.goals, self.reward = rules.tables, goals, reward
        self.kernels, self.bounds = KERNELS[version], VERSIONS[version].BOUNDS
        sizes = self.tables.view(TABLES)[0]
        spaces, circles = int(sizes["spaces"]), int(sizes["circles"])
        self.num_actions = circles + 3 if goals else spaces + 2

        layout, self.size = {}, 0
        for name, size in VERSIONS[version].part_sizes(spaces, circles).items():
            layout[name] = slice(self.size, self.size + size)
            self.size += size
        self.layout = MappingProxyType(layout)
        self._hidden = [self._place_of(name) for name in hide]
        self._adds_turns = version == 0  # whose vector lacks them
        self.state_size = self.size + self._adds_turns

    def __reduce__(self) -> tuple[Any, ...]:
        return Observer, self._made_from  # The tables are large, and quick to build again.

    def __deepcopy__(self, _memo: object) -> "Observer":
        return self

    def observe(self, memory: Memory, seat: int, viewer: int) -> tuple[np.ndarray, np.ndarray]:
        """One game's vector from `seat`'s side of the table, and the mask, as `viewer` has them."""
        vector, mask = empty(self.size, FLOAT32), empty(self.num_actions, INT8)
        self.kernels.observe(memory, self.tables, self.goals, seat, viewer, vector, mask)
        if self._hidden:
            self.hide(vector)
        return vector, mask

    def observe_rows(
        self, matches: Array, rows: Array, seats: Array, out: tuple[Array, Array] | None = None
    ) -> tuple[Array, Array]:
        """The vector and the mask of `seats[i]` in game `rows[i]`, in `out` or in new arrays."""
        vectors, masks = out = out or self._new_rows(len(rows), self.size)
        self.kernels.observe_rows(matches, self.tables, self.goals, rows, seats, seats, *out)
        self.hide(vectors)
        return vectors, masks

    def states(self, matches: Array) -> np.ndarray:
        """For a critic: seat 0's vector with every back known, the turns used, and none hidden."""
        rows = np.arange(len(matches), dtype=np.int64)
        seats, viewers = np.zeros_like(rows), np.full_like(rows, ALL_SEEING)
        states, _ = out = self._new_rows(len(rows), self.state_size)
        self.kernels.observe_rows(matches, self.tables, self.goals, rows, seats, viewers, *out)
        if self._adds_turns:
            states[:, -1] = matches["game"]["turns"] / self.tables.view(TABLES)[0]["max_turns"]
        return states

    def hide(self, vectors: np.ndarray) -> None:
        for place in self._hidden:
            vectors[..., place] = 0

    def move_for(self, memory: Memory, action: int) -> int:
        """The game's action for one of this form's, or ILLEGAL."""
        return choices.move_in_game(memory, self.tables, self.goals, action)

    def moves_for(self, matches: Array, rows: Array, actions: Array) -> np.ndarray:
        moves = np.empty(len(rows), np.int64)
        choices.moves_in_rows(matches, self.tables, self.goals, rows, actions, moves)
        return moves

    def illegal(self, memory: Memory, action: object) -> IllegalActionError:
        """The error for an action that cannot be played now."""
        mask = np.empty(self.num_actions, np.int8)
        player = choices.mask_in_game(memory, self.tables, self.goals, mask)
        return choices.illegal_action(action, mask, player)

    def _new_rows(self, count: int, width: int) -> tuple[np.ndarray, np.ndarray]:
        return empty((count, width), FLOAT32), empty((count, self.num_actions), INT8)

    def _place_of(self, name: str) -> slice:
        part, _, fact = name.partition(".")
        place = self.layout[part]
        if not fact:
            return place
        facts = v1.FACTS[part]
        return slice(place.start + facts.index(fact), place.stop, len(facts))


@functools.cache
def part_names() -> tuple[str, ...]:
    """What `hide` may name: a part, or one fact of a part that is a table, as "spaces.odds"."""
    facts = [f"{part}.{fact}" for part, facts in v1.FACTS.items() for fact in facts]
    return (*v1.part_sizes(0, 0), *facts)
