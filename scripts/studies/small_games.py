"""The figures of docs/variants.md: each small game's size and value, and what secrets are worth.

python scripts/studies/small_games.py
"""

import math

from batman_env import Rules
from batman_env.exact import nash_conv
from batman_env.exact.size import Progress
from batman_env.exact.solving import Solution, run_cfr, usual_solution
from batman_env.exact.traversal import respond
from batman_env.exact.tree import Tree

GAMES = (("tiny", 2), ("small", 2), ("small", 3), ("small", 4))


def solved(tree: Tree, target: float = 1e-5) -> Solution:
    return run_cfr(tree, target, 1000, Progress())


def worth_of_peeking(rules: Rules) -> list[float]:
    """By seat: what a best response to the equilibrium gains if it sees the others' hands."""
    blind, players = usual_solution(rules), rules.num_players
    tree = Tree(rules, sees=["hands"] * players)  # It has the same nodes, with finer sets.
    policy = tree.uniform_policy()
    for nodes, deals in tree.choices(4096):
        tree.write(policy, nodes, deals, blind.tree.read(blind.policy, nodes, deals))
    return [respond(tree, policy, seat)[1] - blind.found.win_rates[seat] for seat in range(players)]


def worth_of_hands(rules: Rules, seat: int) -> float:
    """What the seat gains when it alone sees the others' hands, and they know that it does."""
    sees = ["hands" if each == seat else "own" for each in range(rules.num_players)]
    seeing = solved(Tree(rules, sees=sees))
    return seeing.found.win_rates[seat] - usual_solution(rules).found.win_rates[seat]


def must_mix(rules: Rules, first_player: int) -> str:
    """What a pure strategy guarantees is a whole number of half wins, over all deals and rolls.

    The value lies between the two best responses. If no such number does, best play must mix.
    """
    assert rules.battle_die == (6, 0, 0)
    tree = Tree(rules, first_player=first_player)
    parts = 2 * len(tree.arrays.deals) * len(rules.movement_die) ** rules.max_turns
    found = solved(tree, 0.001 / parts).found
    low = (found.win_rates[0] - found.gains[1]) * parts - 1e-9
    high = (found.win_rates[0] + found.gains[0]) * parts + 1e-9
    verdict = "must mix" if math.ceil(low) > high else "no proof that it must mix"
    return f"seat 0 has {low:.3f} to {high:.3f} of {parts} parts: {verdict}"


def main() -> None:
    for name, players in GAMES:
        rules = Rules.variant(name, players)
        solution = usual_solution(rules)
        print(f"{name}, {players} players: {solution.found.histories:,} histories")
        print("  win rates", *(f"{rate:.4f}" for rate in solution.found.win_rates))
        print(f"  NashConv {solution.found.value:.6f} after {solution.rounds} rounds")
        for agent in ("random", "greedy", "detective"):
            print(f"  NashConv of {agent}: {nash_conv(agent, rules).value:.4f}")
        print("  peeking is worth", *(f"{gain:.4f}" for gain in worth_of_peeking(rules)))
        print(
            "  seeing openly is worth", *(f"{worth_of_hands(rules, s):.4f}" for s in range(players))
        )
        for first in range(players) if players == 2 else ():
            print(f"  when seat {first} begins, {must_mix(rules, first)}")


if __name__ == "__main__":
    main()
