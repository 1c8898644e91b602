"""`makegood flower`: Flower, behind a password and fitted to jobs."""

import asyncio
import ipaddress
import os
from ast import literal_eval
from contextlib import suppress
from types import SimpleNamespace
from typing import Annotated, Any

import typer

from makegood.cli.options import url_of
from makegood.cli.terminal import say
from makegood.domain.errors import ConfigError
from makegood.settings.environment import Settings


def flower(
    address: Annotated[
        str, typer.Option(envvar="FLOWER_ADDRESS", help="Any but a loopback address needs FLOWER_BASIC_AUTH.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="FLOWER_PORT", min=1, max=65535)] = 5555,
) -> None:
    """Run Flower, read-only."""
    _check_logins(address)
    settings = Settings.read()

    from makegood.gateways.celery_app import celery_app

    _format_rows()
    _count_through_kombu()
    options = [f"--address={address}", f"--port={port}", "--read_only", "--purge_offline_workers=300"]
    options.append("--tasks_columns=args,result,received,runtime,worker,uuid")
    say(f"Flower is starting at {url_of(address, port)}/tasks")
    try:
        celery_app(settings).start(["--quiet", "flower", *options])
    except OSError as error:
        raise ConfigError(f"Flower cannot listen on {address}:{port}: {error.strerror}") from None


def _check_logins(address: str) -> None:
    if not (logins := os.environ.get("FLOWER_BASIC_AUTH")):
        # Flower would take an empty value for a login, and let nobody in.
        os.environ.pop("FLOWER_BASIC_AUTH", None)
        if not _is_loopback(address):
            where = address or "every address"
            raise ConfigError(f"Flower needs a password on {where}; set FLOWER_BASIC_AUTH=name:password")
    elif not all(all(login.partition(":")) for login in logins.split(",")):
        raise ConfigError("FLOWER_BASIC_AUTH: must be name:password, with neither empty and no comma in them")
    elif not logins.isascii():
        raise ConfigError("FLOWER_BASIC_AUTH: must be ASCII, since Flower can compare nothing else")


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"


def _format_rows() -> None:
    from flower.options import options

    options.format_task = _without_reprs


def _without_reprs(task: Any) -> Any:
    """`('ticket-81',)` becomes `ticket-81`, and the result loses its quotes."""
    with suppress(ValueError, SyntaxError, TypeError):
        (task.args,) = literal_eval(task.args)
    with suppress(ValueError, SyntaxError):
        task.result = literal_eval(task.result)
    return task


def _count_through_kombu() -> None:
    """Flower's own client asks only the first sentinel, and then looks in database 0."""
    from flower.views import BaseHandler

    def count(app: Any, names: list[str]) -> list[dict[str, object]]:
        with app.connection_for_read(transport_options={"max_retries": 0}) as connection:
            channel = connection.default_channel
            return [{"name": name, "messages": channel.queue_declare(name).message_count} for name in names]

    BaseHandler.get_broker = lambda page: SimpleNamespace(
        queues=lambda names: asyncio.to_thread(count, page.capp, names)
    )
