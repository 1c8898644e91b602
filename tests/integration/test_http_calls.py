"""Every outside call, against servers and proxies on loopback that misbehave byte by byte."""

import gzip
import json
import ssl
import threading
import time
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import chain, repeat
from pathlib import Path

import pytest
import trustme
from pydantic import SecretStr

from makegood import Client
from makegood.client import remote
from makegood.domain.errors import StoreUnavailable
from makegood.gateways import clients
from makegood.gateways.channels.webhooks import Receiver
from makegood.gateways.errors import ServiceError, Upstream
from makegood.gateways.http import Http
from makegood.gateways.models.claude import Request, asking
from makegood.gateways.models.sdk import Claude
from makegood.gateways.payments.stripe import StripeProvider
from makegood.gateways.shops.connected import ConnectedShop
from makegood.operations.doctor.model import check_model
from makegood.sandbox.process import LOOPBACK, free_port, wait_until
from makegood.settings.environment import ModelAccess, ShopAccess, WorkerSettings
from support.orders import dinner
from support.web import SECRET
from support.wire import HANG_UP, Wire, pour, silence, trickle, tunnel

ORDER = json.dumps(dinner()).encode()
OK = b"HTTP/1.1 200 OK\r\n"
FAILED = b"HTTP/1.1 500 Oops\r\n"
# Every trickle goes on until its caller hangs up, so a call without a deadline fails by pytest's timeout.
BRIEF = 0.3


def sized(body, headers=b"", status=OK):
    return b"%s%sContent-Length: %d\r\n\r\n%s" % (status, headers, len(body), body)


def shop_at(url, timeout):
    return ConnectedShop(ShopAccess(shop_url=url, shop_timeout_seconds=timeout))


@pytest.fixture
def wire(monkeypatch):
    for scheme in ("http", "https", "all", "no"):
        for name in (f"{scheme}_proxy", f"{scheme.upper()}_PROXY"):
            monkeypatch.delenv(name, raising=False)
    wires = []
    yield lambda *replies, context=None: wires.append(Wire(replies, context)) or wires[-1]
    for one in wires:
        one.close()


@pytest.fixture
def certified(monkeypatch, tmp_path):
    """Makes a server's TLS context, signed by an authority that makegood trusts unless another is given."""
    trusted = trustme.CA()
    trusted.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    clients.trusted_certificates.cache_clear()

    def context(name=LOOPBACK, authority=trusted):
        theirs = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(theirs)
        return theirs

    yield context
    clients.trusted_certificates.cache_clear()


def outcome(call):
    with pytest.raises(ServiceError) as caught:
        call()
    return caught.value.cause, caught.value.unknown


def failure(shop):
    return outcome(lambda: shop.order("A-1002"))


def ask_model(url, timeout):
    request = Request(model="any", system="Reply OK.", messages=asking("Hello"), max_tokens=1)
    return Claude(ModelAccess(ANTHROPIC_API_KEY="key", ANTHROPIC_BASE_URL=url), timeout).call(request)


@pytest.fixture(params=["shop", "model", "stripe", "doctor", "client"])
def complaint(request, monkeypatch):
    """Calls a URL in one of the ways that read a reply, and returns what is said of the failure."""

    def call(url, timeout):
        monkeypatch.setenv("STRIPE_API_KEY", "sk_test_1")
        monkeypatch.setenv("MAKEGOOD_STRIPE_URL", url)
        monkeypatch.setenv("MAKEGOOD_STRIPE_TIMEOUT_SECONDS", str(timeout))
        monkeypatch.setattr(remote, "_TIMEOUT_SECONDS", timeout)
        monkeypatch.setattr(remote, "_LARGEST_REPLY_BYTES", clients.LARGEST_REPLY_BYTES)
        if request.param == "doctor":
            settings = WorkerSettings.model_construct(
                api_key=SecretStr("key"), base_url=url, model_timeout_seconds=timeout, judge=False
            )
            return next(check_model(settings)).detail
        ways = {
            "shop": lambda: shop_at(url, timeout).order("A-1002"),
            "model": lambda: ask_model(url, timeout),
            "stripe": lambda: StripeProvider().check(),
            "client": lambda: Client(url, api_key="key").get("job"),
        }
        with pytest.raises((ServiceError, StoreUnavailable)) as caught:
            ways[request.param]()
        return str(caught.value)

    return call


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
    assert failure(shop_at(wire(silence).url, 0.05)) == ("timed out", True)
    assert failure(shop_at(f"http://{LOOPBACK}:{free_port()}", 10)) == ("unreachable", False)


def test_a_trusted_connection_is_used_again_and_still_has_a_deadline(wire, certified):
    server = wire(sized(ORDER), trickle(OK + b"X: "), context=certified())
    shop = shop_at(server.url, 1)

    assert (shop.order("A-1002").id, failure(shop)) == ("A-1002", ("timed out", True))
    assert len(server.connections) == 1


@pytest.mark.parametrize(
    ("certificate", "why"),
    [({"authority": trustme.CA()}, "issuer"), ({"name": "other.example"}, "mismatch")],
    ids=["a stranger's", "another host's"],
)
def test_a_certificate_fault_is_named_and_nothing_is_sent(wire, certified, certificate, why):
    server = wire(sized(ORDER), context=certified(**certificate))
    with pytest.raises(ServiceError) as caught:
        shop_at(server.url, 10).order("A-1002")

    error = caught.value
    assert (str(error), error.unknown, error.fleet_wide) == ("shop certificate not trusted", False, True)
    assert (why in error.explanation, any(server.connections)) == (True, False)


def test_a_server_that_wants_a_client_certificate_is_not_called_unreachable(wire, certified):
    context = certified()
    context.verify_mode, context.maximum_version = ssl.CERT_REQUIRED, ssl.TLSVersion.TLSv1_2

    assert failure(shop_at(wire(sized(ORDER), context=context).url, 10)) == ("TLS handshake failed", False)


@pytest.mark.parametrize(("status", "fleet_wide"), [(401, True), (429, False)])
def test_a_shops_429_may_be_one_orders_trouble_but_a_401_is_everyones(wire, status, fleet_wide):
    reply = sized(b"", b"Retry-After: 3600\r\n", b"HTTP/1.1 %d No\r\n" % status)
    with pytest.raises(ServiceError) as caught:
        shop_at(wire(reply).url, 10).order("A-1002")

    error = caught.value
    assert (error.status, error.retry_after, error.fleet_wide) == (status, 3600, fleet_wide)
    assert (error.unknown, error.final) == (False, False)


def test_a_proxy_in_the_environment_is_used(wire, monkeypatch):
    proxy, address = wire(sized(ORDER)), f"http://{LOOPBACK}:{free_port()}"
    monkeypatch.setenv("http_proxy", proxy.url)
    shop_at(address, 10).order("A-1002")

    assert proxy.connections[0][0].startswith(f"GET {address}/orders/A-1002 ".encode())


TRICKLES = {
    "headers": trickle(OK + b"X: "),
    "interim replies": trickle(b"", b"HTTP/1.1 102 Processing\r\n\r\n"),
    "body": trickle(OK + b"Content-Length: 999999\r\n\r\n"),
    "body that would pass for whole": trickle(b"HTTP/1.0 200 OK\r\n\r\n" + ORDER),
}


@pytest.mark.parametrize("reply", TRICKLES.values(), ids=TRICKLES)
def test_a_reply_that_trickles_is_cut_off_and_its_socket_closed(wire, reply):
    server = wire(reply)
    shop = shop_at(server.url, BRIEF)

    assert failure(shop) == ("timed out", True)
    assert server.hung_up.wait(10)


def test_every_caller_gives_up_on_an_error_that_trickles(wire, complaint):
    assert "timed out" in complaint(wire(trickle(FAILED + b"\r\n")).url, BRIEF)


def test_a_webhook_has_a_deadline_but_needs_only_the_status(wire):
    def post(reply, timeout):
        Receiver(SecretStr(wire(reply).url), SecretStr(SECRET), timeout).post("id", "{}")

    assert outcome(lambda: post(TRICKLES["headers"], BRIEF)) == ("timed out", True)
    post(TRICKLES["body"], 10)


def test_a_handshake_that_trickles_is_cut_off_with_nothing_sent(wire):
    # The start of a TLS record of 16,000 bytes.
    server = wire(trickle(b"\x16\x03\x03\x3e\x80"))

    assert failure(shop_at(server.url.replace("http", "https"), BRIEF)) == ("unreachable", False)
    assert server.hung_up.wait(10)


@pytest.mark.parametrize("sip", [0, 100_000], ids=["not at all", "slowly"])
def test_a_server_that_does_not_take_the_request_is_cut_off(wire, sip):
    over = threading.Event()

    def dawdle(peer):
        while not over.wait(0.01):
            peer.recv(sip)

    http = Http(Upstream.SHOP, BRIEF)
    endless = {"content": repeat(b" " * 65536)}
    assert outcome(lambda: http.send("POST", wire(dawdle).url, **endless)) == ("timed out", True)
    over.set()


@cache
def bomb():
    """300 MB of spaces in 300 KB."""
    packer = zlib.compressobj(wbits=31)
    first, later = (packer.compress(b" " * 10**6) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + later * 299


@pytest.mark.parametrize(
    "status", [OK, FAILED, b"HTTP/1.1 307 Go\r\nLocation: /\r\n"], ids=["200", "500", "307"]
)
@pytest.mark.parametrize("packed", [False, True], ids=["plain", "packed"])
def test_a_reply_of_300_mb_is_refused_by_every_caller(wire, complaint, status, packed):
    plain = pour(chain([status + b"\r\n"], repeat(b" " * 10**6, 300)))
    server = wire(sized(bomb(), b"Content-Encoding: gzip\r\n", status) if packed else plain)

    assert "reply too large" in complaint(server.url, 30)
    assert server.hung_up.wait(10)


def test_a_bomb_is_never_unpacked_whole(wire):
    shop = shop_at(wire(sized(bomb(), b"Content-Encoding: gzip\r\n")).url, 30)
    tracemalloc.start()
    try:
        assert failure(shop) == ("reply too large", True)
        assert tracemalloc.get_traced_memory()[1] < 2 * clients.LARGEST_REPLY_BYTES
    finally:
        tracemalloc.stop()


def test_a_reply_packed_twice_is_not_unpacked(wire):
    reply = sized(gzip.compress(gzip.compress(ORDER)), b"Content-Encoding: gzip, gzip\r\n")

    assert failure(shop_at(wire(reply).url, 10)) == ("reply unreadable", True)


def test_the_model_follows_a_redirect_and_a_shop_does_not(wire):
    moved = sized(b"", b"Location: /elsewhere\r\n", b"HTTP/1.1 307 Moved\r\n")
    usage = sized(b'{"usage": {"input_tokens": 3, "output_tokens": 1}}')

    assert ask_model(wire(moved, usage).url, 10).usage.input == 3
    assert failure(shop_at(wire(moved, sized(ORDER)).url, 10)) == ("answered 307", True)


@pytest.mark.parametrize("secure_proxy", [False, True], ids=["http proxy", "https proxy"])
def test_the_deadline_holds_in_a_proxys_tunnel(wire, certified, monkeypatch, secure_proxy):
    server = wire(sized(ORDER), TRICKLES["headers"], context=certified())
    proxy = wire(tunnel(server), context=certified() if secure_proxy else None)
    monkeypatch.setenv("https_proxy", proxy.url)
    shop = shop_at(server.url, 1)

    assert (shop.order("A-1002").id, failure(shop)) == ("A-1002", ("timed out", True))
    assert proxy.hung_up.wait(10)
    assert proxy.connections[0][0].startswith(b"CONNECT ")


def test_a_handshake_that_trickles_through_a_secure_proxy_is_cut_off(wire, certified, monkeypatch):
    server = wire(trickle(b"\x16\x03\x03\x3e\x80"))
    monkeypatch.setenv("https_proxy", wire(tunnel(server), context=certified()).url)

    assert failure(shop_at(server.url.replace("http", "https"), 1)) == ("unreachable", False)
    assert server.hung_up.wait(10)


def test_a_failed_handshake_in_a_tunnel_does_not_block_the_next_call(wire, certified, monkeypatch):
    bad, good = wire(b"", context=certified("other.example")), wire(sized(ORDER), context=certified())
    monkeypatch.setenv("https_proxy", wire(tunnel(bad), tunnel(good)).url)
    shop = shop_at(good.url, 10)

    assert (failure(shop), shop.order("A-1002").id) == (("certificate not trusted", False), "A-1002")


@pytest.mark.parametrize(
    ("scheme", "reply", "cause"),
    [
        ("https", None, "unreachable"),
        ("http", None, "unreachable"),
        ("https", sized(b"", status=b"HTTP/1.1 403 No\r\n"), "unreachable: the proxy refused"),
        ("http", sized(b"", status=b"HTTP/1.1 407 Who\r\n"), "unreachable: the proxy refused"),
        ("https", b"", "unreachable"),
        ("https", TRICKLES["headers"], "unreachable"),
    ],
    ids=["closed", "closed, no TLS", "403", "407, no TLS", "hangs up", "trickles"],
)
def test_a_proxy_that_lets_nothing_through_means_not_sent(wire, monkeypatch, scheme, reply, cause):
    closed = f"{LOOPBACK}:{free_port()}"
    monkeypatch.setenv(f"{scheme}_proxy", f"http://{closed}" if reply is None else wire(reply).url)
    timeout = BRIEF if callable(reply) else 10

    assert outcome(lambda: ask_model(f"{scheme}://{closed}", timeout)) == (cause, False)


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="counts Linux's open files")
def test_calls_that_are_cut_off_spare_the_others_and_leave_no_thread_or_socket(wire):
    def sockets():
        links = set()
        for file in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):
                links.add(str(file.readlink()))
        return {link for link in links if link.startswith("socket:")}

    sockets_before, threads_before = sockets(), set(threading.enumerate())
    slow = [wire(TRICKLES["body"]) for _ in range(20)]
    sound, http = wire(*[sized(ORDER)] * 10_000), Http(Upstream.SHOP, 1)
    with ThreadPoolExecutor(len(slow)) as pool:
        cut_off = [pool.submit(outcome, lambda url=one.url: http.send("GET", url)) for one in slow]
        while not all(call.done() for call in cut_off):
            assert http.send("GET", sound.url).content == ORDER
            time.sleep(0.01)
    assert {call.result() for call in cut_off} == {("timed out", True)}

    # A sound connection is kept for the next call, until that finds it closed.
    for one in (*slow, sound):
        one.close()
    assert outcome(lambda: http.send("GET", sound.url)) == ("unreachable", False)
    wait_until(lambda: sockets() <= sockets_before, what="the sockets to close")
    wait_until(lambda: set(threading.enumerate()) <= threads_before, what="the threads to end")
