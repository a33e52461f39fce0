"""What a person does on the pages, and what they can see there."""

import contextlib
import json

LAPTOP = {"width": 1280, "height": 800}
PHONE = {"width": 375, "height": 667}
PHONE_ON_ITS_SIDE = {"width": 667, "height": 375}


def visit(page, address, speed="0"):
    page.add_init_script(f"if (location.port) localStorage.setItem('speed', '{speed}')")
    page.goto(address)


def begin(page, address, players=2, opponent="greedy", speed="0"):
    visit(page, address, speed)
    page.get_by_label("Opponent 1").select_option(opponent)
    page.get_by_label("Players").select_option(str(players))
    page.get_by_role("button", name="Start").click()


def new_game(page):
    old = page.url
    page.get_by_role("button", name="New game").click()
    page.get_by_role("button", name="Start").click()
    page.wait_for_function("old => location.href !== old", arg=old)


def is_asked(page):
    """Waits until it is, or until the game is over."""
    stage = page.wait_for_selector("#stage[data-state=asking], #stage[data-state=over]")
    return stage.get_attribute("data-state") == "asking"


def stay(page, turns=1):
    for _ in range(turns):
        assert is_asked(page)
        page.get_by_role("button", name="Space 4: stay").click()
    is_asked(page)


def download(page, folder):
    """Playwright is not told of Firefox's downloads, so this watches the browser's folder."""
    old = set(folder.iterdir())
    page.get_by_role("link", name="Download record").click()
    for _ in range(600):
        for file in set(folder.iterdir()) - old:
            with contextlib.suppress(OSError, ValueError):  # It may be half written.
                return json.loads(file.read_text("utf-8"))
        page.wait_for_timeout(100)
    raise AssertionError("Nothing was downloaded.")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def in_sight(locator):
    """Whether it is inside the window, and no bar lies over its middle."""
    return locator.evaluate(
        """thing => {
            const { left, right, top, bottom } = thing.getBoundingClientRect();
            const above = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
            const own = thing.closest(".bar, #levels");
            return top >= 0 && bottom <= innerHeight && right <= innerWidth && own.contains(above);
        }"""
    )
