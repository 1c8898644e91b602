"""The doctor's checks of the shop and the provider, and of one order as a job would read it."""

from collections.abc import Iterator
from fractions import Fraction

from makegood.domain.money import decimals, from_minor, half_up, show
from makegood.domain.orders import Delivery, Order
from makegood.domain.policy import ItemsRule, Policy
from makegood.domain.statuses import DeliveryStatus, RefundStatus
from makegood.gateways.errors import ServiceError, Upstream
from makegood.gateways.payments.provider import Payments
from makegood.gateways.shops.connected import PROBE_ORDER, ConnectedShop
from makegood.messages.locales import locate
from makegood.operations.doctor.checks import Area, Check
from makegood.settings.config import Config
from makegood.settings.environment import WorkerSettings
from makegood.settings.files import ConfigFiles

SHOP, PROVIDER, ORDER = Area("shop"), Area("provider"), Area("order")


def check_shop(shop: ConnectedShop) -> Iterator[Check]:
    try:
        health = shop.check()
    except ServiceError as error:
        if error.final and error.status != 403:
            detail = f"for an order that does not exist, the {error}"
            yield SHOP.warning(detail, "Have it answer 404, so that a job can say what is wrong.")
        else:
            yield _failed(SHOP, f"GET /orders/{PROBE_ORDER}, which should be a 404", error)
    else:
        yield SHOP.ok(health)


def check_provider(payments: Payments) -> Iterator[Check]:
    if not payments.separate:
        yield PROVIDER.ok("the shop pays; its refund route is not tried")
        return
    try:
        yield PROVIDER.ok(payments.check() or "it loads; name an order with --order to call it")
    except ServiceError as error:
        yield _failed(PROVIDER, "its own check", error)


def check_order(
    order_id: str,
    settings: WorkerSettings,
    config: Config | None,
    shop: ConnectedShop,
    payments: Payments | None,
) -> Iterator[Check]:
    order = delivery = None
    try:
        order = shop.order(order_id)
    except ServiceError as error:
        yield _failed(ORDER, f"GET /orders/{order_id}", error)
    else:
        if order is None:
            mend = "Check the id, and that MAKEGOOD_SHOP_URL ends just before /orders."
            yield ORDER.failure(f"the shop has no order {order_id}", mend)
            return
        yield ORDER.ok(
            f"{order.id} follows the protocol: {order.status}, {show(order.total_paid, order.currency)}"
        )
    if order is None:
        return
    try:
        delivery = shop.delivery(order)
    except ServiceError as error:
        yield _failed(ORDER, f"GET /orders/{order_id}/delivery", error)
    else:
        yield _delivery(delivery)
    yield from _fields(order)
    if config:
        yield from _against_policy(order, delivery, config.policy)
        yield from _language(order.locale or settings.locale, settings)
    else:
        yield ORDER.skipped("holding it against the policy needs valid config files")
    if payments:
        yield from _refunds(order, payments)


def _failed(area: Area, call: str, error: ServiceError) -> Check:
    shop = error.service is Upstream.SHOP
    if error.status in (401, 403):
        # Its explanation may quote the credential.
        mend = "Check MAKEGOOD_SHOP_TOKEN." if shop else "Check the provider's key, and its permissions."
        return area.failure(f"{call}: the {error}", mend)
    if not shop:
        mend = (
            "Correct the order at the shop." if error.final else "Check the provider's settings and status."
        )
    elif error.status is None and error.explanation:
        mend = "Have the shop answer as the shop protocol says."
    else:
        mend = "Check MAKEGOOD_SHOP_URL, and the shop's own log."
    return area.failure(": ".join(filter(None, (call, f"the {error}", error.explanation))), mend)


def _delivery(delivery: Delivery | None) -> Check:
    so = "so claims of lateness need approval"
    if delivery is None:
        return ORDER.warning(f"it has no delivery record, {so}", "Have the shop serve /orders/{id}/delivery.")
    arrived = delivery.status is DeliveryStatus.DELIVERED
    wanted = ("promised_at", "delivered_at") if arrived else ("promised_at",)
    if lacking := " or ".join(name for name in wanted if getattr(delivery, name) is None):
        return ORDER.warning(f"its delivery has no {lacking}, {so}", "Have the shop send the dates.")
    return ORDER.ok(f"its delivery follows the protocol: {delivery.status}")


def _fields(order: Order) -> Iterator[Check]:
    currency = order.currency
    # A unit's price may be finer than the currency, so the items are rounded once, as for a refund.
    items = half_up(
        Fraction(sum(line.unit_price * line.quantity for line in order.items)) * 10 ** decimals(currency)
    )
    total = items + order.minor(order.tax + order.delivery_fee - order.discount)
    if total != order.minor(order.total_paid):
        detail = (
            f"items - discount + tax + delivery_fee is {show(from_minor(total, currency), currency)}, "
            f"but total_paid is {show(order.total_paid, currency)}, so an item's refund may be wrong"
        )
        yield ORDER.warning(
            detail, "Send total_paid before refunds, and as tax only what is added to prices."
        )
    if order.placed_at is None:
        detail = "it has no placed_at, so the claim window holds only if its delivery has dates"
        yield ORDER.warning(detail, "Have the shop send placed_at.")


def _against_policy(order: Order, delivery: Delivery | None, policy: Policy) -> Iterator[Check]:
    method, currency = order.payment.method, order.currency
    if policy.arrival(method) is None:
        so = "so messages will not say when the money arrives"
        if method:
            mend = f"Add {method} to [arrives_in_days] in policy.toml."
            yield ORDER.warning(f"the policy has no days for the payment method {method}, {so}", mend)
        else:
            yield ORDER.warning(f"it has no payment.method, {so}", "Have the shop send payment.method.")
    for table, limits, so in (
        ("approval_above", policy.approval_above, "no approval limit, so every refund in it needs approval"),
        ("daily_payout_limit", policy.daily_payout_limit, "no daily payout limit"),
    ):
        if currency not in limits:
            yield ORDER.warning(f"{currency} has {so}", f"Add {currency} to [{table}] in policy.toml.")
    rules = [rule for rule in policy.offered.values() if isinstance(rule, ItemsRule)]
    arrived = delivery is not None and delivery.status is DeliveryStatus.DELIVERED
    if arrived and rules and not any(rule.covers([order.status]) for rule in rules):
        detail = f"it has arrived, but its status is {order.status}, so claims on its items are declined"
        yield ORDER.warning(
            detail, "Have the shop say `delivered`, or add this to order_states in policy.toml."
        )


def _language(locale: str, settings: WorkerSettings) -> Iterator[Check]:
    files = {stem.lower().replace("_", "-") for stem in ConfigFiles(settings.config_dir).stems("languages")}
    place = locate(locale)
    if files.isdisjoint(place.tags):
        so = "no message can be written" if settings.writer == "template" else "messages get fewer checks"
        mend = f"Add languages/{place.locale.language}.toml to MAKEGOOD_CONFIG_DIR."
        yield ORDER.warning(f"its locale {locale} has no language file, so {so}", mend)


def _refunds(at_shop: Order, payments: Payments) -> Iterator[Check]:
    try:
        order = payments.with_refunds(at_shop)
    except ServiceError as error:
        yield _failed(ORDER, "listing its refunds", error)
        return
    refunded, noted = _refunded(order), _refunded(at_shop)

    def shown(minor: int) -> str:
        return show(from_minor(minor, order.currency), order.currency)

    if payments.separate:
        yield ORDER.ok(f"the provider lists its refunds: {shown(refunded)}")
    if noted > refunded:
        detail = f"the shop shows {shown(noted)} refunded, but only the provider's refunds are counted"
        yield ORDER.warning(detail, "Make every refund through the provider, or it can be paid again.")
    if refunded > order.minor(order.total_paid):
        detail = f"{shown(refunded)} is refunded, which is more than total_paid"
        yield ORDER.warning(detail, "Have the shop send total_paid as it was before refunds.")
    if vague := [r.id for r in order.refunds if r.status is not RefundStatus.FAILED and not r.claims]:
        detail = f"nothing says what {', '.join(vague)} covered, so a new claim is a possible duplicate"
        yield ORDER.warning(detail, "Keep `reference` and `claims` on refunds; one made by hand has none.")


def _refunded(order: Order) -> int:
    return sum(order.minor(r.amount) for r in order.refunds if r.status is not RefundStatus.FAILED)
