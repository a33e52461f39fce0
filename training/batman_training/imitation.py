"""A head start for the actor: it copies `detective`, from what that player can see."""

import itertools
from collections.abc import Iterator

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from batman_env.agents.compiled.styles import Style
from batman_env.envs.learner_games import LearnerGames
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_training.settings import Settings

GAMES = 512
LEARNING_RATE = 3e-3

Lesson = tuple[np.ndarray, np.ndarray, np.ndarray]  # observations, masks, and its actions


def imitate_detective(policy: MaskableActorCriticPolicy, settings: Settings, rules: Rules) -> None:
    optimizer = torch.optim.Adam(policy.parameters(), LEARNING_RATE)
    tables = itertools.cycle(
        _lessons(rules.replace(num_players=players), derive_seed(settings.seed, "lessons", players))
        for players in settings.players
    )
    for _ in range(0, settings.imitation_steps, GAMES):
        observations, masks, actions = map(torch.from_numpy, next(next(tables)))
        _, log_chances, _ = policy.evaluate_actions(observations, actions, masks)
        optimizer.zero_grad()
        (-log_chances.mean()).backward()
        optimizer.step()


def _lessons(rules: Rules, seed: int) -> Iterator[Lesson]:
    games = LearnerGames(GAMES, "greedy", seed=seed, **rules.options())
    games.reset()
    while True:
        actions = np.full(GAMES, rules.no)  # All that a game offers once it is over.
        playing = (~games.over).nonzero()[0]
        actions[playing] = games.choices_of(Style.DETECTIVE, playing)
        yield (*games.observe(), actions)
        games.step(actions)
        games.restart(games.over.nonzero()[0])
