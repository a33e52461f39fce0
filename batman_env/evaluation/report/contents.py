"""What a report says, and in which order."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from batman_env.evaluation import summaries
from batman_env.evaluation.losses import Losses, Mistake, find_losses
from batman_env.evaluation.report import plots
from batman_env.evaluation.report.html import (
    Code,
    Glossary,
    Heading,
    Lead,
    Link,
    Part,
    Picture,
    Replays,
    versions,
)
from batman_env.evaluation.results import Evaluation, Tournament
from batman_env.evaluation.statistics import UNITS_A_WIN, Z, percent, points
from batman_env.evaluation.summaries import Table
from batman_env.replay.page import to_html
from batman_env.replay.scenes import MAX_DRAWN_EVENTS, Replay
from batman_env.review import MEANINGS, Kind, caveat, review, why_no_judge

ADJUSTING = (
    "The share of the win, less what the dice and the backs gave, as a network values them. Luck "
    "is zero on average, so this estimates the same win rate, usually with a narrower interval."
)
AT_LIMIT = {"nobody": "Nobody wins", "points": "The most points win"}
FREE_FOR_ALL = {"roll": "The others may roll at once", "race": "A race to a Battle Space"}
REPLAYS_IN_ALL = 12  # shared among the agents, but each gets one
MOST_REPLAYS_EACH = 3
FEWEST_GAMES_TO_TELL = 10
LONG_GAME = 500  # events
MOST_PANELS = 12  # With more agents, a plot of every cell is too long to read.


def title(result: Evaluation | Tournament) -> str:
    return "Tournament" if isinstance(result, Tournament) else f"Evaluation of {result.label}"


def rows_of(result: Evaluation | Tournament) -> list[list[Evaluation]]:
    """For each agent, the evaluations in which it sat alone. No two rows have one label."""
    if isinstance(result, Tournament):
        return [list(row.values()) for row in result.cross_table.values()]
    if (baseline := result.baseline) and baseline.label == result.label:
        baseline = dataclasses.replace(baseline, agent=f"{baseline.agent} (baseline)")
    return [[each] for each in (result, baseline) if each]


def parts(result: Evaluation | Tournament, command: str | None) -> Iterator[Part]:
    rows = rows_of(result)
    labels = [row[0].label for row in rows] + [cell.opponents for cell in rows[0]]
    names = plots.short_names(list(dict.fromkeys(labels)))
    yield Lead(_ranking(result) if isinstance(result, Tournament) else _outcome(result))
    if rows[0][0].adjusted:
        yield Glossary({"Luck-adjusted": ADJUSTING})
    if isinstance(result, Tournament):
        yield from summaries.rating_tables(result)
        yield Picture("The ratings", "ratings.svg", plots.ratings(result, names))
        yield from summaries.win_tables(result)
        yield Picture("The cross-table", "cross-table.svg", plots.cross_table(result, names))
        if len(rows) <= MOST_PANELS:
            yield Picture("The win rates", "win-rates.svg", plots.cell_win_rates(result, names))
        yield summaries.unwon_table(result)
    else:
        yield summaries.evaluation_table(result)
        chart = plots.win_rates([row[0] for row in rows], names)
        yield Picture("The win rates", "win-rates.svg", chart)
    yield Picture("How games end", "endings.svg", plots.endings(rows, names))
    if refusal := why_no_judge(result.rules):
        yield Heading("Where it loses", f"The decisions are not judged. {refusal}")
    else:
        yield from _mistakes(rows, names, plot=len(rows) <= MOST_PANELS)

    yield Heading("Where the moves end")
    for number, row in enumerate(rows, 1):
        yield _heat_map(row, names[row[0].label], f"moves-{number}.svg")
    yield settings_table(result)
    yield from (Code(text) for text in (command, result.rules.to_json().get("board")) if text)


def _outcome(result: Evaluation) -> str:
    """The win rate, and who is better: the agent, or its baseline if it has one."""
    adjusted = ", luck-adjusted" if result.adjusted else ""
    rate = percent(result.adjusted or result.wins)
    told = f"Against {result.opponents}, {result.label} wins {rate} of its games{adjusted}."
    if result.baseline and (difference := result.adjusted_difference or result.difference):
        other = rows_of(result)[1][0].label
        told += f" The difference from {other} is {points(difference, ' points')}."
        low, high = difference.interval
        ahead = 0 if low <= 0 <= high else difference.value
    elif set(result.against) == {result.label}:
        return told
    else:
        other = result.opponents if len(set(result.against)) == 1 else "its average opponent"
        ahead = _clear_lead(result)
    if not ahead:
        return f"These games cannot tell {result.label} from {other}. {told}"
    return f"{result.label} wins {'more' if ahead > 0 else 'less'} often than {other}. {told}"


def _clear_lead(result: Evaluation) -> float:
    """The agent's share of the win less its opponents' mean, or 0 if chance may explain it."""
    games, players = result.per_game, result.rules.num_players
    assert games is not None
    shares = games["win_units"][:, :players] / UNITS_A_WIN
    if result.luck is not None:
        shares = shares - result.luck[:, :players]
    own = shares[np.arange(len(games)), games["seat"]]
    leads = own - (shares.sum(axis=1) - own) / (players - 1)
    clear = abs(leads.sum()) > Z * np.linalg.norm(leads) and len(games) >= FEWEST_GAMES_TO_TELL
    return float(leads.mean()) if clear else 0


def _ranking(result: Tournament) -> str:
    best, *others = result.adjusted_ratings or result.ratings
    if best.level_with:
        level = " or ".join(best.level_with)
        return f"{best.agent} has the best rating, but these games cannot tell it from {level}."
    return f"{best.agent} is the strongest" + (f", ahead of {others[0].agent}." if others else ".")


def _mistakes(
    rows: Sequence[Sequence[Evaluation]], names: Mapping[str, str], plot: bool
) -> Iterator[Part]:
    """Where each agent loses, with replays of its worst decisions."""
    found = {row[0].label: find_losses(row) for row in rows}
    each = found.values()
    lines = [["All decisions", *(percent(losses.a_game, "") for losses in each)]]
    lines += [[f"  {kind}", *(percent(one.by_kind[kind], "") for one in each)] for kind in Kind]
    lines += [["For each decision", *(f"{100 * losses.a_decision:.3f}" for losses in each)]]
    lines += [["Games judged", *(f"{losses.a_game.games:,}" for losses in each)]]
    note = (
        f"{caveat(rows[0][0].rules)} The losses need not add up to a gap in win rate, since the "
        "judge expects good play from every seat after each decision."
    )
    yield Table(
        "Where it loses: what its decisions give away in a game, in % of a win",
        ["", *found],
        lines,
        note,
    )
    yield Glossary({kind.value: MEANINGS[kind] for kind in Kind})
    if plot:
        chart = plots.losses({agent: losses.by_kind for agent, losses in found.items()}, names)
        yield Picture("The losses by kind of decision", "losses.svg", chart)

    files = (f"replay-{number}.html" for number in itertools.count(1))
    most = min(REPLAYS_IN_ALL // len(rows), MOST_REPLAYS_EACH)
    for agent, losses in found.items():
        shown = {next(files): one for one in _to_draw(losses.worst, most)}
        if shown:
            links = [_link(file, mistake, losses) for file, mistake in shown.items()]
            pages = {file: _replay(mistake) for file, mistake in shown.items()}
            yield Replays(f"What costs {agent} most, with the worst case of each", links, pages)


def _to_draw(mistakes: Sequence[Mistake], most: int) -> list[Mistake]:
    """At least one, if it can be drawn. A long game makes a large page, so only one may be long."""
    drawable = [each for each in mistakes if _length(each) <= MAX_DRAWN_EVENTS]
    left_out = [each for each in drawable if _length(each) > LONG_GAME][1:]
    return [each for each in drawable if each not in left_out][: max(most, 1)]


def _length(mistake: Mistake) -> int:
    return len(mistake.record["events"])


def _link(file: str, mistake: Mistake, losses: Losses) -> Link:
    decision, kind = mistake.decision, str(mistake.decision.kind)
    cost = f"costs {losses.by_kind[kind].value:.1%} of a win a game"
    where = f"game {mistake.number} against {mistake.against}, turn {decision.turn}"
    text = kind[0].upper() + kind[1:]
    return Link(f"{file}#frame={decision.event}", text, f"{cost} ({where}). {decision.told}")


def _replay(mistake: Mistake) -> str:
    replay = Replay(mistake.record)
    replay.read_if_quick()
    return to_html(replay, eyes=mistake.decision.player, review=review(mistake.record))


def _heat_map(row: Sequence[Evaluation], name: str, file: str) -> Picture:
    moves = np.sum([each.moves for each in row if each.moves is not None], axis=0)
    note = f"The most moves end on space {moves.argmax()}: {moves.max() / max(moves.sum(), 1):.1%}."
    chart = plots.heat_map(row[0].rules.board, moves, name)
    return Picture(f"Where the moves of {name} end", file, chart, note if moves.any() else "")


def settings_table(result: Evaluation | Tournament) -> Table:
    """What it takes to get the result again."""
    rules = result.rules
    facts = {
        "Seed": result.seed,
        "Players": rules.num_players,
        "Board": rules.board.name,
        "Chips": f"{rules.commandos} Commandos, {rules.clown_pairs} pairs of clowns",
        "Their spaces": ", ".join(map(str, rules.chip_spaces or ["Drawn for each game"])),
        "Faces of the Movement Die": ", ".join(map(str, rules.movement_die)),
        "Faces of the Battle Die": "{} bat, {} Catwoman, {} umbrella".format(*rules.battle_die),
        "Emblems needed to announce": rules.emblems_to_announce,
        "Explosions that end the game": rules.explosions,
        "Manholes": "Lead down and up" if rules.climb_up else "Lead down only",
        "Free-for-all": FREE_FOR_ALL[rules.free_for_all],
        "Turn limit": f"{rules.max_turns:,}",
        "At the limit": AT_LIMIT[rules.at_limit],
        "CPU": result.cpu,
        **versions(),
    }
    rows = [[name, str(value)] for name, value in facts.items()]
    note = "\n".join(summaries.on_repeating(result))
    return Table("To reproduce it", ["Setting", "Value"], rows, note)
