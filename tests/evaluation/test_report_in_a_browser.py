"""Nothing in a report is cut off or too small to read, and its links open the right frame."""

import pytest

from batman_env import Rules, load_agent
from batman_env.evaluation import tournament
from batman_env.evaluation.report import write_report
from tests.web.conftest import browser, downloads, page

__all__ = ["browser", "downloads", "page"]  # fixtures

pytestmark = pytest.mark.heavy

WIDTHS = {"desktop": 1280, "tablet": 768, "phone": 375, "A4": 680}
CUT_OFF = """() => [document.documentElement, ...document.querySelectorAll("th, td, figure div")]
    .filter(each => each.scrollWidth > each.clientWidth + 1 && each.clientWidth)
    .map(each => each.textContent.slice(0, 40))"""
SCALES = "() => [...document.images].map(each => each.width / each.naturalWidth)"


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_a_tournament_of_six_fits_every_screen_and_a_page(page, tmp_path):
    agents = [load_agent("greedy") for _ in range(3)]
    for number, agent in enumerate(agents):
        agent.name = f"experiments/rate_{number}/a_very_long_sweep_in_december/seed-0"
    result = tournament([*agents, "detective", "champion"], Rules(2), 12, details=True)
    page.goto(write_report(result, tmp_path).as_uri())
    for name, width in WIDTHS.items():
        page.emulate_media(media="print" if name == "A4" else "screen")
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CUT_OFF) == [], name
        assert min(page.evaluate(SCALES)) * 10 * 4 / 3 >= 10, name  # 10-point text, in pixels

    page.emulate_media(media="screen")
    told = page.locator("li").first.inner_text().split("). ", 1)[1]
    page.locator("li a").first.click()
    page.get_by_text(told).first.wait_for()
