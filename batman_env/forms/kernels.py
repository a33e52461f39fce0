"""The compiled entry points of one version. Each compiles only when it is first used."""

from collections.abc import Callable
from typing import NamedTuple

from batman_env.engine.runtime.compiling import compiled, compiled_with_gil
from batman_env.engine.runtime.intrinsics import unsigned
from batman_env.engine.state import Array, Memory, State, as_state
from batman_env.engine.tables import Tables, as_tables
from batman_env.forms.choices import write_mask
from batman_env.forms.stepping import Games, Results, claim_rows, step_rows

Writer = Callable[[State, Tables, int, int, Array], None]


class Kernels(NamedTuple):
    observe: Callable[..., None]
    observe_rows: Callable[..., None]
    step_batch: Callable[..., None]


def kernels_for(write_observation: Writer) -> Kernels:
    @compiled_with_gil
    def observe(
        memory: Memory,
        tables: Memory,
        goals: bool,
        seat: int,
        viewer: int,
        vector: Array,
        mask: Array,
    ) -> None:
        write_observation(as_state(memory), as_tables(tables), seat, viewer, vector)
        write_mask(as_state(memory), as_tables(tables), goals, viewer, mask)

    @compiled
    def observe_rows(
        matches: Array,
        tables: Memory,
        goals: bool,
        rows: Array,
        seats: Array,
        viewers: Array,
        vectors: Array,
        masks: Array,
    ) -> None:
        rules = as_tables(tables)
        for i in range(len(rows)):
            write_observation(matches[rows[i]].game, rules, seats[i], viewers[i], vectors[i])
            write_mask(matches[rows[i]].game, rules, goals, viewers[i], masks[i])

    @compiled
    def step_batch(games: Games, actions: Array, out: Results, shares: Array, thread: int) -> None:
        """One decision in each game that this thread claims."""
        rules = as_tables(games.tables)
        while True:
            start, stop = claim_rows(shares, thread)
            if start == stop:
                return
            step_rows(games, start, stop, actions, out)
            if not out.observation.shape[1]:
                continue
            for each in range(start, stop):
                row = unsigned(each)
                game = games.matches[row].game
                write_observation(game, rules, game.player, game.player, out.observation[row])
                write_mask(game, rules, games.goals, game.player, out.action_mask[row])

    return Kernels(observe, observe_rows, step_batch)
