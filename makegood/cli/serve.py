"""`makegood serve`."""

import socket
from typing import Annotated

import typer

from makegood.cli.options import url_of
from makegood.domain.errors import ConfigError
from makegood.settings.server import ServerSettings
from makegood.store.redis.connection import refuse_if_unfit


def serve(
    address: Annotated[
        str, typer.Option(help="Put TLS in front of any but a loopback address.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
) -> None:
    """Run the review console and the HTTP API."""
    import structlog
    import uvicorn

    from makegood.gateways import logs, tracing
    from makegood.web.app import create_app

    settings = ServerSettings.read()
    app = create_app(settings)
    refuse_if_unfit(settings)
    try:
        listener = socket.create_server(
            (address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise ConfigError(f"cannot listen on {address}:{port}: {error.strerror}") from None
    # asyncio leaves Nagle's algorithm on for a socket made this way, which delays each answer by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    logs.configure()
    tracing.configure()
    log = structlog.get_logger("makegood")
    log.info(f"Serving at {url_of(address, port)}")
    if not settings.producers:
        log.warning("MAKEGOOD_API_KEYS is not set, so no producer has access.")
    # No access log: a query string can hold what someone searched for.
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    uvicorn.Server(config).run([listener])
