"""Training the value and `master`."""

import dataclasses
import itertools
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from batman_env import InputError, Position, Rules, load_agent
from batman_env.agents.planning.master import shipped_planner
from batman_env.agents.value.luck import luck_of_games
from batman_env.agents.value.network import shipped_value
from batman_training.value.__main__ import retrain
from batman_training.value.fitting import choices_of, fit_style, log_loss
from batman_training.value.recipes import read_recipe, train_value
from tests.agents.logged import log_of, logs_of, play

RECIPES = Path(__file__).parents[2] / "training"


def test_the_shipped_weights_come_from_the_committed_recipes():
    for name, shipped in (("value", shipped_value()), ("master", shipped_planner())):
        assert shipped.notes["recipe"] == dataclasses.asdict(read_recipe(RECIPES / f"{name}.toml"))


@pytest.mark.heavy
def test_beliefs_are_bayes_rule_over_every_deal():
    """The slow way: replay the game under each deal that fits the viewer's backs."""
    record = play(Rules(3), ["champion", "detective", "greedy"], 1, seed=3).game(0).record()
    position = Position.from_record(record | {"events": record["events"][:75]})
    view, planner = position.view(0), shipped_planner()
    rules, state, codes, lengths = log_of(position)
    table = SimpleNamespace(rules=rules, states=state.copy(), seating=np.array([[0, 1, 2]]))
    table.logbook = SimpleNamespace(codes=codes, lengths=lengths)

    deals, weights = list(deals_that_fit(view.backs)), []
    for deal in deals:
        table.states["emblems"] = deal @ 2 ** np.arange(22)
        weights.append(1.0)
        for choices in (choices_of(table, 1), choices_of(table, 2)):
            log_losses = np.array([log_loss(choices, style) for style in planner.styles[1]])
            weights[-1] *= planner.priors @ np.exp(-log_losses * len(choices.chosen))
    exact, beliefs = np.average(deals, 0, weights), load_agent("master").beliefs(view)
    assert abs(exact - view.emblem_odds).max() > 0.2
    assert beliefs[10:] == pytest.approx(exact[10:], abs=1e-3)
    for hand in view.held:
        assert beliefs[list(hand)].sum() == pytest.approx(exact[list(hand)].sum(), abs=2e-3)


def deals_that_fit(backs):
    for commandos in itertools.combinations(range(10), 5):
        for clowns in itertools.product(*((twin, twin + 1) for twin in range(10, 22, 2))):
            emblems = {*commandos, *clowns}
            if all(back in (None, chip in emblems) for chip, back in enumerate(backs)):
                yield np.array([chip in emblems for chip in range(22)])


def test_a_fitted_style_explains_its_own_agent_best():
    arena = play(Rules(2), ["detective", "greedy"], 60)
    choices = choices_of(arena, 0), choices_of(arena, 1)
    styles = list(map(fit_style, choices))
    for own in (0, 1):
        assert log_loss(choices[own], styles[own]) < log_loss(choices[own], styles[1 - own]) - 0.3


@pytest.mark.heavy
def test_a_short_training_takes_most_of_the_luck_out():
    recipe = dataclasses.replace(read_recipe(RECIPES / "value.toml"), examples={"2": 400_000})
    value = train_value(recipe, lambda *_: None)
    arena = play(Rules(2), ["detective"], 500)
    shares = arena.earned(0)
    # Such a run gives about 8, give or take 1 by seed and CPU. An untrained network gives 1.2.
    assert shares.var() / (shares - luck_of_games(*logs_of(arena), value)[:, 0]).var() > 5


@pytest.mark.heavy
def test_the_command_writes_an_agent_that_loads(tmp_path):
    recipe = (RECIPES / "master.toml").read_text().partition("[examples]")[0]
    (tmp_path / "short.toml").write_text(f"{recipe}examples = {{2 = 5000}}\nagents = {{self = 1}}")
    retrain(tmp_path / "short.toml", tmp_path / "short.safetensors")
    assert play(Rules(2), [tmp_path / "short.safetensors", "random"], 100).earned(0).mean() > 0.55


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("trace =", "trase =", "Did you mean"),
        ("seed = 0", "", "lacks seed"),
        ("[64, 64]", "[64]", "widths"),
        ("greedy = 0.3", "greedy = 0.4", "add up to 1"),
        ("\n3 =", "\n5 =", "examples"),
        ("version = 1", "version = 2", "version"),
    ],
)
def test_a_bad_recipe_is_refused(tmp_path, old, new, cause):
    (tmp_path / "bad.toml").write_text((RECIPES / "value.toml").read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_recipe(tmp_path / "bad.toml")
