"""Functions that only compiled code calls are compiled as pieces, and behave as any other."""

import gc

import numpy as np
import pytest
from numba import TypingError

from batman_env.jit import cache, compiling, pieces
from batman_env.jit.compiling import compiled
from tests.engine.test_cache import folder, project, run  # noqa: F401


@pytest.fixture
def compiles(monkeypatch, folder):  # noqa: F811
    """The names of the pieces that were compiled, and not found in the cache."""
    names, compile_piece = [], pieces.Pieces._compile

    def counted(self, args):
        names.append(self.dispatcher.py_func.__name__)
        return compile_piece(self, args)

    monkeypatch.setattr(pieces.Pieces, "_compile", counted)
    return names


def ours(function):
    function.__module__ = compiling.__name__
    return compiled(function)


def new_caller(amount):
    """New functions each time, as a new process would have."""

    @ours
    def least(number, limit=7):
        return min(number, limit)

    @ours
    def caller(number):
        return least(number, 1) + least(number, limit=2) + 10 * least(number) + amount

    return caller, least


def test_constants_share_a_piece_and_another_caller_finds_it_in_the_cache(compiles):
    caller, least = new_caller(100)
    assert caller(5) == 153
    assert compiles == ["least", "least"]  # with the limit, and with its default
    assert new_caller(200)[0](9) == 273 and len(compiles) == 2
    assert least.signatures == [] and least(3, 4) == 3


def test_an_error_in_a_piece_reaches_python(compiles):
    @ours
    def refuse(number):
        if number < 0:
            raise ValueError("negative")
        return number

    caller = ours(lambda numbers: refuse(numbers[0]))
    assert caller(np.array([4])) == 4
    with pytest.raises(ValueError, match="negative"):
        caller(np.array([-4]))
    assert compiles == ["refuse"] and cache.folder().exists()


def test_the_collector_is_on_again_after_compiling_even_if_that_fails(compiles):
    unknown = ours(lambda number: number.no_such_field)
    with pytest.raises(TypingError, match="no_such_field"):
        ours(lambda number: unknown(number))(1)
    assert gc.isenabled()


@pytest.mark.heavy
def test_bounds_are_checked_inside_a_piece_when_that_is_asked_for(project):  # noqa: F811
    (project / "batman_env/middle/callee.py").write_text(
        "import numpy\nfrom batman_env.jit.compiling import compiled\n"
        "ROW = numpy.zeros(3)\n@compiled\ndef callee():\n    return ROW[len(ROW)]\n"
    )
    for _ in ("cold", "warm"):
        assert "IndexError" in run(project, NUMBA_BOUNDSCHECK="1").stderr
