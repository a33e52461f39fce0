"""The recipes of the shipped weights, for `python -m batman_training.value`, as `Settings`."""

from dataclasses import dataclass, fields
from typing import Any

from batman_env import files
from batman_env.agents.value.network import MAX_WIDTH
from batman_env.checks import one_of, whole_number
from batman_env.errors import InputError, brief, unknown
from batman_env.game.rules import Rules
from batman_training.settings import LEAGUE, Settings

VERSION = 1
MAX_TURNS = 300  # It keeps a stalling learner cheap, and shows the network a turn limit.


@dataclass(frozen=True)
class Recipe:
    """`training/value.toml` explains each setting."""

    trains: str
    seed: int
    widths: list[int]
    examples: dict[str, int]
    games_a_table: int
    default_share: float
    agents: dict[str, float]
    trace: float
    reuse: float
    learning_rate: float
    noise: float = 0.0

    def __post_init__(self) -> None:
        one_of("trains", self.trains, ("value", "skill", "master"))
        whole_number("seed", self.seed, 0)
        whole_number("games_a_table", self.games_a_table, 1, 4096)
        widths = range(64, MAX_WIDTH + 1, 64)
        if not isinstance(self.widths, list) or [w in widths for w in self.widths] != [True] * 2:
            raise InputError(f"widths must be two of {list(widths)}, not {brief(self.widths)}.")
        if not isinstance(self.examples, dict) or not isinstance(self.agents, dict):
            raise InputError("examples and agents must be tables.")
        for players, count in self.examples.items():
            whole_number(f"examples.{one_of('examples', players, ('2', '3', '4'))}", count, 1)
        names = ("default_share", "trace", "reuse", "learning_rate", "noise")
        for name, number in ({name: getattr(self, name) for name in names} | self.agents).items():
            most = 100 if name == "reuse" else 1
            if not isinstance(number, int | float) or not 0 <= number <= most:
                raise InputError(f"{name} must be a number from 0 to {most}, not {brief(number)}.")
        if abs(sum(self.agents.values()) - 1) > 1e-6:
            raise InputError("The shares of the agents must add up to 1.")

    def rules(self) -> Rules:
        return Rules.variant("skill" if self.trains == "skill" else "classic", max_turns=MAX_TURNS)

    def settings(self) -> Settings:
        given: dict[str, Any] = {"learner": "onlooker"}
        others = {name: share for name, share in self.agents.items() if name != LEAGUE and share}
        if others:
            given |= {"baselines": tuple(others), "baseline_weights": tuple(others.values())}
        if self.trains == "master":
            given |= {"learner": "value", "styles": "all", "noise": self.noise, "opponents": LEAGUE}
            given |= {"baseline_share": round(1 - self.agents.get(LEAGUE, 0), 9)}
        return Settings(
            players=tuple(map(int, self.examples)),
            player_weights=tuple(self.examples.values()),
            steps=sum(self.examples.values()),
            seed=self.seed,
            width=self.widths[0],
            second_width=self.widths[1],
            games=self.games_a_table,
            other_rules=round(1 - self.default_share, 9),
            gae_lambda=self.trace,
            reuse=self.reuse,
            learning_rate=self.learning_rate,
            **given,
        )


def read_recipe(path: files.FilePath) -> Recipe:
    content, names = files.read_toml(path), [field.name for field in fields(Recipe)]
    try:
        if (version := content.pop("version", VERSION)) != VERSION:
            raise InputError(f"this release reads version {VERSION}, not {brief(version)}.")
        for name in content.keys() - names:
            raise unknown("setting", name, names)
        if missing := [name for name in names if name not in content and name != "noise"]:
            raise InputError(f"it lacks {', '.join(missing)}.")
        return Recipe(**content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
