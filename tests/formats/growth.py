"""How cost grows with a board or a record ten times the size: `python -m tests.formats.growth`."""

import json
import time

from batman_env import Batch, Board, Game, Rules, files
from batman_env.game.rules import build_tables
from tests.game.boards import GOTHAM, open_square


def cpu_seconds(job):
    """The least of several tries."""
    tries = []
    for _ in range(15):
        start = time.process_time()
        job()
        tries.append(time.process_time() - start)
    return min(tries)


def board_costs(text):
    batch = Batch(1024, 0, copy=False, board=Board.from_text(text))
    batch.reset()
    return {
        "read a board and build its tables": cpu_seconds(
            lambda: (build_tables.cache_clear(), Rules(board=Board.from_text(text)).tables)
        ),
        "step a batch": cpu_seconds(
            lambda: [batch.step(batch.random_actions()) for _ in range(20)]
        ),
    }


def record_costs(events):
    game = Game(Rules(2, max_turns=events // 2), 0)
    while not game.is_over:
        game.play(game.positions[game.player])
    text = json.dumps(game.record())
    return {
        "read and replay a record": cpu_seconds(
            lambda: Game.from_record(files.parse_json(text, "record"))
        ),
        "write a record": cpu_seconds(lambda: json.dumps(game.record())),
        "copy a game": cpu_seconds(lambda: [game.copy() for _ in range(10_000)]),
    }


if __name__ == "__main__":
    usual = board_costs(GOTHAM.text) | record_costs(500)
    tenfold = board_costs(open_square(21, 20)) | record_costs(5000)
    for job in usual:
        print(f"{job}: {tenfold[job] / usual[job]:.1f} times the CPU time")
