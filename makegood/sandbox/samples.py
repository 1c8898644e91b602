"""The demo's orders, the jobs that it runs on them, and what is planned to go wrong."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from makegood.sandbox.faults import LoseReply, Status
from makegood.sandbox.model import Mistake, StandInModel
from makegood.sandbox.shop import SampleShop

_MENUS = {
    "en": (
        "USD",
        "3.50",
        [("burger", "Burger", "12.50"), ("fries", "Fries", "4.25"), ("lemonade", "Lemonade", "3.75")],
    ),
    "th": ("THB", "30.00", [("pad-thai", "ผัดไทย", "120.00"), ("tom-yum", "ต้มยำกุ้ง", "120.00")]),
    "zh-CN": ("CNY", "6.00", [("dumplings", "饺子", "28.00"), ("noodles", "牛肉面", "32.00")]),
    "ru": ("RUB", "150.00", [("borscht", "Борщ", "420.00"), ("pelmeni", "Пельмени", "510.00")]),
    "goods": ("USD", "0.00", [("headphones", "Headphones", "249.00"), ("cable", "Cable", "9.00")]),
}
SPARE_ORDERS = (
    "Orders A-2001 to A-2005 each hold a burger, fries and a lemonade; A-2005 came 45 minutes late."
)
EXAMPLE_JOB = {"id": "mine-1", "order_id": "A-2001", "message": "Missing fries!"}


@dataclass(frozen=True)
class Scene:
    caption: str
    job: dict[str, Any]
    # The job that must end before this one is sent.
    after: str | None = None


def _scene(job_id: str, order_id: str, caption: str, after: str | None = None, **job: object) -> Scene:
    return Scene(caption, {"id": job_id, "order_id": order_id, **job}, after)


def _said(number: int, caption: str, message: str) -> Scene:
    job = {"id": f"talk-{number}", "thread": "talk", "customer_id": _REGULAR, "message": message}
    return Scene(caption, job, f"talk-{number - 1}" if number > 1 else None)


_REGULAR = "c-1014"
_BURGER = [{"id": "burger", "quantity": 1}]
SCENES = (
    _scene("late-thai", "A-1001", "70 min late, in Thai", message="อาหารมาช้ามาก รอเกินหนึ่งชั่วโมงเลยค่ะ"),
    _scene("wrong-draft", "A-1002", "A draft is mended", reason="missing_items", items=_BURGER),
    _scene(
        "second-ticket",
        "A-1002",
        "The same burger again",
        "wrong-draft",
        message="My burger was missing.",
    ),
    _scene("lost-reply", "A-1003", "Paid, but no reply", reason="damaged", items=_BURGER),
    _scene("busy-shop", "A-1004", "Two 503s, in Chinese", message="饺子漏送了，请处理。"),
    _scene(
        "damaged-ru",
        "A-1005",
        "Damaged, in Russian",
        reason="damaged",
        items=[{"id": "borscht", "quantity": 1}],
    ),
    _scene("made-by-hand", "A-1006", "Refunded elsewhere", refund_id="re_by_hand"),
    _scene("where-is-it", "A-1006", "Only a question", message="Where is my refund?"),
    _scene("barely-late", "A-1007", "Only 10 minutes late", reason="late"),
    _scene("vague", "A-1008", "Too vague to act on", message="Not happy with this."),
    _scene(
        "cost-cap",
        "A-1009",
        "Too small a cost cap",
        reason="wrong_items",
        items=_BURGER,
        cost_cap_usd="0.001",
    ),
    _scene(
        "needs-approval",
        "A-1010",
        "Too large to just pay",
        reason="damaged",
        items=[{"id": "headphones", "quantity": 1}],
        message="One ear cup arrived cracked, and there is no sound on the left. I can send photos.",
        ticket_url="https://helpdesk.example/tickets/1010",
    ),
    _scene(
        "allergy-th",
        "A-1011",
        "An allergy, in Thai",
        message="ลูกสาวกินผัดไทยแล้วแพ้ถั่ว ต้องพาไปโรงพยาบาล ทั้งที่แจ้งไว้แล้วว่าไม่ใส่ถั่วค่ะ",
    ),
    _scene("twice-zh", "A-1012", "Maybe paid, Chinese", message="牛肉面洒了一袋子，根本没法吃。请退款。"),
    _scene(
        "no-draft-ru",
        "A-1013",
        "Bad drafts, Russian",
        reason="missing_items",
        items=[{"id": "pelmeni", "quantity": 1}],
        message="В заказе не было пельменей, а деньги за них списали.",
    ),
    _said(1, "Names no order", "The lemonade was spilled all over the bag."),
    _said(2, "Says which", "It was order A-1015."),
    _said(3, "Thanks get no reply", "Great, thank you!"),
)


def stand_in() -> StandInModel:
    # Slow enough for the progress to be seen.
    model = StandInModel(latency=0.3)
    model.plan("A-1002", Mistake.WRONG_AMOUNT)
    model.plan("A-1013", Mistake.WRONG_CURRENCY, Mistake.WRONG_ARRIVAL, Mistake.WRONG_AMOUNT)
    return model


def stocked_shop() -> SampleShop:
    shop = SampleShop()
    unusual = {
        "A-1001": ("th", 70),
        "A-1004": ("zh-CN", 0),
        "A-1005": ("ru", 0),
        "A-1007": ("en", 10),
        "A-1010": ("goods", 0),
        "A-1011": ("th", 0),
        "A-1012": ("zh-CN", 0),
        "A-1013": ("ru", 0),
        "A-2005": ("en", 45),
    }
    for number in (*range(1001, 1015), *range(2001, 2006)):
        shop.add(*sample_order(f"A-{number}", *unusual.get(f"A-{number}", ("en", 0))))
    second, delivery = sample_order("A-1015", "en", 0)
    shop.add(
        second | {"customer_id": _REGULAR, "items": second["items"][1:], "total_paid": "11.50"}, delivery
    )
    shop.add_refund("A-1006", "4.25", id="re_by_hand")
    shop.add_refund("A-1012", "10.00", id="re_at_the_counter")
    shop.fail("refund", LoseReply(), order_id="A-1003")
    shop.fail("refund", Status(503), times=2, order_id="A-1004")
    return shop


def sample_order(order_id: str, menu: str, minutes_late: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """An order of one of everything on the menu, and its delivery, as the shop reports them."""
    currency, fee, dishes = _MENUS[menu]
    promised = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=2)
    order = {
        "id": order_id,
        "customer_id": f"c-{order_id[2:]}",
        "status": "delivered",
        "currency": currency,
        "locale": "en" if menu == "goods" else menu,
        "placed_at": (promised - timedelta(minutes=40)).isoformat(),
        "payment": {"method": "wallet" if currency == "CNY" else "card"},
        "items": [
            {"id": id_, "name": name, "quantity": 1, "unit_price": price} for id_, name, price in dishes
        ],
        "delivery_fee": fee,
        "total_paid": str(sum((Decimal(price) for _, _, price in dishes), Decimal(fee))),
        "refunds": [],
    }
    delivered = promised + timedelta(minutes=minutes_late)
    return order, {
        "status": "delivered",
        "promised_at": promised.isoformat(),
        "delivered_at": delivered.isoformat(),
    }
