"""MaskablePPO with its league: one update at a time, and all that a checkpoint must hold."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from batman_env.agents.networks.agent_file import make_network
from batman_env.agents.networks.network import Network
from batman_env.agents.networks.tensor_file import read_tensor_file, write_tensor_file
from batman_env.errors import InputError
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_training.cast import Cast, load_cast
from batman_training.imitation import imitate_detective
from batman_training.league import League
from batman_training.policy import as_arrays, freeze, policy_arguments
from batman_training.settings import Settings
from batman_training.training_env import make_training_env

FORMAT = "batman-checkpoint"
VERSION = 1


class Learner:
    """Like SB3, it seeds the global generators of Python, NumPy and torch."""

    def __init__(self, settings: Settings, rules: Rules, agents: Cast | None = None) -> None:
        self.settings = settings
        self.rules = rules
        self.cast = load_cast(settings, rules, agents)
        self.league = League(settings)
        self.seconds = 0.0  # spent training, over all the parts of a run
        self.curve: list[dict[str, Any]] = []
        self.env = make_training_env(settings, rules, self.league, self.cast)
        self.model = MaskablePPO(
            env=self.env,
            **policy_arguments(settings.network, settings.width, rules),
            n_steps=settings.rollout_steps,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            ent_coef=settings.entropy_bonus,
            stats_window_size=1000,
            seed=derive_seed(settings.seed, "weights") % 2**32,
            device="cpu",
        )
        self.model.set_logger(Logger(None, []))
        self._seed_from_here()

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    @property
    def share_done(self) -> float:
        return self.settings.share_done(self.steps, self.seconds)

    def network(self) -> Network:
        return freeze(self.model.policy, self.rules)

    def update(self) -> None:
        """Play one rollout, and learn from it."""
        settings, league = self.settings, self.league
        if not self.steps and settings.imitation_steps:
            imitate_detective(self.model.policy, settings, self.rules)
        due = self.steps - league.last_snapshot_steps >= settings.snapshot_steps
        if settings.has_league and (due or not league.snapshots):
            league.add(self.network(), self.steps)
        fall = settings.learning_rate - settings.final_learning_rate
        learning_rate = settings.learning_rate - fall * self.share_done
        self.model.lr_schedule = lambda _: learning_rate
        rollout = settings.games * settings.rollout_steps
        self.model.learn(rollout, reset_num_timesteps=False, log_interval=2)  # We dump the log.

    def save(self, path: Path) -> None:
        tensors = as_arrays(self.model.policy, prefix="policy/")
        for index, state in self.model.policy.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": part.numpy() for name, part in state.items()}
        for index, snapshot in enumerate(self.league.snapshots):
            tensors |= {f"league/{index}/{name}": part for name, part in snapshot.weights.items()}
        league = {
            "snapshots": len(self.league.snapshots),
            "wins": self.league.wins.tolist(),
            "games": self.league.games.tolist(),
            "last_snapshot_steps": self.league.last_snapshot_steps,
        }
        facts = {
            "steps": self.steps,
            "seconds": self.seconds,
            "curve": self.curve,
            "league": league,
        }
        contiguous = {name: np.array(part, order="C") for name, part in tensors.items()}
        write_tensor_file(path, FORMAT, VERSION, contiguous, facts)

    def load(self, path: Path) -> None:
        tensors, facts = read_tensor_file(path, FORMAT, VERSION)
        try:
            self._restore(tensors, facts)
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{path}: does not fit this run's settings ({error!r}).") from None
        self._seed_from_here()

    def _restore(self, tensors: dict[str, np.ndarray], facts: dict[str, Any]) -> None:
        def under(prefix: str) -> dict[str, Any]:
            named = (name for name in tensors if name.startswith(prefix))
            return {name.removeprefix(prefix): torch.from_numpy(tensors[name]) for name in named}

        policy = self.model.policy
        policy.load_state_dict(under("policy/"))
        optimizer = policy.optimizer.state_dict()
        states = {i: under(f"optimizer/{i}/") for i in optimizer["param_groups"][0]["params"]}
        policy.optimizer.load_state_dict(optimizer | {"state": states})

        league = facts["league"]
        for index in range(league["snapshots"]):
            weights = {name: part.numpy() for name, part in under(f"league/{index}/").items()}
            self.league.snapshots.append(make_network(self.settings.network, weights, self.rules))
        self.league.wins[:], self.league.games[:] = league["wins"], league["games"]
        self.league.last_snapshot_steps = int(league["last_snapshot_steps"])
        self.model.num_timesteps = int(facts["steps"])
        self.seconds, self.curve = float(facts["seconds"]), list(facts["curve"])

    def _seed_from_here(self) -> None:
        """The step count is part of the seed, so a resumed run does not replay its first deals."""
        seed = derive_seed(self.settings.seed, "training", self.steps)
        self.model.set_random_seed(seed % 2**32)
        self.env.seed(seed)
