import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from redis import Redis

from makegood.domain.errors import MakegoodError
from makegood.sandbox import redis as local
from makegood.sandbox.process import Process, free_port, wait_until
from makegood.sandbox.redis import LocalRedis, redis_binary

IDLE = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"


def python(code: str, folder: Path) -> Process:
    return Process([sys.executable, "-c", code], env=os.environ, log=folder / "log")


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_wait_that_runs_out_names_what_it_waited_for() -> None:
    with pytest.raises(MakegoodError, match="the kettle"):
        wait_until(lambda: None, timeout=0, what="the kettle")


def test_a_frozen_child_is_stopped_gently(tmp_path: Path) -> None:
    with python(IDLE, tmp_path) as child:
        assert int(wait_until(child.output)) == child.pid
        child.signal(signal.SIGSTOP)
    assert child.wait() == -signal.SIGTERM


def test_a_child_that_ignores_sigterm_is_killed(tmp_path: Path) -> None:
    with python(f"import signal; signal.signal(15, signal.SIG_IGN); {IDLE}", tmp_path) as child:
        wait_until(child.output)
        child.stop(grace=0.05)
        assert child.wait() == -signal.SIGKILL


def test_a_child_outlives_the_thread_that_started_it_but_not_a_killed_parent(tmp_path: Path) -> None:
    port = free_port()
    server = f"import socket; s = socket.create_server(('127.0.0.1', {port})); {IDLE}"
    code = f"""
import concurrent.futures, pathlib, sys
from makegood.sandbox.process import Process
with concurrent.futures.ThreadPoolExecutor() as pool:
    log = pathlib.Path({str(tmp_path / "inner")!r})
    child = pool.submit(Process, [sys.executable, "-c", {server!r}], log=log)
{IDLE}
"""
    with python(code, tmp_path) as parent:
        wait_until(lambda: parent.output() and listening(port))
        parent.signal(signal.SIGKILL)
        wait_until(lambda: not listening(port), timeout=5, what="the orphan to die")


def test_a_missing_program_is_named(tmp_path: Path) -> None:
    with pytest.raises(MakegoodError, match="could not start absent"):
        Process([tmp_path / "absent"], log=tmp_path / "log")


def test_redis_keeps_its_port_and_data_through_a_kill(tmp_path: Path) -> None:
    with LocalRedis(tmp_path / "my data") as server, Redis.from_url(server.url) as client:
        client.set("paid", 1)
        server.kill()
        assert not listening(server.port)
        server.start()
        assert client.get("paid") == b"1"
        with pytest.raises(MakegoodError, match="Redis did not start"):
            LocalRedis(tmp_path / "second", port=server.port).start()
    assert not listening(server.port)


def test_a_failed_install_is_redone_once_by_racing_callers(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    install = "import os, sys; os.makedirs(b := sys.argv[1] + '/bin'); open(b + '/redis-server', 'w')"
    monkeypatch.setattr(local, "_INSTALLER", (sys.executable, "-c", f"{install}; sys.exit('no network')"))
    with pytest.raises(MakegoodError, match=r"no network.*on PATH"):
        redis_binary()
    monkeypatch.setattr(local, "_INSTALLER", (sys.executable, "-c", install))
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(lambda _: redis_binary().exists(), range(4)))
    assert capsys.readouterr().err.count("installing") == 2
