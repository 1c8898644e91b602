"""Finds a table's header row, and the job field that each column stands for."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice

from makegood.domain.currency_marks import meanings
from makegood.domain.errors import InvalidInput
from makegood.importers.cells import Cell, GridRow, column_letter, quote

MOST_TITLE_ROWS = 50
_NUMBER_WORDS = ("id", "no", "nr", "num", "number", "#", "ref", "reference", "code")


def _numbered(*things: str) -> str:
    return ", ".join(f"{thing} {word}" for thing in things for word in _NUMBER_WORDS)


_SPELLINGS = {
    "id": "id, job id, job no, job number, job",
    "order_id": f"{_numbered('order')}, order, orders, order ids, bestellnummer, numéro de commande, "
    "número de pedido, заказ, номер заказа, # заказа, id заказа, หมายเลขคำสั่งซื้อ, เลขที่คำสั่งซื้อ, "
    "เลขคำสั่งซื้อ, รหัสคำสั่งซื้อ, 订单号, 订单编号",
    "customer_id": f"{_numbered('customer', 'cust', 'client')}, kundennummer, id клиента, รหัสลูกค้า, 客户编号",
    "message": "message, customer message, customer's message, complaint, nachricht, mensaje, сообщение, "
    "ข้อความ, 留言, 消息",
    "reason": "reason, refund reason, reason code, grund, motif, motivo, причина, เหตุผล, 原因, 退款原因",
    "items": f"{_numbered('item', 'product')}, items, item, item ids, sku, skus, artikel, товар, товары, "
    "สินค้า, 商品",
    "quantity": "quantity, qty, item quantity, item qty, units, menge, quantité, cantidad, количество, "
    "кол-во, 数量",
    "amount": "amount, amt, refund amount, refund amt, amount to refund, goodwill amount, betrag, montant, "
    "importe, сумма, сумма возврата, จำนวนเงิน, 金额, 退款金额",
    "currency": "currency, currency code, ccy, curr, währung, devise, moneda, валюта, สกุลเงิน, 币种, 货币",
    "refund_id": _numbered("refund"),
    "locale": "locale, language, lang, language code, sprache, langue, idioma, язык, ภาษา, 语言",
    "cost_cap_usd": "cost cap usd, cost cap, cost cap $",
    "dry_run": "dry run",
    "ticket_url": "ticket url, ticket link",
    "metadata": "metadata",
}


def _words(header: str) -> list[str]:
    text = unicodedata.normalize("NFKC", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header.replace("№", "#")))
    return re.sub(r"[\s\u200b\ufeff_.,:;*?!'’\"()\[\]/-]+", " ", text.casefold().replace("#", " # ")).split()


_FIELDS = {"".join(_words(name)): field for field, names in _SPELLINGS.items() for name in names.split(", ")}
# Leaving any of these out would change what is paid, or to whom.
_WEIGHTY = [
    key for key, field in _FIELDS.items() if field not in ("message", "locale", "ticket_url", "metadata")
]
_MONEY = re.compile(
    r"\b(amounts?|amt|sum|total|value|refunds?|refunded|credit|compensation|goodwill|payout|pay|cents|money"
    r"|currency|cost|cap)\b|сумм|金额|เงิน|ยอด|betrag"
)
# Words that make a column a description of the order or of the row, and no instruction to pay.
_DESCRIBES = re.compile(
    r"\b(date|time|at|on|by|status|type|method|name|email|phone|notes?|comments?|minutes|paid|tax|fee)\b"
    r"|^order (total|value|amount|currency)\b"
)
_OWN_WORDS = ("note", "notes", "meta", "metadata")
# Headers that may or may not mean the field, unless another column already does.
_UNSURE = {"customer": "customer_id", "client": "customer_id", "userid": "customer_id", "count": "quantity"}
_UNSURE |= {"จํานวน": "quantity", "price": "amount", "product": "items", "products": "items"}
_UNSURE |= dict.fromkeys(("test", "testrun", "testonly", "dry", "preview", "simulate"), "dry_run")
# Spelled much like a field, and no slip for one.
_HARMLESS = {"account", "ordered", "season", "count", "current", "courier", "orderer", "itemname", "userid"}


@lru_cache(maxsize=1024)
def _field(header: str) -> tuple[str | None, str | None]:
    """The header's field, and the currency mark of one like "Amount (EUR)"."""
    if len(header) > 60:
        return None, None
    words = _words(header)
    if field := _FIELDS.get("".join(words)):
        return field, None
    for name, mark in [(words[:-1], words[-1]), (words[1:], words[0])] if words else ():
        if _FIELDS.get("".join(name).removesuffix("in")) == "amount" and meanings(mark):
            return "amount", mark.upper() if meanings(mark.upper()) else mark
    return None, None


def likeness(cells: Sequence[Cell]) -> int:
    """How many job fields the cells name."""
    return len({_field(str(cell))[0] for cell in cells} - {None})


def find_header(lines: Iterable[GridRow]) -> GridRow | None:
    """The first row that names two fields. Failing that, the widest that names the order or customer."""
    alone = None
    for line in islice(lines, MOST_TITLE_ROWS):
        if likeness(line.cells) > 1:
            return line
        if any(_field(str(cell))[0] in ("order_id", "customer_id") for cell in line.cells):
            # "Orders" alone may be a title, with the header still to come.
            wider = alone is None or sum(map(bool, line.cells)) > sum(map(bool, alone.cells))
            alone = line if wider else alone
    return alone


@dataclass(frozen=True)
class Columns:
    """`names` are the headers as spelled; `fields` and `others` say where each column is."""

    names: list[str]
    fields: dict[str, int]
    others: dict[int, str]
    currency_mark: str | None

    def label(self, field: str) -> str:
        return f"column {quote(self.names[self.fields[field]])}" if field in self.fields else field

    def has_header(self, index: int) -> bool:
        return index < len(self.names) and bool(self.names[index])

    def repeated_by(self, cells: Sequence[Cell]) -> bool:
        found = {_field(str(cell)): index for index, cell in enumerate(cells) if _field(str(cell))[0]}
        return found == {_field(self.names[index]): index for index in self.fields.values()}


def read_header(line: GridRow) -> Columns:
    names = [" ".join(str(cell).split()) for cell in line.cells]
    fields: dict[str, int] = {}
    others: dict[int, str] = {}
    currency_mark = None
    for index, name in enumerate(names):
        field, mark = _field(name)
        currency_mark = mark or currency_mark
        if field in fields:
            first = fields[field]
            raise InvalidInput(
                f"row {line.number}: columns {column_letter(first)} {quote(names[first])} and "
                f"{column_letter(index)} {quote(name)} both stand for {field}; remove or rename one"
            )
        if field:
            fields[field] = index
        elif name:
            others[index] = f"{name} ({column_letter(index)})" if name in others.values() else name
    for index in others:
        if meant := _might_be(names[index], fields):
            raise InvalidInput(
                f"row {line.number}: column {quote(names[index])} might be meant as {meant}; name it "
                f'"{meant}" if it is, or else put "note" before its name'
            )
    if not fields.keys() & {"order_id", "customer_id"}:
        raise InvalidInput(f'row {line.number}: no column is the order; head one "Order ID" or "Customer ID"')
    return Columns(names, fields, others, currency_mark)


def _might_be(header: str, fields: dict[str, int]) -> str | None:
    words = _words(header)
    key, spaced = "".join(words), " ".join(words)
    if not words or words[0] in _OWN_WORDS:
        return None
    if key in _UNSURE and _UNSURE[key] not in fields:
        return _UNSURE[key]
    if key in _UNSURE or key in _HARMLESS or _DESCRIBES.search(spaced):
        return None
    for near in get_close_matches(key, _WEIGHTY, 1, 0.8):
        if abs(len(near) - len(key)) <= 2:
            return _FIELDS[near]
    for thing in ("order", "customer", "refund", "job"):
        if thing in words and any(word in words for word in _NUMBER_WORDS):
            return "id" if thing == "job" else f"{thing}_id"
    if "dryrun" in key:
        return "dry_run"
    if {"qty", "quantity"} & set(words) and "quantity" not in fields:
        return "quantity"
    if "reason" in words:
        return None if "reason" in fields else "reason"
    if money := _MONEY.search(spaced):
        return {"currency": "currency", "cap": "cost_cap_usd", "cost": "cost_cap_usd"}.get(money[0], "amount")
    return None
