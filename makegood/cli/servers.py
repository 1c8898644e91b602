"""`makegood worker` and `makegood flower`."""

import importlib
import ipaddress
import os
from typing import Annotated

import typer

from makegood.cli.terminal import say
from makegood.domain.errors import ConfigError
from makegood.settings.environment import Settings, WorkerSettings


def worker(
    concurrency: Annotated[int | None, typer.Option(min=1, help="Jobs to run at once. Default: 16.")] = None,
) -> None:
    """Run a Celery worker in this process. It waits for Redis if need be."""
    WorkerSettings.read()
    app = importlib.import_module("makegood.workers").app
    arguments = ["--quiet", "worker", "--loglevel=INFO", f"--hostname=makegood-{os.getpid()}@%h"]
    # Workers share all that they need through the job store.
    arguments += ["--without-mingle", "--without-gossip"]
    app.start([*arguments, *([f"--concurrency={concurrency}"] if concurrency else [])])


def flower(
    address: Annotated[
        str, typer.Option(envvar="FLOWER_ADDRESS", help="Any but a loopback address needs FLOWER_BASIC_AUTH.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="FLOWER_PORT", min=1, max=65535)] = 5555,
) -> None:
    """Run Flower, read-only."""
    from makegood.gateways.broker import celery_app

    logins = os.environ.get("FLOWER_BASIC_AUTH")
    if not logins:
        os.environ.pop("FLOWER_BASIC_AUTH", None)
        if not _is_loopback(address):
            raise ConfigError(
                f"Flower needs a password on {address or 'every address'}; set FLOWER_BASIC_AUTH=name:password"
            )
    elif not all(all(login.partition(":")) for login in logins.split(",")):
        raise ConfigError("FLOWER_BASIC_AUTH: must be name:password, with neither empty")

    app = celery_app(Settings.read())
    options = [f"--address={address}", f"--port={port}", "--read_only", "--purge_offline_workers=300"]
    say(f"Flower is starting at http://{f'[{address}]' if ':' in address else address}:{port}/tasks")
    try:
        app.start(["--quiet", "flower", *options, "--tasks_columns=args,result,received,runtime,worker,uuid"])
    except OSError as error:
        raise ConfigError(f"Flower cannot listen on {address}:{port}: {error.strerror}") from None


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"
