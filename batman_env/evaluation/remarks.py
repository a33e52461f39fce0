"""The sentences that go with a result's figures."""

from batman_env.evaluation.intervals import points
from batman_env.evaluation.standings import Tournament
from batman_env.evaluation.summary import Evaluation
from batman_env.game.rules import Rules
from batman_env.render.cast import SAW

STALLING = 0.3  # of its moves. Random play stays put on about a tenth of them.
TRY_ADJUSTING = "Try --adjust-luck, which usually narrows such an interval several times."


def describe_rules(rules: Rules) -> str:
    changed = rules.differences(Rules(rules.num_players))
    values = rules.options() | {"board": rules.board.name}
    return ", ".join([f"{rules.num_players} players", *(f"{n} {values[n]}" for n in changed)])


def describe_networks(networks: dict[str, str]) -> str:
    ways = {"likeliest": "plays its likeliest action", "sampled": "samples its actions"}
    return " ".join(f"{name} {ways[way]}." for name, way in networks.items())


def on_sight(result: Evaluation | Tournament) -> list[str]:
    """Who saw more than their own backs, in these games or when they learned."""
    told, shown = [], {}
    if isinstance(result, Evaluation) and result.sees != "own":
        shown[result.agent] = result.sees
        told.append(f"{result.agent} saw {SAW[result.sees]}, so this is not the ordinary game.")
    for name, sight in result.learned_seeing.items():
        here = "" if name in shown else " Here it saw only what an ordinary player sees."
        told.append(f"{name} saw {SAW[sight]} when it learned.{here}")
    return told


def on_stalling(result: Evaluation | Tournament) -> list[str]:
    if isinstance(result, Tournament):
        rows = [list(row.values()) for row in result.cross_table.values()]
    else:
        rows = [[each] for each in (result, result.baseline) if each]
    told = []
    for row in rows:
        name, share = row[0].agent, sum(cell.stayed_put for cell in row) / len(row)
        if share < STALLING:
            continue
        told.append(f"{name} stayed put on {share:.0%} of its moves.")
        if result.networks.get(name) == "likeliest":
            told[-1] += (
                " A network that plays its likeliest action can get stuck, because staying put"
                " hardly changes what it sees. Try --sample."
            )
        elif name in result.users_code:
            told[-1] += (
                " If it always plays its likeliest action, let it sample one, as --sample does"
                " for a network that is loaded from a file."
            )
    return list(dict.fromkeys(told))


def on_difference(result: Evaluation) -> list[str]:
    if not (result.baseline and result.difference):
        return []
    told = [f"Difference on the same deals and dice: {points(result.difference)}."]
    if result.adjusted_difference:
        told.append(f"With the luck taken out: {points(result.adjusted_difference)}.")
    low, high = (result.adjusted_difference or result.difference).interval
    agent, baseline = result.label, result.baseline.label
    if not low <= 0 <= high:
        return [*told, f"{agent} wins {'more' if low > 0 else 'less'} often than {baseline}."]
    advice = "More games may." if result.adjusted else TRY_ADJUSTING
    return [*told, f"These games cannot tell {agent} from {baseline}. {advice}"]


def on_adjusting(result: Evaluation) -> list[str]:
    if result.adjusted and result.adjusted.margin > result.wins.margin and result.games >= 100:
        return [
            f"For {result.agent} the plain count is the more precise one. The adjustment expects "
            "good play, and this agent's games go otherwise."
        ]
    return []


def on_ratings(result: Tournament) -> list[str]:
    told = []
    ratings = result.adjusted_ratings or result.ratings
    overlapping_but_apart = any(
        worse.interval[1] >= better.interval[0] and worse.agent not in better.level_with
        for place, better in enumerate(ratings)
        for worse in ratings[place + 1 :]
    )
    if overlapping_but_apart:
        told.append(
            "Two agents can be told apart though their intervals overlap. Each interval includes "
            "the doubt about how far behind random is. That moves all ratings together, so the gap "
            "between two agents is known better than either rating."
        )
    if not result.adjusted_ratings and any(each.level_with for each in ratings):
        told.append(
            "Some agents cannot be told apart. Try --adjust-luck, which usually tells closer ones "
            "apart in as many games."
        )
    return told


def on_repeating(result: Evaluation | Tournament) -> list[str]:
    """What a seed cannot promise."""
    seeded, unseeded = (
        " and ".join(name for name, each in result.users_code.items() if each == kind)
        for kind in ("seeded", "unseeded")
    )
    if unseeded:
        return [
            f"This report cannot promise the same figures again, because it could not seed "
            f"{unseeded}. Such an agent repeats its games only if it uses no luck and keeps "
            "nothing between them. To be sure, make it a class that takes its luck from a seed "
            "parameter."
        ]
    if seeded:
        return [f"The figures repeat as long as all the luck of {seeded} comes from its seed."]
    return []
