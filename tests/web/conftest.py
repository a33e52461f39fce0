import os
import shutil

import pytest

PROGRAMS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
QUIET_FIREFOX = {
    "network.captive-portal-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "ui.prefersReducedMotion": 1,
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    """Games are saved in the current folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.heavy)]
)
def browser(request, downloads):
    path = next(filter(None, map(shutil.which, PROGRAMS[request.param])), None)
    if path is None:
        stop = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        stop(f"These tests need {request.param}, and there is none on PATH.")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    both = {"executable_path": path, "downloads_path": downloads}
    with sync_playwright() as playwright:
        if request.param == "chromium":
            yield playwright.chromium.launch(**both, args=QUIET_CHROMIUM)
        else:  # This channel drives an ordinary Firefox, by WebDriver BiDi.
            yield playwright.firefox.launch(
                channel="moz-firefox", **both, firefox_user_prefs=QUIET_FIREFOX
            )


@pytest.fixture
def page(browser):
    """The test fails if a script raises, or if anything is asked of another host."""
    faults = []

    def check(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")):
            faults.append(request.url)

    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(60_000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", check)
        yield context.new_page()
    assert not faults
