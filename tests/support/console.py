"""Cases for the queue, and a reviewer's client for the console."""

import html
import re
from contextlib import contextmanager
from html.parser import HTMLParser

import httpx2
from argon2 import PasswordHasher

from makegood.store.review.reviewers import ReviewerStore
from support.orders import goodwill, single
from support.web import serving

PASSWORD = "only for tests"
# The shipped cost would be most of each test's time.
_HASHER = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)


def add_reviewer(world, name, password=PASSWORD):
    ReviewerStore(world.service.connection).put(name, _HASHER.hash(password), replace=True)


def costly(world, job_id="job", amount="150.00", locale="en", **changes):
    """A case that needs approval."""
    order_id = f"B-{len(world.results) + 1000}"
    world.shop.add(single(order_id, "500.00", locale=locale))
    job = world.run(goodwill(job_id, order_id, amount) | changes)
    assert job.escalation
    return job


@contextmanager
def console(world, **settings):
    """Yields a client that is not logged in. The reviewers are `support` and `lead`."""
    for name in ("support", "lead"):
        add_reviewer(world, name)
    with (
        serving(world, config=world.service.config, **settings) as url,
        httpx2.Client(base_url=url, trust_env=False) as client,
    ):
        yield client


def hidden(page, name):
    return re.search(rf'name="{name}" value="([^"]*)"', page.text)[1]


def log_in(client, name="support", password=PASSWORD, **more):
    csrf = hidden(client.get("/login"), "csrf")
    return client.post("/login", data={"csrf": csrf, "name": name, "password": password, **more})


class _Forms(HTMLParser):
    """Each form's fields, and its buttons with where they send it."""

    def __init__(self, text):
        super().__init__()
        self.buttons, self._fields, self._open = [], {}, None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self._fields, self._action = {}, given.get("action")
        elif tag == "button" and given.get("name") == "do":
            self.buttons.append((given["value"], given.get("formaction") or self._action, self._fields))
        elif tag == "input" and given.get("type") != "checkbox":
            self._fields[given["name"]] = given.get("value", "")
        elif tag in ("textarea", "select"):
            self._open = tag, given["name"]
        elif tag == "option" and ("selected" in given or self._open[1] not in self._fields):
            self._fields[self._open[1]] = given["value"]

    def handle_data(self, text):
        if self._open and self._open[0] == "textarea":
            self._fields[self._open[1]] = text.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self._open = None


def typed_on(page):
    """The fields of a page that hold text."""
    forms = [fields for *_, fields in _Forms(page.text).buttons]
    return {
        name: text for one in forms for name, text in one.items() if "." in name and ":" not in name and text
    }


def press(client, page, section, more=None, **fields):
    """Fill in a section's fields and press its first button, as a browser would. Returns the next page."""
    pressed = (one for one in _Forms(page.text).buttons if section in (one[0], one[0].partition(":")[0]))
    do, action, form = next(pressed)
    typed = {f"{do.partition(':')[0]}.{name}": text for name, text in fields.items()}
    return client.post(action, data=form | {"do": do} | typed | (more or {}), follow_redirects=True)


def words_on(page):
    """A page's text, with plain spaces."""
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page.text)).split())
