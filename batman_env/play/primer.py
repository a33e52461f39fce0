"""The rules in a few paragraphs, for a newcomer at the table. They follow the game's options."""

from batman_env.game.rules import Rules
from batman_env.render.words import count

NEEDED = "The usual number is 5 emblems with two players, and 3 with more."
LINKS = " A link joins two distant spaces, which are then one step apart in both directions."


def primer(rules: Rules) -> list[tuple[str, str]]:
    """Headings, each with its paragraph."""
    bats, catwomen, umbrellas = rules.battle_die
    ways = "down to its grate, and back up" if rules.climb_up else "down to its grate, but not up"
    if rules.free_for_all == "race":
        second_chance = (
            "Once anyone has lost to him the race is open: whoever ends a move on a Battle Space "
            "battles him, announced or not."
        )
    else:
        second_chance = (
            "The first time a player loses to him there is a free-for-all: each of the others may "
            "roll against him at once, from wherever they stand. A loser there goes home too, and "
            "the umbrella sets off an explosion."
        )
    return [
        (
            "The aim",
            "Have the most points when The Penguin is captured: 1 for each chip, 1 more for each "
            "emblem, and 5 for capturing him. The captor can still lose, and a tie shares the win.",
        ),
        (
            "Moving",
            "Roll the Movement Die (2 to 7) and move up to that many spaces, or stay. You jump "
            f"another Batman for free, but cannot stop on him. A manhole leads {ways}, unless "
            "another Batman stands on the manhole." + (LINKS if rules.board.links else ""),
        ),
        (
            "Battles",
            f"Stop on a chip to roll the Battle Die. A bat ({bats} in 6) wins you the chip. "
            f"Catwoman ({catwomen} in 6) sends you back to your Start. The umbrella ({umbrellas} "
            "in 6) does that too, and sets off an explosion. After "
            f"{count(rules.explosions, 'explosion')}, everybody loses.",
        ),
        (
            "Emblems",
            "Half of the chips have an emblem on the back: 5 of the 10 Commandos, and one of the "
            "two clowns of each colour. You see the backs of your own chips only. A chip's odds "
            "are its chance of an emblem, given the backs that you have seen.",
        ),
        (
            "The Penguin",
            f"With {count(rules.emblems_to_announce, 'emblem')} you may announce at the start of "
            f"your turn, which shows everyone the backs that you hold. {NEEDED} From then on, "
            "stop on a Battle Space to battle The Penguin. A bat captures him and ends the game. "
            "Catwoman sends you back to your Start, and the umbrella also sets off an explosion.",
        ),
        ("A second chance", second_chance),
        (
            "The end",
            "The game ends when The Penguin is captured. If the last explosion comes first, or "
            f"the limit of {count(rules.max_turns, 'turn')} is reached, nobody wins.",
        ),
    ]
