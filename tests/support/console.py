"""Cases for the queue, and a reviewer's client for the console."""

import re
from contextlib import contextmanager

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


def submit(client, page, action, **fields):
    """Send a form of a case's page."""
    data = {"csrf": hidden(page, "csrf"), "revision": hidden(page, "revision"), "action": action}
    return client.post(page.url, data=data | fields)
