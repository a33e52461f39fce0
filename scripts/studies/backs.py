"""Print the figures of docs/backs.md, and draw its position. It takes a few minutes."""

import itertools
from collections.abc import Iterator

import numpy as np
from measuring import BY_PLAYERS, IMAGES, PLAYERS, SEED, gain, print_table, shares
from variants import NoReader, Variant

from batman_env import Game, Rules, load_agent
from batman_env.agents.planning.master import MasterAgent
from batman_env.render.drawing import draw_view
from batman_env.render.raster import to_png

GAMES = 4320
KNOWLEDGE = {
    "Every back": (NoReader(), "all"),
    "The backs in its rivals' hands": (NoReader(), "hands"),
    "No secret, but it reads its rivals' play": (MasterAgent(), "own"),
    "Less: it ignores the odds of the chips on the board": (NoReader(odds=False), "own"),
}
HABITS = {
    "bluffs": "It bluffs: one time in four, it battles for a clown that it knows to be blank",
    "hides": "It hides: one time in four, it leaves a clown that it knows to have an emblem",
    "announces": "It always announces as soon as it may",
}
DEEDS = {
    "takes": "It battles for a clown that it alone knows to be blank",
    "passes": "It leaves a clown that it alone knows to have an emblem",
    "delays": "It declines to announce, though it may",
}


def worth_of_knowledge() -> Iterator[list[str]]:
    plain = {n: shares(NoReader(), "champion", Rules(n), GAMES) for n in PLAYERS}
    for label, (agent, sees) in KNOWLEDGE.items():
        gains = (shares(agent, "champion", Rules(n), GAMES, sees) - plain[n] for n in PLAYERS)
        yield [label, *map(gain, gains)]


def study_hiding() -> None:
    rules, watched = Rules(2), {"master": Variant(), "champion": Variant()}
    usual = {rival: shares(agent, rival, rules, GAMES) for rival, agent in watched.items()}
    print_table(
        "How often master hides, of its chances to",
        ["", *(f"Against `{rival}`" for rival in watched)],
        (
            [label, *(how_often(deed, agent) for agent in watched.values())]
            for deed, label in DEEDS.items()
        ),
    )
    print_table(
        f"Against master, {GAMES:,} games",
        ["One habit changed", "Gain, in points"],
        (
            [label, gain(shares(Variant(habit), "master", rules, GAMES) - usual["master"])]
            for habit, label in HABITS.items()
        ),
    )


def how_often(deed: str, agent: Variant) -> str:
    return (
        f"{agent.seen[deed] / agent.seen[f'could {deed}']:.1%} of {agent.seen[f'could {deed}']:,}"
    )


def draw_a_tell() -> None:
    """The first early move with which `champion` shows `master` that a clown is blank."""
    master, champion = MasterAgent(), load_agent("champion")
    for number in itertools.count():
        game = Game(Rules(2), SEED, number=number)
        while not game.is_over and game.turns < 12:
            before = game.view(0)
            action = (champion if game.player else master).act(game.view(game.player))
            game.play(action)
            beliefs = master.beliefs(before), master.beliefs(game.view(0))
            in_reach = np.array([space in before.reachable for space in before.chip_spaces])
            told = np.flatnonzero(in_reach & (beliefs[0] == 0.5) & (beliefs[1] < 0.05))
            if before.to_act == 1 and len(told):
                chip, space = told[0], before.chip_spaces[told[0]]
                caption = f"Player 1 holds the twin of the clown on {space}, and moves to {action}."
                panel = draw_view(before, numbers=True, caption=caption, beliefs=beliefs[1])
                (IMAGES / "tell.png").write_bytes(to_png(panel, 1.2))
                has_emblem = game.view("all").backs[chip]
                print(f"\n{caption} Belief {beliefs[1][chip]:.0%}; has an emblem: {has_emblem}.")
                return


if __name__ == "__main__":
    title = f"Gain over the plain odds, against champion, {GAMES:,} games"
    print_table(title, ["What the agent knows", *BY_PLAYERS], worth_of_knowledge())
    study_hiding()
    draw_a_tell()
