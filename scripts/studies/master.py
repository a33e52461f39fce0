"""Print the figures of master in docs/agents.md, and draw the calibration."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from measuring import BY_PLAYERS, IMAGES, PLAYERS, SEED, gain, print_table, shares
from variants import Hoarder

from batman_env import Board, Game, Rules, load_agent
from batman_env.agents.planning.master import MasterAgent
from batman_env.agents.value.luck import win_chances
from batman_env.rollout.arena import Arena

GAMES = {"champion": 7200, "detective": 7200, "greedy": 7200, "random": 21_600, "hoarder": 3600}
UNSEEN_BOARDS = range(20)  # Training takes its boards' seeds from 1000 on.
GAMES_A_BOARD = 432
BELIEF_GAMES = 1000
BINS = np.linspace(0, 1, 11)


def gains_over_champion() -> Iterator[list[str]]:
    for name, games in GAMES.items():
        rival = Hoarder(name=name) if name == "hoarder" else name
        pairs = (
            [shares(a, rival, Rules(n), games) for a in ("master", "champion")] for n in PLAYERS
        )
        yield [f"`{name}`", f"{games:,}", *(gain(master - champion) for master, champion in pairs)]


def gains_on_unseen_boards() -> Iterator[list[str]]:
    for players in PLAYERS:
        gains = []
        for seed in UNSEEN_BOARDS:
            table = "detective", Rules(players, Board.generate(seed)), GAMES_A_BOARD, "own", seed
            gains.append(shares("master", *table) - shares("detective", *table))
        ahead = sum(each.mean() > 0 for each in gains)
        yield [str(players), gain(np.concatenate(gains)), f"{ahead} of {len(gains)}"]


def beliefs_about(rival: str, players: int) -> np.ndarray:
    """A row for each unsure chip at a third of `detective`'s turns: game, odds, belief, truth."""
    master, rows = MasterAgent(), []
    agents = [load_agent("detective", SEED), *[load_agent(rival, SEED)] * (players - 1)]
    for number in range(BELIEF_GAMES):
        game = Game(Rules(players), SEED, number=number)
        truth = np.array(game.view("all").backs)
        while (seat := game.player) is not None:
            view = game.view(seat)
            if seat == 0 and game.phase == "move" and (game.turns // players + number) % 3 == 0:
                chips = np.column_stack(
                    [np.full(22, number), view.emblem_odds, master.beliefs(view), truth]
                )
                rows.append(chips[(chips[:, 1] > 0) & (chips[:, 1] < 1)])
            game.play(agents[seat].act(view))
    return np.concatenate(rows)


def log_losses(rows: np.ndarray) -> str:
    """The chips of one game are not independent, so the interval goes by games."""
    games, odds, beliefs, truth = rows.T
    plain, read = (-np.log(np.abs(1 - truth - chances)) for chances in (odds, beliefs))
    change = (read - plain).mean()
    by_game = np.bincount(games.astype(int), read - plain - change)
    return f"{plain.mean():.3f}, {change:+.3f} ±{1.96 * np.linalg.norm(by_game) / len(rows):.3f}"


def values_and_results(rules: Rules, games: int = 4000) -> tuple[np.ndarray, np.ndarray]:
    """Every seat's value and result, in games of `detective` and `greedy`."""
    rng, rows = np.random.default_rng(SEED), np.arange(games)
    agents = [load_agent(name) for name in ("detective", "greedy")]
    arena = Arena(games, rules, agents, SEED, keep_history=True)
    arena.deal(rows, rows, rng.integers(len(agents), size=(games, rules.num_players)))
    arena.advance(rows)
    chances = win_chances(rules, arena.states, arena.logbook.codes, arena.logbook.lengths)
    # Every tenth event. A share of each game's length would tell the value when the game ends.
    sampled = np.arange(chances.shape[1])
    sampled = (sampled % 10 == 0) & (sampled < arena.logbook.lengths[:, None])
    results = np.stack([arena.earned(seat) for seat in range(rules.num_players)], axis=1)
    return chances[sampled].ravel(), results[sampled.nonzero()[0]].ravel()


def plot_calibration(axes: Any, said: np.ndarray, came: np.ndarray, label: str) -> None:
    bins = np.digitize(said, BINS[1:-1])
    counts = np.bincount(bins)
    x, y = (
        100 * np.bincount(bins, each)[counts > 200] / counts[counts > 200] for each in (said, came)
    )
    axes.plot(x, y, marker="o", markersize=4, label=label)


def draw_calibration(beliefs: dict[tuple[str, int], np.ndarray]) -> None:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    tables = dict(zip(BY_PLAYERS, map(Rules, PLAYERS), strict=True))
    tables["3 players, another board and die"] = Rules(3, Board.generate(0), (4, 1, 1))
    for label, rules in tables.items():
        plot_calibration(left, *values_and_results(rules), label)
    for rival in dict.fromkeys(rival for rival, _ in beliefs):
        rows = np.concatenate([beliefs[rival, players] for players in (2, 4)])
        plot_calibration(right, rows[:, 2], rows[:, 3], f"against {rival}")
    left.set(title="The value", xlabel="Expected share of the win, %", ylabel="Share won, %")
    right.set(title="master's beliefs", xlabel="Belief in an emblem, %", ylabel="Emblems, %")
    for axes in (left, right):
        axes.plot([0, 100], [0, 100], color="grey", linestyle=":", zorder=0)
        axes.legend(frameon=False)
    figure.savefig(IMAGES / "calibration.png", dpi=110)


def study_beliefs() -> None:
    rivals = ("champion", "detective", "greedy", "random")
    beliefs = {
        (rival, players): beliefs_about(rival, players) for rival in rivals for players in (2, 4)
    }
    print_table(
        f"Log loss of the plain odds, and the change with beliefs; {BELIEF_GAMES:,} games",
        ["The rivals", "2 players", "4 players"],
        ([f"`{rival}`", *(log_losses(beliefs[rival, n]) for n in (2, 4))] for rival in rivals),
    )
    draw_calibration(beliefs)


if __name__ == "__main__":
    header = ["Against a table of", "Games", *BY_PLAYERS]
    print_table("Gain over champion", header, gains_over_champion())
    header = ["Players", "Gain over `detective`", "Boards on which it is ahead"]
    print_table(f"Unseen boards, {GAMES_A_BOARD} games each", header, gains_on_unseen_boards())
    study_beliefs()
