"""Version 1's vector holds each public fact, and its reward cannot be farmed."""

import random

import pytest

from batman_env import Form, Game, Rules, batman_v1, load_agent
from batman_env.engine.state import Face
from batman_env.game.access import state_of
from tests.game.test_secrets import PUBLIC_FACTS

LAST_TURN = {"last_roll": 1, "last_from": 60, "last_to": 60}


def facts_of_play(observer):
    yield from (("turns", (), turns) for turns in (1, 2, 999))
    for seat in range(4):
        yield from ((fact, (seat,), value) for fact, value in LAST_TURN.items())
        yield from (("last_face", (seat,), face) for face in Face)
        if seat != observer:
            for chip in range(22):
                yield from ((fact, (seat,), 1 << chip) for fact in ("passed", "battled"))


@pytest.mark.parametrize("actions", ["spaces", "goals"])
@pytest.mark.parametrize("observer", range(4))
def test_each_public_fact_changes_the_vector_in_its_own_way(observer, actions):
    game, form = Game(Rules(4), 0, first_player=0), Form(actions=actions)
    state_of(game)["last_roll"] = 4  # as if everybody had had a turn
    empty_circle = min(set(game.rules.board.circles) - set(game.chip_spaces))
    moved_chips = [("chip_space", (chip,), empty_circle) for chip in range(22)]
    vectors = {game.view(observer).observe(form)[0].tobytes(): "the deal"}
    for fact, index, value in (*PUBLIC_FACTS, *moved_chips, *facts_of_play(observer)):
        changed = game.copy()
        state_of(changed)[fact][(0, *index)] = value
        vector = changed.view(observer).observe(form)[0].tobytes()
        assert vector not in vectors, f"{fact}{index} looks like {vectors[vector]}"
        vectors[vector] = f"{fact}{index}"


def test_the_layout_is_the_same_for_any_players_and_actions():
    usual = batman_v1.env().observation_layout
    for options in ({"num_players": 2}, {"num_players": 3}, {"actions": "goals"}):
        assert batman_v1.env(**options).observation_layout == usual


@pytest.mark.parametrize("options", [{"num_players": 2}, {"free_for_all": "race"}], ids=str)
def test_a_loop_of_moves_earns_only_the_cost_of_its_turns(options):
    """A loop brings a player back to a space, with the same chips and the same right to battle."""
    env = batman_v1.env(battle_die=(1, 5, 0), emblems_needed=1, max_turns=200, **options)
    players, loops_near_the_penguin = env.rules.num_players, 0
    for seed in range(8):
        env.reset(seed=seed)
        game, luck, greedy = env.game, random.Random(seed), load_agent("greedy", seed)
        totals, visits = [0.0] * players, {}
        while not game.is_over:
            for seat, total in enumerate(totals):
                may_battle = game.announced[seat] or game.race_open
                place = (seat, game.positions[seat], game.held[seat], may_battle)
                then, turns = visits.setdefault(place, (total, game.turns))
                assert total - then == pytest.approx(-0.4 * (game.turns - turns) / players)
                loops_near_the_penguin += may_battle and game.turns > turns + players
            wanders = luck.random() < 0.6
            view = game.view(game.player)
            env.step(luck.choice(game.legal_actions()) if wanders else greedy.act(view))
            totals = [
                total + paid for total, paid in zip(totals, env.rewards.values(), strict=True)
            ]
    assert loops_near_the_penguin > 100
