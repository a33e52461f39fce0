"""The part of a report that says where each agent loses."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from batman_env.evaluation.intervals import percent
from batman_env.evaluation.losses import Mistake, find_losses
from batman_env.evaluation.report import plots
from batman_env.evaluation.report.page import Link, Part, Picture, Replays
from batman_env.evaluation.summary import Evaluation
from batman_env.evaluation.tables import Table
from batman_env.replay.page import to_html
from batman_env.replay.scenes import MAX_DRAWN_EVENTS, Replay
from batman_env.review import CAVEAT, review
from batman_env.review.decisions import Kind

REPLAYS_IN_ALL = 6  # shared among the agents, but each gets one
LONG_GAME = 500  # events


def parts(
    rows: Sequence[Sequence[Evaluation]], names: Mapping[str, str], plot: bool
) -> Iterator[Part]:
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
