"""The HTTP client of every outside call: httpx, with a total deadline and a limit on the reply's size."""

import socket
import ssl
from contextlib import closing
from functools import cache
from typing import Any

import httpx2

from makegood.gateways.deadlines import Deadline
from makegood.gateways.errors import TIMED_OUT, CallFailed

LARGEST_REPLY_BYTES = 10_000_000
# Many servers close an idle connection after 5 seconds, and a request that crosses the closing is lost.
_ONE_CONNECTION = httpx2.Limits(max_connections=1, keepalive_expiry=4)
_PROXY_REFUSED = "unreachable: the proxy refused"


@cache
def trusted_certificates() -> ssl.SSLContext:
    """Shared by every client, since building one takes tens of milliseconds."""
    return httpx2.create_ssl_context()


class HttpClient(httpx2.Client):
    """For many threads. A request gives a whole reply within `timeout` seconds, or raises `CallFailed`.

    With `largest_reply=0`, a reply's body is not read at all. No cookies are kept.
    """

    def __init__(self, timeout: float, *, largest_reply: int = LARGEST_REPLY_BYTES, **options: Any) -> None:
        super().__init__(timeout=timeout, verify=trusted_certificates(), trust_env=False, **options)
        self._seconds = timeout
        self._largest_reply = largest_reply
        # One for each call in flight. A shared pool is scanned under a lock, and hides which socket is whose.
        self._idle = [_Connection(timeout)]

    def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        if self.is_closed:
            raise RuntimeError("the client is closed")
        with Deadline(self._seconds) as deadline:
            for _hop in range(self.max_redirects + 1):
                response = self._exchange(request, deadline)
                if not (self.follow_redirects and response.next_request):
                    break
                request = response.next_request
        return response

    def close(self) -> None:
        super().close()
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _exchange(self, request: httpx2.Request, deadline: Deadline) -> httpx2.Response:
        try:
            # The last one used is the likeliest to be still connected.
            connection = self._idle.pop()
        except IndexError:
            connection = _Connection(self._seconds)
        try:
            response = connection.exchange(request, deadline, self._largest_reply)
        except BaseException:
            # Not used again: a tunnel whose handshake failed would keep its place in httpx's pool.
            connection.close()
            raise
        self._idle.append(connection)
        return response


class _NoCookies(httpx2.Cookies):
    def extract_cookies(self, response: httpx2.Response) -> None:
        pass


class _Connection(httpx2.Client):
    """For one call at a time, whose progress it follows through httpx's `trace` extension."""

    cookies = _NoCookies()  # type: ignore[override]

    def __init__(self, timeout: float) -> None:
        super().__init__(timeout=timeout, verify=trusted_certificates(), limits=_ONE_CONNECTION)
        self._sockets: list[socket.socket] = []
        self._connecting = False
        self._tls_fault: BaseException | None = None

    def exchange(self, request: httpx2.Request, deadline: Deadline, largest_reply: int) -> httpx2.Response:
        request.extensions = {
            "timeout": self.timeout.as_dict(),
            "trace": lambda event, details: self._follow(event, details, deadline),
        }
        try:
            with closing(self.send(request, stream=True)) as response:
                if response.status_code == httpx2.codes.PROXY_AUTHENTICATION_REQUIRED:
                    raise CallFailed(_PROXY_REFUSED, sent=False, explanation="it answered 407")
                content = _read(response, largest_reply) if largest_reply else b""
        except CallFailed:
            raise
        except (httpx2.HTTPError, OSError) as error:
            raise self._failure(error, deadline) from None
        finally:
            # The next exchange may be another thread's, and no deadline of this one must reach it.
            deadline.watch(())
        if deadline.passed:
            # A body that ends with its connection looks whole when it was cut off.
            raise CallFailed(TIMED_OUT, sent=True)
        return _with_content(response, content)

    def _follow(self, event: str, details: dict[str, Any], deadline: Deadline) -> None:
        if event.endswith("connect_tcp.started"):
            self._connecting = True
        elif event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._sockets.append(details["return_value"].get_extra_info("socket"))
            deadline.watch(self._open_sockets())
        elif event.endswith("start_tls.failed"):
            self._tls_fault = details["exception"].__cause__
        elif event.endswith("send_request_headers.started"):
            if deadline.passed:
                raise httpx2.ConnectTimeout("no time is left to send the request")
            deadline.watch(self._open_sockets())
        # A CONNECT only asks a proxy for a tunnel.
        if "request" in details and details["request"].method != b"CONNECT":
            self._connecting = False

    def _open_sockets(self) -> list[socket.socket]:
        self._sockets = [each for each in dict.fromkeys(self._sockets) if each.fileno() >= 0]
        return self._sockets

    def _failure(self, error: Exception, deadline: Deadline) -> CallFailed:
        late = deadline.passed or isinstance(error, httpx2.TimeoutException)
        if not self._connecting:
            return CallFailed(TIMED_OUT if late else "reply lost", sent=True)
        if isinstance(self._tls_fault, ssl.SSLCertVerificationError):
            why = getattr(self._tls_fault, "verify_message", "")
            return CallFailed("certificate not trusted", sent=False, explanation=why)
        if type(self._tls_fault) is ssl.SSLError:
            return CallFailed("TLS handshake failed", sent=False, explanation=_tls_reason(self._tls_fault))
        if isinstance(error, httpx2.ProxyError):
            return CallFailed(_PROXY_REFUSED, sent=False, explanation=f"it answered {error}"[:200])
        return CallFailed("unreachable", sent=False, explanation=TIMED_OUT if late else str(error)[:200])


def _tls_reason(error: ssl.SSLError) -> str:
    """Such as "sslv3 alert handshake failure", from a server that wants a client certificate."""
    return (error.reason or "").lower().replace("_", " ")


def _read(response: httpx2.Response, largest: int) -> bytes:
    # httpx unpacks a megabyte at a time. Layers within layers could keep it busy without yielding a byte.
    if len(response.headers.get_list("content-encoding", split_commas=True)) > 1:
        raise CallFailed("reply unreadable", sent=True, explanation="it is compressed more than once")
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > largest:
            raise CallFailed("reply too large", sent=True, explanation=f"it has over {largest:,} bytes")
    return bytes(content)


def _with_content(streamed: httpx2.Response, content: bytes) -> httpx2.Response:
    streamed.headers.pop("content-encoding", None)
    whole = httpx2.Response(
        streamed.status_code, headers=streamed.headers, content=content, request=streamed.request
    )
    whole.next_request = streamed.next_request
    return whole
