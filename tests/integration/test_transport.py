"""The shop's gateway against a server that answers in bytes of the test's choosing."""

import gzip
import json
import socket
import ssl
import threading
from contextlib import suppress

import pytest
import trustme

from makegood.gateways import clients
from makegood.gateways.errors import ServiceError
from makegood.gateways.shops.connected import ConnectedShop
from makegood.sandbox.process import LOOPBACK, free_port
from makegood.settings.environment import ShopAccess
from support.orders import dinner

ORDER = json.dumps(dinner()).encode()
OK = b"HTTP/1.1 200 OK\r\n"
HANG_UP, SILENCE = object(), object()


def sized(body, headers=b""):
    return b"%s%sContent-Length: %d\r\n\r\n%s" % (OK, headers, len(body), body)


def shop_at(url, timeout):
    return ConnectedShop(ShopAccess(shop_url=url, shop_timeout_seconds=timeout))


class Wire:
    """Sends the next reply for each request. `connections` holds the requests that came on each."""

    def __init__(self, replies, context):
        self.connections, self.hung_up = [], threading.Event()
        self.listener = socket.create_server((LOOPBACK, 0))
        self.url = f"{'https' if context else 'http'}://{LOOPBACK}:{self.listener.getsockname()[1]}"
        threading.Thread(target=self._serve, args=(list(replies), context), daemon=True).start()

    def _serve(self, replies, context):
        with suppress(OSError):
            while replies:
                peer = self.listener.accept()[0]
                with context.wrap_socket(peer, server_side=True) if context else peer as peer:
                    self.connections.append([])
                    while replies and replies[0] is not HANG_UP and (request := peer.recv(65536)):
                        self.connections[-1].append(request)
                        if (reply := replies.pop(0)) is SILENCE:
                            peer.recv(1)
                            break
                        peer.sendall(reply)
                if replies and replies[0] is HANG_UP:
                    replies.pop(0)
                self.hung_up.set()


@pytest.fixture
def wire(monkeypatch):
    for scheme in ("http", "https", "all", "no"):
        for name in (f"{scheme}_proxy", f"{scheme.upper()}_PROXY"):
            monkeypatch.delenv(name, raising=False)
    wires = []
    yield lambda *replies, context=None: wires.append(Wire(replies, context)) or wires[-1]
    for one in wires:
        one.listener.close()


def failure(shop):
    with pytest.raises(ServiceError) as caught:
        shop.order("A-1002")
    return caught.value.cause, caught.value.unknown


@pytest.mark.parametrize(
    "reply",
    [
        sized(ORDER, b"Set-Cookie: a=b\r\nX-Odd: \xff\r\n"),
        sized(gzip.compress(ORDER), b"Content-Encoding: gzip\r\n"),
        b"%sTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\n%x\r\n%s\r\n0\r\n\r\n"
        % (OK, len(ORDER) - 1, ORDER[1:]),
        b"HTTP/1.1 100 Continue\r\n\r\n" + sized(ORDER),
        b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + sized(ORDER),
        sized(ORDER + b" " * 300_000),
    ],
    ids=["plain", "gzip", "chunked", "continue", "early hints", "long"],
)
def test_a_whole_reply_is_read_and_its_connection_used_again(wire, reply):
    server = wire(reply, reply)
    shop = shop_at(server.url, 10)

    assert [shop.order("A-1002").id for _ in range(2)] == ["A-1002"] * 2
    [requests] = server.connections
    assert requests[0] == requests[1]


@pytest.mark.parametrize(
    "reply",
    [sized(ORDER), sized(ORDER, b"Connection: close\r\n"), b"HTTP/1.0 200 OK\r\n\r\n" + ORDER],
    ids=["unannounced", "announced", "as the end"],
)
def test_a_connection_that_the_server_closed_costs_no_request(wire, reply):
    server = wire(reply, HANG_UP, sized(ORDER))
    shop = shop_at(server.url, 10)
    shop.order("A-1002")
    assert server.hung_up.wait(10)

    assert (shop.order("A-1002").id, len(server.connections)) == ("A-1002", 2)


@pytest.mark.parametrize(
    "reply",
    [
        b"",
        b"nonsense\r\n",
        sized(ORDER + b"  ")[:-1],
        b"%sTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n" % (OK, len(ORDER), ORDER),
    ],
    ids=["nothing", "not HTTP", "short", "no last chunk"],
)
def test_a_broken_reply_leaves_the_outcome_unknown_and_the_next_call_unharmed(wire, reply):
    shop = shop_at(wire(reply, HANG_UP, sized(ORDER)).url, 10)

    assert (failure(shop), shop.order("A-1002").id) == (("reply lost", True), "A-1002")


def test_silence_times_out_and_a_closed_port_surely_did_nothing(wire):
    assert failure(shop_at(wire(SILENCE).url, 0.05)) == ("timed out", True)
    assert failure(shop_at(f"http://{LOOPBACK}:{free_port()}", 10)) == ("unreachable", False)


@pytest.mark.parametrize(("trusted", "name"), [(True, LOOPBACK), (False, LOOPBACK), (True, "other.example")])
def test_nothing_is_sent_over_tls_unless_the_certificate_holds(wire, monkeypatch, trusted, name):
    authority, theirs = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(theirs)
    ours = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    (authority if trusted else trustme.CA()).configure_trust(ours)
    monkeypatch.setattr(clients, "trusted_certificates", lambda: ours)
    server = wire(sized(ORDER), sized(ORDER), context=theirs)
    shop = shop_at(server.url, 10)

    if trusted and name == LOOPBACK:
        assert ([shop.order("A-1002").id for _ in range(2)], len(server.connections)) == (["A-1002"] * 2, 1)
    else:
        assert (failure(shop), any(server.connections)) == (("unreachable", False), False)


def test_a_proxy_in_the_environment_is_used(wire, monkeypatch):
    proxy, address = wire(sized(ORDER)), f"http://{LOOPBACK}:{free_port()}"
    monkeypatch.setenv("http_proxy", proxy.url)
    shop_at(address, 10).order("A-1002")

    assert proxy.connections[0][0].startswith(f"GET {address}/orders/A-1002 ".encode())
