import re
import threading

import numpy as np
import pytest
from playwright.sync_api import expect

from batman_env import Board, Game, Rules, load_agent
from tests.render.games import (
    SCRIPT,
    large_board_text,
    named_board,
)
from tests.web.lobbies import game_in, make_lobby, serving
from tests.web.pages import (
    PHONE,
    PHONE_ON_ITS_SIDE,
    begin,
    download,
    fits,
    in_sight,
    is_asked,
    stay,
    visit,
)


def test_a_whole_game_by_clicking_on_a_phone(page, downloads):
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
        record = download(page, downloads)
    assert answered and Game.from_record(record).record() == game.record() and game.is_over
    assert [seat["agent"] for seat in record["seats"]] == [None, "random"]
    held, result = game.held[0], game.result
    emblems = sum(record["chips"][chip]["emblem"] for chip in held)
    own = "You", len(held), emblems, 5 * (result.captor == 0), result.scores[0]
    expect(page.locator("#scores tr").nth(1).locator("td")).to_have_text([*map(str, own)])
    assert emblems and in_sight(page.locator("#scores"))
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
        expect(page.locator("[data-name=advised]")).to_have_count(1)
        expect(page.locator("#levels")).not_to_contain_text("100%")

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


def test_a_hint_in_a_stale_tab_first_catches_up(page):
    with serving(make_lobby()) as address:
        begin(page, address)
        assert is_asked(page)
        stale = page.context.new_page()
        visit(stale, page.url)
        assert is_asked(stale)
        stay(page)
        stale.get_by_role("button", name="Hint").click()
        expect(stale.locator("#advice")).to_contain_text("moved on in another tab")
        for part in ("#told", "#levels", "#story"):
            assert stale.locator(part).inner_text() == page.locator(part).inner_text()


def test_the_page_shows_the_own_move_and_then_who_is_thinking(page):
    class Slow:
        def act(self, view):
            assert game_in(lobby).turns == 0 or may_answer.wait(120)
            return view.legal_actions()[0]

    may_answer, lobby = threading.Event(), make_lobby(slow=Slow())
    with serving(lobby) as address:
        begin(page, address, opponent="slow")
        page.get_by_role("button", name="Space 4: stay").click()
        expect(page.locator("#thinking")).to_have_text("Player 1 (slow) is thinking...")
        expect(page.locator("#story")).to_contain_text("You stayed on space 4.")
        may_answer.set()
        assert is_asked(page) and page.locator("#thinking").inner_text() == ""


def test_escape_does_not_leave_a_dead_board(page):
    with serving(make_lobby()) as address:
        visit(page, address)
        for _ in range(3):
            expect(page.locator("#setup")).to_be_visible()
            page.keyboard.press("Escape")
        page.get_by_role("button", name="Start").click()
        assert is_asked(page)
        page.get_by_role("button", name="New game").click()
        expect(page.locator("#setup")).to_be_visible()
        page.keyboard.press("Escape")
        stay(page)


@pytest.mark.parametrize("size", [PHONE, PHONE_ON_ITS_SIDE], ids=["upright", "on its side"])
def test_a_phone_has_legible_numbers_and_room_for_the_board(page, size):
    page.set_viewport_size(size)
    with serving(make_lobby()) as address:
        begin(page, address)
        assert is_asked(page) and fits(page)
    pixels = "all => all.map(text => text.getAttribute('font-size') * text.getScreenCTM().a)"
    numbers = page.locator("#levels text").filter(has_text=re.compile(r"^\d\d%?$"))
    assert min(numbers.evaluate_all(pixels)) > 10.5
    bar, board = (page.locator(part).bounding_box() for part in (".bar", "#levels"))
    assert bar["x"] >= board["x"] + board["width"] or bar["height"] < size["height"] / 4
    assert in_sight(page.locator("[data-name=figure-0]"))


def test_beliefs_come_when_asked_for_and_the_end_offers_the_review(page):
    lobby = make_lobby(Rules(max_turns=6), reader=lambda view: np.full(22, 0.73))
    with serving(lobby) as address:
        begin(page, address)
        assert is_asked(page) and page.locator("[data-name=belief]").count() == 0
        page.get_by_role("button", name="Beliefs").click()
        expect(page.locator("[data-name=belief]").first.locator("text")).to_have_text(["50", "73"])
        expect(page.locator("[data-name=belief]").first).to_be_visible()
        stay(page, 3)
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="Review the game").click()
        expect(opened.value.locator("#standings")).to_contain_text("Player 0 (a person)")
        expect(opened.value.locator("#plot")).to_have_css("height", "150px")
