"""`--sees`, and the other things that an output must say about an agent."""

import json
from pathlib import Path

import numpy as np
import pytest

from batman_env import Form, Rules, batman_v1, save_agent
from batman_env.agents.networks.files import save_agent_file
from batman_env.agents.networks.mlp import Mlp
from batman_env.evaluation import evaluate
from batman_env.game.game import replay
from tests.evaluation.agents import Peeker, Staller
from tests.evaluation.test_report import Page, read_games, words_of


@pytest.mark.parametrize(
    ("sees", "shown"), [("own", set()), ("hands", {"hands"}), ("all", {"hands", "board"})]
)
def test_only_the_agent_under_test_sees_more(sees, shown):
    agent, baseline, rival = Peeker(), Peeker(), Peeker()
    result = evaluate(agent, rival, Rules(3), 3, baseline=baseline, sees=sees)
    assert (agent.saw, baseline.saw, rival.saw) == (shown, set(), set())
    assert (result.to_json()["sees"], result.to_json()["baseline"]["sees"]) == (sees, "own")


@pytest.mark.parametrize("agent", ["detective", "champion"])
def test_a_built_in_agent_gains_from_seeing_every_back(agent):
    result = evaluate(agent, "greedy", Rules(2), 400, baseline=agent, sees="all")
    assert result.difference.interval[0] > 0.05


def test_every_output_marks_an_agent_that_saw_more(batman):
    line = "evaluate detective --baseline detective --sees hands --players 2 --games 4"
    ran = batman(line, "--report", "out", "--save-games", "games")
    mark, sentence = "detective (sees hands)", "detective saw the backs that its rivals held"
    page = Page("out/index.html").text
    assert all(words in text for words in (mark, sentence) for text in (ran.out, page))
    assert "--sees hands" in page and sentence in batman(line, "--json").err
    for plot in ("win-rates", "endings", "losses", "moves-1"):
        assert mark.replace(" ", "") in words_of(f"out/{plot}.svg")
    assert [row["sees"] for row in read_games("out/games.csv")] == ["hands"] * 4 + ["own"] * 4

    records = {}
    result = evaluate(
        "detective", "random", Rules(2), 2, sees="hands", on_record=records.__setitem__
    )
    assert mark in repr(result) and records[1]["seats"][1] == {
        "agent": "detective",
        "sees": "hands",
    }
    assert records[1] == json.loads(Path("games/game-000001.json").read_bytes())


def test_the_share_of_moves_stayed_put_is_that_of_the_records():
    records, moves = {}, []
    rules = Rules(3, max_turns=60)
    result = evaluate("random", Staller, rules, 9, on_record=records.__setitem__)
    for number, record in records.items():
        for event, position in zip(record["events"], replay(record), strict=False):
            if position.phase == "move" and event["player"] == number % 3:
                moves.append(event["action"] == position.positions[number % 3])
    assert 0 < result.stayed_put == sum(moves) / len(moves)


def test_a_stalling_network_is_explained_and_others_are_not(batman):
    rules = Rules(2)
    weight = np.zeros((rules.num_actions, rules.observation_size))
    bias = np.isin(np.arange(rules.num_actions), rules.starts)
    save_agent_file(
        "home.safetensors", Mlp({"layers.0.weight": weight, "layers.0.bias": bias}), rules
    )
    line = "home.safetensors --players 2 --games 8 --max-turns 40"
    for out in (batman(f"evaluate {line}").out, batman(f"tournament {line} --json").err):
        assert "home.safetensors stayed put on 100% of its moves" in out and "Try --sample" in out
    assert "--sample" not in batman(f"evaluate {line} --sample").out
    assert "stayed put" not in batman("evaluate random --baseline champion --games 20").out


def save_network(path, form):
    """An untrained one for `batman_v1`."""
    env = batman_v1.env(num_players=2, actions=form.actions).unwrapped
    inputs = env.observation_space("player_0")["observation"].shape[0]
    weight = np.random.default_rng(0).normal(size=(env.action_space("player_0").n, inputs))
    save_agent(path, [(weight, np.zeros(len(weight)))], env.rules, form)


def test_an_agent_that_learned_with_more_sight_is_marked_and_not_given_it_unasked(batman):
    for sees in ("own", "all"):
        save_network(f"{sees}.safetensors", Form(actions="goals", sees=sees))
    line = "evaluate all.safetensors --baseline own.safetensors --players 2 --games 40"
    unasked, asked = batman(line, "--json").json, batman(line, "--json", "--sees", "all").json
    assert (unasked["sees"], unasked["learned_seeing"]) == ("own", {"all.safetensors": "all"})
    assert unasked["decisions"] == unasked["baseline"]["decisions"] != asked["decisions"]
    assert "all.safetensors saw every back" in batman(line).out


def test_agents_of_both_versions_meet_in_a_tournament(batman):
    save_network("goals.safetensors", Form(actions="goals"))
    save_network("spaces.safetensors", Form(sees="hands"))
    line = "tournament goals.safetensors spaces.safetensors champion --players 2 --games 20 --json"
    result = batman(line, "--max-turns", 100).json
    assert result["ratings"][0]["agent"] == "champion" and len(result["cross_table"]) == 4
    assert result["cross_table"]["goals.safetensors"]["champion"]["mean_points"] > 2
    assert result["learned_seeing"] == {"spaces.safetensors": "hands"}
