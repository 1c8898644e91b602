"""An httpx transport over the standard library's HTTP client.

httpx's own takes more CPU, and holds a 64 KB buffer for each call in flight.
"""

import select
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection

import httpx2

# Many servers close an idle connection after 5 seconds, and a request that crosses the closing is lost.
_KEEP_ALIVE_SECONDS = 4
_CHUNK_BYTES = 65_536

Origin = tuple[str, bytes]


class _Reply(HTTPResponse):
    def _read_status(self) -> tuple[str, int, str]:
        # The standard library passes over a 100, but would take any other interim reply for the answer.
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if status < 200 else status, reason


class OneConnection(httpx2.BaseTransport):
    """For one thread at a time. Only a `ConnectError` or `ConnectTimeout` means that nothing was sent."""

    def __init__(self, certificates: ssl.SSLContext) -> None:
        self._certificates = certificates
        self._kept: tuple[HTTPConnection, Origin, float] | None = None

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        url, timeout = request.url, request.extensions["timeout"]["read"]
        origin = (url.scheme, url.netloc)
        connection = self._take(origin) or _connect(url, timeout, self._certificates)
        with _failing_as(httpx2.ReadTimeout, httpx2.ReadError, connection):
            connection.putrequest(
                request.method, url.raw_path.decode(), skip_host=True, skip_accept_encoding=True
            )
            for name, value in request.headers.raw:
                connection.putheader(name, value)
            connection.endheaders(request.read() or None)
            reply = connection.getresponse()
        headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in reply.msg.raw_items()]
        return httpx2.Response(reply.status, headers=headers, stream=_Body(self, connection, origin, reply))

    def keep(self, connection: HTTPConnection, origin: Origin) -> None:
        self._kept = (connection, origin, time.monotonic() + _KEEP_ALIVE_SECONDS)

    def close(self) -> None:
        if self._kept:
            self._kept[0].close()

    def _take(self, origin: Origin) -> HTTPConnection | None:
        if self._kept is None:
            return None
        (connection, kept_origin, until), self._kept = self._kept, None
        if connection.sock and kept_origin == origin and time.monotonic() < until:
            # Anything to read on an idle connection is the server's goodbye.
            poller = select.poll()
            poller.register(connection.sock, select.POLLIN)
            if not poller.poll(0):
                return connection
        connection.close()
        return None


class _Body(httpx2.SyncByteStream):
    def __init__(
        self, owner: OneConnection, connection: HTTPConnection, origin: Origin, reply: HTTPResponse
    ) -> None:
        self._owner, self._connection, self._origin, self._reply = owner, connection, origin, reply
        self._whole = False

    def __iter__(self) -> Iterator[bytes]:
        with _failing_as(httpx2.ReadTimeout, httpx2.ReadError, self._connection):
            while self._reply.length != 0 and (chunk := self._reply.read1(_CHUNK_BYTES)):
                yield chunk
            if self._reply.length:
                raise HTTPException("the reply is cut short")
        self._whole = True

    def close(self) -> None:
        self._reply.close()
        if self._whole:
            self._owner.keep(self._connection, self._origin)
        else:
            self._connection.close()


def _connect(url: httpx2.URL, timeout: float, certificates: ssl.SSLContext) -> HTTPConnection:
    host = url.raw_host.decode()
    connection = (
        HTTPSConnection(host, url.port or 443, timeout=timeout, context=certificates)
        if url.scheme == "https"
        else HTTPConnection(host, url.port or 80, timeout=timeout)
    )
    connection.response_class = _Reply
    with _failing_as(httpx2.ConnectTimeout, httpx2.ConnectError, connection):
        connection.connect()
    return connection


@contextmanager
def _failing_as(
    timed_out: type[httpx2.TransportError], failed: type[httpx2.TransportError], connection: HTTPConnection
) -> Iterator[None]:
    try:
        yield
    except (OSError, HTTPException) as error:
        connection.close()
        raise (timed_out if isinstance(error, TimeoutError) else failed)(type(error).__name__) from error
