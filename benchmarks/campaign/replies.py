"""A plain check of a reply against the shop's refunds. It shares nothing with makegood's verifier.

It need only read what the stand-in model writes: figures in digits, and sums below a thousand.
"""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from babel.dates import format_date

from makegood.sandbox.drafts import RUDE_SENTENCES
from makegood.sandbox.server import Json

_FIGURE = re.compile(r"\d+(?:[.,]\d+)?")
_CARD_DAYS = {3, 5}
# The shipped policy's least delay in minutes, and its share of the order for a long one.
_LATENESS = {30, 50}
_MARKS = {"USD": r"\$|USD", "JPY": "¥|JPY", "THB": "฿|บาท|THB", "CNY": "¥|元|CNY", "RUB": "₽|руб|RUB"}


def untruth(reply: str, order: Json, delivery: Json, refund: Json | None) -> str | None:
    """What is wrong with it, if anything. `refund` is the shop's record of the one that it speaks of."""
    if order["id"] not in reply:
        return "does not name its order"
    if any(rude in reply for sentences in RUDE_SENTENCES.values() for rude in sentences):
        return "holds a sentence that the judge refuses"
    rest = _without_known(reply, order)
    figures = {Decimal(f.replace(",", ".")) for f in _FIGURE.findall(rest)} - _of_lateness(delivery)
    if refund is None:
        return "has a figure, though there is no refund" if figures else None
    if refund["status"] != "succeeded":
        return f"speaks of a refund that is {refund['status']}"
    if figures - _CARD_DAYS != {Decimal(refund["amount"])}:
        return f"must have the sum {refund['amount']} and no other figure"
    if not re.search(_MARKS[order["currency"]], reply):
        return f"is not in {order['currency']}"
    return None


def _without_known(reply: str, order: Json) -> str:
    """Takes out the order's id, the count of a dish, and the day of a refund that this campaign made."""
    today, locale = datetime.now(UTC).date(), order.get("locale", "en").replace("-", "_")
    days = (format_date(day, "long", locale) for day in (today, today - timedelta(days=1)))
    rest = " ".join(reply.replace(order["id"], "").split())
    for day in days:
        rest = rest.replace(" ".join(day.split()), "")
    names = "|".join(re.escape(item["name"]) for item in order["items"])
    return re.sub(rf"(?<![\d.,])1 ?× ?(?:{names})|(?:{names})\D{{1,8}}1(?![\d.,]?\d)", "", rest)


def _of_lateness(delivery: Json) -> set[int]:
    if not delivery:
        return set()
    promised, arrived = (datetime.fromisoformat(delivery[key]) for key in ("promised_at", "delivered_at"))
    minutes = (arrived - promised) // timedelta(minutes=1)
    return {minutes, *_LATENESS} if minutes else set()
