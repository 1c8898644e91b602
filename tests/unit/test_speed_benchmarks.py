"""The guards of `./run bench`, which would otherwise only be seen to pass."""

from collections import Counter

import pytest

from benchmarks.speed.race import Lap, require_same_work, table
from benchmarks.speed.recording import of_one_job, parse


def lap(rate=50, cpu=10, **work):
    return Lap(rate, {"driver": cpu}, Counter(work))


def test_the_race_fails_if_any_lap_of_any_engine_made_another_call():
    require_same_work({"direct": [lap(judge=2)], "dbos": [lap(judge=2), lap(judge=2)]})
    with pytest.raises(SystemExit, match=r"(?s)dbos did other work.*only the direct run: {'judge': 1}"):
        require_same_work({"direct": [lap(judge=2)], "dbos": [lap(judge=2), lap(judge=1)]})


def test_the_race_compares_with_the_faster_saver_and_the_better_peer():
    rates = {"makegood": 60, "langgraph_sqlite": 20, "langgraph_postgres": 30, "dbos": 40}
    *_, saver, peer = table({"direct": [lap(100, cpu=5)]} | {name: [lap(r)] for name, r in rates.items()})
    assert "faster saver, langgraph_postgres: 2.00" in saver
    assert "better peer, dbos: 1.50" in peer


def test_a_recorded_command_keeps_its_arguments_byte_for_byte():
    line = rb'+1.5 [0 127.0.0.1:4000] "SET" "a b" "{\"text\":\"\\n\xc3\xa9\"}\n" ""' + b"\r\n"
    assert parse(line) == ("127.0.0.1:4000", (b"SET", b"a b", '{"text":"\\né"}\n'.encode(), b""))


def test_a_recording_keeps_a_jobs_commands_and_drops_the_workers_chores():
    pop, sweep = (b"BRPOP", b"lane"), (b"EVALSHA", b"sweep")
    submit, event, save = (b"EVALSHA", b"submit", b"job-77"), (b"PUBLISH", b"task"), (b"HGET", b"job-77")
    recording = of_one_job(b"77", [sweep, submit, pop, event, sweep, save], idle=[sweep, pop])
    assert (recording.submit, recording.pop, recording.run) == (submit, pop, [event, save])
