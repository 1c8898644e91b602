"""The conformance suite passes sound connectors, and each of its checks catches a broken one."""

import json
import re
from pathlib import Path

import pytest

from makegood.domain.errors import ConfigError
from makegood.sandbox.faults import Status
from support import connectors
from support.conformance import conformance, not_ok
from support.orders import missing

BROKEN = {
    "Unhealthy": {"health"},
    "FindsNothing": {"order"},
    "FindsByNumberOnly": {"id", "refund"},
    "StampsEachRead": {"id"},
    "EchoesAnyName": {"unknown-names", "number"},
    "SearchesBySubstring": {"unknown-names"},
    "ChokesOnQuotes": {"unknown-names"},
    "ListsEveryone": {"customer", "email", "strangers"},
    "ListsNobody": {"customer", "email"},
    "ListsOldestFirst": {"customer", "email"},
    "ListsBySubstring": {"strangers"},
    "SendsABadDate": {"record"},
    "SendsAnOddDelivery": {"record"},
    "SendsAnOddRefund": {"record"},
    "SendsARefundTwice": {"record"},
    "SendsAnOddStatus": {"record"},
    "SendsATimeInTheFuture": {"record"},
    "ForgetsADiscount": {"sums"},
    "ForgetsAPayment": {"sums"},
    "SendsTooManyRefunds": {"sums", "refund"},
    "RefusesRefunds": {"refund"},
    "HidesRefunds": {"refund"},
    "PaysInTwoParts": {"refund"},
    "PaysInCents": {"refund"},
    "PaysInDollars": {"refund"},
    "FailsRefunds": {"refund"},
    "LowersTheTotal": {"unchanged"},
    "ZeroesTheLine": {"unchanged"},
    "IgnoresTheSplit": {"unchanged"},
    "DropsReferences": {"reference"},
    "DropsClaims": {"reference"},
    "IgnoresKeys": {"same-key", "concurrent"},
    "KeysByOrder": {"new-key", "concurrent"},
    "LooksThenPays": {"concurrent"},
}


def run(connector, order="1044", **settings):
    return conformance(order, shop=f"support.connectors:{connector}", **settings)


@pytest.fixture
def shop(world):
    for order in connectors.orders():
        world.shop.add(order)
    return world.shop


def test_a_sound_connector_passes_every_check_and_every_check_has_a_broken_one():
    checks = run("Sound")

    assert not_ok(checks) == {}
    assert set(checks) == set().union(*BROKEN.values())


@pytest.mark.parametrize(("connector", "caught_by"), BROKEN.items())
def test_a_broken_connector_fails_just_the_checks_that_concern_it(connector, caught_by):
    assert not_ok(run(connector)) == dict.fromkeys(caught_by, "failure")


def test_a_number_that_finds_nothing_fails():
    assert not_ok(run("FindsByIdOnly", "o-1044")) == {"number": "failure"}


def test_a_surplus_that_a_job_would_take_for_a_tip_is_warned_of():
    assert not_ok(run("ForgetsTheTax")) == {"sums": "warning"}


def test_what_a_connector_does_not_promise_is_skipped():
    unpromised = ("customer", "email", "strangers", "reference", "same-key", "concurrent")

    assert not_ok(run("Modest")) == dict.fromkeys(unpromised, "skipped")


def test_the_routes_pass_with_three_refunds(world, shop, makegood):
    code, out, _ = makegood("conformance", "--order", "#1044", "--refunds", "--json")

    assert (code, {json.loads(line)["health"] for line in out.splitlines()}) == (0, {"ok"})
    assert world.paid() == [1, 1, 1]


def test_without_the_flag_no_refund_is_sent_and_no_redis_is_needed(world, shop, makegood, monkeypatch):
    monkeypatch.delenv("MAKEGOOD_REDIS_URL")

    code, out, _ = makegood("conformance", "--order", "1044")

    assert (code, world.sends()) == (0, [])
    assert "only with --refunds" in out


def test_no_refund_is_sent_to_a_shop_whose_provider_pays(world, shop, makegood, monkeypatch):
    monkeypatch.setenv("MAKEGOOD_PROVIDER", "stripe")

    code, _, err = makegood("conformance", "--order", "1044", "--refunds")

    assert (code > 0, "MAKEGOOD_PROVIDER" in err, world.sends()) == (True, True, [])


def test_a_failure_exits_with_1_and_shows_no_token(shop, makegood, monkeypatch):
    monkeypatch.setenv("MAKEGOOD_SHOP_TOKEN", "s3cret-token")
    shop.fail("order", Status(401, body="s3cret-token is wrong"), times=None)

    code, out, _ = makegood("conformance", "--order", "1044")

    assert (code, "[secret] is wrong" in out, "s3cret" in out) == (1, True, False)


def test_routes_that_do_the_least_are_only_warned(shop):
    shop.lists_orders = shop.keeps_references = False
    shop.chaos = lambda request: Status(400) if "*" in request.order_id else None

    assert not_ok(conformance("1044", shop_url=shop.url)) == {
        **dict.fromkeys(("unknown-names", "reference"), "warning"),
        **dict.fromkeys(("customer", "email", "strangers"), "skipped"),
    }


def test_routes_that_forget_keys_pass_only_once_the_operator_says_so(shop):
    shop.key_lifetime_seconds = 0
    keyed = ("same-key", "concurrent")

    assert not_ok(conformance("1044", shop_url=shop.url)) == dict.fromkeys(keyed, "failure")
    assert not_ok(conformance("1044", shop_url=shop.url, shop_idempotent=False)) == dict.fromkeys(
        keyed, "skipped"
    )


def test_the_manual_s_connector_passes_and_pays_a_job(world, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/connectors.md").read_text("utf-8")
    (world.folder / "my_shop.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    monkeypatch.syspath_prepend(world.folder)
    rows = [{"sku": "pad-thai", "count": 2, "cents": 1250}]
    for name in ("1044", "1045"):
        sale = {"id": name, "buyer": "c-7", "state": "delivered", "currency": "USD", "refunds": []}
        world.shop.add(sale | {"rows": rows, "charged_cents": 2500})
    world.configure(shop="my_shop:MyShop", shop_token="secret")

    checks = conformance("1044", shop="my_shop:MyShop", shop_url=world.shop.url, shop_token="secret")
    job = world.run(missing(order_id="#1045"))

    assert not_ok(checks) == dict.fromkeys(("number", "customer", "email", "strangers"), "skipped")
    assert (job.outcome, world.paid("1045")) == ("refunded", [12.5])


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("woocommerce", "must be http, medusa, shopify, or your own as package.module:Class"),
        ("no_such_package:Shop", "check the name, and PYTHONPATH"),
        ("support.connectors:Absent", "cannot load support.connectors:Absent"),
        ("support.connectors:TakesNoSettings", "must be a class that takes url, token, timeout"),
        ("support.connectors:CannotRefund", "needs order(), orders(), refund(), check()"),
        ("support.connectors:HasNoLifetime", "needs a key_lifetime_seconds of zero or more"),
        ("support.connectors:QuotesItsToken", "raised ValueError at"),
    ],
)
def test_a_connector_that_cannot_be_loaded_is_explained(name, says):
    with pytest.raises(ConfigError, match=f"^MAKEGOOD_SHOP: .*{re.escape(says)}") as raised:
        conformance("1044", shop=name, shop_token="s3cret-token")

    assert "s3cret" not in str(raised.value)
