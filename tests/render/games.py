"""Games to draw, and a way to run a command."""

import json

import pytest

from batman_cli.main import main
from batman_env import Board, Game, Rules, load_agent

SCRIPT = "<script>window.broken=1</script>"


def named_board(name):
    text = Board.default().text.replace('"Gotham City"', json.dumps(name))
    return Board.from_text(text)


def large_board_text():
    """A thousand spaces, with links along a level and between the two."""
    sidewalk = ["M1o2o3o4" + "o." * 8 + "M", *["o...." * 5] * 19]
    underground = ["G" + "." * 23 + "G", *["." * 25] * 18, "B" + "." * 24]
    grids = ["\n".join(rows) for rows in (sidewalk, underground)]
    return 'links = [[3, 499], [100, 700]]\nsidewalk = """{}"""\nunderground = """{}"""'.format(
        *grids
    )


def played(seed=0, decisions=10**6, agent="greedy", **rules):
    game, player = Game(Rules(**rules), seed=seed), load_agent(agent, seed=seed)
    for _ in range(decisions):
        if game.is_over:
            break
        game.play(player.act(game.view(game.player)))
    return game


def scripted(*events, **rules):
    """A record for two players, given as (player, kind, value).

    Chip n lies on circle n: Commandos 0 and 1 on spaces 2 and 6. The even chips have emblems.
    """
    circles = Board.default().circles
    return {
        "format": "batman-record",
        "version": 1,
        "rules": {"num_players": 2, **rules},
        "first_player": 0,
        "chips": [{"space": circles[chip], "emblem": chip % 2 == 0} for chip in range(22)],
        "events": [{"player": player, kind: value} for player, kind, value in events],
    }


TAKES_AN_EMBLEM = ((0, "roll", 2), (0, "action", 2), (0, "battle", "bat"))


def batman(capsys, *arguments):
    """The exit code, standard output and standard error."""
    with pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    return (stopped.value.code, *capsys.readouterr())
