import asyncio
import subprocess
import sys

import httpx2
import pytest

import makegood
from makegood.sandbox.process import free_port
from support.orders import missing
from support.web import KEYS, serving


@pytest.fixture(params=["redis", "http"])
def way(request, world, monkeypatch):
    """A client's arguments."""
    monkeypatch.setenv("MAKEGOOD_KEY_PREFIX", world.shared["key_prefix"])
    if request.param == "redis":
        yield {"url": world.shared["redis_url"]}
    else:
        with serving(world) as url:
            yield {"url": url, "api_key": KEYS["shop"]}


def test_both_ways_give_the_same_jobs_and_errors(world, way):
    with makegood.Client(**way) as client:
        assert client.submit(missing("a/1")).status == "queued"
        with pytest.raises(makegood.WaitTimeout):
            client.wait("a/1", timeout=0.01)
        assert world.drive("a/1") == client.wait("a/1") == client.submit(missing("a/1"))

        for error, call, told in [
            (makegood.JobConflict, lambda: client.submit(missing("a/1", reason="damaged")), "other content"),
            (makegood.InvalidInput, lambda: client.submit(missing(reason="lte")), "^reason: must be one of"),
            (makegood.InvalidInput, lambda: client.submit_many([missing(), {}]), r"^jobs\[1\].id: required"),
            (makegood.JobNotFound, lambda: client.get("nobody"), "no job has the id"),
            (makegood.ActionRefused, lambda: client.cancel("a/1"), "was refunded"),
        ]:
            with pytest.raises(error, match=told):
                call()


def test_many_jobs_go_in_parts_and_a_conflict_loses_no_other(world, way):
    with makegood.Client(**way) as client:
        client.submit(missing("job-0", reason="damaged"))
        with pytest.raises(makegood.JobConflict, match="job job-0 exists"):
            client.submit_many((missing(f"job-{n}") for n in range(1002)), batch="many")

    assert world.service.jobs.counts()["queued"] == 1002


def test_a_bad_job_is_named_by_its_place_in_the_callers_list(way, monkeypatch):
    monkeypatch.setattr("makegood.client.sync.MAX_JOBS_AT_ONCE", 2)
    good = [missing(f"job-{n}") for n in range(3)]
    with makegood.Client(**way) as client:
        for bad, told in [(missing(reason="lte"), r"^jobs\[3\]\.reason: "), ("job", r"^jobs\[3\]: a job")]:
            with pytest.raises(makegood.InvalidInput, match=told):
                client.submit_many([*good, bad])


def test_a_batch_with_an_empty_name_is_refused(world, way):
    with makegood.Client(**way) as client, pytest.raises(makegood.InvalidInput, match=r"^name: "):
        client.submit_many([missing()], batch="")

    assert list(world.service.jobs.all()) == []


def test_a_newer_servers_reason_reads_as_a_call_for_a_person(world, monkeypatch):
    job = world.run(missing(order_id="Z-9")).model_dump(mode="json") | {"priority": 1}
    job["escalation"] |= {"reason": "fraud", "detail": "a stolen card", "actions": ["block", "close"]}
    monkeypatch.setattr(httpx2.Client, "request", lambda *_, **__: httpx2.Response(200, json=job))

    with makegood.Client(f"http://127.0.0.1:{free_port()}", api_key="key") as client:
        read = client.get("job").escalation
        assert (read.reason, read.detail, read.actions) == ("needs_human", "fraud: a stolen card", ("close",))
        job["status"] = "frozen"
        with pytest.raises(makegood.MakegoodError, match="newer release"):
            client.get("job")


def test_the_async_client_does_the_same(world, way):
    async def produce():
        async with makegood.AsyncClient(**way) as client:
            await client.submit(missing())
            await client.submit_many([missing("other")])
            done, _ = await asyncio.gather(client.wait("job", timeout=60), asyncio.to_thread(world.drive))
            return done.outcome, (await client.cancel("other")).status

    assert asyncio.run(produce()) == ("refunded", "cancelled")


def test_a_wrong_key_and_a_missing_server_have_errors_of_their_own(world):
    with serving(world) as url, pytest.raises(makegood.AccessDenied):
        makegood.Client(url, api_key="wrong").get("job")
    with pytest.raises(makegood.StoreUnavailable, match="does not answer"):
        makegood.Client(f"http://127.0.0.1:{free_port()}", api_key="key").get("job")


def test_every_export_loads_without_the_sdk_or_the_web_stack():
    program = "import sys; from makegood import *; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()

    assert "makegood.client.sync" in loaded
    assert not {"anthropic", "fastapi", "starlette", "uvicorn", "jinja2", "celery"} & set(loaded)
