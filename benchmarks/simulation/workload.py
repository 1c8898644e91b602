"""A history's shop, orders and jobs. The jobs crowd on to few orders and few items, so that they collide."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from .faults import Dice
from .shop import Claim, Line, Order, Traits

# Every ticket has these words, which erasure must take away.
PRIVATE_WORDS = "I live above the bakery."
MINUTES_LATE = (5, 40, 70)
Fleet = Literal["live", "mixed", "dry"]


@dataclass(frozen=True)
class Ticket:
    id: str
    order: str
    spelling: str
    customer: str
    claim: Claim
    goodwill: tuple[int, str] | None
    sensitive: bool
    dry_run: bool

    def as_job(self) -> dict[str, Any]:
        job = {
            "id": self.id,
            "order_id": self.spelling,
            "customer_id": self.customer,
            "message": PRIVATE_WORDS + " It made me sick." * self.sensitive,
            "dry_run": self.dry_run,
            **self.claim.as_json(),
        }
        return job | (
            {"amount": str(self.goodwill[0]), "currency": self.goodwill[1]} if self.goodwill else {}
        )


def traits(dice: Dice) -> Traits:
    return Traits(
        honours_keys=dice.chance(0.75),
        keeps_references=dice.chance(0.75),
        says_so=dice.chance(0.5),
        delivery_apart=dice.chance(0.3),
        ids=dice.choice(("exact", "any", "echo")),
        refuses_overpayment=dice.chance(0.2),
    )


def fleet(dice: Dice) -> Fleet:
    kinds: tuple[Fleet, ...] = ("live", "mixed", "dry")
    return dice.choices(kinds, (92, 5, 3))[0]


def orders(dice: Dice, shop: Traits, now: datetime) -> list[Order]:
    # Where ids are exact, two orders may be spelt much alike.
    names = ("A-1", "a-1" if shop.ids == "exact" else "B-2")[: dice.choice((1, 2))]
    dated = dice.chance(0.8)
    return [
        _order(dice, name, now, now - timedelta(hours=9, minutes=place) if dated else None)
        for place, name in enumerate(names)
    ]


def _order(dice: Dice, name: str, now: datetime, placed_at: datetime | None) -> Order:
    currency, unit = dice.choice((("USD", 4), ("USD", 4), ("JPY", 400)))
    status = dice.choices(("delivered", "shipped", "cancelled"), (7, 2, 1))[0]
    promised_at = now - timedelta(minutes=dice.choice((25, 55, 200)) if status == "shipped" else 300)
    return Order(
        id=name,
        customer=dice.choice(("ann", "bo")),
        placed_at=placed_at,
        status=status,  # type: ignore[arg-type]
        currency=currency,
        lines={
            item: Line(dice.choice((1, 1, 2)), unit * dice.randint(1, 8)) for item in ("tea", "pie", "jam")
        },
        fee=unit,
        promised_at=promised_at,
        delivered_at=promised_at + timedelta(minutes=dice.choice(MINUTES_LATE))
        if status == "delivered"
        else None,
    )


def tickets(dice: Dice, shop: Traits, among: list[Order]) -> list[Ticket]:
    return [_ticket(dice, f"job{n + 1}", shop, dice.choice(among)) for n in range(dice.randint(2, 6))]


def _ticket(dice: Dice, name: str, shop: Traits, order: Order) -> Ticket:
    claim = claim_on(dice, order)
    spellings = (order.id,) if shop.ids == "exact" else (order.id, order.id.lower(), f"#{order.id}")
    return Ticket(
        id=name,
        order=order.id,
        spelling=dice.choice(spellings),
        customer=order.customer,
        claim=claim,
        goodwill=(order.fee * dice.randint(1, 9), order.currency) if claim.reason == "goodwill" else None,
        sensitive=dice.chance(0.03),
        dry_run=dice.chance(0.02),
    )


def claim_on(dice: Dice, order: Order) -> Claim:
    likely = {
        "delivered": ("missing_items",) * 4 + ("damaged", "late", "late"),
        "shipped": ("late", "not_delivered") * 3 + ("missing_items",),
        "cancelled": ("cancelled",) * 6 + ("late",),
    }
    reason = dice.choice((*likely[order.status], "goodwill"))
    if reason not in ("missing_items", "damaged"):
        return Claim(reason)
    items = dice.sample(list(order.lines), min(len(order.lines), dice.choice((1, 1, 2))))
    return Claim(reason, {item: dice.randint(1, order.lines[item].quantity) for item in items})
