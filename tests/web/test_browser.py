import json
import re

import pytest
from playwright.sync_api import expect

from batman_env import Board, Game, Rules, load_agent
from batman_env.replay.page import to_html
from batman_env.replay.scenes import Replay
from tests.render.games import (
    SCRIPT,
    TAKES_AN_EMBLEM,
    batman,
    large_board_text,
    named_board,
    played,
    scripted,
)
from tests.web.lobbies import make_lobby, serving

PHONE = {"width": 360, "height": 740}

expect.set_options(timeout=30_000)


def begin(page, address, players=2, opponent="greedy", speed="0"):
    page.add_init_script(f"localStorage.setItem('speed', '{speed}')")
    page.goto(address)
    page.get_by_label("Opponent 1").select_option(opponent)
    page.get_by_label("Players").select_option(str(players))
    page.get_by_role("button", name="Start").click()


def is_asked(page):
    """Waits until it is, or until the game is over."""
    stage = page.wait_for_selector("#stage[data-state=asking], #stage[data-state=over]")
    return stage.get_attribute("data-state") == "asking"


def game_in(lobby):
    [human_game] = lobby.human_games.values()
    return human_game.game


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_whole_game_by_clicking_on_a_phone(page):
    lobby, agent, answered = make_lobby(Rules(emblems_needed=2)), load_agent("greedy", 0), False
    page.set_viewport_size(PHONE)
    with serving(lobby) as address:
        begin(page, address, opponent="random")
        while is_asked(page):
            game = game_in(lobby)
            assert fits(page) and page.locator("#download").is_hidden()
            action = agent.act(game.view(0))
            if game.phase == "move":
                lit = page.locator(".move").evaluate_all("all => all.map(b => +b.dataset.action)")
                assert lit == game.legal_actions()
                page.get_by_role("button", name=re.compile(rf"Space {action}\b")).click()
                assert is_asked(page) != game.is_over
            else:
                page.get_by_role("button", name="Yes").click()
                answered = True
        with page.expect_download() as download:
            page.get_by_role("link", name="Download record").click()
        record = json.loads(download.value.path().read_text("utf-8"))
    assert answered and record == game_in(lobby).record() and Game.from_record(record).is_over
    expect(page.locator("#story li")).to_have_count(len(record["events"]))
    expect(page.locator("#told")).to_contain_text(re.compile("won|shared the win|everybody lost"))


def test_the_keyboard_a_hint_the_rules_and_a_reload(page):
    lobby = make_lobby(Rules(emblems_needed=0))
    with serving(lobby) as address:
        begin(page, address)
        assert is_asked(page)
        game = game_in(lobby)
        page.keyboard.press("n")
        assert is_asked(page) and {"player": 0, "action": game.rules.no} in game.history
        for key in ("ArrowRight", "ArrowRight", "ArrowLeft", "Enter"):
            page.keyboard.press(key)
        assert is_asked(page) and game.positions[0] == 5
        page.keyboard.press("y")
        assert is_asked(page) and game.announced[0]

        before = page.locator("#stage").inner_text()
        page.reload()
        assert is_asked(page) and page.locator("#stage").inner_text() == before

        page.keyboard.press("h")
        expect(page.locator("#advice")).to_contain_text("Hint: greedy would move to")
        space = re.search(r"\d+", page.locator("#advice").inner_text())[0]
        expect(page.locator(".move:focus")).to_have_attribute("data-action", space)

        page.get_by_role("button", name="Rules").click()
        expect(page.locator("#rules")).to_contain_text("With 0 emblems you may announce")


def test_the_others_moves_come_one_by_one(page):
    lobby = make_lobby()
    with serving(lobby) as address:
        page.clock.install()
        begin(page, address, speed="1500")
        page.wait_for_selector("#stage[data-state]")
        page.keyboard.press("Escape")
        assert is_asked(page)
        page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 600)
        page.get_by_role("button", name="Space 4: stay").click()
        expect(page.locator("#told")).to_have_text("You stayed on space 4.")
        expect(page.locator(".move")).to_have_count(0)
        page.clock.run_for(2000)
        roll = [each for each in game_in(lobby).history if "roll" in each][-2]["roll"]
        expect(page.locator("#told")).to_have_text(f"Player 1 rolled {roll}.")
        expect(page.get_by_role("img", name=f"Movement Die: {roll}.")).to_be_visible()
        page.get_by_role("button", name="Skip").click()
        assert is_asked(page)


def test_a_lost_game_offers_a_new_one(page):
    with serving(make_lobby()) as address:
        page.goto(f"{address}#gone")
        expect(page.locator("#setup")).to_contain_text("no longer has that game")


def test_a_large_board_scrolls_and_its_buttons_lie_on_their_spaces(page):
    lobby = make_lobby(Rules(board=Board.from_text(large_board_text())))
    page.set_viewport_size(PHONE)
    with serving(lobby) as address:
        begin(page, address)
        assert is_asked(page) and fits(page)
        button = page.get_by_role("button", name="Space 1: stay").bounding_box()
        figure = page.locator("[data-name=figure-0]").bounding_box()
    assert button["width"] > 24
    for start, size in (("x", "width"), ("y", "height")):
        middle = button[start] + button[size] / 2
        assert figure[start] + figure[size] / 2 == pytest.approx(middle, abs=3)


def test_names_show_as_text_in_the_game(page):
    agent = "<script>x()</script>"
    lobby = make_lobby(Rules(board=named_board(SCRIPT)), **{agent: load_agent("random")})
    with serving(lobby) as address:
        begin(page, address, opponent=agent)
        assert is_asked(page)
        expect(page.locator("h1")).to_have_text(SCRIPT)
        expect(page.locator("#seats")).to_contain_text(f"Player 1 ({agent})")
        assert page.locator("body script").count() == 0


def test_names_show_as_text_in_a_replay(page, tmp_path):
    agent = load_agent("greedy")
    agent.name = f"</script>{SCRIPT}"[:40]
    replay = Replay(played(decisions=1, board=named_board(SCRIPT + "$title")).record())
    replay.advise_with(agent)
    (tmp_path / "game.html").write_text(to_html(replay), "utf-8")
    page.goto((tmp_path / "game.html").as_uri())
    page.keyboard.press("ArrowRight")
    expect(page.locator("h1")).to_contain_text(SCRIPT + "$title")
    expect(page.locator("#advice")).to_contain_text(agent.name)
    assert page.evaluate("window.broken") is None


def test_stepping_through_a_replay(page, tmp_path, capsys):
    source, out = tmp_path / "game.json", tmp_path / "game.html"
    source.write_text(json.dumps(scripted(*TAKES_AN_EMBLEM, (1, "roll", 7))), "utf-8")
    batman(capsys, "replay", source, "--out", out, "--agent", "greedy", "--seconds", 0.05)
    page.context.set_offline(True)
    page.set_viewport_size(PHONE)
    page.goto(out.as_uri())
    told, levels = page.locator("#told"), page.locator("#levels")

    page.get_by_role("button", name="Next").click()
    expect(told).to_have_text("Player 0 rolled 2.")
    expect(levels).to_contain_text("100%")
    page.keyboard.press("ArrowRight")
    expect(told).to_contain_text("moved to space 2")
    page.keyboard.press("ArrowLeft")
    page.get_by_role("button", name="Back").click()
    expect(told).to_contain_text("The chips are dealt")

    page.get_by_role("slider").fill("3")
    expect(told).to_have_text("Player 0 rolled a bat and took a Commando.")
    expect(levels).not_to_contain_text("44%")
    page.get_by_label("Whose eyes").select_option("Player 0's")
    expect(told).to_contain_text("it has an emblem!")
    expect(levels).to_contain_text("44%")

    page.keyboard.press("Home")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#place")).to_have_text("4 / 4")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    assert fits(page)
