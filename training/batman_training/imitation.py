"""A head start for the actor: it copies `detective`, from what that player can see."""

import itertools
from collections.abc import Iterator

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from batman_env.agents.scripted.agent import ScriptedAgent
from batman_env.game.batch import Batch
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
    batch, detective = Batch(GAMES, seed, **rules.options()), ScriptedAgent("detective", seed)
    step = batch.reset()
    while True:
        actions = detective.actions_for(batch)
        yield step.observation, step.action_mask, actions
        step = batch.step(actions)
