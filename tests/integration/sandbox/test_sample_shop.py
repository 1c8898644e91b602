from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import pytest

from makegood.sandbox.faults import Delay, Drop, Fault, Garbage, Hold, LoseReply, Status
from makegood.sandbox.shop import SampleShop

ORDER = {"id": "#A/1", "currency": "USD", "total_paid": "10.00", "refunds": []}
PATH = "/orders/%23A%2F1"


@pytest.fixture
def shop() -> Iterator[SampleShop]:
    with SampleShop([ORDER]) as shop:
        yield shop


@pytest.fixture
def http(shop: SampleShop) -> Iterator[httpx2.Client]:
    with httpx2.Client(base_url=shop.url, trust_env=False, verify=False) as client:
        yield client


def refund(http: httpx2.Client, key: str = "k", amount: str = "6.00") -> httpx2.Response:
    body = {"amount": amount, "currency": "USD", "reference": key, "claims": []}
    return http.post(f"{PATH}/refunds", json=body, headers={"Idempotency-Key": key})


def test_orders_and_deliveries_are_served_to_the_tokens_holder(shop: SampleShop, http: httpx2.Client) -> None:
    assert http.get(PATH).json() == ORDER
    assert http.get("/orders/other").status_code == http.get(f"{PATH}/delivery").status_code == 404
    shop.add(ORDER, {"status": "failed"})
    assert http.get(f"{PATH}/delivery").json() == {"status": "failed"}
    shop.token = "secret"
    assert http.get(PATH).status_code == 401
    assert http.get(PATH, headers={"Authorization": "Bearer secret"}).status_code == 200


def test_a_key_pays_once_until_it_is_forgotten(shop: SampleShop, http: httpx2.Client) -> None:
    assert refund(http).json() == refund(http).json() == shop.refunds("#A/1")[0]
    assert refund(http, amount="7.00").status_code == 422
    shop.forget_keys()
    refund(http)
    assert [paid["amount"] for paid in shop.paid] == ["6.00", "6.00"]


def test_a_strict_shop_counts_only_refunds_that_have_not_failed(
    shop: SampleShop, http: httpx2.Client
) -> None:
    shop.refuses_overpayment = True
    by_hand = shop.add_refund("#A/1", "5.00")
    assert refund(http).status_code == 422
    shop.set_status("#A/1", by_hand["id"], "failed")
    assert refund(http).status_code == 200


def test_switches_change_what_the_order_shows(shop: SampleShop, http: httpx2.Client) -> None:
    shop.keeps_references, shop.new_status = False, "pending"
    refund(http, "first")
    shop.shows_refunds = False
    refund(http, "second")
    assert shop.refunds("#A/1") == [{"id": "re_1", "amount": "6.00", "currency": "USD", "status": "pending"}]
    assert [paid["reference"] for paid in shop.paid] == ["first", "second"]


@pytest.mark.parametrize(
    ("fault", "status", "paid"),
    [
        (Status(503), 503, 0),
        (Status(500, after=True), 500, 1),
        (LoseReply(), None, 1),
        (Drop(), None, 0),
        (Garbage(), 200, 1),
        (Delay(0.01), 200, 1),
    ],
)
def test_a_fault_strikes_once(
    shop: SampleShop, http: httpx2.Client, fault: Fault, status: int | None, paid: int
) -> None:
    shop.fail("refund", Status(418), order_id="another")
    shop.fail("refund", fault)
    answered = None
    with suppress(httpx2.TransportError):
        answered = refund(http).status_code
    assert (answered, len(shop.paid)) == (status, paid)
    assert refund(http).json()["id"] == "re_1"


@pytest.mark.parametrize("after", [True, False])
def test_a_held_request_waits_for_its_release(shop: SampleShop, http: httpx2.Client, after: bool) -> None:
    hold = Hold(after=after)
    shop.chaos = lambda request: hold if request.route == "refund" else None
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(refund, http)
        assert hold.reached.wait(5)
        assert (len(shop.paid), answer.done()) == (int(after), False)
        hold.release()
        assert answer.result().status_code == 200


def test_closing_drops_kept_connections_and_frees_the_port(shop: SampleShop, http: httpx2.Client) -> None:
    http.get(PATH)
    shop.close()
    with pytest.raises(httpx2.TransportError):
        http.get(PATH)
    with SampleShop(port=shop.port):
        assert http.get(PATH).status_code == 404
