"""What it takes to get a result again, in words."""

import platform
from importlib import metadata

import batman_env
from batman_env.evaluation import remarks
from batman_env.evaluation.standings import Tournament
from batman_env.evaluation.summary import Evaluation
from batman_env.evaluation.tables import Table

FREE_FOR_ALL = {"roll": "The others may roll at once", "race": "A race to a Battle Space"}


def versions() -> dict[str, str]:
    ours = {"batman-env": batman_env.__version__, "Python": platform.python_version()}
    return ours | {name: metadata.version(name) for name in ("numpy", "numba")}


def settings_table(result: Evaluation | Tournament) -> Table:
    rules = result.rules
    facts = {
        "Seed": result.seed,
        "Players": rules.num_players,
        "Board": rules.board.name,
        "Faces of the Battle Die": "{} bat, {} Catwoman, {} umbrella".format(*rules.battle_die),
        "Emblems needed to announce": rules.emblems_to_announce,
        "Explosions that end the game": rules.explosions,
        "Manholes": "Lead down and up" if rules.climb_up else "Lead down only",
        "Free-for-all": FREE_FOR_ALL[rules.free_for_all],
        "Turn limit": f"{rules.max_turns:,}",
        **versions(),
    }
    rows = [[name, str(value)] for name, value in facts.items()]
    note = "\n".join(remarks.on_repeating(result))
    return Table("To reproduce it", ["Setting", "Value"], rows, note)
