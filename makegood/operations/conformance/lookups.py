"""Checks that a name finds its own order and a customer their own orders, and nothing else."""

from collections.abc import Callable

from makegood.domain.orders import Order
from makegood.gateways.errors import ServiceError
from makegood.gateways.shops.connected import PROBE_ORDER, ConnectedShop
from makegood.operations.doctor.checks import Area, Check

_COMPARE = "Escape the text, and compare what the shop's search returns with what was asked for."


def _lookalikes(name: str) -> list[str]:
    """What a loose search, or one that is not escaped, would take for `name`."""
    tails = ("*", "%", '"', "'", "\\", "?x=1", "&x=1", "#x", " OR x", '" OR "x')
    return ["*", "%", name[:-1] or "x", name[1:] or "x", f"x/../{name}", *(name + tail for tail in tails)]


def by_id(shop: ConnectedShop, order: Order, area: Area) -> Check:
    if (again := shop.order(order.id)) is None:
        return area.failure(f"its own id, {order.id}, does not find it", "Have order() take the id.")
    if changes := [name for name, value in order if getattr(again, name) != value]:
        mend = "Map the same record to the same order, and leave the order alone during the run."
        return area.failure(f"a second read differs in {', '.join(changes)}", mend)
    return area.ok("its id finds the same record again")


def by_number(shop: ConnectedShop, order: Order, area: Area) -> Check:
    if not order.number:
        return area.skipped("the order has no number")
    for name in (order.number, f"#{order.number}"):
        if (found := shop.order(name)) is None or found.id != order.id:
            finds = f"the order {found.id}" if found else "nothing"
            return area.failure(f"{name} finds {finds}", "Have order() take the number, and keep one id.")
    return area.ok(f"{order.number} and #{order.number} both find it")


def unknown_names(shop: ConnectedShop, order: Order, area: Area) -> Check:
    if shop.order(PROBE_ORDER):
        return area.failure(f"it finds an order {PROBE_ORDER}", "Return None for an unknown order.")
    names, refused = _lookalikes(order.name), []
    for name in names:
        try:
            # A part of one number can be another order's. `shop` raises for an order of another name.
            shop.order(name)
        except ServiceError as error:
            if not (error.final and error.status):
                return area.failure(f"asked for {name}, the {error}", _COMPARE)
            refused.append(name)
    if refused:
        mend = "Answer as for an unknown order, so that a job can say what is wrong."
        return area.warning(f"these names are refused as errors: {'  '.join(refused)}", mend)
    return area.ok(f"{len(names) + 1} unknown and malformed names find no wrong order")


def by_customer(shop: ConnectedShop, order: Order, area: Area) -> Check:
    if not (customer_id := order.customer_id):
        return area.skipped("the order is a guest's")
    listed = shop.orders(customer_id=customer_id)
    return _own_orders(order, listed, lambda one: one.customer_id == customer_id, area)


def by_email(shop: ConnectedShop, order: Order, area: Area) -> Check:
    if not (email := _email(order)):
        return area.skipped("the order has no customer.email")
    return _own_orders(order, shop.orders(email=email), lambda one: _email(one) == email, area)


def strangers(shop: ConnectedShop, order: Order, area: Area) -> Check:
    owners: dict[str, Callable[[Order], str | None]] = {
        "customer_id": lambda one: one.customer_id,
        "email": _email,
    }
    asked = [
        (field, text, own)
        for field, own in owners.items()
        for text in ("nobody@example.com", *_lookalikes(own(order) or "nobody"))
    ]
    lists = False
    for field, text, own in asked:
        try:
            listed = shop.orders(**{field: text})
        except ServiceError as error:
            if error.final and error.status:
                continue
            raise
        lists |= listed is not None
        if any(own(one) != text for one in listed or ()):
            return area.failure(f"the {field} {text} lists someone else's orders", _COMPARE)
    if not lists:
        return area.skipped("the shop does not list orders")
    return area.ok(f"{len(asked)} unknown and malformed customers get nobody's orders")


def _own_orders(
    order: Order, listed: list[Order] | None, is_own: Callable[[Order], bool], area: Area
) -> Check:
    if listed is None:
        return area.skipped("the shop does not list orders")
    if foreign := [one.id for one in listed if not is_own(one)]:
        return area.failure(f"it lists someone else's orders: {', '.join(foreign)}", _COMPARE)
    if all(one.id != order.id for one in listed):
        mend = "List the customer's latest orders, and run the suite on one of those."
        return area.failure("the order is not among its customer's", mend)
    times = [one.placed_at for one in listed if one.placed_at]
    if times != sorted(times, reverse=True):
        return area.failure("the orders are not listed newest first", "Sort them by placed_at, descending.")
    return area.ok(f"it lists the customer's own orders ({len(listed)}), newest first")


def _email(order: Order) -> str | None:
    return order.customer.email.lower() if order.customer and order.customer.email else None
