"""Finds calendar dates that hold digits."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date

from babel import Locale
from babel.numbers import get_decimal_symbol

from makegood.messages.parsing.page import Page, Span, fold
from makegood.messages.parsing.patterns import either, literals

_BUDDHIST_ERA = 543
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|er|\.?o|-?го)?"
_YEAR = r"(?:,? (?:de |[พค]\.ศ\. ?)?(?P<year>[12]\d{3})(?!\d)(?: года| г\.)?)?"
_ALONE = r"(?<![\d$€£¥])(?<!\d[.,/-])"
_IN_DIGITS = (
    re.compile(rf"{_ALONE}(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)"),
    re.compile(rf"{_ALONE}(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{{4}}|\d\d)(?!\d)"),
    re.compile(r"(?:(?P<year>\d{4}) ?[年년] ?)?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日号일]"),
    re.compile(
        r"(?:ngày )?(?<!\d)(?P<day>\d\d?) (?:tháng|thg) (?P<month>\d\d?)"
        r"(?:,? (?:năm )?(?P<year>\d{4}))?(?!\d)"
    ),
    re.compile(rf"{_ALONE}(?P<day>\d\d?)/(?P<month>\d\d?)(?![\d/])"),
)
_IN_EITHER_ORDER = (_IN_DIGITS[1], _IN_DIGITS[-1])
# "20.12." is a date only where it cannot be a sum at the end of a sentence.
_DOTTED = re.compile(rf"{_ALONE}(?P<day>\d\d?)\.(?P<month>0?[1-9]|1[0-2])\.(?!\d)")
# Each of those holds this, which is far cheaper to look for.
_SIGN_OF_A_DATE = re.compile(r"\d(?:[-.]\d\d?[-/.]|/\d| ?[月월]| th[ág])")


@dataclass(frozen=True)
class WrittenDate:
    span: Span
    year: int | None
    month: int
    day: int

    def means(self, known: date) -> bool:
        years = (None, known.year, known.year % 100, known.year + _BUDDHIST_ERA)
        return (self.month, self.day) == (known.month, known.day) and self.year in years


class DateReader:
    def __init__(self, locale: Locale, spaces: bool, spellings: Mapping[int, str]) -> None:
        names = [
            (name, number)
            for context in ("format", "stand-alone")
            for width in ("wide", "abbreviated")
            for number, name in locale.months[context][width].items()
            if not any(char.isdigit() for char in name)
        ]
        self._months = {fold(name, spellings).rstrip("."): number for name, number in names}
        self._capitalised = all(name[0].isupper() for name, _ in names)
        short = locale.date_formats["short"].pattern
        self._month_first = short.find("M") < short.find("d")
        dotted = "." in short and get_decimal_symbol(locale) == ","
        self._in_digits = (*_IN_DIGITS, _DOTTED) if dotted else _IN_DIGITS
        month = rf"(?P<name>{either(literals(self._months), spaces)})"
        self._month = re.compile(month)
        self._with_names = (
            re.compile(rf"{_ALONE}{_DAY}\.? ?(?:of |de )?{month}(?:\.(?= \d))?{_YEAR}"),
            re.compile(rf"{month}\.? {_DAY}(?![.,]?\d){_YEAR}"),
        )

    def read(self, page: Page) -> Iterator[WrittenDate]:
        shapes = self._in_digits if _SIGN_OF_A_DATE.search(page.text) else ()
        for shape in (*shapes, *(self._with_names if self._month.search(page.text) else ())):
            for hit in shape.finditer(page.text):
                name = hit.groupdict().get("name")
                if name and self._capitalised and not page.cased[hit.start("name")].isupper():
                    continue  # "may" is not May.
                day, month = int(hit["day"]), self._months[name] if name else int(hit["month"])
                if shape in _IN_EITHER_ORDER and (month > 12 or (self._month_first and day <= 12)):
                    day, month = month, day
                page = page.without([hit.span()])
                year = hit.groupdict().get("year")
                yield WrittenDate(hit.span(), int(year) if year else None, month, day)
