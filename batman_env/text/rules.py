"""The rules in a few paragraphs, for a person or a language model. They follow the game's options.

A change to these words is a new `WORDING`: see `position.py`.
"""

from batman_env.game.rules import Rules, checked_rules
from batman_env.render.words import count

MARKS = {"M": " (manhole)", "G": " (grate)", "B": " (Battle Space)"}
ANSWERING = (
    "You are told the position and your legal actions. Reply with one of them in square brackets, "
    "just as it is listed. You may think first: the last action that you write in brackets counts."
)


def explain_rules(rules: Rules) -> str:
    """The rules, the map and how to answer, for a language model's system prompt.

    Args:
        rules: The rules to explain, with any board and variant.
    """
    rules = checked_rules(rules, {})
    opening = (
        f"You are playing the Batman Returns board game. Each of the {rules.num_players} players "
        "moves a Batman. They are numbered from 0, and take turns in that order."
    )
    paragraphs = [*primer(rules), ("The map", _map(rules)), ("Your answer", ANSWERING)]
    return "\n\n".join([opening, *(f"{heading}. {text}" for heading, text in paragraphs)])


def _map(rules: Rules) -> str:
    """As a list of neighbours, since models read a drawn map badly."""
    lines = ["Each line has a space, and then the spaces that are one step from it."]
    starts = {space: f" (Start of player {seat})" for seat, space in enumerate(rules.starts)}
    for space, ways in enumerate(rules.board.ways(rules.climb_up)):
        kind = starts.get(space) or MARKS.get(rules.board.cells[space].mark, "")
        targets = sorted({way.target for way in ways})
        lines.append(f"{space}{kind}: {', '.join(map(str, targets)) or 'none'}")
    return "\n".join(lines)


def primer(rules: Rules) -> list[tuple[str, str]]:
    """Headings, each with its paragraph."""
    paragraphs = {
        "The aim": _aim(rules),
        "Moving": _moving(rules),
        "Battles": _battles(rules),
        "Emblems": _emblems(rules),
        "The Penguin": _penguin(rules),
        "A second chance": _second_chance(rules),
        "The end": _end(rules),
    }
    return [(heading, text) for heading, text in paragraphs.items() if text]


def _aim(rules: Rules) -> str:
    limit = f", or after {count(rules.max_turns, 'turn')}" if rules.at_limit == "points" else ""
    return (
        f"Have the most points when The Penguin is captured{limit}: 1 for each chip, 1 more for "
        "each emblem, and 5 for capturing him. The captor can still lose, and a tie shares the win."
    )


def _moving(rules: Rules) -> str:
    *lower, highest = faces = sorted(rules.movement_die)
    if faces[0] == highest:
        shown = f"always {highest}"
    elif len(faces) > 2 and faces == [*range(faces[0], highest + 1)]:
        shown = f"{faces[0]} to {highest}"
    else:
        shown = f"{', '.join(map(str, lower))} or {highest}"
    told = (
        f"Roll the Movement Die ({shown}) and move up to that many spaces, or stay. You jump "
        "another Batman for free, but cannot stop on him."
    )
    if rules.board.shafts:
        up = "and back up" if rules.climb_up else "but not up"
        told += (
            f" A manhole leads down to its grate, {up}, unless another Batman stands on the "
            "manhole."
        )
    if rules.board.links:
        told += " A link joins two distant spaces, which are then one step apart both ways."
    return told


def _battles(rules: Rules) -> str:
    bats, catwomen, umbrellas = rules.battle_die
    told = f"Stop on a chip to roll the Battle Die. A bat ({bats} in 6) wins you the chip."
    if catwomen:
        told += f" Catwoman ({catwomen} in 6) sends you back to your Start."
    if umbrellas:
        told += (
            f" The umbrella ({umbrellas} in 6) sends you back to your Start, and sets off an "
            f"explosion. After {count(rules.explosions, 'explosion')}, everybody loses."
        )
    return told


def _emblems(rules: Rules) -> str:
    halves = []
    if rules.commandos:
        halves.append(f"{rules.commandos // 2} of the {rules.commandos} Commandos")
    if rules.clown_pairs:
        halves.append("one of the two clowns of each colour")
    return (
        f"Of the {len(rules.chips)} chips, half have an emblem on the back: "
        f"{', and '.join(halves)}. "
        "You see the backs of your own chips only. A chip's odds are its chance of an emblem, "
        "given the backs that you have seen."
    )


def _penguin(rules: Rules) -> str:
    lost = " Any other face does what it does against a chip." if any(rules.battle_die[1:]) else ""
    return (
        f"With {count(rules.emblems_to_announce, 'emblem')} you may announce at the start of your "
        "turn, which shows everyone the backs that you hold. From then on, stop on a Battle Space "
        f"to battle The Penguin. A bat captures him and ends the game.{lost}"
    )


def _second_chance(rules: Rules) -> str:
    if not any(rules.battle_die[1:]):
        return ""
    if rules.free_for_all == "race":
        return (
            "Once anyone has lost to him the race is open: whoever ends a move on a Battle Space "
            "battles him, announced or not."
        )
    return (
        "The first time a player loses to him there is a free-for-all: each of the others may roll "
        "against him at once, from wherever they stand, and at the same risk."
    )


def _end(rules: Rules) -> str:
    winner = "the most points win" if rules.at_limit == "points" else "nobody wins"
    exploded = " After the last explosion, nobody wins." if rules.battle_die[2] else ""
    return (
        f"The game ends when The Penguin is captured.{exploded} After "
        f"{count(rules.max_turns, 'turn')}, counting every player's, {winner}."
    )
