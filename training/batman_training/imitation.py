"""A head start for the actor: it copies `detective`, from what that player can see."""

import itertools
from collections.abc import Iterator

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from batman_env.agents.scripted.agent import ScriptedAgent
from batman_env.forms.form import Form
from batman_env.game.batch import Batch
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_training.settings import Settings

GAMES = 512
LEARNING_RATE = 3e-3
LESSONS_AN_UPDATE = 8  # Between two updates a run can stop, and save its work.

Lesson = tuple[np.ndarray, np.ndarray, np.ndarray]  # observations, masks, and its actions


class Imitation:
    def __init__(
        self, policy: MaskableActorCriticPolicy, settings: Settings, rules: Rules, done: int
    ) -> None:
        self._policy, self._wanted = policy, settings.imitation_steps
        self.done = done  # decisions copied
        self._optimizer: torch.optim.Adam | None = None
        seed = derive_seed(settings.seed, "lessons", done)
        self._tables = itertools.cycle(
            _lessons(rules.replace(num_players=n), settings.form, derive_seed(seed, n))
            for n in settings.players
        )

    @property
    def is_due(self) -> bool:
        return self.done < self._wanted

    def update(self) -> None:
        policy = self._policy
        self._optimizer = self._optimizer or torch.optim.Adam(policy.parameters(), LEARNING_RATE)
        for _ in range(self.done, min(self._wanted, self.done + LESSONS_AN_UPDATE * GAMES), GAMES):
            lesson = next(next(self._tables))
            observations, masks, actions = (
                torch.as_tensor(x, device=policy.device) for x in lesson
            )
            _, log_probs, _ = policy.evaluate_actions(observations, actions, masks)
            self._optimizer.zero_grad()
            (-log_probs.mean()).backward()
            self._optimizer.step()
            self.done += GAMES


def _lessons(rules: Rules, form: Form, seed: int) -> Iterator[Lesson]:
    batch, detective = Batch(GAMES, seed, form=form, rules=rules), ScriptedAgent("detective", seed)
    step = batch.reset()
    while True:
        actions = detective.actions_for(batch)
        yield step.observation, step.action_mask, actions
        step = batch.step(actions)
