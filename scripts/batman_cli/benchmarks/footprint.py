"""Memory, and the time from a new interpreter to the first step."""

import importlib.util
import os
import tempfile
import time
import tracemalloc
from collections.abc import Mapping

from batman_cli.benchmarks.figures import Effort, Figure, run_python
from batman_cli.benchmarks.stepping import has_peer
from batman_env import Batch

FIRST_STEP = """
from batman_env import batman_v0
env = batman_v0.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""
EVERYTHING = f"""{FIRST_STEP}
from batman_env import Batch, Rules
from batman_env.evaluation import evaluate
batch = Batch(1, seed=0)
batch.reset()
batch.step(batch.random_actions())
evaluate("champion", "search:1", Rules(2), games=1)
"""
MAEDN_BYTES = """
import psutil
from batman_cli.benchmarks.stepping import maedn_in_mid_game
state, process = maedn_in_mid_game(), psutil.Process()
before = process.memory_info().rss
states = [state.clone() for _ in range(40_960)]
print((process.memory_info().rss - before) / len(states))
"""


def measure_memory(_effort: Effort) -> dict[str, Figure]:
    _bytes_a_game(1)  # Loading the compiled code is no part of a batch.
    figures = {
        name: Figure(f"Batch of {size:,}, beside its outputs", "bytes/game", [_bytes_a_game(size)])
        for name, size in (("memory", 4096), ("memory_tenfold", 40_960))
    }
    if has_peer("maedn") and importlib.util.find_spec("psutil"):
        size = float(run_python(MAEDN_BYTES))
        figures["maedn_memory"] = Figure("maedn, 40,960 states in mid-game", "bytes/game", [size])
    return figures


def measure_start(effort: Effort) -> dict[str, Figure]:
    _seconds(FIRST_STEP)
    pairs = [
        (_seconds("import numba, pettingzoo"), _seconds(FIRST_STEP)) for _ in range(effort.repeats)
    ]
    libraries, ours = zip(*pairs, strict=True)
    return {
        "import_libraries": Figure("import numba, pettingzoo", "s", libraries),
        "first_step": Figure("import and first step, cache warm", "s", ours),
    }


def measure_compiling(_effort: Effort) -> dict[str, Figure]:
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        first = _seconds(FIRST_STEP, environment)
        rest = _seconds(EVERYTHING, environment)
    return {
        "compile_first_step": Figure("first ever run, to the first step", "s", [first]),
        "compile": Figure("first ever run, with Batch, champion and search", "s", [first + rest]),
    }


def _bytes_a_game(size: int) -> float:
    """The peak while it is made and stepped, less the arrays of the step."""
    tracemalloc.start()
    try:
        batch = Batch(size, seed=0, copy=False)
        step = batch.reset()
        for _ in range(3):
            step = batch.step(batch.random_actions())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    return (peak - sum(array.nbytes for array in step if array is not None)) / size


def _seconds(code: str, environment: Mapping[str, str] | None = None) -> float:
    start = time.perf_counter()
    run_python(code, environment)
    return time.perf_counter() - start
