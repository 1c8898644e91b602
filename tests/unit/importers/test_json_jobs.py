import json

import pytest

from makegood.domain.errors import InvalidInput

JOBS = [{"id": f"t-{n}", "order_id": "007", "reason": "late", "message": "x" * 900} for n in range(200)]


@pytest.mark.parametrize(
    "content",
    [
        "\r\n".join(map(json.dumps, JOBS)),
        "\n".join(json.dumps(job, indent=2) for job in JOBS),
        "".join(map(json.dumps, JOBS)),
        json.dumps(JOBS, indent=0),
        json.dumps(JOBS).encode("utf-16-le"),
    ],
    ids=range(5),
)
def test_json_longer_than_one_read_is_read_whole_in_any_layout(jobs, content):
    assert [job.model_dump(exclude_defaults=True) for job in jobs(content)] == JOBS


def test_a_broken_line_is_one_bad_row_and_the_rest_is_read(read):
    lines = [json.dumps(job) for job in JOBS]
    lines[100] = lines[100].removesuffix("}")
    lines[101] = '{"id": "a",}'
    lines[150] = '{"order_id": "A", "reason": "late"}'
    lines[199] = lines[199][:30]

    file = read("\n".join(lines))

    assert (file.kind, sum(row.request is not None for row in file)) == ("json", 196)
    assert {row.place: row.problem for row in file if row.problem} == {
        "line 101": "not JSON (the line is unfinished)",
        "line 102": "not JSON (remove the comma before the closing bracket) at column 12",
        "line 151": "id: required",
        "line 200": "not JSON (Unterminated string starting) at column 29",
    }


def test_a_broken_array_is_a_fault_of_the_whole_file(read):
    with pytest.raises(InvalidInput, match="line 3, column 1: not JSON"):
        read('[\n{"id": "a"}\n{"id": "b"}\n]')


def test_defaults_fill_json_jobs_too_and_numbers_stay_exact(jobs):
    (job,) = jobs('{"id": "a", "order_id": "A", "amount": 145.05}', reason="goodwill", currency="USD")

    assert (job.reason, str(job.amount), job.currency) == ("goodwill", "145.05", "USD")


def test_a_table_whose_title_starts_with_a_bracket_is_not_json(read):
    assert read("[Export]\nOrder,Reason\nA-1,late\n").kind == "table"
