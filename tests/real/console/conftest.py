import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from makegood.operations.review.reviewers import Reviewers
from makegood.sandbox.redis import LocalRedis
from makegood.web.console.access import SESSION_COOKIE
from support.browser import Desk
from support.console import PASSWORD, console

# The first is Debian's Chromium with no window of its own, which needs far less CPU.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def tabs():
    """Gives a tab with these options. Opening one would be most of a test's time, so tests share them."""
    if not (chromium := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.fail("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser, opened = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"]), {}

        def tab(options):
            if (key := str(options)) not in opened:
                opened[key] = browser.new_page(**options)
            return opened[key]

        yield tab


@pytest.fixture(scope="module")
def own_redis(tmp_path_factory):
    """These tests stop it, and start it again on the same data."""
    with LocalRedis(tmp_path_factory.mktemp("redis"), options=["--appendfsync", "no"]) as redis:
        yield redis


@pytest.fixture
def redis_url(own_redis):
    own_redis.start()
    return own_redis.url


@pytest.fixture
def served(world):
    with console(world) as client:
        yield str(client.base_url)


@pytest.fixture
def sit_down(world, served, tabs):
    """Gives a reviewer a tab, logged in. Each test's server has its own port, and so its own storage."""
    desks = []

    def new_desk(name="support", **options):
        desks.append(Desk(tabs(options), served))
        token = Reviewers(world.service).log_in(name, PASSWORD, "")
        desks[-1].page.context.add_cookies([{"name": SESSION_COOKIE, "value": token, "url": served}])
        return desks[-1]

    yield new_desk
    for desk in desks:
        desk.leave()
    assert [error for desk in desks for error in desk.errors] == []


@pytest.fixture
def desk(sit_down):
    return sit_down()
