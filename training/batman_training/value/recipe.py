"""A recipe: the config file from which the shipped value, or `master`, is trained."""

from dataclasses import dataclass, fields

from batman_env import files
from batman_env.agents.value.layers import MAX_WIDTH
from batman_env.checks import one_of, whole_number
from batman_env.errors import InputError, brief, unknown

VERSION = 1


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
        one_of("trains", self.trains, ("value", "master"))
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
