"""MaskablePPO with its league: one update at a time, and all that a checkpoint must hold."""

import io
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from batman_env import files
from batman_env.agents.networks.files import agent_for, make_network, save_agent_file
from batman_env.agents.networks.mlp import Network, NetworkAgent, Weights
from batman_env.agents.scripted import ScriptedAgent
from batman_env.errors import InputError, brief
from batman_env.forms.form import Form
from batman_env.game.batch import Batch
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_env.rollout.returns import returns_by_seat
from batman_training.league import League, Snapshot
from batman_training.learner import Learner
from batman_training.plan import Parts, load_parts, with_reward_chosen
from batman_training.policy import (
    FrozenPolicy,
    actor_of,
    as_arrays,
    as_tensors,
    freeze,
    policy_arguments,
)
from batman_training.settings import MIRROR, Settings
from batman_training.spaces.policy import FeatureBuffer, SpacePolicy
from batman_training.storage import Checkpoint, RunFolder
from batman_training.training_env import make_training_env

IMITATION_GAMES = 512
IMITATION_RATE = 3e-3
LESSONS_AN_UPDATE = 8  # Between two updates a run can stop, and save its work.

Lesson = tuple[np.ndarray, np.ndarray, np.ndarray]  # observations, masks, and the teacher's actions

# A trained actor waits for its critic, whose first guesses would undo it.
CRITIC_FIRST_STEPS = 100_000
CRITIC_FIRST_SHARE = 0.1  # of the budget, if that is less
GUESSED_SPEED = 20_000  # steps a second, until a run that is timed has measured its own


class PpoLearner(Learner):
    """A MaskablePPO model with its games and its league.

    Like SB3, it seeds the global generators of Python, NumPy and torch.
    """

    def __init__(
        self,
        settings: Settings,
        rules: Rules,
        parts: Parts | None = None,
        callbacks: BaseCallback | Sequence[BaseCallback] = (),
    ) -> None:
        settings = with_reward_chosen(settings, rules)
        super().__init__(settings, rules, parts or load_parts(settings, rules))
        listed = list(callbacks) if isinstance(callbacks, Sequence) else [callbacks]
        for callback in listed:
            if not isinstance(callback, BaseCallback):
                raise InputError(f"callbacks must be SB3 callbacks, not {brief(callback)}.")
        self._is_mirror = settings.opponents == (MIRROR,)
        self._callbacks = CallbackList([_ReturnsBySeat(), *listed] if self._is_mirror else listed)
        self._has_started = False
        self.league = League(settings.snapshots)
        self.env = make_training_env(settings, rules, self.league, self.parts.agents)
        self.model = MaskablePPO(
            env=self.env,
            **policy_arguments(settings, rules, self.parts),
            n_steps=settings.rollout_steps,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            ent_coef=settings.entropy_bonus,
            stats_window_size=1000,
            seed=derive_seed(settings.seed, "weights") % 2**32,
        )
        policy, buffer = self.model.policy, self.model.rollout_buffer
        if type(policy) is SpacePolicy and policy.device.type == "cpu":
            self.model.rollout_buffer = FeatureBuffer(policy, like=buffer)
        self.model.set_logger(Logger(None, []))
        self.model.lr_schedule = self._rate = ConstantSchedule(settings.learning_rate)
        if self.parts.start:
            self._start_from(self.parts.start)
        self._begin(imitated=0)

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    def network(self) -> Network:
        policy = self.model.policy
        return FrozenPolicy(policy) if self.parts.policy else freeze(policy, self.rules)

    def agent(self) -> NetworkAgent:
        """A copy of the actor as it is now."""
        return agent_for(self.network(), name="learner", form=self.settings.form)

    def update(self) -> None:
        """Play one rollout and learn from it, or else go on with the imitation."""
        settings, league = self.settings, self.league
        if not self.steps and self.imitation.is_due:
            self.imitation.update()
            return
        due = self.steps - league.last_snapshot_steps >= settings.snapshot_steps
        if settings.has_league and (due or not league.snapshots):
            league.add(self.network(), self.steps)
        if settings.start and not settings.policy:
            waits = self.steps < CRITIC_FIRST_STEPS and self.share_done < CRITIC_FIRST_SHARE
            actor_of(self.model.policy).requires_grad_(not waits)
        fall = settings.learning_rate - settings.final_learning_rate
        self._rate.val = settings.learning_rate - fall * self.share_done
        self._learn_from_a_rollout()

    def log_to(self, logger: Logger) -> None:
        self.model.set_logger(logger)

    def end(self) -> None:
        if self._has_started:
            self._callbacks.on_training_end()

    def save_agent(self, folder: RunFolder) -> None:
        settings = self.settings
        if settings.policy:
            model = io.BytesIO()
            self.model.save(model)
            files.write_whole(folder.model, model.getvalue())
        else:
            network, players = self.network(), settings.players
            save_agent_file(folder.agent, network, self.rules, players, self.notes, settings.form)

    def checkpoint(self) -> Checkpoint:
        tensors = as_arrays(self.model.policy, prefix="policy/")
        for index, state in self.model.policy.optimizer.state_dict()["state"].items():
            for name, part in state.items():
                tensors[f"optimizer/{index}/{name}"] = torch.as_tensor(part).cpu().numpy()
        snapshots = self.league.snapshots
        for index, snapshot in enumerate(snapshots):
            tensors |= {f"league/{index}/{n}": part for n, part in snapshot.network.weights.items()}
        league = {
            "snapshots": len(snapshots),
            "wins": [snapshot.wins for snapshot in snapshots],
            "games": [snapshot.games for snapshot in snapshots],
            "last_snapshot_steps": self.league.last_snapshot_steps,
        }
        facts = {"steps": self.steps, "seconds": self.seconds, "imitated": self.imitation.done}
        return Checkpoint(tensors, facts | {"curve": self.curve, "league": league})

    def restore(self, saved: Checkpoint, source: object = "The checkpoint") -> None:
        policy, facts = self.model.policy, saved.facts
        try:
            policy.load_state_dict(as_tensors(saved.under("policy/")))
            optimizer = policy.optimizer.state_dict()
            indices = [index for group in optimizer["param_groups"] for index in group["params"]]
            states = {index: as_tensors(saved.under(f"optimizer/{index}/")) for index in indices}
            used = {index: state for index, state in states.items() if state}
            policy.optimizer.load_state_dict(optimizer | {"state": used})

            league = facts["league"]
            for index in range(league["snapshots"]):
                network = self._thaw(saved.under(f"league/{index}/"))
                results = float(league["wins"][index]), float(league["games"][index])
                self.league.snapshots.append(Snapshot(network, *results))
            self.league.last_snapshot_steps = int(league["last_snapshot_steps"])
            self.model.num_timesteps = saved.steps
            self.seconds, self.curve = float(facts["seconds"]), list(facts["curve"])
            self._begin(int(facts.get("imitated", 0)))
        except (LookupError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{source}: does not fit this run's settings ({error!r}).") from None

    def _learn_from_a_rollout(self) -> None:
        """One pass of the loop in SB3's `learn`, so that callbacks see the run as one call."""
        model, callbacks, total = self.model, self._callbacks, self._expected_steps()
        if not self._has_started:
            model._setup_learn(total - self.steps, callbacks, reset_num_timesteps=False)  # noqa: SLF001
        model._total_timesteps = total  # noqa: SLF001
        model._current_progress_remaining = 1 - self.share_done  # noqa: SLF001
        if not self._has_started:
            self._has_started = True
            callbacks.on_training_start({"self": model, "total_timesteps": total}, {})
        callbacks.update_locals({"total_timesteps": total})
        if not model.collect_rollouts(self.env, callbacks, model.rollout_buffer, model.n_steps):
            self.wants_to_stop = True
            return
        model._current_progress_remaining = 1 - self.share_done  # noqa: SLF001
        model.train()
        if model.ep_info_buffer and not self._is_mirror:
            returns, lengths = (np.mean([e[key] for e in model.ep_info_buffer]) for key in "rl")
            name = "win_rate" if self.settings.reward == "win" else "return"
            model.logger.record(f"rollout/{name}", returns)
            model.logger.record("rollout/decisions_a_game", lengths)

    def _expected_steps(self) -> int:
        """The budget in steps. One in seconds can only be estimated."""
        settings = self.settings
        speed = self.steps / self.seconds if self.steps and self.seconds else GUESSED_SPEED
        return settings.steps or math.ceil(speed * (settings.seconds or 0))

    def _thaw(self, weights: Weights) -> Network:
        if self.parts.policy:
            return FrozenPolicy(self.model.policy, weights)
        return make_network(self.settings.network, weights, self.rules, self.settings.activation)

    def _start_from(self, weights: Weights) -> None:
        own = as_arrays(self.model.policy)
        try:  # The critic may be missing.
            if self.settings.network == "tells" and not self.parts.policy:
                weights = {name: _padded(part, own[name]) for name, part in weights.items()}
            self.model.policy.load_state_dict(as_tensors(weights), strict=bool(self.parts.policy))
        except (KeyError, RuntimeError, ValueError) as error:
            raise InputError(f"{self.settings.start} does not fit this run: {error}") from None

    def _begin(self, imitated: int) -> None:
        """The step count is part of the seed, so a resumed run does not replay its first deals."""
        seed = derive_seed(self.settings.seed, "training", self.steps)
        self.model.set_random_seed(seed % 2**32)
        self.env.seed(seed)
        self.imitation = _Imitation(self.model.policy, self.settings, self.rules, imitated)


def _padded(weight: np.ndarray, like: np.ndarray) -> np.ndarray:
    """With zeros for the features that it lacks, a `spaces` network plays as it did."""
    return np.pad(
        weight, [(0, new - old) for old, new in zip(weight.shape, like.shape, strict=True)]
    )


class _ReturnsBySeat(BaseCallback):
    """Against a mirror the next step is often another seat's, so SB3's own returns are wrong."""

    def _on_rollout_start(self) -> None:
        games: Any = self.training_env.unwrapped
        self._games, self._players = games, [games.seats]
        self._paid: list[np.ndarray] = []
        self._dones: list[np.ndarray] = []

    def _on_step(self) -> bool:
        self._players.append(self._games.seats)
        self._paid.append(self._games.paid)
        self._dones.append(self.locals["dones"])
        return True

    def _on_rollout_end(self) -> None:
        model: Any = self.model
        buffer, rows = model.rollout_buffer, np.arange(model.n_envs)
        with torch.no_grad():
            now = model.policy.predict_values(
                torch.as_tensor(self.locals["new_obs"], device=model.device)
            )
        # The critic knows only decisions, so a seat that is waiting keeps the value of its last.
        last_values = np.zeros(self._paid[0].shape)
        for players, values, dones in zip(self._players, buffer.values, self._dones, strict=False):
            last_values[rows, players] = values
            last_values[dones] = 0
        last_values[rows, self._players[-1]] = now.cpu().numpy()[:, 0]
        buffer.returns, buffer.advantages = returns_by_seat(
            players=self._players[:-1],
            rewards=self._paid,
            dones=self._dones,
            values=buffer.values,
            last_values=last_values,
            gamma=model.gamma,
            gae_lambda=model.gae_lambda,
        )


class _Imitation:
    """A head start for the actor: it copies `detective`, from what that player can see."""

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
        self._optimizer = self._optimizer or torch.optim.Adam(policy.parameters(), IMITATION_RATE)
        until = min(self._wanted, self.done + LESSONS_AN_UPDATE * IMITATION_GAMES)
        while self.done < until:
            lesson = next(next(self._tables))
            observations, masks, actions = (
                torch.as_tensor(x, device=policy.device) for x in lesson
            )
            _, log_probs, _ = policy.evaluate_actions(observations, actions, masks)
            self._optimizer.zero_grad()
            (-log_probs.mean()).backward()
            self._optimizer.step()
            self.done += IMITATION_GAMES


def _lessons(rules: Rules, form: Form, seed: int) -> Iterator[Lesson]:
    batch, detective = (
        Batch(IMITATION_GAMES, seed, form=form, rules=rules),
        ScriptedAgent("detective", seed),
    )
    step = batch.reset()
    while True:
        actions = detective.actions_for(batch)
        yield step.observation, step.action_mask, actions
        step = batch.step(actions)
