"""Opening the workers for a job's chunks."""

import contextlib
import warnings
from collections.abc import Iterator

from batman_env.agents.protocols import form_of
from batman_env.errors import RulesWarning
from batman_env.evaluation.chunks import Chunk, Setup, play_chunk
from batman_env.workers.base import Workers
from batman_env.workers.pools import open_workers
from batman_env.workers.threads import Threads

_compiled_for: set[tuple[object, ...]] = set()


@contextlib.contextmanager
def open_pool(
    setup: Setup, workers: int | Workers | None, scheduler: str | None
) -> Iterator[Workers]:
    threads = all(each.suits_threads for each in setup.entrants)
    with open_workers(workers, scheduler, threads=threads) as pool:
        if isinstance(pool, Threads):
            _compile_here(setup)
        yield pool


def _compile_here(setup: Setup) -> None:
    """Ctrl-C cannot stop another thread that is compiling, so this one plays a turn first."""
    for index, (_, agent, _) in enumerate(setup.entrants):
        kind = type(agent), form_of(agent), setup.adjust_luck
        if kind not in _compiled_for:
            brief = setup._replace(rules=setup.rules.replace(max_turns=1))
            with warnings.catch_warnings(action="ignore", category=RulesWarning):  # given before
                play_chunk(brief, Chunk(((index,) * setup.rules.num_players,), 0, range(1)))
            _compiled_for.add(kind)
