"""A `Position` is told its dice."""

import copy

import pytest

from batman_env import Game, InputError, Position, Rules
from tests.game.tables import played


def at_a_battle(**options):
    position = Game(Rules(2, **options), seed=0).position()
    position.apply(
        next(space for space in position.legal_actions() if space in position.chip_spaces)
    )
    return position


def test_the_chances_are_those_of_the_dice():
    position = at_a_battle()
    assert position.chance_outcomes() == [("bat", 3 / 6), ("catwoman", 2 / 6), ("umbrella", 1 / 6)]
    assert position.legal_actions() == []
    position.apply("bat")
    assert position.chance_outcomes() == [(roll, 1 / 6) for roll in range(2, 8)]
    position.apply(7)
    assert position.chance_outcomes() == [] and position.roll == 7
    assert at_a_battle(battle_die=(5, 0, 1)).chance_outcomes() == [
        ("bat", 5 / 6),
        ("umbrella", 1 / 6),
    ]


def test_it_plays_a_record_as_a_game_did():
    game = played(Rules(3), 0)
    position = Position.from_record(game.record() | {"events": []})
    for event in game.history:
        (value,) = (value for key, value in event.items() if key != "player")
        assert value in (dict(position.chance_outcomes()) or position.legal_actions())
        position.apply(value)
    assert position.record() == game.record() and position.result == game.result
    assert position.chance_outcomes() == []
    with pytest.raises(InputError, match="the game is over"):
        position.apply(0)


@pytest.mark.parametrize("bad", ["catwoman", 0, 3, None, "Batman"])
def test_what_the_die_cannot_show_changes_nothing(bad):
    position = at_a_battle(battle_die=(5, 0, 1))
    before = position.record()
    with pytest.raises(InputError, match="the Battle Die shows bat or umbrella"):
        position.apply(bad)
    assert position.record() == before


def test_it_is_a_copy_that_knows_nothing_of_the_dice_to_come():
    game = played(Rules(2), 0, decisions=6)
    record = game.record()
    one, two = (Game.from_record(record, seed).position() for seed in (1, 2))
    assert one._memory == two._memory
    position = game.position()
    twin = copy.deepcopy(position)
    position.apply(position.legal_actions()[0])
    assert game.record() == twin.record() == record != position.record()
    assert not hasattr(position, "play") and not hasattr(game, "apply")
