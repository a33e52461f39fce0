"""That the benchmark measures and judges. How fast anything is, no test asks."""

import json

import pytest
from PIL import Image

from batman_cli.benchmarks import learning, stepping
from batman_cli.benchmarks.figures import Figure
from batman_cli.benchmarks.targets import judge
from batman_cli.main import main
from batman_env import batman_v0, extras


def benchmark(capsys, *words):
    with pytest.raises(SystemExit) as exit_:
        main(["benchmark", "--seconds=0", "--repeats=2", *map(str, words)])
    return exit_.value.code, *capsys.readouterr()


def test_it_measures_us_beside_the_peers_and_draws_them(capsys, tmp_path):
    pytest.importorskip("pyspiel")
    parts = ["--only=stepping", "--only=copying", "--only=waiting"]
    code, out, _ = benchmark(capsys, *parts, "--json", "--chart", tmp_path / "chart.png")
    report = json.loads(out)
    assert code == 0
    for name in (
        "connect_four",
        "maedn",
        "aec",
        "batch",
        "rules",
        "two_threads",
        "copy",
        "waiting",
    ):
        figure = report["figures"][name]
        assert (
            len(figure["samples"]) == 2 and 0 < figure["min"] <= figure["median"] <= figure["max"]
        )
    assert len(report["targets"]) == 8
    assert Image.open(tmp_path / "chart.png").width > 500


def test_without_the_peers_it_says_how_to_get_them_and_measures_the_rest(capsys, monkeypatch):
    monkeypatch.setitem(extras.MODULES, "peers", ("absent_peer",))
    monkeypatch.setitem(stepping.PEER_MODULES, "maedn_clone", "absent_peer")
    code, out, errors = benchmark(capsys, "--only=copying")
    assert code == 0 and "[peers]" in errors
    assert "game.copy()" in out and "clone()" not in out


def test_the_aec_loop_counts_decisions_and_not_the_steps_that_leave():
    env = batman_v0.env()
    counted = stepping.aec_loop(env)()
    assert counted == sum("action" in event for event in env.game.history)


def test_a_target_can_be_missed():
    figures = {name: Figure(name, "", [value]) for name, value in [("batch", 199), ("maedn", 10)]}
    assert [(each["value"], each["met"]) for each in judge(figures)] == [(19.9, False)]
    assert judge(figures | {"batch": Figure("batch", "", [1, 200, 201])})[0]["met"]


@pytest.mark.heavy
@pytest.mark.parametrize("recipe", learning.RECIPES)
def test_a_learner_that_is_out_of_time_reports_its_win_rate(recipe, capsys, monkeypatch):
    monkeypatch.setattr(learning, "GOAL_GAMES", 20)
    learning.race(recipe, seed=0, started=learning.time.time(), patience=0)
    seconds, win_rate = json.loads(capsys.readouterr().out)
    assert seconds > 0 and 0 <= win_rate < learning.GOAL
