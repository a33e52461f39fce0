"""Fitting a style to an agent's games, by maximum likelihood. The fit may see the agent's backs."""

from typing import NamedTuple

import numpy as np
import torch

from batman_env.agents.planning.styles import (
    LAPSE,
    MAX_OPTIONS,
    ODDS_FACTS,
    PUBLIC_FACTS,
    list_options,
    odds_facts,
    spare_options,
)
from batman_env.agents.value.logged_games import as_logged
from batman_env.agents.value.replaying import replay_event, rewind
from batman_env.engine.knowledge import deduce, emblem_odds
from batman_env.engine.match import VALUE_BITS
from batman_env.engine.runtime.compiling import compiled_apart
from batman_env.engine.state import NO_CHIP, Array, Memory, Phase, spare_state
from batman_env.engine.tables import as_tables
from batman_env.engine.turns import may_announce, may_battle_penguin
from batman_env.rollout.arena import Arena

MOST_DECISIONS = 30_000
LEAST_LAPSE = 0.005  # A rival may always be somebody else.
DECAY = 0.02  # It keeps the tastes finite for an agent that never varies.


class Choices(NamedTuple):
    facts: np.ndarray  # decisions by options by facts
    options: np.ndarray  # how many each decision had
    chosen: np.ndarray
    ready: np.ndarray


def choices_of(arena: Arena, agent: int) -> Choices:
    """The decisions of the arena's agent with that index."""
    choices = Choices(
        np.zeros((MOST_DECISIONS, MAX_OPTIONS, LAPSE), np.float32),
        *np.zeros((3, MOST_DECISIONS), np.int64),
    )
    games = as_logged(arena.states, arena.logbook.codes, arena.logbook.lengths)
    count = _write_choices(arena.rules.tables, *games, arena.seating == agent, *choices)
    facts, options, chosen, ready = (each[:count] for each in choices)
    return Choices(facts[:, : options.max(initial=1)].copy(), options, chosen, ready)


def joined(parts: list[Choices]) -> Choices:
    most = max(part.facts.shape[1] for part in parts)
    facts = [
        np.pad(part.facts, ((0, 0), (0, most - part.facts.shape[1]), (0, 0))) for part in parts
    ]
    rest = zip(*(part[1:] for part in parts), strict=True)
    return Choices(np.concatenate(facts), *map(np.concatenate, rest))


def fit_style(choices: Choices) -> np.ndarray:
    """The tastes for lacking emblems, and those for being ready."""
    return np.stack(
        [_fit(Choices(*(each[choices.ready == ready] for each in choices))) for ready in (0, 1)]
    )


def surprise(choices: Choices, style: np.ndarray) -> float:
    """The mean log loss of the choices under a style."""
    tastes = torch.from_numpy(style[choices.ready])
    scores = (torch.from_numpy(choices.facts) * tastes[:, None, :LAPSE]).sum(2)
    return float(_losses(choices, scores, tastes[:, LAPSE]).mean())


def _fit(choices: Choices) -> np.ndarray:
    facts, tastes = torch.from_numpy(choices.facts), torch.zeros(LAPSE + 1, requires_grad=True)
    optimizer = torch.optim.LBFGS([tastes], max_iter=80, line_search_fn="strong_wolfe")

    def lapse() -> torch.Tensor:
        return LEAST_LAPSE + (1 - LEAST_LAPSE) * (tastes[LAPSE] - 3).sigmoid()

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        total = _losses(choices, facts @ tastes[:LAPSE], lapse()).sum()
        total = (total + DECAY * tastes.square().sum()) / max(len(facts), 1)
        total.backward()
        return total

    optimizer.step(loss)
    return np.append(tastes.detach().numpy()[:LAPSE], np.float32(lapse().item()))


def _losses(choices: Choices, scores: torch.Tensor, lapse: torch.Tensor) -> torch.Tensor:
    options, chosen = torch.from_numpy(choices.options), torch.from_numpy(choices.chosen)
    scores = scores.T.masked_fill(torch.arange(scores.shape[1])[:, None] >= options, -torch.inf)
    chances = scores.softmax(0).gather(0, chosen[None])[0]
    return -((1 - lapse) * chances + lapse / options).log()


@compiled_apart
def _write_choices(
    tables: Memory,
    states: Array,
    codes: Array,
    lengths: Array,
    wanted: Array,
    facts: Array,
    counts: Array,
    chosen: Array,
    ready: Array,
) -> int:
    rules, game, options, n = as_tables(tables), spare_state(), spare_options(), 0
    for row in range(len(states)):
        rewind(states[row], rules, game)
        for code in codes[row, : lengths[row]]:
            is_ready = may_announce(game, rules) or may_battle_penguin(game, game.player)
            chooses = game.phase == Phase.MOVE or (
                game.phase == Phase.ANNOUNCE and may_announce(game, rules)
            )
            if chooses and wanted[row, game.player] and n < len(facts):
                list_options(game, rules, code & VALUE_BITS, options)
                deductions = deduce(game, game.player)
                for option in range(options.count):
                    chip, out = options.chip[option], facts[n, option]
                    private = odds_facts(chip, emblem_odds(deductions, max(chip, 0)))
                    for fact in range(PUBLIC_FACTS):
                        out[fact] = options.facts[option, fact]
                    for fact in range(ODDS_FACTS):
                        out[PUBLIC_FACTS + fact] = private[fact] * (chip != NO_CHIP)
                counts[n], chosen[n], ready[n] = options.count, options.chosen, is_ready
                n += options.count > 1
            replay_event(game, rules, code)
    return n
