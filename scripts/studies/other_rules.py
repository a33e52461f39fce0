"""Print master's gain over detective across dice, boards and options, for docs/agents.md."""

import warnings
from collections.abc import Iterator

import numpy as np
from measuring import gain, print_table, shares

from batman_env import Board, Rules, RulesWarning
from batman_env.agents.planning.coverage import coverage_of

GAMES = 120  # under each set of rules
MIXTURES = 24


def open_grid(width: int, height: int) -> Board:
    """One level with no walls, and a Start in each corner."""
    marks = np.where(np.indices((height, width)).sum(axis=0) % 3 == 1, "o", ".")
    marks[[0, 0, -1, -1, height // 2], [0, -1, -1, 0, width // 2]] = list("1234B")
    rows = "\n".join(map("".join, marks))
    return Board.from_text(f'sidewalk = """\n{rows}\n"""')


def street(gap: int) -> Board:
    return Board.from_text(f'sidewalk = "1234{("o" + "." * gap) * 22}B"')


def mixture(players: int, seed: int) -> Rules:
    """Everything drawn at once."""
    rng = np.random.default_rng([players, seed])
    bats = int(rng.integers(1, 7))
    umbrellas = int(rng.integers(min(6 - bats, 2) + 1))
    return Rules(
        players,
        Board.generate(seed) if seed % 3 else open_grid(*rng.integers(9, 15, 2)),
        (bats, 6 - bats - umbrellas, umbrellas),
        emblems_needed=int(rng.integers(1, 11 // players + 3)),
        explosions=int(rng.integers(3, 20)),
        free_for_all=str(rng.choice(["roll", "race"])),
        max_turns=400,
    )


def groups(players: int) -> dict[str, list[Rules]]:
    usual = Rules(players)
    dice = [(bats, 6 - bats - n, n) for bats in range(1, 7) for n in range(7 - bats)]
    options = {
        "emblems_needed": (0, 1, 4, 6, 8),
        "explosions": (1, 3, 12, 100),
        "max_turns": (10, 30),
        "climb_up": (False,),
        "free_for_all": ("race",),
    }
    return {
        "`battle_die=(1, 5, 0)`": [usual.replace(battle_die=(1, 5, 0))] * 3,
        "Every Battle Die with a bat": [usual.replace(battle_die=die) for die in dice],
        "Open grids of 81 to 121 spaces": [Rules(players, open_grid(n, n)) for n in range(9, 12)],
        "An open grid of 256 spaces": [Rules(players, open_grid(16, 16))] * 4,
        "An open grid of 1,024 spaces": [Rules(players, open_grid(32, 32))] * 4,
        "Single streets": [Rules(players, street(gap)) for gap in range(3)],
        "One option changed": [
            usual.replace(**{name: value}) for name, values in options.items() for value in values
        ],
        "Dice, boards and options at random": [mixture(players, n) for n in range(MIXTURES)],
        "`skill`, on generated boards": [
            Rules.variant("skill", players, board=Board.generate(n)) for n in range(8)
        ],
        "Other chips or Movement Dice": [
            usual.replace(commandos=0, emblems_needed=2),
            usual.replace(clown_pairs=0, emblems_needed=2),
            usual.replace(movement_die=(1, 2, 3)),
            usual.replace(movement_die=(7,)),
            usual.replace(max_turns=24, at_limit="points"),
        ],
    }


def rows() -> Iterator[list[str]]:
    by_players = [groups(players) for players in (2, 4)]
    for label in by_players[0]:
        cells = []
        for each in by_players:
            gains = []
            for seed, rules in enumerate(each[label], 1):
                table = "detective", rules, GAMES, "own", seed
                gains.append(shares("master", *table) - shares("detective", *table))
                if gains[-1].mean() < -1.96 * gains[-1].std() / GAMES**0.5:
                    print(f"Behind, {gain(gains[-1])}: {rules} {coverage_of(rules).unknown}")
            cells.append(gain(np.concatenate(gains)))
        yield [label, f"{GAMES * len(gains):,}", *cells]


if __name__ == "__main__":
    warnings.simplefilter("ignore", RulesWarning)
    print_table("Gain over detective", ["Rules", "Games", "2 players", "4 players"], rows())
