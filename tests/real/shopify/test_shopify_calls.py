"""What the connector sends, and what it makes of each way of failing."""

from decimal import Decimal

import pytest

from makegood.domain.errors import ConfigError
from makegood.domain.orders import Claim
from makegood.gateways.errors import ServiceError
from makegood.gateways.shops.connected import ConnectedShop
from makegood.gateways.shops.shopify import queries
from makegood.sandbox.faults import Drop, Garbage, LoseReply, Status
from makegood.settings.environment import ShopAccess
from support.shopify.records import StoreOrder, basket, delivered

CLAIMS = (Claim(reason="goodwill"),)


def refund(shop, order, amount="5", key="mg_1", split=None):
    return shop.refund(order, key=key, amount=Decimal(amount), claims=CLAIMS, split=split or {})


def failure(call, *arguments, **options):
    with pytest.raises(ServiceError) as raised:
        call(*arguments, **options)
    return raised.value


def meaning(error):
    return {name for name in ("final", "unknown", "fleet_wide") if getattr(error, name)}


def errors(code, path=None, **body):
    return Status(
        200, body={"errors": [{"message": "No.", "path": path, "extensions": {"code": code}}], **body}
    )


@pytest.mark.parametrize(
    ("right", "wrong", "says"),
    [
        ("customerLocale", "customerLanguage", "Cannot query field 'customerLanguage' on type 'Order'"),
        ("taxesIncluded", "totalPrice", "Order.totalPrice is deprecated"),
        ("sales(first: 10)", "sales(first: 100)", "exceeds the limit"),
    ],
)
def test_the_server_fails_a_wrong_field_a_deprecated_one_and_a_dear_query(
    shop, monkeypatch, right, wrong, says
):
    monkeypatch.setattr(queries, "ORDER", queries.ORDER.replace(right, wrong))

    error = failure(shop.order, "5000000001")

    assert (meaning(error), says in error.explanation) == ({"final"}, True)


def test_the_server_fails_a_refund_without_its_key(shopify, shop, read, monkeypatch):
    unkeyed = queries.REFUND.replace("@idempotent(key: $key)", "").replace(", $key: String!", "")
    monkeypatch.setattr(queries, "REFUND", unkeyed)

    assert "@idempotent" in failure(refund, shop, read(delivered())).explanation
    assert shopify.store.refunded == []


def test_a_refund_restocks_nothing_and_mails_nobody(shopify, shop, read):
    made = refund(shop, read(delivered()))

    (sent,) = shopify.store.refunded
    assert (sent["notify"], sent["allowOverRefunding"], "refundLineItems" in sent) == (False, False, False)
    assert (made.amount, made.currency, made.reference, made.claims) == (5, "EUR", "mg_1", CLAIMS)


def test_a_repeat_sends_the_same_variables_after_the_order_has_changed(shopify, shop, read):
    order = read(basket().pay("20", "gift_card").pay("50.8"))
    gift_card, card = (payment.id for payment in order.payments)
    first = refund(shop, order, "25", split={gift_card: Decimal(20), card: Decimal(5)})

    again = refund(
        shop, shop.order("1044"), "25.00", split={card: Decimal("5.0"), gift_card: Decimal("20.00")}
    )

    one, other = shopify.sent("Refund")
    assert (one, first, len(shopify.store.refunded)) == (other, again, 1)


def test_with_several_payments_and_no_split_nothing_is_sent(shopify, shop, read):
    error = failure(refund, shop, read(basket().pay("20", "gift_card").pay("50.8")))

    assert (meaning(error), shopify.sent("Refund")) == ({"final"}, [])


@pytest.mark.parametrize(
    ("fault", "means"),
    [
        (errors("THROTTLED"), set()),
        (Status(429), set()),
        (Status(401), {"fleet_wide"}),
        (Status(402), {"fleet_wide"}),
        (Status(423), {"fleet_wide"}),
        (errors("MAX_COST_EXCEEDED"), {"final"}),
        (errors("undefinedField", ["mutation Refund", "refundCreate", "x"]), {"final"}),
        (errors("ACCESS_DENIED", ["refundCreate"], data={"refundCreate": None}), {"final"}),
        (errors("ACCESS_DENIED", ["refundCreate", "refund"], data={"refundCreate": None}), {"unknown"}),
        (errors("INTERNAL_SERVER_ERROR"), {"unknown"}),
        (errors(None), {"unknown"}),
        (Status(200, body={"errors": "Internal error"}), {"unknown"}),
        (Status(200, body={"data": {"refundCreate": None}}), {"unknown"}),
        (Status(200, body={"data": {"refundCreate": {"refund": None, "userErrors": []}}}), {"unknown"}),
        (Status(503), {"unknown"}),
        (Garbage(), {"unknown"}),
        (LoseReply(), {"unknown"}),
    ],
)
def test_a_refund_is_called_unpaid_only_if_it_surely_is(shopify, shop, read, fault, means):
    shopify.fail("Refund", fault)

    assert meaning(failure(refund, shop, read(delivered()))) == means


def test_a_failed_read_before_the_refund_leaves_no_doubt(shopify, shop, read):
    shopify.fail("Gateways", Drop())

    assert (meaning(failure(refund, shop, read(delivered()))), shopify.sent("Refund")) == (set(), [])


def test_user_errors_are_a_refusal_unless_the_key_is_in_use(shopify, shop, read):
    order = read(delivered())
    refund(shop, order)
    shopify.store.keys_in_progress.add("mg_2")

    too_much = failure(refund, shop, order, "70", key="mg_3")

    assert (meaning(too_much), "greater than" in too_much.explanation) == ({"final"}, True)
    assert meaning(failure(refund, shop, order, key="mg_2")) == {"unknown"}
    assert meaning(failure(refund, shop, order, "6")) == {"unknown"}


def test_throttling_says_how_long_to_wait(shopify, shop):
    shopify.limit_rate(restore_rate=1, available=0)
    empty = failure(shop.order, "1044")
    shopify.fail("Search", Status(429, {"Retry-After": "2.0"}))
    told = failure(shop.order, "1044")

    # The search could cost 52 points.
    assert (empty.status, meaning(empty), 45 < empty.retry_after <= 52) == (429, set(), True)
    assert (told.status, meaning(told), told.retry_after) == (429, set(), 2)


def test_an_order_that_drains_the_rate_limit_by_itself_is_still_read(shopify, read):
    record = StoreOrder()
    for n in range(300):
        record.sell(f"sku-{n}", 1, "2", "2")
    shopify.limit_rate(restore_rate=500)

    assert (len(read(record.pay("600")).items), shopify.throttled > 0) == (300, True)


def test_a_customer_that_may_not_be_read_is_not_taken_for_a_guest(shopify, shop):
    shopify.store.scopes.remove("read_customers")
    shopify.add(delivered())

    assert failure(shop.order, "1044").status == 403


def test_the_health_check_names_missing_scopes(shopify, shop):
    assert "only the last 60 days" in shop.check()

    shopify.store.scopes = {"read_orders", "write_customers"}

    assert str(failure(shop.check)) == "shop token lacks write_orders, read_returns"


def test_an_app_s_credentials_are_traded_for_a_token_again_when_it_expires_or_is_revoked(shopify, access):
    shop = ConnectedShop(ShopAccess(**access | {"shop_token": "app-id:app-secret"}))
    shopify.tokens.clear()
    shop.check()
    shop.check()
    assert len(shopify.tokens) == 1

    shopify.tokens.clear()
    shopify.token_lifetime_seconds = 0
    assert failure(shop.check).status == 401
    shop.check()
    shop.check()
    assert len(shopify.tokens) == 2


def test_wrong_credentials_are_no_job_s_fault_and_are_not_quoted(access):
    error = failure(ConnectedShop(ShopAccess(**access | {"shop_token": "app-id:wrong-secret"})).check)

    assert (error.status, meaning(error), "wrong-secret" in repr(error)) == (401, {"fleet_wide"}, False)


@pytest.mark.parametrize(
    ("setting", "says"),
    [
        ({"shop_url": "http://store.invalid"}, "MAKEGOOD_SHOP_URL"),
        ({"shop_url": "https://store.invalid/admin/api"}, "MAKEGOOD_SHOP_URL"),
        ({"shop_token": None}, "MAKEGOOD_SHOP_TOKEN"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_before_any_call(access, setting, says):
    with pytest.raises(ConfigError, match=says):
        ConnectedShop(ShopAccess(**access | setting))
