"""Every setting of a training run, and what each may be."""

import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass, fields
from typing import Any

from batman_env.agents.networks.mlp import ACTIVATIONS
from batman_env.checks import is_whole, one_of, whole_number
from batman_env.errors import InputError, brief, unknown
from batman_env.forms.form import Form

LEAGUE = "self"
DEFAULT_SECONDS = 60.0

# A default that depends on the kind of run. `Settings` fills it in.
BY_RUN: Any = None
USUAL = {"games": 256, "rollout_steps": 16, "batch_size": 1024, "epochs": 2, "learning_rate": 3e-3}
# The `spaces` network learns as much from larger batches, used once, in a third of the time.
QUICK = {"games": 1024, "rollout_steps": 8, "batch_size": 2048, "epochs": 1, "learning_rate": 1e-2}
QUICK_FROM_STEPS = 500_000  # A shorter run has too few of those batches.
FINE_TUNING_RATE = 1e-3

# The least and the most that each number may be.
MAX_ROLLOUT = 1 << 21
WHOLE: dict[str, tuple[int, int | None]] = {
    "steps": (1, 10**15),
    "seed": (0, None),
    "threads": (1, 256),
    "width": (1, 2048),
    "depth": (1, 16),
    "imitation_steps": (0, 10**9),
    "games": (1, 1 << 16),
    "rollout_steps": (1, 1 << 16),
    "batch_size": (2, MAX_ROLLOUT),
    "epochs": (1, 100),
    "snapshots": (1, 64),
    "snapshot_steps": (1, None),
    "yardstick_games": (1, 1_000_000),
}
REAL = {
    "seconds": (0.001, 1e9),
    "learning_rate": (0.0, 1.0),
    "final_learning_rate": (0.0, 1.0),
    "gamma": (0.0, 1.0),
    "gae_lambda": (0.0, 1.0),
    "clip_range": (0.001, 10.0),
    "entropy_bonus": (0.0, 10.0),
    "shaping": (0.0, 100.0),
    "baseline_share": (0.0, 1.0),
    "checkpoint_seconds": (0.0, 1e9),
}


@dataclass(frozen=True)
class Settings:
    """The settings of a training run. A config's `[train]` table and `--set` take the same names.

    Where two defaults are given, the first is for the `spaces` network. The second is for other
    networks, and for a budget of fewer than 500,000 `steps`.

    Args:
        opponents: An agent for all other seats, one for each, or "self" for a league.
        players: The table sizes to learn at once. The default is that of the rules.
        seconds: How long to train. With neither this nor `steps`, a minute.
        steps: How many of the learner's decisions to train on. The first budget to run out ends it.
        seed: Decides the first weights, the deals and the dice.
        threads: How many torch may use.
        network: "spaces" scores each space with shared weights, and "mlp" is SB3's usual network.
        width: Of the hidden layers of the actor and of the critic.
        imitation_steps: How many of `detective`'s decisions to copy before MaskablePPO begins.
        games: How many are played at once: 1024, or 256.
        rollout_steps: The steps of each game between two updates: 8, or 16.
        batch_size: The steps in a minibatch: 2048, or 1024; or less, so that it divides a rollout.
        epochs: The passes over each rollout: 1, or 2.
        learning_rate: At first: 0.01, or 0.003; with `start`, 0.001.
        final_learning_rate: At the end of the budget. The rate falls to it in a straight line.
        gamma: The discount for each step.
        gae_lambda: The lambda of generalised advantage estimation.
        clip_range: PPO's clipping.
        entropy_bonus: SB3's `ent_coef`.
        shaping: The weight of a potential-based bonus that is added to the reward "win".
        baselines: The league's fixed members. Repeat one to give it more weight.
        baseline_share: The share of the league's games that go to the baselines.
        snapshots: How many frozen copies of the learner the league keeps.
        snapshot_steps: The steps between two copies.
        yardsticks: The fixed opponents of the learning curve.
        yardstick_games: The games for each point of the curve; ten times as many at the end.
        checkpoint_seconds: The time between two checkpoints.
        start: A run folder, an agent file or "champion" to fine-tune. It decides the network.
        policy: A subclass of `MaskableActorCriticPolicy`, as "module:Class", in place of `network`.
        device: Torch's device, such as "cuda", or "auto" for a GPU if there is one.
        depth: The number of hidden layers of an "mlp".
        activation: Of an "mlp": "relu", "tanh", "elu", "leaky_relu", "gelu" or "silu".
        version: Of the environment. It is 1, but 0 for an "mlp" that uses nothing of version 1.
        actions: "spaces", or "goals" for any network but `spaces`.
        reward: "win", "points" or "progress".
        sees: The backs that the learner and its snapshots are shown: "own", "hands" or "all".
        hide: The parts of the observation that are set to 0.
    """

    opponents: tuple[str, ...] = ("random",)
    players: tuple[int, ...] = ()
    seconds: float | None = None
    steps: int | None = None
    seed: int = 0
    threads: int = 1

    network: str = "spaces"
    width: int = 64
    imitation_steps: int = 0

    games: int = BY_RUN
    rollout_steps: int = BY_RUN
    batch_size: int = BY_RUN
    epochs: int = BY_RUN
    learning_rate: float = BY_RUN
    final_learning_rate: float = 0.0
    gamma: float = 0.98
    gae_lambda: float = 0.7
    clip_range: float = 0.2
    entropy_bonus: float = 0.003
    shaping: float = 0.5

    baselines: tuple[str, ...] = ("random", "greedy", "detective")
    baseline_share: float = 0.5
    snapshots: int = 4
    snapshot_steps: int = 500_000

    yardsticks: tuple[str, ...] = ("random", "greedy")
    yardstick_games: int = 1000
    checkpoint_seconds: float = 30.0

    _: KW_ONLY
    start: str | None = None
    policy: str | None = None
    device: str = "cpu"
    depth: int = 2
    activation: str = "relu"
    version: int | None = None
    actions: str = "spaces"
    reward: str = "win"
    sees: str = "own"
    hide: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self._fill_in_defaults()
        for name, (low, high) in WHOLE.items():
            if name != "steps" or self.steps is not None:
                self._set(name, whole_number(name, getattr(self, name), low, high))
        for name, (least, most) in REAL.items():
            if name != "seconds" or self.seconds is not None:
                self._set(name, _real_number(name, getattr(self, name), least, most))
        for name in ("opponents", "baselines", "yardsticks"):
            self._set(name, _agent_names(name, getattr(self, name)))
        self._set("players", tuple(whole_number("players", n, 2, 4) for n in _listed(self.players)))
        one_of("network", self.network, ("spaces", "mlp"))
        one_of("activation", self.activation, ACTIVATIONS)
        for name in ("start", "policy", "device"):
            if name == "device" or getattr(self, name) is not None:
                self._set(name, _text(name, getattr(self, name)))
        self._set("hide", self.form.hide)
        self._set("version", None if self.version is None else self.form.version)
        if self.seconds is None and self.steps is None:
            self._set("seconds", DEFAULT_SECONDS)
        self._check_together()

    @staticmethod
    def from_json(data: Mapping[str, Any]) -> "Settings":
        """The settings that `data` holds by name, as `to_json` gives them."""
        names = [field.name for field in fields(Settings)]
        for name in data:
            if name not in names:
                raise unknown("training setting", name, names)
        return Settings(**data)

    def to_json(self) -> dict[str, Any]:
        """Every setting by name, as plain data."""
        return {name: list(v) if isinstance(v, tuple) else v for name, v in asdict(self).items()}

    @property
    def form(self) -> Form:
        """What the learner sees, does and is paid."""
        version = self.version
        if version is None:  # Older programs give their mlp agents the vectors of version 0.
            is_plain = (self.actions, self.sees) == ("spaces", "own") and self.reward != "progress"
            version = int(self.network != "mlp" or bool(self.policy or self.hide) or not is_plain)
        return Form(version, self.actions, self.reward, self.sees, self.hide)

    @property
    def has_league(self) -> bool:
        """Whether the opponents are "self"."""
        return self.opponents == (LEAGUE,)

    def share_done(self, steps: int, seconds: float) -> float:
        """How much of the budget these `steps` and `seconds` use up, from 0 to 1."""
        by_steps = steps / self.steps if self.steps else 0.0
        return min(max(by_steps, seconds / self.seconds if self.seconds else 0.0), 1.0)

    def _fill_in_defaults(self) -> None:
        is_short = is_whole(self.steps) and (self.steps or 0) < QUICK_FROM_STEPS
        is_quick = self.network == "spaces" and not self.policy and not is_short
        defaults = dict(QUICK if is_quick else USUAL)
        if self.start:
            defaults["learning_rate"] = FINE_TUNING_RATE
        left_out = [name for name in defaults if getattr(self, name) is None]
        for name in left_out:
            self._set(name, defaults[name])
        games, steps = (
            whole_number(n, getattr(self, n), *WHOLE[n]) for n in ("games", "rollout_steps")
        )
        if "batch_size" in left_out:
            divisors = (n for n in range(self.batch_size, 1, -1) if games * steps % n == 0)
            self._set("batch_size", next(divisors, games * steps))
        elif "rollout_steps" in left_out and is_whole(self.batch_size) and self.batch_size > 0:
            fits = games * steps % self.batch_size == 0
            self._set("rollout_steps", steps if fits else USUAL["rollout_steps"])

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _check_together(self) -> None:
        if LEAGUE in self.opponents and not self.has_league:
            raise InputError('opponents = "self" fills every other seat: give no others with it.')
        if len(set(self.players)) != len(self.players):
            raise InputError(f"players lists a number twice: {self.players}.")
        if self.network == "spaces" and (self.depth, self.activation) != (2, "relu"):
            raise InputError('depth and activation are for network = "mlp".')
        if self.actions == "goals" and self.imitation_steps:
            raise InputError('imitation_steps needs actions = "spaces", as detective plays those.')
        rollout = self.games * self.rollout_steps
        if self.games < len(self.players) or rollout > MAX_ROLLOUT:
            raise InputError(
                "games must be at least one for each table size, and games times rollout_steps "
                f"at most {MAX_ROLLOUT:,}."
            )
        if rollout % self.batch_size:
            raise InputError(
                f"batch_size ({self.batch_size}) must divide games times rollout_steps ({rollout})."
            )


def _real_number(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {brief(value)}.")
    return float(value)


def _text(name: str, value: object) -> str:
    found = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(found, str) or not found:
        raise InputError(f"{name} must be a name, not {brief(value)}.")
    return found


def _listed(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _agent_names(name: str, value: object) -> tuple[str, ...]:
    names = tuple(os.fspath(n) if isinstance(n, os.PathLike) else n for n in _listed(value))
    if not names or not all(isinstance(each, str) for each in names):
        raise InputError(f"{name} must name one agent or more, not {brief(value)}.")
    return names
