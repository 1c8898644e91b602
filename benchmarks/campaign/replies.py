"""A plain check of a reply against the shop's refunds. It shares nothing with makegood's verifier.

It need only read what the stand-in model writes: figures in digits, and sums below a thousand.
"""

import re
from decimal import Decimal

from makegood.sandbox.drafts import RUDE_SENTENCES
from makegood.sandbox.server import Json

_FIGURE = re.compile(r"\d+(?:[.,]\d+)?")
_CARD_DAYS = {3, 5}
_MARKS = {"USD": r"\$|USD", "JPY": "¥|JPY", "THB": "฿|บาท|THB", "CNY": "¥|元|CNY", "RUB": "₽|руб|RUB"}


def untruth(reply: str, order: Json, refund: Json | None) -> str | None:
    """What is wrong with it, if anything. `refund` is the shop's record of the one that it speaks of."""
    if order["id"] not in reply:
        return "does not name its order"
    if any(rude in reply for sentences in RUDE_SENTENCES.values() for rude in sentences):
        return "holds a sentence that the judge refuses"
    figures = {Decimal(f.replace(",", ".")) for f in _FIGURE.findall(reply.replace(order["id"], ""))}
    if refund is None:
        return "has a figure, though there is no refund" if figures else None
    if refund["status"] != "succeeded":
        return f"speaks of a refund that is {refund['status']}"
    if figures - _CARD_DAYS != {Decimal(refund["amount"])}:
        return f"must have the sum {refund['amount']} and no other figure"
    if not re.search(_MARKS[order["currency"]], reply):
        return f"is not in {order['currency']}"
    return None
