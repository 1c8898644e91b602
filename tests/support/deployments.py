"""Deployments on a Redis that the test runs itself, their load, and their Flower."""

import json
import os
import re
from contextlib import closing, contextmanager
from unittest.mock import patch

import httpx2

from makegood.domain.errors import StoreUnavailable
from makegood.sandbox.process import free_port, wait_until
from support.orders import dinner, missing
from support.world import World

# Holds every character that means something in a URL, or in kombu's list of URLs.
AWKWARD_PASSWORD = "hunter2 /?#@:;,%41+é"


@contextmanager
def deployment(url, folder, **shared):
    """`shared` are further settings for producers and workers alike."""
    folder.mkdir(exist_ok=True)
    with patch.dict(os.environ, {f"MAKEGOOD_{name.upper()}": str(value) for name, value in shared.items()}):
        world = World(url, folder)
    world.shared |= shared
    with closing(world):
        yield world


def hand_in(world, name, count):
    """Submit one job per new order, as a producer should: again, until Redis has accepted it."""

    def accepted(job_id):
        try:
            return world.submit(missing(job_id, job_id))
        except StoreUnavailable:
            return None

    ids = [f"{name}-{number}" for number in range(count)]
    for job_id in ids:
        world.shop.add(dinner(job_id))
        wait_until(lambda job_id=job_id: accepted(job_id), what="Redis to accept a job")
    return ids


def endings(world, ids):
    """Each way in which the jobs ended, with the amounts that the shop paid on the job's order."""
    return {(world.wait(job_id).outcome, *world.paid(job_id)) for job_id in ids}


class Flower:
    def __init__(self, world):
        self._world, port, login = world, free_port(), ("name", "password")
        # Flower always waits this many milliseconds for further workers to answer.
        variables = {"FLOWER_BASIC_AUTH": ":".join(login), "FLOWER_INSPECT_TIMEOUT": "1000"}
        self.process = world.start("flower", f"--port={port}", **variables)
        self._browser = httpx2.Client(base_url=f"http://127.0.0.1:{port}", auth=login, timeout=30)

    def page(self, path, **query):
        def answer():
            try:
                return self._browser.get(path, params=query)
            except httpx2.ConnectError:
                return None

        return wait_until(answer, timeout=60, what="Flower").raise_for_status()

    def waiting(self):
        """The Broker tab's count."""
        cells = re.sub(r"<[^>]*>", " ", self.page("/broker").text).split()
        return int(cells[cells.index(self._world.service.settings.queue) + 1])

    def results(self):
        query = {"draw": 1, "start": 0, "length": 500, "order[0][column]": 0, "search[value]": ""}
        rows = self.page("/tasks/datatable", **query).json()["data"]
        return {row["args"]: row["result"] for row in rows if (row["result"] or "").startswith("DONE")}

    def all_it_tells(self):
        """Its log and its pages, with the settings and statistics that workers report to it."""

        def reported():
            text = self.page("/api/workers", refresh=1).text
            return "broker_url" in text and "rusage" in text and text

        report = wait_until(reported, what="a worker's report")
        (worker,) = json.loads(report)
        pages = [self.page(path).text for path in ("/broker", f"/worker/{worker}")]
        return "".join([*pages, report, self.process.output()])

    def close(self):
        self._browser.close()
