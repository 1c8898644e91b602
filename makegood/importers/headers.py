"""Finds a table's header row, and the job field that each column stands for."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice

from makegood.domain.currency_marks import meanings
from makegood.domain.errors import InvalidInput
from makegood.importers.cells import Cell, GridRow, quote
from makegood.importers.exports import recognise

# What `--column` says: a field or `NOTE`, by the key of its header.
Named = Mapping[str, str]

NOTE = "note"
MOST_TITLE_ROWS = 50
_LONGEST_HEADER = 200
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
    header = header[:_LONGEST_HEADER].replace("№", "#")
    text = unicodedata.normalize("NFKC", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))
    return re.sub(r"[\s\u200b\ufeff_.,:;*?!'’\"()\[\]/-]+", " ", text.casefold().replace("#", " # ")).split()


@lru_cache(maxsize=1024)
def key_of(header: str) -> str:
    """The header without its case, spaces and punctuation."""
    return "".join(_words(header))


_FIELDS = {key_of(name): field for field, names in _SPELLINGS.items() for name in names.split(", ")}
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
_COUNTS = re.compile(
    r"\b(qty|qnty|qt[eé]|quant\w*|units?|pcs?|pieces?|count|cnt|how many|(no|nr|num|number|#) (of|items)"
    r"|returned|returns|missing|damaged|broken|short|affected|claimed|anzahl|stück\w*|stk|nombre|unités"
    r"|unidades|uds|piezas|шт\w*|кол)\b|^(n|num|number)$|件数|个数|數量|数量|ชิ้น|จํานวน|menge|cantidad|количеств"
)
_NO_COUNT = re.compile(r"\b(price|weight|days|hours|stock|ordered|purchased|sold|shipped|id)\b")


@lru_cache(maxsize=1024)
def field_of(header: str) -> tuple[str | None, str | None]:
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


def currency_in(header: str) -> str | None:
    """The currency at the end of a header like "Payout (EUR)"."""
    found = re.search(r"\(([^()]+)\)$|\b([A-Z]{3})$|([^\w\s])$", header)
    return mark if found and meanings(mark := found[1] or found[2] or found[3]) else None


def read_named(options: Iterable[str]) -> Named:
    """From the values of `--column`."""
    named: dict[str, str] = {}
    problems = []
    for given in options:
        name, _, header = given.partition("=")
        field, key = NOTE if key_of(name) in _OWN_WORDS[:2] else field_of(name)[0], key_of(header)
        if not (field and key):
            fields = ", ".join([*_SPELLINGS, NOTE])
            problems.append(f"--column: write {quote(given)} as FIELD=HEADER, with one of {fields}")
        elif named.get(key) != field and (key in named or (field != NOTE and field in named.values())):
            problems.append(f"--column: {quote(given)} names a field or a header a second time")
        else:
            named[key] = field
    if problems:
        raise InvalidInput(*problems)
    return named


def _fields_in(cells: Sequence[Cell], named: Named) -> set[str]:
    texts = [text for cell in cells if 0 < len(text := str(cell)) <= _LONGEST_HEADER]
    fields = {field for text in texts if (field := named.get(key_of(text)) or field_of(text)[0])}
    export = recognise([key_of(text) for text in texts])
    return fields | {export.name, "order_id"} if export else fields


def likeness(cells: Sequence[Cell], named: Named) -> int:
    """How many job fields the cells name. An export's header counts for two at least."""
    return len(_fields_in(cells, named))


def find_header(lines: Iterable[GridRow], named: Named) -> GridRow | None:
    """The first row that names two fields. Failing that, the widest that names the order or customer."""
    alone = None
    for line in islice(lines, MOST_TITLE_ROWS):
        if len(fields := _fields_in(line.cells, named)) > 1:
            return line
        if fields & {"order_id", "customer_id"}:
            # "Orders" alone may be a title, with the header still to come.
            wider = alone is None or sum(map(bool, line.cells)) > sum(map(bool, alone.cells))
            alone = line if wider else alone
    return alone


def might_count(header: str) -> bool:
    """Whether a number under this header could be how many units are claimed."""
    words = _words(header)
    spaced = " ".join(words)
    if not words or words[0] in _OWN_WORDS or _DESCRIBES.search(spaced) or _NO_COUNT.search(spaced):
        return False
    return _COUNTS.search(spaced) is not None


def might_be(header: str, fields: Collection[str]) -> str | None:
    """The field that a header may be a slip for, in a table that has these fields."""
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
