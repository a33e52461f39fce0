"""`Game` and `Rules` as objects: seeds, copies, and what they refuse."""

import copy
import dataclasses
import pickle
import random

import numpy as np
import pytest

from batman_env import Board, Game, IllegalActionError, InputError, Rules
from tests.game.boards import HARBOUR
from tests.game.tables import BAD_ACTIONS, NO, YES, played


def finish(game):
    rng = random.Random(0)
    while not game.is_over:
        game.play(rng.choice(game.legal_actions()))
    return game.record()


def test_every_bit_of_a_seed_counts():
    seeds = [5, 5 + 2**32, 5 + 2**63, 5 + 2**64, 5 + 2**200, 5 + 10**5000, None, None]
    assert len({Game(seed=seed).chip_spaces for seed in seeds}) == len(seeds)
    assert Game(seed=np.uint64(5)).record() == Game(seed=5).record()


def test_each_seat_has_its_own_movement_die():
    def rolls(game):
        return [each["roll"] for each in game.history if "roll" in each and each["player"] == 1]

    staying = Game(Rules(2, max_turns=20), 3)
    while not staying.is_over:
        staying.play(staying.positions[staying.player])
    assert rolls(played(Rules(2), 3))[:10] == rolls(staying)


def test_choosing_the_first_player_keeps_the_deal():
    games = [Game(seed=1, first_player=seat) for seat in range(4)]
    assert [game.player for game in games] == [0, 1, 2, 3]
    assert all(game.record()["chips"] == Game(seed=1).record()["chips"] for game in games)


@pytest.mark.parametrize(
    "clone", [Game.copy, copy.copy, copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game))]
)
def test_a_copy_goes_on_like_the_original_and_apart_from_it(clone):
    game = played(Rules(3, HARBOUR), 0, decisions=10)
    before, twin = game.record(), clone(game)
    ending = finish(twin)
    assert game.record() == before != ending
    assert finish(game) == ending


def test_a_very_long_game_can_be_pickled():
    game = Game(Rules(2, max_turns=5000), 0)
    while not game.is_over:
        game.play(game.positions[game.player])
    assert pickle.loads(pickle.dumps(game)).record() == game.record()


@pytest.mark.parametrize("play", [Game.play, Game.play_or_pass])
def test_a_bad_action_is_refused_and_changes_nothing(play):
    game = Game(Rules(2), 0, first_player=0)
    before = pickle.dumps(game)
    for action in BAD_ACTIONS:
        with pytest.raises(IllegalActionError, match=r"not a whole number.*legal actions.* 4, 5"):
            play(game, action)
    assert pickle.dumps(game) == before


def test_an_illegal_action_is_refused_and_the_legal_ones_are_named():
    game = Game(Rules(2, emblems_needed=0), 0, first_player=1)
    with pytest.raises(ValueError, match=r"of player 1 are 84 \(YES\), 85 \(NO\)"):
        game.play(27)
    game.play(NO)
    before = pickle.dumps(game)
    for action in (YES, NO, 47):
        with pytest.raises(IllegalActionError, match=f"Action {action} is illegal"):
            game.play(action)
    assert pickle.dumps(game) == before


@pytest.mark.parametrize("kind", [np.int8, np.uint64, np.array])
def test_numpy_integers_are_actions(kind):
    game = Game(Rules(2), 0, first_player=0)
    game.play(kind(5))
    assert game.positions[0] == 5


def test_a_game_that_is_over_takes_no_action():
    game = played(Rules(2), 0)
    assert (game.player, game.legal_actions()) == (None, [])
    for play in (game.play, game.play_or_pass):
        with pytest.raises(IllegalActionError, match="the game is over"):
            play(NO)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"seed": -1}, "seed"),
        ({"seed": 1.0}, "seed"),
        ({"seed": "1"}, "seed"),
        ({"rules": 2}, "Rules object"),
        ({"first_player": 4}, "first_player"),
        ({"first_player": -1}, "first_player"),
        ({"number": 2**63}, "number"),
    ],
)
def test_bad_arguments_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Game(**arguments)


@pytest.mark.parametrize("player", [-1, -2, 2, 1.0, True, "player_0", np.array([0, 1])])
def test_only_seats_have_views(player):
    with pytest.raises(InputError, match="player must be"):
        Game(Rules(2), 0).view(player)


BAD_OPTIONS = {
    "num_players": [1, 5, 2.0, "2", None, True, 10**5000],
    "board": [3, b"board.toml", ["a"], False],
    "battle_die": [(3, 2), (3, 2, 2), (7, 0, -1), (3.0, 2, 1), "321", {3, 2, 1}, 6, np.eye(3)],
    "emblems_needed": [-1, 12, 2.5, "3", False],
    "explosions": [0, 2**31, None, float("inf")],
    "climb_up": [0, "false", None],
    "free_for_all": ["", None, True, ["roll"]],
    "max_turns": [0, -1, 2**32 + 5, None, 1e3],
}


@pytest.mark.parametrize("option", BAD_OPTIONS)
def test_an_impossible_option_is_refused_by_name(option):
    for value in BAD_OPTIONS[option]:
        with pytest.raises(InputError, match=option):
            Rules(**{option: value})


def test_a_die_whose_counts_overflow_to_six_is_refused():
    with pytest.raises(InputError, match="battle_die"):
        Rules(battle_die=np.array([255, 4, 3], np.uint8))


@pytest.mark.parametrize(
    ("options", "meant"),
    [
        ({"players": 2}, "num_players"),
        ({"maxturns": 9}, "max_turns"),
        ({"free_for_all": "Race"}, "race"),
    ],
)
def test_a_misspelling_gets_a_suggestion(options, meant):
    with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
        Rules(**options)


def test_rules_and_boards_are_values_that_cannot_be_changed_past_their_checks():
    rules = Rules(np.int64(3), HARBOUR, [1, 2, 3])
    assert {rules, Rules(3, HARBOUR, (1, 2, 3)), Rules.from_json(rules.to_json())} == {rules}
    with pytest.raises(AttributeError):
        rules.num_players = 9
    with pytest.raises(InputError, match="num_players"):
        dataclasses.replace(rules, num_players=9)
    with pytest.raises(TypeError):
        dataclasses.replace(Board.default(), links=((-5, 0),))
