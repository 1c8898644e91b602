"""Input past a limit is refused without being held in memory many times over."""

import json
import tracemalloc
from contextlib import contextmanager

import httpx2
import pytest

from makegood.domain.errors import InvalidInput
from makegood.operations.intake import submit
from makegood.web.requests import MAX_BATCH_BYTES, parse_json
from support.orders import missing
from support.web import KEYS, serving


@contextmanager
def memory_under(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * 1_000_000
    finally:
        tracemalloc.stop()


def filled(start, piece, end):
    return start + piece * ((MAX_BATCH_BYTES - 100) // len(piece)) + end


@pytest.mark.parametrize(
    "parts", [(b'{"jobs":[', b"{},", b"{}]}"), (b'{"jobs":[{"id":"a","items":[', b"{},", b"{}]}]}")]
)
def test_a_batch_of_ten_megabytes_of_empty_items_is_refused_unread(world, parts):
    body = filled(*parts)
    with serving(world) as url, memory_under(80):
        headers = {"Authorization": f"Bearer {KEYS['shop']}"}
        answer = httpx2.post(f"{url}/v1/batches", content=body, headers=headers, timeout=60, verify=False)

    assert (answer.status_code, answer.json()["detail"]) == (422, "body: has more than 500,000 values")


def test_strings_are_passed_over_in_little_memory():
    body = b'{"jobs":[' + b'"",' * 510_000 + b'""]}'
    with memory_under(30), pytest.raises(InvalidInput, match="more than 500,000 values"):
        parse_json(body)


def test_a_body_of_endless_values_is_read_no_further_than_its_second():
    body = filled(b"{}", b"\n1", b"")
    with memory_under(80), pytest.raises(InvalidInput, match="must be one JSON object"):
        parse_json(body)


def test_a_batch_is_read_no_further_than_its_first_thousand_faults(world):
    with pytest.raises(InvalidInput) as refused:
        submit.validate_all(world.service, [missing(items=[{}] * 400)] * 1000)

    assert refused.value.args[0] == "jobs[0].items[0].id: required"
    assert refused.value.args[-1] == "jobs: those after jobs[2] were not read"


def test_a_job_with_countless_faults_gets_their_number(world):
    with pytest.raises(InvalidInput, match=r"^has 5,000 faults"):
        submit.validate(world.service, missing() | {f"field-{n}": 0 for n in range(5000)})


def test_check_refuses_a_line_of_200_megabytes_without_reading_it_all(makegood, tmp_path):
    file = tmp_path / "huge.jsonl"
    with file.open("wb") as out:
        out.write(json.dumps({"facts": {}, "text": ""}).encode()[:-2])
        out.truncate(200_000_000)

    with memory_under(150):
        code, _, errors = makegood("check", file)
    assert (code, "line 1: a line or an array has over 32 MB" in errors) == (1, True)
