"""Pictures, words and commands under the variants."""

import io
import json
import sys
from pathlib import Path

import pytest

from batman_env import Rules
from batman_env.game.game import replay
from batman_env.render import icons, raster, text, words
from batman_env.render.drawing import draw_parts, draw_view
from tests.render.games import batman, played

SMALL_GAMES = [("tiny", 2), ("small", 2), ("small", 4)]


@pytest.mark.parametrize(("variant", "players"), SMALL_GAMES)
def test_only_the_chips_in_play_are_drawn(variant, players):
    game = played(variant=variant, num_players=players)
    faces = {icons.chip(words.clown_colour(chip)) for chip in range(22)}
    for position in replay(game.record()):
        view = position.view("all")
        drawn = [stamp for stamp in draw_view(view).stamps if stamp.sprite in faces]
        assert len(drawn) == len(game.rules.chips) and words.whose_eyes(view) == "all backs shown"
        assert f"of {game.rules.max_turns} " in text.view_text(view).plain


def test_a_roll_of_one_has_a_face_and_a_singular():
    view = played(decisions=0, movement_die=(1,)).view(None)
    assert icons.movement_die(1) in [stamp.sprite for stamp in draw_parts(view).dice.stamps]
    assert words.situation(view).endswith("up to 1 space.") and raster.to_image(draw_view(view))


def test_points_at_the_limit_name_the_winner():
    game = played(num_players=2, max_turns=3, at_limit="points", battle_die=(6, 0, 0))
    [winner] = game.result.winners
    assert f"3 turns was reached, and Player {winner} won" in words.ending(game.view(None))
    assert "and you won" in words.ending(game.view(None), words.Cast(you=winner))


@pytest.mark.parametrize("hint", [[], ["--hint", "master"]])
@pytest.mark.filterwarnings("ignore::batman_env.RulesWarning")
def test_a_small_game_is_played_with_hints_and_replayed(capsys, monkeypatch, tmp_path, hint):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", io.StringIO("hint\nstay\n" * 3))
    code, out, _ = batman(capsys, "play", "--variant", "tiny", "--save", "game.json", *hint)
    assert code == 0 and "would move to" in out and "batman review" not in out
    assert Rules.from_json(json.loads(Path("game.json").read_bytes())["rules"]).max_turns == 6
    code, _, said = batman(capsys, "replay", "game.json", "--out", "game.html")
    assert code == 0 and "no review" in said and "commandos = 0" in said
    assert batman(capsys, "replay", "game.json", "--out", "game.gif", "--beliefs")[0] == 0


def test_a_small_board_says_what_it_has_room_for(capsys, tmp_path):
    (tmp_path / "ring.toml").write_text(Rules.variant("tiny").board.text, "utf-8")
    code, out, _ = batman(capsys, "board", tmp_path / "ring.toml", "--out", tmp_path / "ring.png")
    assert code == 0 and "Starts 1, 3: 0, 4" in out
    assert "2 players only" in out and "room for 6 of the 22 chips" in out
