"""The orders and jobs of a campaign, and what each order is owed, worked out without makegood's policy."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from random import Random

from makegood.sandbox.model import Mistake
from makegood.sandbox.server import Json

DEFAULT_CAP_USD = Decimal("0.25")
BY_HAND = "re_by_hand"
# What follows this in a message is the job's id. The model server tells one order's jobs apart by it.
TICKET = " Ticket "


@dataclass(frozen=True)
class Market:
    """Prices are `least` to twice that, in minor units, which keeps an order under the approval limit."""

    locale: str
    currency: str
    decimals: int
    least: int
    dish: str
    missing: str


MARKETS = (
    Market("en", "USD", 2, 1200, "Burger", "The burger was missing."),
    Market("en", "JPY", 0, 120, "Ramen", "You forgot my ramen."),
    Market("th", "THB", 2, 9000, "ผัดไทย", "ลืมใส่ผัดไทยมาค่ะ."),
    Market("zh-CN", "CNY", 2, 2500, "饺子", "饺子漏送了。"),
    Market("ru", "RUB", 2, 12000, "Борщ", "Забыли борщ."),
)


@dataclass
class Case:
    """An order and its jobs, which are sent together.

    `owed` holds every refund that makegood may make on it. `endings` are the outcomes and escalations that
    its jobs come to when nothing goes wrong, in any order.
    """

    order: Json
    delivery: Json
    jobs: list[Json] = field(default_factory=list)
    owed: list[Decimal] = field(default_factory=list)
    endings: list[str] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)

    @property
    def id(self) -> str:
        return str(self.order["id"])

    @property
    def is_capped(self) -> bool:
        return any("cost_cap_usd" in job for job in self.jobs)


class _Builder:
    def __init__(self, number: int, random: Random) -> None:
        self.random = random
        self.market = market = random.choice(MARKETS)
        self.unit = Decimal(1).scaleb(-market.decimals)
        self.dish, self.side, self.fee = (
            minor * self.unit for minor in random.sample(range(market.least, 2 * market.least), 3)
        )
        self.total = self.dish + self.side + self.fee
        order = {
            "id": f"K-{10000 + number}",
            "customer_id": f"c-{number}",
            "status": "delivered",
            "currency": market.currency,
            "locale": market.locale,
            "payment": {"method": "card"},
            "items": [
                {"id": "dish", "name": market.dish, "quantity": 1, "unit_price": str(self.dish)},
                {"id": "side", "name": "Salad", "quantity": 1, "unit_price": str(self.side)},
            ],
            "delivery_fee": str(self.fee),
            "total_paid": str(self.total),
            "refunds": [],
        }
        self.case = Case(order, _delivered(minutes_late=0))

    def job(
        self, ending: str, words: str = "Please help.", pays: Decimal | None = None, **job: object
    ) -> None:
        case = self.case
        job_id = f"{case.id[2:]}-{len(case.jobs) + 1}"
        case.jobs.append({"id": job_id, "order_id": case.id, "message": f"{words}{TICKET}{job_id}", **job})
        case.endings.append(ending)
        if pays:
            case.owed.append(pays)

    def share(self, percent: int) -> Decimal:
        return (self.total * percent / 100).quantize(self.unit, ROUND_HALF_UP)

    def refund_by_hand(self, amount: Decimal) -> None:
        self.case.order["refunds"].append({"id": BY_HAND, "amount": str(amount), "status": "succeeded"})


def _delivered(minutes_late: int) -> Json:
    promised = datetime.now(UTC) - timedelta(hours=3)
    arrived = promised + timedelta(minutes=minutes_late)
    return {"status": "delivered", "promised_at": promised.isoformat(), "delivered_at": arrived.isoformat()}


def _stated(b: _Builder) -> None:
    b.job("refunded", pays=b.dish, reason="missing_items", items=[{"id": "dish"}])


def _own_words(b: _Builder) -> None:
    b.job("refunded", b.market.missing, b.dish)


def _order_named_only_in_words(b: _Builder) -> None:
    words = f"{b.market.missing} {b.case.id}."
    b.job("refunded", words, b.dish, order_id=None, customer_id=b.case.order["customer_id"])


def _late(b: _Builder) -> None:
    minutes, owed = b.random.choice([(10, None), (40, b.fee), (70, b.share(50))])
    b.case.delivery = _delivered(minutes)
    b.job("refunded" if owed else "declined", "My order came late.", owed)


def _made_elsewhere(b: _Builder) -> None:
    b.refund_by_hand(b.side)
    b.job("refunded", refund_id=BY_HAND)


def _question(b: _Builder) -> None:
    b.refund_by_hand(b.side)
    b.job("answered", "Where is my refund?")


def _duplicate_tickets(b: _Builder) -> None:
    _stated(b)
    b.job("already_refunded", reason="wrong_items", items=[{"id": "dish"}])
    if b.random.random() < 0.5:
        b.job("already_refunded", b.market.missing)


def _two_items(b: _Builder) -> None:
    _stated(b)
    b.job("refunded", pays=b.side, reason="damaged", items=[{"id": "side"}])


def _racing_goodwill(b: _Builder) -> None:
    amount = b.share(60)
    for ending, pays in (("refunded", amount), ("exceeds_balance", None)):
        b.job(ending, pays=pays, reason="goodwill", amount=str(amount), currency=b.market.currency)


def _little_left(b: _Builder) -> None:
    b.refund_by_hand(b.total - b.unit)
    b.job("exceeds_balance", reason="missing_items", items=[{"id": "dish"}])


def _low_cap(b: _Builder) -> None:
    """From too little for one call to just enough for three drafts."""
    cap = Decimal(b.random.randrange(15, 45)).scaleb(-3)
    b.job("refunded", b.market.missing, b.dish, cost_cap_usd=str(cap))


_MIX: dict[Callable[[_Builder], None], int] = {
    _stated: 4,
    _own_words: 3,
    _order_named_only_in_words: 1,
    _late: 2,
    _made_elsewhere: 2,
    _question: 1,
    _duplicate_tickets: 2,
    _two_items: 1,
    _racing_goodwill: 1,
    _little_left: 1,
    _low_cap: 2,
}


def cases(jobs: int, random: Random) -> list[Case]:
    """Dealt from a shuffled deck, so that even a short campaign has every sort."""
    made: list[Case] = []
    deck: list[Callable[[_Builder], None]] = []
    while jobs:
        deck = deck or random.sample(list(_MIX), sum(_MIX.values()), counts=list(_MIX.values()))
        builder = _Builder(len(made), random)
        deck.pop()(builder)
        if len(builder.case.jobs) <= jobs:
            builder.case.mistakes = random.sample(list(Mistake), random.choice([0, 0, 0, 1, 1, 2]))
            made.append(builder.case)
            jobs -= len(builder.case.jobs)
    return made
