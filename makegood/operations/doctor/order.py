"""The doctor's checks of the shop and the provider, and of one order as a job would read it."""

from collections.abc import Iterator

from makegood.domain.deliveries import Delivery
from makegood.domain.money import from_minor, show
from makegood.domain.orders import Order
from makegood.domain.policy import Policy
from makegood.domain.statuses import DeliveryStatus, RefundStatus
from makegood.gateways.errors import ServiceError, Upstream
from makegood.gateways.payments.provider import Payments
from makegood.gateways.shops.connected import ConnectedShop
from makegood.messages.locales import locate
from makegood.operations.doctor.checks import Area, Check
from makegood.operations.doctor.refundable import ORDER, check_doubts, check_prices
from makegood.settings.config import Config
from makegood.settings.environment import WorkerSettings
from makegood.settings.files import ConfigFiles

SHOP, PROVIDER = Area("shop"), Area("provider")


def check_shop(shop: ConnectedShop, *, own_routes: bool) -> Iterator[Check]:
    try:
        health = shop.check()
    except ServiceError as error:
        if own_routes and error.final and error.status != 403:
            detail = f"for an order that does not exist, the {error}"
            yield SHOP.warning(detail, "Have it answer 404, so that a job can say what is wrong.")
        else:
            yield _failed(SHOP, "its health check", error)
    else:
        yield SHOP.ok(health)


def check_provider(payments: Payments) -> Iterator[Check]:
    if not payments.separate:
        yield PROVIDER.ok("the shop pays; no refund is tried")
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
    try:
        at_shop = shop.order(order_id)
    except ServiceError as error:
        yield _failed(ORDER, f"reading order {order_id}", error)
        return
    if at_shop is None:
        where = "ends just before /orders" if settings.shop == "http" else "is the right shop's"
        yield ORDER.failure(
            f"the shop has no order {order_id}", f"Check the id, and that MAKEGOOD_SHOP_URL {where}."
        )
        return
    order, delivery = at_shop, None
    read = "was read" if order.faults else "follows the protocol"
    yield ORDER.ok(f"{order.id} {read}: {order.status}, {show(order.total_paid, order.currency)}")
    yield from check_prices(order)
    try:
        delivery = shop.delivery(order)
    except ServiceError as error:
        yield _failed(ORDER, "reading its delivery", error)
    else:
        yield from _dates(order, delivery, own_routes=settings.shop == "http")
    if payments:
        try:
            order = payments.with_refunds(at_shop)
        except ServiceError as error:
            yield _failed(ORDER, "listing its refunds", error)
        else:
            yield from _refunds(order, at_shop, payments)
    if config:
        yield from check_doubts(order, delivery, config.policy)
        yield from _against_policy(order, config.policy)
        yield from _language(order.locale or settings.locale, settings)
    else:
        yield ORDER.skipped("holding it against the policy needs valid config files")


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


def _dates(order: Order, delivery: Delivery | None, *, own_routes: bool) -> Iterator[Check]:
    so = "so claims of lateness need approval"
    mend = "Have the shop send the dates." if own_routes else "Record them at the shop, if it keeps any."
    if order.placed_at is None:
        yield ORDER.warning(
            "it has no placed_at, so the claim window holds only if its delivery has dates", mend
        )
    if delivery is None:
        serve = "Have the shop serve /orders/{id}/delivery." if own_routes else "Try an order that was sent."
        yield ORDER.warning(f"it has no delivery record, {so}", serve)
        return
    if delivery.faults:
        return
    parcels = delivery.parcels or (delivery,)
    lacking = {
        "promised_at": any(not (parcel.promised_at or delivery.promised_at) for parcel in parcels),
        "delivered_at": any(p.status is DeliveryStatus.DELIVERED and not p.delivered_at for p in parcels),
    }
    if names := " or ".join(name for name, lacks in lacking.items() if lacks):
        yield ORDER.warning(f"its delivery has no {names}, {so}", mend)
    else:
        yield ORDER.ok(f"its delivery is {', '.join(parcel.status for parcel in parcels)}")


def _against_policy(order: Order, policy: Policy) -> Iterator[Check]:
    currency = order.currency
    for method in dict.fromkeys(payment.method for payment in order.payments or (order.payment,)):
        so = "so messages will not say when the money arrives"
        if policy.arrival(method):
            continue
        if method:
            mend = f"If you know them, add {method} to [arrives_in_days] in policy.toml."
            yield ORDER.warning(f"the policy has no days for the payment method {method}, {so}", mend)
        else:
            yield ORDER.warning(f"it has no payment.method, {so}", "Have the shop send payment.method.")
    for table, limits, so in (
        ("approval_above", policy.approval_above, "no approval limit, so every refund in it needs approval"),
        ("daily_payout_limit", policy.daily_payout_limit, "no daily payout limit"),
    ):
        if currency not in limits:
            yield ORDER.warning(f"{currency} has {so}", f"Add {currency} to [{table}] in policy.toml.")


def _language(locale: str, settings: WorkerSettings) -> Iterator[Check]:
    files = {stem.lower().replace("_", "-") for stem in ConfigFiles(settings.config_dir).stems("languages")}
    place = locate(locale)
    if files.isdisjoint(place.tags):
        so = "the writer writes whole messages, which get fewer checks"
        if settings.writer == "template" or settings.wording == "approved":
            so = "messages go out in another language"
        mend = f"Add languages/{place.locale.language}.toml to MAKEGOOD_CONFIG_DIR."
        yield ORDER.warning(f"its locale {locale} has no language file, so {so}", mend)


def _refunds(order: Order, at_shop: Order, payments: Payments) -> Iterator[Check]:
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
