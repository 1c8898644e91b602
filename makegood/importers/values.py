"""Ids, items and the other plain fields, read from a cell. A ValueError says the cause and the fix."""

import json
import re
import unicodedata
from collections import Counter
from functools import lru_cache

from makegood.importers.amounts import split_format
from makegood.importers.cells import Cell, Number, quote, trim

PLACEHOLDERS = frozenset({"-", "--", "–", "—", "n/a", "na", "null", "none", "nan", "\\n", "(blank)"})
ERROR = re.compile(r"#(N/A|N/D|NV|Н/Д|NAME\?|[A-ZА-Я/0]{3,8}!|#{2,})|Err:5\d\d")
KEPT_DIGITS = 15
_LONGEST_ITEM = 250

_RETYPE = "format the column as text and paste the ids again"
_AS_TEXT = re.compile(r'="([^"]*)"|\'([0-9]+)')
_MONTH = (
    "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mrz|Mär|Mai|Okt|Dez"
    r"|янв|фев|мар|апр|май|июн|июл|авг|сен|окт|ноя|дек|[ก-๎]{1,3}\.[ก-ฮ]\.)"
)
_YEAR = r"(?:19|20|25)\d\d"
_DAMAGE = re.compile(
    r"(?P<exponent>\d(?:[.,]\d+)?[Ee]\+\d+|\d[.,]\d+[Ee]-?\d+)"
    rf"|(?P<date>(?:\d\d?[-. ]+{_MONTH}(?:[-. ]+\d\d(?:\d\d)?)?|{_MONTH}[-. ]\d\d|\d\d?月\d\d?日"
    rf"|[0-3]?\d[-/.][0-3]?\d[-/.]{_YEAR}"
    rf"|[0-3]?\d/[0-3]?\d/\d\d|{_YEAR}[-/][01]?\d[-/][0-3]?\d)(?:[ T][\d:]+)?)"
    r"|(?P<number>\d+[.,]00?|[1-9]\d{0,2}(?:[,\xa0\u202f]\d{3})+(?:\.00)?)"
    r"|(?P<formula>=.+)"
)
_DAMAGED = {
    "exponent": "was turned into a rounded number, and digits may be lost",
    "date": "looks like an id that was turned into a date",
    "number": "looks like an id that was formatted as a number",
    "formula": "is a formula and not its result",
}

_ITEM_SEPARATOR = re.compile(r"[;,|\n，；、]")
_ITEM_THEN_COUNT = re.compile(r"(.*?\S)(?:\s+[xXхХ]|\s*[×*])\s*(\d+)|(.*?\S)\s+\([xX×]?(\d+)\)")
_COUNT_THEN_ITEM = re.compile(r"(\d+)\s*(?:[xXхХ]\s+|[×*]\s*)(.+)")
_STRAY_COUNT = re.compile(r"^[\d.]+\s|\s[xX×*]?\s*-?[\d.]+$|\s[xX×*]$|^[xX×*]\s*\d+\s")
_NUMBERED_NAME = re.compile(r"(?!.*(?:\s[xXхХ]|[×*])\s*-?\d)[^\W\d][^;,|\n，；、]*\s\d+(?:\.\d+)?")
_SIZE = re.compile(r"[^;,|\n，；、]*\b(\d{1,4}) [xX×] (\d{1,4})")
_COUNT = re.compile(r"[xX×]?\s*(\d{1,3})(?:[.,]00?)?(?:\s*[^\W\d]+\.?)?")
_YES = "yes y true t 1 x on ✓ ja wahr oui vrai sí да истина ใช่ 是"
_NO = "no n false f 0 off nein falsch non faux нет ложь ไม่ ไม่ใช่ 否"
_ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_REASONS = {
    "canceled": "cancelled",
    "good_will": "goodwill",
    "missing_item": "missing_items",
    "wrong_item": "wrong_items",
}


def read_id(cell: str | Number, long_ids_intact: bool = False) -> str:
    """`long_ids_intact` says that the column has kept digits past the fifteenth elsewhere."""
    if isinstance(cell, Number):
        return _id_from_number(cell)
    if guarded := _AS_TEXT.fullmatch(cell):
        return guarded[1] or guarded[2] or ""
    if damage := _DAMAGE.fullmatch(cell):
        raise ValueError(f"{quote(cell)} {_DAMAGED[str(damage.lastgroup)]}; {_RETYPE}")
    if len(cell) > KEPT_DIGITS and cell.isdigit() and not long_ids_intact and not is_long_and_intact(cell):
        raise ValueError(f"{quote(cell)} ends in zeros where a spreadsheet drops digits; {_RETYPE}")
    return cell


def is_long_and_intact(text: str) -> bool:
    return text.isdigit() and (text[0] == "0" or bool(text[KEPT_DIGITS:].strip("0")))


def _id_from_number(cell: Number) -> str:
    pattern, words = split_format(cell.format)
    if cell.value >= 10**KEPT_DIGITS:
        raise ValueError(
            f"is a number of more than {KEPT_DIGITS} digits, so its last ones are lost; {_RETYPE}"
        )
    if "E" in pattern.upper():
        raise ValueError(f"is shown as {cell.value:.2E}, and digits may be lost; {_RETYPE}")
    if cell.value < 0 or cell.value != int(cell.value):
        raise ValueError(f"{quote(cell)} was turned into a number; {_RETYPE}")
    if words or "%" in pattern or "/" in pattern:
        raise ValueError(f"holds {cell.value:f} but is shown as {quote(cell.format)}; {_RETYPE}")
    return str(int(cell.value)).zfill(pattern.partition(".")[0].count("0"))


def read_quantity(cell: str | Number) -> int:
    # Three decimals are left out: 1.000 may be a thousand.
    whole = re.fullmatch(r"[xX×]?\s*(\d{1,7})(?:[.,]00?)?", str(cell))
    if not whole or not int(whole[1]):
        raise ValueError(f"{quote(cell)} is not a quantity; write a whole number from 1")
    return int(whole[1])


def count_in(cell: Cell) -> int | None:
    """The number in a cell like "3" or "3 pcs"."""
    found = _COUNT.fullmatch(str(cell))
    return int(found[1]) if found else None


def has_size(cell: Cell) -> bool:
    """Whether it ends like "Poster 12 x 18". The 2 of "BOOT 42 x 2" is too small beside 42 to be a side."""
    found = len(str(cell)) <= _LONGEST_ITEM and _SIZE.fullmatch(str(cell))
    return bool(found and int(found[2]) >= max(4, int(found[1]) // 2))


def read_code(cell: str | Number, quantity: int | None, long_ids_intact: bool) -> list[tuple[str, int]]:
    """As `read_items`, for a cell that is likely to hold one item's code, such as "BOOT 42"."""
    text = str(cell)
    if quantity is None and has_size(cell):
        return [(text, 1)]
    try:
        return read_items(cell, quantity, long_ids_intact)
    except ValueError:
        if len(text) > _LONGEST_ITEM or not (has_size(cell) or _NUMBERED_NAME.fullmatch(text)):
            raise
        return [(read_id(cell), quantity or 1)]


@lru_cache(maxsize=1024)
def read_items(cell: str | Number, quantity: int | None, long_ids_intact: bool) -> list[tuple[str, int]]:
    """Ids and quantities, sorted and added up, so that the same items in any order make the same job."""
    listed: list[tuple[str, int | None]]
    if isinstance(cell, Number) or _AS_TEXT.fullmatch(cell) or _DAMAGE.fullmatch(cell):
        listed = [(read_id(cell), None)]
    elif cell.startswith("["):
        listed = _items_from_json(cell)
    elif re.search(r"[xX×*]\s*\d+,\d+\s*(;|$)", cell):
        raise ValueError(f'{quote(cell)} is unclear; use whole quantities, and ";" between items')
    else:
        parts = filter(None, map(trim, _ITEM_SEPARATOR.split(cell)))
        listed = [(read_id(name, long_ids_intact), count) for name, count in map(_item, parts)]
    if quantity is not None and (len(listed) != 1 or listed[0][1] not in (None, quantity)):
        raise ValueError(f"{quote(cell)} does not go with the quantity column; use one or the other")
    units: Counter[str] = Counter()
    for name, count in listed:
        units[name] += count or quantity or 1
    return sorted(units.items())


def _item(text: str) -> tuple[str, int | None]:
    if len(text) > _LONGEST_ITEM:
        raise ValueError(f'{quote(text)} is too long for an item; put ";" between items')
    after, before = _ITEM_THEN_COUNT.fullmatch(text), _COUNT_THEN_ITEM.fullmatch(text)
    name, count = text, None
    if after:
        name, count = after[1] or after[3], after[2] or after[4]
    elif before:
        name, count = before[2], before[1]
    if (
        (after and before)
        or (not count and _STRAY_COUNT.search(text))
        or re.search(r"\s[xX×*]\s*\d+\b", name)
    ):
        raise ValueError(f'{quote(text)} is unclear; write items like "pad-thai x2; tom-yum"')
    return name, read_quantity(count) if count else None


def _items_from_json(text: str) -> list[tuple[str, int | None]]:
    try:
        items = [item if isinstance(item, dict) else {"id": item} for item in json.loads(text)]
    except (ValueError, RecursionError):
        items = [{}]
    if not all(type(item.get("id")) in (str, int) and item.keys() <= {"id", "quantity"} for item in items):
        raise ValueError(f'{quote(text)} is not a list of items; write them like "pad-thai x2; tom-yum"')
    return [
        (str(item["id"]), read_quantity(str(item["quantity"])) if "quantity" in item else None)
        for item in items
    ]


def read_yes_or_no(cell: str | Number) -> bool:
    word = str(cell).casefold()
    if word not in _ANSWERS:
        raise ValueError(f"{quote(cell)} is unclear; write yes or no")
    return _ANSWERS[word]


@lru_cache(maxsize=256)
def read_reason(cell: str | Number) -> str:
    reason = re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", str(cell)).casefold().removesuffix("."))
    return _REASONS.get(reason, reason)


@lru_cache(maxsize=256)
def read_locale(cell: str | Number) -> str:
    language, *rest = re.split("[-_]", str(cell))
    return "-".join([language.lower(), *(part.title() if len(part) == 4 else part.upper() for part in rest)])
