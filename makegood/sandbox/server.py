"""A threaded HTTP server, on loopback unless moved, that can act out faults."""

import json
import socket
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any, Self

from makegood.domain.errors import MakegoodError
from makegood.sandbox.faults import Delay, Drop, Fault, Garbage, Hold, LoseReply, Schedule, Status
from makegood.sandbox.process import LOOPBACK

Json = dict[str, Any]


@dataclass(frozen=True)
class Incoming:
    method: str
    path: str
    headers: Message
    body: bytes
    query: str = ""

    @property
    def caller(self) -> str:
        """The token or API key that came with it."""
        bearer = self.headers.get("Authorization", "").removeprefix("Bearer").strip()
        return bearer or self.headers.get("X-Api-Key", "")


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes
    headers: Mapping[str, str] = field(default_factory=dict)


def encode(value: object) -> bytes:
    return json.dumps(value, default=str).encode()


class _Handler(BaseHTTPRequestHandler):
    server: "_Listener"
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    # Buffered, so that the headers and the body leave in one packet.
    wbufsize = -1

    def _serve(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or "Transfer-Encoding" in self.headers:
            self.send_error(411)
            return
        body = self.rfile.read(int(length))
        path, _, query = self.path.partition("?")
        incoming = Incoming(self.command, path, self.headers, body, query)
        # A short body means that the caller died while sending.
        response = self.server.answer(incoming) if len(body) == int(length) else None
        if response is None:
            self.close_connection = True
            return
        self.send_response(response.status)
        headers = {"content-type": "application/json", "content-length": str(len(response.body))}
        for name, value in (headers | {k.lower(): v for k, v in response.headers.items()}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_POST = _serve

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _Listener(ThreadingHTTPServer):
    request_queue_size = 4096

    def __init__(self, address: str, port: int, answer: Callable[[Incoming], Response | None]) -> None:
        self.answer = answer
        self.connections: set[socket.socket] = set()
        super().__init__((address, port), _Handler)

    def server_bind(self) -> None:
        # HTTPServer's own looks up the host's name, which can take seconds.
        TCPServer.server_bind(self)

    def process_request(self, request: Any, client_address: Any) -> None:
        self.connections.add(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        self.connections.discard(request)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Callers are killed and time out here on purpose; anything else is a bug worth seeing.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class Server(ABC):
    """Serves from a thread of this process, from its creation until `close`."""

    def __init__(self, port: int) -> None:
        self._faults: Schedule[Fault] = Schedule()
        self._holds: set[Hold] = set()
        self._closed = threading.Event()
        self._unanswered: set[int] = set()
        self._listen(LOOPBACK, port)

    def move_to(self, address: str, port: int) -> None:
        """Listen there instead, for callers in other containers."""
        before = self._listener
        self._listen(address, port)
        before.shutdown()
        before.server_close()

    def _listen(self, address: str, port: int) -> None:
        try:
            self._listener = _Listener(address, port, self._attend)
        except OSError as error:
            raise MakegoodError(f"cannot listen on {address}:{port}: {error.strerror}") from None
        self.port = self._listener.server_address[1]
        self.url = f"http://{address}:{self.port}"
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def idle(self) -> bool:
        """Whether every request has been dealt with, those whose caller has given up too."""
        return not self._unanswered

    def _attend(self, incoming: Incoming) -> Response | None:
        self._unanswered.add(id(incoming))
        try:
            return self._answer(incoming)
        finally:
            self._unanswered.remove(id(incoming))

    @abstractmethod
    def _answer(self, incoming: Incoming) -> Response | None:
        """The response, or None to close the connection without one."""

    @abstractmethod
    def _error(self, status: int, message: str) -> Response:
        """An error in this service's own shape."""

    def heal(self) -> None:
        """Forget the faults given to `fail`, and let held requests go on."""
        self._faults.clear()
        for hold in self._holds.copy():
            hold.release()

    def close(self) -> None:
        self._closed.set()
        self._listener.shutdown()
        self._listener.server_close()
        for connection in self._listener.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.heal()

    def _act_out(self, fault: Fault | None, work: Callable[[], Response]) -> Response | None:
        match fault:
            case None:
                return work()
            case Drop():
                return None
            case LoseReply():
                work()
                return None
            case Garbage():
                work()
                return Response(200, fault.body)
            case Status():
                if fault.after:
                    work()
                return Response(fault.code, self._body_of(fault), fault.headers)
            case Hold() | Delay():
                response = work() if fault.after else None
                self._pause(fault)
                return None if self._closed.is_set() else response or work()

    def _body_of(self, fault: Status) -> bytes:
        if fault.body is None:
            return self._error(fault.code, "A planned fault.").body
        if isinstance(fault.body, str):
            return fault.body.encode()
        return fault.body if isinstance(fault.body, bytes) else encode(fault.body)

    def _pause(self, fault: Hold | Delay) -> None:
        if isinstance(fault, Delay):
            self._closed.wait(fault.seconds)
            return
        self._holds.add(fault)
        fault.reached.set()
        if not self._closed.is_set():
            fault.released.wait()
        self._holds.discard(fault)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
