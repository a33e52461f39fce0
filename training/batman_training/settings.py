"""Every setting of a training run."""

import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass, fields
from typing import Any

from batman_env.agents.networks.network import ACTIVATIONS
from batman_env.checks import one_of, whole_number
from batman_env.errors import InputError, brief, unknown
from batman_env.forms.form import Form

LEAGUE = "self"
DEFAULT_SECONDS = 60.0


@dataclass(frozen=True)
class Settings:
    """Set them in a config's `[train]` table, or with `--set name=value`."""

    # What to learn, and for how long.
    opponents: tuple[str, ...] = ("random",)  # one for all other seats, one each, or "self"
    players: tuple[int, ...] = ()  # table sizes to learn at once; none: that of the rules
    seconds: float | None = None  # the run ends at whichever of these two comes first;
    steps: int | None = None  # with neither, after a minute
    seed: int = 0
    threads: int = 1  # torch's

    # The network.
    network: str = "spaces"  # scores each space with shared weights; "mlp" is SB3's usual one
    width: int = 64  # of the two hidden layers of actor and critic
    imitation_steps: int = 0  # of `detective`'s decisions, copied before MaskablePPO begins

    # MaskablePPO.
    games: int = 256  # played at once
    rollout_steps: int = 16  # in each game between updates
    batch_size: int = 1024
    epochs: int = 2
    learning_rate: float = 3e-3  # at first; it falls in a line
    final_learning_rate: float = 0.0  # to this at the end
    gamma: float = 0.98
    gae_lambda: float = 0.7
    clip_range: float = 0.2
    entropy_bonus: float = 0.003
    shaping: float = 0.5  # the weight of the potential in `shaping.py`; 0 turns it off

    # The league, for opponents "self".
    baselines: tuple[str, ...] = ("random", "greedy", "detective")  # repeat one to weight it
    baseline_share: float = 0.5  # of the games; the others are against snapshots
    snapshots: int = 4  # how many frozen copies are kept
    snapshot_steps: int = 500_000  # between copies

    # Watching and saving.
    yardsticks: tuple[str, ...] = ("random", "greedy")  # the learning curve's fixed opponents
    yardstick_games: int = 1000  # for each point of it; ten times as many at the end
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
        for name, (low, high) in _WHOLE.items():
            if name != "steps" or self.steps is not None:
                self._set(name, whole_number(name, getattr(self, name), low, high))
        for name, (least, most) in _REAL.items():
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
        names = [field.name for field in fields(Settings)]
        for name in data:
            if name not in names:
                raise unknown("training setting", name, names)
        return Settings(**data)

    def to_json(self) -> dict[str, Any]:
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
        return self.opponents == (LEAGUE,)

    def share_done(self, steps: int, seconds: float) -> float:
        by_steps = steps / self.steps if self.steps else 0.0
        return min(max(by_steps, seconds / self.seconds if self.seconds else 0.0), 1.0)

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
        if self.games < len(self.players) or rollout > _MAX_ROLLOUT:
            raise InputError(
                "games must be at least one for each table size, and games times rollout_steps "
                f"at most {_MAX_ROLLOUT:,}."
            )
        if rollout % self.batch_size:
            raise InputError(
                f"batch_size ({self.batch_size}) must divide games times rollout_steps ({rollout})."
            )


_MAX_ROLLOUT = 1 << 21
_WHOLE: dict[str, tuple[int, int | None]] = {
    "steps": (1, 10**15),
    "seed": (0, None),
    "threads": (1, 256),
    "width": (1, 2048),
    "depth": (1, 16),
    "imitation_steps": (0, 10**9),
    "games": (1, 1 << 16),
    "rollout_steps": (1, 1 << 16),
    "batch_size": (2, _MAX_ROLLOUT),
    "epochs": (1, 100),
    "snapshots": (1, 64),
    "snapshot_steps": (1, None),
    "yardstick_games": (1, 1_000_000),
}
_REAL = {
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


def _real_number(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {brief(value)}.")
    return float(value)


def _text(name: str, value: object) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text:
        raise InputError(f"{name} must be a name, not {brief(value)}.")
    return text


def _listed(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _agent_names(name: str, value: object) -> tuple[str, ...]:
    names = tuple(os.fspath(n) if isinstance(n, os.PathLike) else n for n in _listed(value))
    if not names or not all(isinstance(each, str) for each in names):
        raise InputError(f"{name} must name one agent or more, not {brief(value)}.")
    return names
