import pytest

from batman_env.render import words
from batman_env.render.words import Cast
from batman_env.replay.scenes import Replay
from tests.render.games import TAKES_AN_EMBLEM, scripted

YES, NO = 84, 85
# Player 0 announces at once, goes underground, and reaches a Battle Space on the second turn.
TO_THE_PENGUIN = (
    *((0, "action", YES), (0, "roll", 7), (0, "action", 41)),
    *((1, "action", NO), (1, "roll", 2), (1, "action", 27)),
    *((0, "roll", 7), (0, "action", 57)),
)


def story(record, eyes=None):
    return [scene.told for scene in Replay(record).scenes(eyes)][1:]


@pytest.mark.parametrize(
    ("eyes", "end"),
    [(0, ": it has an emblem!"), ("all", ": it has an emblem!"), (1, "."), (None, ".")],
)
def test_a_back_is_told_only_to_those_who_see_it(eyes, end):
    assert story(scripted(*TAKES_AN_EMBLEM), eyes) == [
        "Player 0 rolled 2.",
        "Player 0 moved to space 2, to battle a Commando.",
        f"Player 0 rolled a bat and took a Commando{end}",
    ]


def test_only_the_player_hears_that_they_could_not_announce():
    blank = ((0, "roll", 2), (0, "action", 6), (0, "battle", "bat"))
    record = scripted(
        *blank, (1, "roll", 2), (1, "action", 27), (0, "action", NO), emblems_needed=1
    )
    assert story(record, 0)[-1] == "Player 0 could not announce: that takes 1 emblem."
    assert story(record, 1)[-1] == story(record)[-1] == "Player 0 did not announce."


def test_a_free_for_all_is_told_to_its_end():
    rest = (0, "battle", "umbrella"), (1, "action", YES), (1, "battle", "BAT")
    assert story(scripted(*TO_THE_PENGUIN, *rest, emblems_needed=0)) == [
        "Player 0 announced, showing 0 chips!",
        "Player 0 rolled 7.",
        "Player 0 went down to space 41.",
        "Player 1 did not announce.",
        "Player 1 rolled 2.",
        "Player 1 stayed on space 27.",
        "Player 0 rolled 7.",
        "Player 0 moved to space 57, to battle The Penguin.",
        "Player 0 rolled the umbrella and went back to the Start. Explosion 1 of 6! "
        "A free-for-all begins.",
        "Player 1 joined the free-for-all.",
        "Player 1 rolled a bat and captured The Penguin! Player 1 won with 5 points.",
    ]


@pytest.mark.parametrize(
    ("rules", "end"),
    [
        ({"free_for_all": "race"}, "The race is open: anyone may battle The Penguin now."),
        ({"explosions": 1}, "The Penguin blew up the city, and everybody lost."),
        ({"free_for_all": "race", "max_turns": 3}, "3 turns was reached, and nobody won."),
    ],
)
def test_other_turns_of_events(rules, end):
    record = scripted(*TO_THE_PENGUIN, (0, "battle", "umbrella"), emblems_needed=0, **rules)
    assert story(record)[-1].endswith(end)


@pytest.mark.parametrize("rules", [{"explosions": 1}, {"max_turns": 1}])
def test_a_game_that_ends_in_its_first_turn_says_so(rules):
    record = scripted((0, "roll", 2), (0, "action", 2), (0, "battle", "umbrella"), **rules)
    assert {words.turn_number(scene.view) for scene in Replay(record).scenes(None)} == {1}


def test_an_agents_name_cannot_drive_the_terminal():
    assert Cast(0, ["", "a\x1b[2J\n"]).full(1) == "Player 1 (a [2J )"


def test_shafts_never_run_out_of_names():
    assert [words.shaft_name(n) for n in (0, 25, 26, 511)] == ["A", "Z", "AA", "SR"]
