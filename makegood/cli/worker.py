"""`makegood worker`."""

import importlib
import os
import socket
from contextlib import closing
from typing import Annotated

import typer

from makegood.domain.errors import MakegoodError
from makegood.settings.environment import Settings, WorkerSettings
from makegood.store.redis.connection import Connection

_PING_SECONDS = 5


def worker(
    concurrency: Annotated[int | None, typer.Option(min=1, help="Jobs to run at once. Default: 16.")] = None,
    ping: Annotated[
        bool, typer.Option("--ping", help="Start nothing; succeed if a worker on this host answers.")
    ] = False,
) -> None:
    """Run a Celery worker in this process. It waits for Redis if need be."""
    if ping:
        _ping(Settings.read())
        return
    from makegood.gateways import logs

    WorkerSettings.read()
    app = importlib.import_module("makegood.workers").app
    arguments = ["--quiet", "worker", "--loglevel=INFO", f"--hostname=makegood-{os.getpid()}@%h"]
    # Workers share all that they need through the job store.
    arguments += ["--without-mingle", "--without-gossip"]
    # Celery warns of running as root before it has set up its logging.
    logs.configure()
    app.start([*arguments, *([f"--concurrency={concurrency}"] if concurrency else [])])


def _ping(settings: Settings) -> None:
    from kombu.exceptions import OperationalError
    from redis import RedisError

    from makegood.gateways.celery_app import celery_app

    # Celery would wait for Redis without end.
    with closing(Connection(settings)) as connection:
        connection.require_access()
        connection.require_writes()
    host = socket.gethostname()
    here = celery_app(settings).control.inspect(
        pattern=f"*@{host}", matcher="glob", limit=1, timeout=_PING_SECONDS
    )
    try:
        answers = here.ping()
    except (OperationalError, RedisError) as error:
        raise MakegoodError(f"workers cannot be asked through Redis: {error}") from None
    if not answers:
        raise MakegoodError(f"no worker on {host} answered within {_PING_SECONDS} s")
    print(*answers)
