"""What a report says, and in which order."""

import dataclasses
import itertools
import platform
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata

import numpy as np

import batman_env
from batman_env.evaluation import summaries
from batman_env.evaluation.losses import Mistake, find_losses
from batman_env.evaluation.report import plots
from batman_env.evaluation.report.html import Code, Heading, Link, Part, Picture, Replays
from batman_env.evaluation.results import Evaluation, Tournament
from batman_env.evaluation.statistics import percent
from batman_env.evaluation.summaries import Table
from batman_env.replay.page import to_html
from batman_env.replay.scenes import MAX_DRAWN_EVENTS, Replay
from batman_env.review import CAVEAT, Kind, review

FREE_FOR_ALL = {"roll": "The others may roll at once", "race": "A race to a Battle Space"}
REPLAYS_IN_ALL = 6  # shared among the agents, but each gets one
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
    yield from _mistakes(rows, names, plot=len(rows) <= MOST_PANELS)

    yield Heading("Where the moves end")
    for number, row in enumerate(rows, 1):
        yield _heat_map(row, names[row[0].label], f"moves-{number}.svg")
    yield settings_table(result)
    yield from (Code(text) for text in (command, result.rules.to_json().get("board")) if text)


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
        f"{CAVEAT} The losses need not add up to a gap in win rate, since the judge expects good "
        "play from every seat after each decision."
    )
    yield Table(
        "Where it loses: what its decisions give away in a game, in % of a win",
        ["", *found],
        lines,
        note,
    )
    if plot:
        chart = plots.losses({agent: losses.by_kind for agent, losses in found.items()}, names)
        yield Picture("The losses by kind of decision", "losses.svg", chart)

    files = (f"replay-{number}.html" for number in itertools.count(1))
    for agent, losses in found.items():
        shown = {next(files): one for one in _to_draw(losses.worst, REPLAYS_IN_ALL // len(rows))}
        if shown:
            links = [_link(file, mistake) for file, mistake in shown.items()]
            pages = {file: _replay(mistake) for file, mistake in shown.items()}
            yield Replays(f"Among the worst decisions of {agent}", links, pages)


def _to_draw(mistakes: Sequence[Mistake], most: int) -> Iterator[Mistake]:
    """At least one, if it can be drawn. A long game makes a large page, so no other follows it."""
    for drawn, mistake in enumerate((e for e in mistakes if _length(e) <= MAX_DRAWN_EVENTS), 1):
        yield mistake
        if drawn >= most or _length(mistake) > LONG_GAME:
            return


def _length(mistake: Mistake) -> int:
    return len(mistake.record["events"])


def _link(file: str, mistake: Mistake) -> Link:
    decision = mistake.decision
    text = f"Game {mistake.number} against {mistake.against}, turn {decision.turn}"
    return Link(f"{file}#frame={decision.event}", text, f"({decision.kind}). {decision.told}")


def _replay(mistake: Mistake) -> str:
    record = mistake.record
    return to_html(Replay(record), eyes=mistake.decision.player, review=review(record))


def _heat_map(row: Sequence[Evaluation], name: str, file: str) -> Picture:
    moves = np.sum([each.moves for each in row if each.moves is not None], axis=0)
    note = f"The most moves end on space {moves.argmax()}: {moves.max() / max(moves.sum(), 1):.1%}."
    chart = plots.heat_map(row[0].rules.board, moves, name)
    return Picture(f"Where the moves of {name} end", file, chart, note if moves.any() else "")


def versions() -> dict[str, str]:
    ours = {"batman-env": batman_env.__version__, "Python": platform.python_version()}
    return ours | {name: metadata.version(name) for name in ("numpy", "numba")}


def settings_table(result: Evaluation | Tournament) -> Table:
    """What it takes to get the result again."""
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
    note = "\n".join(summaries.on_repeating(result))
    return Table("To reproduce it", ["Setting", "Value"], rows, note)
