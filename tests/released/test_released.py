"""A program of an earlier release still runs, and its seeds still give the same games."""

import json
import pkgutil
from pathlib import Path

import pytest

from tests.released import surface, traces, traces_v1

COMMITS = ("70785be", "686b1a4")


def pinned(name):
    return json.loads(Path(__file__).with_name(f"{name}.json").read_text(encoding="utf-8"))


TRACES, TRACES_V1 = pinned("traces-70785be"), pinned("traces-686b1a4")


@pytest.mark.parametrize("commit", COMMITS)
def test_every_name_is_there_and_takes_the_calls_that_it_took(commit):
    for reference, released in pinned(f"surface-{commit}")["names"].items():
        thing = pkgutil.resolve_name(reference)
        if released is None:
            continue
        now = surface.parameters(thing)
        by_name = {name: (kind, default) for name, kind, default in now}
        for place, (name, kind, default) in enumerate(released):
            if kind.startswith("VAR"):
                assert kind in [each[1] for each in now], reference
                continue
            assert name in by_name, (reference, name)
            assert kind == "KEYWORD_ONLY" or now[place][:2] == [name, kind], (reference, name)
            # None may stand for the old default. The traces show that it still means the same.
            assert default is None or by_name[name][1] in (default, "None"), (reference, name)
        old_names = [each[0] for each in released]
        for name, kind, default in now:
            assert name in old_names or default or kind.startswith("VAR"), (reference, name)


@pytest.mark.parametrize("commit", COMMITS)
def test_every_flag_is_there_and_no_new_one_is_required(commit):
    now, released = surface.flags(), pinned(f"surface-{commit}")["flags"]
    for flag, (required, repeats, default) in released.items():
        assert now[flag][0] <= required and now[flag][1] >= repeats, flag
        assert now[flag][2] in (default, "None"), flag
    commands = {flag.split()[0] for flag in released}
    added = [flag for flag in now if flag not in released and flag.split()[0] in commands]
    assert not [flag for flag in added if now[flag][0]]


@pytest.mark.parametrize("name", TRACES)
def test_a_seed_gives_the_same_games(name):
    assert traces.digest(name) == TRACES[name]


@pytest.mark.filterwarnings("ignore::batman_env.RulesWarning")
@pytest.mark.parametrize("name", TRACES_V1["digests"])
def test_a_seed_gives_the_same_games_in_version_1(name):
    assert traces_v1.digest(traces_v1.TRACES[name]()) == TRACES_V1["digests"][name]


@pytest.mark.parametrize("name", TRACES_V1["figures"])
def test_the_networks_give_the_same_figures(name):
    released = TRACES_V1["figures"][name]
    assert traces_v1.FIGURES[name]() == pytest.approx(released, abs=traces_v1.TOLERANCE)
