"""Runs every check on one order of a test shop."""

from collections.abc import Callable, Iterator
from functools import partial

from makegood.domain.orders import Order
from makegood.domain.policy import Policy
from makegood.gateways.errors import ServiceError
from makegood.gateways.shops.connected import ConnectedShop
from makegood.operations.conformance import lookups, record
from makegood.operations.conformance.refunds import TrialRefunds
from makegood.operations.doctor.checks import Area, Check, Health

_HEALTH, _ORDER, _REFUND = Area("health"), Area("order"), Area("refund")


def check_connector(
    shop: ConnectedShop, policy: Policy, order_name: str, *, refunds: bool = False, wait_seconds: float = 10
) -> Iterator[Check]:
    """Only `refunds` moves money. `wait_seconds` is how long the shop may take to show a refund."""
    yield _attempt(_HEALTH, lambda area: area.ok(shop.check()))
    try:
        order = shop.order(order_name)
    except ServiceError as error:
        yield _broke_off(_ORDER, error)
        return
    if order is None:
        yield _ORDER.failure(f"the shop has no order {order_name}", "Name a paid order of this shop.")
        return
    yield _ORDER.ok(f"{order_name} is found, with the id {order.id}")

    reads = {
        "id": partial(lookups.by_id, shop, order),
        "number": partial(lookups.by_number, shop, order),
        "unknown-names": partial(lookups.unknown_names, shop, order),
        "customer": partial(lookups.by_customer, shop, order),
        "email": partial(lookups.by_email, shop, order),
        "strangers": partial(lookups.strangers, shop, order),
        "record": partial(record.readable, shop, order, policy),
        "sums": partial(record.sums, shop, order, policy),
    }
    for name, check in reads.items():
        yield _attempt(Area(name), check)
    if refunds:
        yield from _refunds(shop, order, wait_seconds)
    else:
        yield _REFUND.skipped("refunds move money, so they are tried only with --refunds")


def _refunds(shop: ConnectedShop, order: Order, wait_seconds: float) -> Iterator[Check]:
    trial = TrialRefunds(shop, order, wait_seconds)
    yield (first := _attempt(_REFUND, trial.first))
    if first.health is not Health.OK:
        return
    checks = {
        "unchanged": trial.unchanged,
        "reference": trial.reference,
        "same-key": trial.same_key,
        "new-key": trial.new_key,
        "concurrent": trial.concurrent,
    }
    for name, check in checks.items():
        yield _attempt(Area(name), check)


def _attempt(area: Area, check: Callable[[Area], Check]) -> Check:
    try:
        return check(area)
    except ServiceError as error:
        return _broke_off(area, error)


def _broke_off(area: Area, error: ServiceError) -> Check:
    detail = ": ".join(filter(None, (f"the {error}", error.explanation)))
    return area.failure(detail, "Check the shop's settings and its log, then the connector.")
