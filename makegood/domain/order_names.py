"""Which orders a customer's words name, and which of their own they may mean."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from makegood.domain.orders import Order, plain_spelling

MOST_OFFERED = 5
# A shorter number is as likely a count or a day.
_TELLING_LENGTH = 4
# The claim window runs from delivery, and a list of orders says only when each was placed.
_DAYS_TO_DELIVER = 14
# Not part of a date, a time, a sum or an address.
_TOKEN = re.compile(
    r"(?<![A-Za-z0-9@/_-])(?<![0-9][.,:])#?[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*+(?![.,:/][0-9]|@)"
)
_ORDER_WORD = re.compile(
    r"(?:order|bestellung|bestellnummer|auftrag|commande|pedido|encomenda|pesanan|đơn hàng|заказ\w{0,2}"
    r"|订单号?|訂單號?|注文(?:番号)?|ออเดอร์|คำสั่งซื้อ|طلب\w?)"
    r"(?:\W{0,3}(?:no|nr|number|nummer|numéro|número|nomor|số|номер|رقم|เลขที่|is|ist)){0,2}\W{0,3}$",
    re.IGNORECASE,
)


def names_in(words: str, own: Sequence[Order], quoted: str | None = None) -> list[str]:
    """`quoted` is what a model took for the order's number. One name for each order, their own first."""
    text = _plain(words)
    shapes = {_shape(name) for order in own for name in (order.id, order.name)}
    found = [_plain(quoted).strip()] if quoted else []
    for match in _TOKEN.finditer(text):
        token = match[0]
        fits = _shape(token) in shapes and any(map(str.isdigit, token))
        if fits and (token.startswith("#") or token == text.strip(" \n.!")):
            found.append(token)
        elif fits and len(token) >= _TELLING_LENGTH:
            introduced = _ORDER_WORD.search(text, max(0, match.start() - 40), match.start())
            if introduced or not token.isdigit() or any(order.is_called(token) for order in own):
                found.append(token)
    ids = (next((order.id for order in own if order.is_called(name)), name) for name in found)
    return list({plain_spelling(name): name for name in ids}.values())


def recent(own: Sequence[Order], now: datetime, window_days: int) -> list[Order]:
    """An order with no date counts."""
    since = now - timedelta(days=window_days + _DAYS_TO_DELIVER)
    return [order for order in own if not order.placed_at or _aware(order.placed_at) >= since]


def _aware(when: datetime) -> datetime:
    return when if when.tzinfo else when.replace(tzinfo=UTC)


def _plain(text: str) -> str:
    wide = unicodedata.normalize("NFKC", text)
    return "".join(str(unicodedata.decimal(c)) if c.isdecimal() else c for c in wide)


def _shape(name: str) -> str:
    """A-1002 and a-987 have one shape."""
    return re.sub(r"[0-9]+", "0", name.removeprefix("#").casefold())
