"""Every setting of a training run, and what each may be."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass, fields
from typing import Any

from batman_env.agents.networks.mlp import ACTIVATIONS
from batman_env.checks import flag, is_whole, one_of, whole_number
from batman_env.errors import InputError, brief, unknown
from batman_env.forms.form import Form

LEAGUE, MIRROR = "self", "mirror"
LEARNERS = ("ppo", "value", "onlooker")
NETWORKS = ("tells", "spaces", "mlp")
STYLES = ("shipped", "opponent", "all")
DEFAULT_SECONDS = 60.0

# A default that depends on the kind of run. `Settings` fills it in.
BY_RUN: Any = None
USUAL = {"games": 256, "rollout_steps": 16, "batch_size": 1024, "epochs": 2, "learning_rate": 3e-3}
# The `spaces` network learns as much from larger batches, used once, in a third of the time.
QUICK = {"games": 1024, "rollout_steps": 8, "batch_size": 2048, "epochs": 1, "learning_rate": 1e-2}
QUICK_FROM_STEPS = 500_000  # A shorter run has too few of those batches.
FINE_TUNING_RATE = 1e-3
FOR_PPO = {"width": 64, "gae_lambda": 0.7, "reuse": 8.0, "noise": 0.003}
FOR_VALUES = USUAL | FOR_PPO | {"width": 128, "gae_lambda": 0.6, "learning_rate": 2e-3}
# A trained planner must not lose its skill.
FOR_TUNING_VALUES = {"learning_rate": 5e-4, "noise": 6e-4, "reuse": 3.0}
RESPONSE_CURVE_GAMES = 200  # Its opponent may be slow.
FILLED_IN = ("network", *FOR_VALUES)

# The settings that only some learners use. The others refuse them.
ONLY_PPO = (  # noqa: SIM905
    "network imitation_steps rollout_steps batch_size epochs final_learning_rate gamma clip_range "
    "entropy_bonus shaping snapshots snapshot_steps policy device depth activation version actions "
    "reward sees hide luck_free"
).split()
ONLY_VALUES = ("second_width", "reuse", "noise", "styles", "other_rules", "player_weights")

# The least and the most that each number may be.
MAX_ROLLOUT = 1 << 21
WHOLE: dict[str, tuple[int, int | None]] = {
    "steps": (1, 10**15),
    "seed": (0, None),
    "threads": (1, 256),
    "width": (1, 2048),
    "second_width": (1, 256),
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
    "reuse": (0.0, 100.0),
    "noise": (0.0, 1.0),
    "other_rules": (0.0, 1.0),
}


@dataclass(frozen=True)
class Settings:
    """The settings of a training run. A config's `[train]` table and `--set` take the same names.

    Where two defaults are given, the first is for the `tells` and `spaces` networks. The second is
    for other networks, and for a budget of fewer than 500,000 `steps`.

    Args:
        opponents: An agent for all other seats, one for each, "self" for a league, or "mirror" for
            the learner itself in every seat.
        players: The table sizes to learn at once. The default is that of the rules.
        seconds: How long to train. With neither this nor `steps`, a minute.
        steps: How many of the learner's decisions to train on. The first budget to run out ends it.
        seed: Decides the first weights, the deals and the dice.
        threads: How many torch may use.
        network: "tells", the default, scores each space with shared weights, and reads the rivals'
            play. "spaces" does not read it, and "mlp" is SB3's usual network.
        width: Of the hidden layers of the actor and the critic: 64. Of a value's first layer: 128.
        imitation_steps: How many of `detective`'s decisions to copy before MaskablePPO begins.
        games: How many are played at once: 1024, or 256.
        rollout_steps: The steps of each game between two updates: 8, or 16.
        batch_size: The steps in a minibatch: 2048, or 1024; or less, so that it divides a rollout.
        epochs: The passes over each rollout: 1, or 2.
        learning_rate: At first: 0.01, or 0.003; with `start`, 0.001. For a value, 0.002; with
            `start`, 0.0005.
        final_learning_rate: At the end of the budget. The rate falls to it in a straight line.
        gamma: The discount for each step.
        gae_lambda: The lambda of generalised advantage estimation: 0.7. For a value, of TD: 0.6.
        clip_range: PPO's clipping.
        entropy_bonus: SB3's `ent_coef`.
        shaping: The weight of a potential-based bonus that is added to the reward "win", unless
            that is `luck_free` or the opponents are "mirror".
        baselines: The league's fixed members. Repeat one to give it more weight.
        baseline_share: The share of the league's games that go to the baselines.
        snapshots: How many frozen copies of the learner the league keeps.
        snapshot_steps: The steps between two copies.
        yardsticks: The fixed opponents of the learning curve.
        yardstick_games: The games for each point of the curve; ten times as many at the end.
        checkpoint_seconds: The time between two checkpoints.
        start: A run folder, an agent file, "champion" or "master" to fine-tune. It decides the
            network.
        policy: A subclass of `MaskableActorCriticPolicy`, as "module:Class", in place of `network`.
        device: Torch's device, such as "cuda", or "auto" for a GPU if there is one.
        depth: The number of hidden layers of an "mlp".
        activation: Of an "mlp": "relu", "tanh", "elu", "leaky_relu", "gelu" or "silu".
        version: Of the environment. It is 1, but 0 for an "mlp" that uses nothing of version 1.
            Version 2 makes "mlp" the default network.
        actions: "spaces", or "goals" for an "mlp" or a policy of your own.
        reward: "win", "points", "progress", or version 2's "dense".
        sees: The backs that the learner and its snapshots are shown: "own", "hands" or "all".
        hide: The parts of the observation that are set to 0.
        learner: "ppo" is MaskablePPO. "value" is `master`'s method, which learns a value and looks
            one move ahead. "onlooker" learns the value that takes the luck out of win rates, by
            watching the `baselines` play.
        luck_free: Pays the win with the luck of the dice taken out by the shipped value. It is on
            for "tells", unless you set `reward` or `shaping`, or the value does not know the rules.
        baseline_weights: One for each of the `baselines`. The default is even.
        second_width: Of a value's second layer.
        reuse: How often a value learns from an example, on average: 8; with `start`, 3.
        noise: The temperature at which a value explores: 0.003, which fades; with `start`, 0.0006.
        styles: A value's models of its rivals: "shipped" keeps those that it has, "opponent" fits
            one to its opponent, and "all" fits them all anew.
        other_rules: The share of a value's games that have a generated board or other options.
        player_weights: How a value shares its steps among the `players`. The default is even.
    """

    opponents: tuple[str, ...] = ("random",)
    players: tuple[int, ...] = ()
    seconds: float | None = None
    steps: int | None = None
    seed: int = 0
    threads: int = 1

    network: str = BY_RUN
    width: int = BY_RUN
    imitation_steps: int = 0

    games: int = BY_RUN
    rollout_steps: int = BY_RUN
    batch_size: int = BY_RUN
    epochs: int = BY_RUN
    learning_rate: float = BY_RUN
    final_learning_rate: float = 0.0
    gamma: float = 0.98
    gae_lambda: float = BY_RUN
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
    learner: str = "ppo"
    luck_free: bool | None = None
    baseline_weights: tuple[float, ...] = ()

    second_width: int = 64
    reuse: float = BY_RUN
    noise: float = BY_RUN
    styles: str = "shipped"
    other_rules: float = 0.0
    player_weights: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        one_of("learner", self.learner, LEARNERS)
        defaults = self._fill_in_defaults()
        for name, (low, high) in WHOLE.items():
            if name != "steps" or self.steps is not None:
                self._set(name, whole_number(name, getattr(self, name), low, high))
        for name, (least, most) in REAL.items():
            if name != "seconds" or self.seconds is not None:
                self._set(name, _real_number(name, getattr(self, name), least, most))
        for name in ("opponents", "baselines", "yardsticks"):
            self._set(name, _agent_names(name, getattr(self, name)))
        self._set("players", tuple(whole_number("players", n, 2, 4) for n in _listed(self.players)))
        for name in ("baseline_weights", "player_weights"):
            weights = _listed(getattr(self, name))
            self._set(name, tuple(_real_number(name, each, 1e-9, 1e15) for each in weights))
        if self.luck_free is not None:
            self._set("luck_free", flag("luck_free", self.luck_free))
        one_of("network", self.network, NETWORKS)
        one_of("styles", self.styles, STYLES)
        one_of("activation", self.activation, ACTIVATIONS)
        for name in ("start", "policy", "device"):
            if name == "device" or getattr(self, name) is not None:
                self._set(name, _text(name, getattr(self, name)))
        self._set("hide", self.form.hide)
        self._set("version", None if self.version is None else self.form.version)
        if self.seconds is None and self.steps is None:
            self._set("seconds", DEFAULT_SECONDS)
        self._check_learner(defaults)
        self._check_together()
        self._warn_of_version()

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
        if version is None and self.reward == "dense":
            version = 2
        elif version is None:  # Older programs give their mlp agents the vectors of version 0.
            is_plain = (self.actions, self.sees) == ("spaces", "own") and self.reward != "progress"
            version = int(self.network != "mlp" or bool(self.policy or self.hide) or not is_plain)
        return Form(version, self.actions, self.reward, self.sees, self.hide)

    @property
    def has_league(self) -> bool:
        """Whether the opponents are "self"."""
        return self.opponents == (LEAGUE,)

    @property
    def plays_itself(self) -> bool:
        """Whether the opponents are "self" or "mirror"."""
        return self.opponents[0] in (LEAGUE, MIRROR)

    @property
    def has_bonus(self) -> bool:
        """Whether the shaping bonus is paid."""
        is_plain_win = self.learner == "ppo" and self.reward == "win" and not self.luck_free
        return bool(self.shaping) and is_plain_win and self.opponents != (MIRROR,)

    @property
    def prior_knowledge(self) -> list[str]:
        """What the learner is given beyond the observation and the environment's reward."""
        is_ppo = self.learner == "ppo"
        given = {
            "features written for this game": not is_ppo
            or (self.network != "mlp" and not self.policy),
            "a reward with the luck taken out by the shipped value": bool(self.luck_free),
            "a shaping bonus written for this game": self.has_bonus,
            "batman_v2's merits of moves": self.form.version == 2,
            "detective's moves to copy": self.imitation_steps > 0,
            "the rules, to look ahead": not is_ppo,
            "the shipped value": self.learner == "value",
            "models of the built-in agents' play": not is_ppo,
            f"the weights of {self.start}": bool(self.start),
        }
        return [phrase for phrase, has in given.items() if has]

    def share_done(self, steps: int, seconds: float) -> float:
        """How much of the budget these `steps` and `seconds` use up, from 0 to 1."""
        by_steps = steps / self.steps if self.steps else 0.0
        return min(max(by_steps, seconds / self.seconds if self.seconds else 0.0), 1.0)

    def _fill_in_defaults(self) -> dict[str, Any]:
        """Returns the defaults that depend on the kind of run."""
        network = (
            "mlp"
            if self.version == 2 or self.reward == "dense"
            else "spaces"
            if self.version == 0
            else "tells"
        )
        network = "spaces" if network == "tells" and self.start else network
        is_short = is_whole(self.steps) and (self.steps or 0) < QUICK_FROM_STEPS
        is_quick = (self.network or network) != "mlp" and not self.policy and not is_short
        if self.learner == "ppo":
            defaults: dict[str, Any] = FOR_PPO | (QUICK if is_quick else USUAL)
            defaults |= {"learning_rate": FINE_TUNING_RATE} if self.start else {}
        else:
            defaults = FOR_VALUES | (FOR_TUNING_VALUES if self.start else {})
        defaults["network"] = network
        left_out = [name for name in defaults if getattr(self, name) is None]
        for name in left_out:
            self._set(name, defaults[name])
        games, steps = (
            whole_number(n, getattr(self, n), *WHOLE[n]) for n in ("games", "rollout_steps")
        )
        if self.learner != "ppo":
            return defaults
        if "batch_size" in left_out:
            divisors = (n for n in range(self.batch_size, 1, -1) if games * steps % n == 0)
            self._set("batch_size", next(divisors, games * steps))
        elif "rollout_steps" in left_out and is_whole(self.batch_size) and self.batch_size > 0:
            fits = games * steps % self.batch_size == 0
            self._set("rollout_steps", steps if fits else USUAL["rollout_steps"])
        return defaults

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _check_learner(self, defaults: Mapping[str, Any]) -> None:
        unused = [*(ONLY_VALUES if self.learner == "ppo" else ONLY_PPO)]
        if self.learner == "onlooker":
            unused += ["opponents", "baseline_share", "noise", "styles", "start"]
        for name in unused:
            if getattr(self, name) != defaults.get(name, getattr(Settings, name)):
                raise InputError(f'The learner "{self.learner}" has no use for {name}.')
        if self.styles == "opponent" and (len(self.opponents) > 1 or self.plays_itself):
            raise InputError('styles = "opponent" needs one opponent, which is not the learner.')

    def _warn_of_version(self) -> None:
        if (
            self.version is None
            and self.network == "mlp"
            and not self.policy
            and self.form.version == 1
        ):
            warnings.warn(
                "An mlp learns in batman_v0, but with hide, sees, goals or progress it learns in "
                "batman_v1. Give version=1 to this run and to any that you compare it with.",
                stacklevel=1,
            )

    def _check_together(self) -> None:
        for name in (LEAGUE, MIRROR):
            if name in self.opponents and len(self.opponents) > 1:
                raise InputError(f'opponents = "{name}" fills every other seat: give no others.')
        for name, of in (("baseline_weights", "baselines"), ("player_weights", "players")):
            if len(getattr(self, name)) not in (0, len(getattr(self, of))):
                raise InputError(f"{name} must have one number for each of the {of}.")
        if self.luck_free and self.reward != "win":
            raise InputError('luck_free is for reward = "win".')
        if len(set(self.players)) != len(self.players):
            raise InputError(f"players lists a number twice: {self.players}.")
        if self.network != "mlp" and (self.depth, self.activation) != (2, "relu"):
            raise InputError('depth and activation are for network = "mlp".')
        if self.actions == "goals" and self.imitation_steps:
            raise InputError('imitation_steps needs actions = "spaces", as detective plays those.')
        rollout = self.games * self.rollout_steps
        if self.games < len(self.players) or rollout > MAX_ROLLOUT:
            raise InputError(
                "games must be at least one for each table size, and games times rollout_steps "
                f"at most {MAX_ROLLOUT:,}."
            )
        if rollout % self.batch_size and self.learner == "ppo":
            raise InputError(
                f"batch_size ({self.batch_size}) must divide games times rollout_steps ({rollout})."
            )


def response_settings(settings: Settings) -> Settings:
    """`master`, which studies the opponent and trains on against it, with this budget and seed."""
    kept = (
        "opponents",
        "yardsticks",
        "players",
        "seconds",
        "steps",
        "seed",
        "threads",
        "checkpoint_seconds",
    )
    given = {name: getattr(settings, name) for name in kept}
    games = min(settings.yardstick_games, RESPONSE_CURVE_GAMES)
    return Settings(
        learner="value", start="master", styles="opponent", yardstick_games=games, **given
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
