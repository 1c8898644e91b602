import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx2
import pytest

from makegood.domain.base import path_segment
from makegood.sandbox.process import free_port
from support.orders import goodwill, missing
from support.web import KEYS, serving


def client(url, producer="shop"):
    return httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {KEYS[producer]}"}, verify=False)


@pytest.fixture
def url(world):
    with serving(world) as url:
        yield url


@pytest.fixture
def api(url):
    with client(url) as api:
        yield api


def problem(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    return response.json()


def test_a_job_is_accepted_once_and_read_back(world, api):
    codes = [api.post("/v1/jobs", json=missing()).status_code for _ in range(2)]
    problem(api.post("/v1/jobs", json=missing(reason="damaged")), 409)
    done = world.drive()

    assert (codes, done.producer) == ([202, 200], "shop")
    assert api.get("/v1/jobs/job").json() == done.model_dump(mode="json")


def test_a_sum_sent_as_a_json_number_is_exact(world, api):
    api.post("/v1/jobs", content=json.dumps(goodwill("job", "A", "X")).replace('"X"', "12345678901.23"))

    assert str(world.story().request.amount) == "12345678901.23"


@pytest.mark.parametrize("job_id", ["a/b/cancel", "..", "งาน #1?x=%2F"])
def test_any_id_can_be_read_and_cancelled(api, job_id):
    location = api.post("/v1/jobs", json=missing(job_id)).headers["location"]

    assert api.get(location).json()["id"] == job_id
    assert api.post(f"/v1/jobs/{path_segment(job_id)}/cancel").json()["status"] == "cancelled"


def test_a_producer_sees_only_its_own_jobs(world, url, api):
    api.post("/v1/jobs", json=missing())
    with client(url, "chat") as other:
        unknown = problem(other.get("/v1/jobs/nob"), 404)
        assert problem(other.get("/v1/jobs/job"), 404)["detail"] == unknown["detail"].replace(
            "'nob'", "'job'"
        )
        problem(other.post("/v1/jobs/job/cancel"), 404)
        problem(other.post("/v1/jobs", json=missing()), 409)
        assert other.post("/v1/batches", json={"jobs": [missing()]}).json()["results"][0]["job"] is None
        assert [
            other.get("/v1/jobs", params=query).json()["jobs"] for query in ({}, {"order_id": "A-1002"})
        ] == [[], []]
    assert world.get().status == "queued"


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer wrong", "Bearer shop", f"Basic {KEYS['shop']}"])
def test_without_a_known_key_there_is_no_access(url, header):
    response = httpx2.post(
        f"{url}/v1/jobs", json=missing(), headers={"Authorization": header} if header else {}, verify=False
    )

    assert (problem(response, 401)["title"], response.headers["www-authenticate"]) == (
        "Unauthorized",
        "Bearer",
    )


def test_no_keys_configured_means_no_access(world):
    with serving(world, api_keys=None) as url, client(url) as api:
        problem(api.get("/v1/jobs"), 401)
        problem(api.get("/v1/jobs", headers={"Authorization": ""}), 401)


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("jobs", json.dumps(missing(items=[{"id": "a", "quantity": 0}])), "items[0].quantity"),
        ("jobs", json.dumps(missing(reason="lte")), "reason"),
        ("jobs", json.dumps(missing(message="x" * 20_001)), "message"),
        ("jobs", json.dumps(missing() | {"\ud800": 1}), None),
        ("jobs", json.dumps([missing()]), "body"),
        ("jobs", "{", "body"),
        ("jobs", '{"metadata":' + "[" * 400_000, "body"),
        ("jobs", '"' + '\\"' * 400_000, "body"),
        ("batches", json.dumps({"jobs": [missing("a"), missing("b", locale="x")]}), "jobs[1].locale"),
        ("batches", json.dumps({"jobs": [missing(str(n)) for n in range(1001)]}), "jobs"),
        ("batches", json.dumps({"name": "a/b", "jobs": [missing()]}), "name"),
    ],
    ids=range(11),
)
def test_a_bad_request_names_its_field_and_stores_nothing(world, api, path, body, field):
    found = problem(api.post(f"/v1/{path}", content=body), 422)["errors"][0]["field"]

    assert field in (found, None)
    assert list(world.service.jobs.all()) == []


@pytest.mark.parametrize(
    ("query", "field"), [("?limit=0", "limit"), ("?status=lost", "status"), ("/job?wait=61", "wait")]
)
def test_a_bad_parameter_is_named(api, query, field):
    assert problem(api.get(f"/v1/jobs{query}"), 422)["errors"][0]["field"] == field


@pytest.mark.parametrize(
    "rest",
    [b"Content-Length: 99999999\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\nfffff\r\n" + b" " * 1_000_001],
    ids=["declared", "chunked"],
)
def test_a_body_beyond_the_limit_is_refused_before_it_has_all_come(url, rest):
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30) as connection:
        connection.sendall(
            f"POST /v1/jobs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {KEYS['shop']}\r\n".encode() + rest
        )
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_batch_reports_each_job_and_a_named_one_runs_in_the_bulk_lane(world, api):
    api.post("/v1/batches", json={"jobs": [missing("same"), missing("taken")]})
    jobs = [missing("same"), missing("taken", reason="damaged"), missing("new")]

    results = api.post("/v1/batches", json={"name": "outage", "jobs": jobs}).json()["results"]
    assert [result["result"] for result in results] == ["same", "conflict", "accepted"]
    assert [job["id"] for job in api.get("/v1/jobs?batch=outage").json()["jobs"]] == ["new"]
    assert world.service.batches.get("shop/outage").total == 1


def test_paging_yields_each_match_once_in_order(api):
    jobs = [missing(f"job-{n}", f"O-{n % 2}") for n in range(250)]
    api.post("/v1/batches", json={"name": "many", "jobs": jobs})
    api.post("/v1/jobs/job-201/cancel")

    def listed(**query):
        page = api.get("/v1/jobs", params=query).json()
        rest = listed(**query | {"cursor": page["next_cursor"]}) if page["next_cursor"] else []
        return [job["id"] for job in page["jobs"]] + rest

    assert listed(limit=125) == [job["id"] for job in jobs]
    assert listed(limit=50, order_id="O-1") == [job["id"] for job in jobs[1::2]]
    assert listed(status="cancelled") == ["job-201"]


def test_a_read_can_wait_for_the_end(world, api):
    api.post("/v1/jobs", json=missing())
    assert api.get("/v1/jobs/job?wait=0.05").json()["status"] == "queued"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.get, "/v1/jobs/job?wait=60", timeout=70)
        world.drive()

    assert waiting.result().json()["outcome"] == "refunded"
    assert "120.00 THB was refunded" in problem(api.post("/v1/jobs/job/cancel"), 409)["detail"]


def test_with_redis_down_nothing_is_accepted(world):
    with serving(world, redis_url=f"redis://127.0.0.1:{free_port()}/0") as url, client(url) as api:
        for response in (api.post("/v1/jobs", json=missing()), api.get("/readyz")):
            assert ("127.0.0.1" in problem(response, 503)["detail"], response.headers["retry-after"]) == (
                False,
                "2",
            )
        assert api.get("/healthz").status_code == 200


def test_a_wrong_method_is_told_the_right_ones(api):
    allowed = [api.put(path).headers["allow"] for path in ("/v1/jobs", "/v1/jobs/job/cancel")]

    assert allowed == ["POST, GET", "POST"]


def test_an_id_used_twice_in_one_batch_is_a_conflict(api):
    jobs = [missing(), missing(), missing(order_id="B-1")]

    results = api.post("/v1/batches", json={"jobs": jobs}).json()["results"]
    assert [result["result"] for result in results] == ["accepted", "same", "conflict"]


def test_a_page_looks_at_only_so_many_jobs_and_the_next_goes_on_from_there(api, monkeypatch):
    monkeypatch.setattr("makegood.operations.records.listing._MOST_LOOKED_AT", 2)
    api.post("/v1/batches", json={"jobs": [missing(f"job-{n}") for n in range(4)]})
    api.post("/v1/jobs/job-3/cancel")

    first = api.get("/v1/jobs?status=cancelled").json()
    last = api.get(f"/v1/jobs?status=cancelled&cursor={first['next_cursor']}").json()
    assert (first["jobs"], [job["id"] for job in last["jobs"]], last["next_cursor"]) == ([], ["job-3"], None)
