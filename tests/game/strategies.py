"""Random boards and options, for Hypothesis."""

import random

from hypothesis import strategies as st

from batman_env import Board, Rules
from tests.game.second_reading import Map


def board_text(width, height, wall_share, manholes, seed, needed="1234B" + "o" * 22):
    """Random marks on two levels, with links added until every space can be reached."""
    rng = random.Random(seed)
    places = [
        (level, row, col) for level in (0, 1) for row in range(height) for col in range(width)
    ]
    marks = {}
    for _, row, column in rng.sample(places[: width * height], manholes):
        marks[0, row, column], marks[1, row, column] = "M", "G"
    free = rng.sample(rest := [place for place in places if place not in marks], len(rest))
    for index, place in enumerate(free):
        other = rng.choice("#P" if rng.random() < wall_share else "....ooB")
        marks[place] = needed[index] if index < len(needed) else other

    grids = ""
    for level, name in enumerate(("sidewalk", "underground")):
        rows = ("".join(marks[level, row, col] for col in range(width)) for row in range(height))
        grids += f'{name} = """\n' + "\n".join(rows) + '\n"""\n'

    steps = Map(grids).steps
    links = [rng.sample(range(len(steps)), 2) for _ in range(rng.randrange(3))]
    reached = []
    for space in range(len(steps)):
        if space not in reached:
            links += [[rng.choice(reached), space]] if reached else []
            island = [space]
            for member in island:
                island += [to for to, shaft in steps[member] if shaft is None and to not in island]
            reached += island
    return f"{grids}links = {links}\n"


board_texts = st.builds(
    board_text,
    width=st.integers(5, 9),
    height=st.integers(4, 8),
    wall_share=st.sampled_from([0.0, 0.3, 0.6, 1.0]),
    manholes=st.integers(0, 6),
    seed=st.integers(0, 2**32),
)

DICE = [(bats, cats, 6 - bats - cats) for bats in range(7) for cats in range(7 - bats)]


def random_variant(seed):
    """Rules with few chips and any Movement Die, most often on a board of under 16 spaces."""
    rng = random.Random(seed)
    players = rng.randint(2, 4)
    commandos = rng.choice([0, 0, 2, 2, 4, 6, 10])
    pairs = rng.choice([0, 1, 1, 2, 3, 6]) or int(not commandos)
    needed = "1324"[:players] + "B" + "o" * (commandos + 2 * pairs)
    manholes = rng.choice([0, 0, 1])
    width = len(needed) // 4 + rng.randint(2, 3)
    text = board_text(width, 2, rng.choice([1.0, 0.5]), manholes, seed, needed)
    board = Board.from_text(text) if rng.random() < 0.8 else Board.default()
    return Rules(
        players,
        board,
        battle_die=rng.choice([(6, 0, 0), (3, 2, 1), rng.choice(DICE)]),
        emblems_needed=rng.choice([None, 0, 1, 1, 2]),
        free_for_all=rng.choice(["roll", "race"]),
        max_turns=rng.choice([1, 6, 12, 30]),
        commandos=commandos,
        clown_pairs=pairs,
        movement_die=rng.choices(range(1, 8), k=rng.randint(1, 6)),
        chip_spaces=rng.choice([None, rng.sample(board.circles, commandos + 2 * pairs)]),
        at_limit=rng.choice(["nobody", "points"]),
    )


def any_rules():
    return st.integers(0, 2**32).map(random_variant) | st.builds(
        Rules,
        num_players=st.integers(2, 4),
        board=board_texts.map(Board.from_text),
        battle_die=st.sampled_from([(3, 2, 1), *DICE]),
        emblems_needed=st.none() | st.integers(0, 2) | st.integers(0, 11),
        explosions=st.integers(1, 8),
        climb_up=st.booleans(),
        free_for_all=st.sampled_from(["roll", "race"]),
        max_turns=st.sampled_from([60, 25, 3, 1]),
    )
