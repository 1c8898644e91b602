"""Reads the symbols, codes and names that stand beside a number and make it a sum."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from babel import Locale
from babel.core import get_global
from babel.numbers import get_currency_name

from makegood.domain.money import currency_codes
from makegood.messages.language import Language
from makegood.messages.locales import Profile
from makegood.messages.parsing.page import Page, Span, fold
from makegood.messages.parsing.patterns import Table

Codes = frozenset[str]

# Symbols used at home, which Babel only gives for the home locale.
_HOME_SYMBOLS = {
    "$": "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP UYU DOP BBD BMD BND BSD BZD FJD GYD JMD NAD TTD XCD",
    "£": "GBP EGP FKP GIP LBP SHP SSP SYP",
    "¥": "JPY CNY",
    "kr": "SEK NOK DKK ISK",
    "kr.": "SEK NOK DKK ISK",
    "Rs": "INR PKR LKR NPR MUR",
    "Rs.": "INR PKR LKR NPR MUR",
    "元": "CNY TWD HKD MOP",
}
_OWN_SYMBOLS = (
    "USD:US$ CAD:C$ AUD:AU$ SGD:S$ SGD:SG$ MXN:Mex$ CNY:RMB JPY:JP¥ JPY:円 KRW:원 THB:฿ RUB:₽ UAH:₴ UAH:грн "
    "TRY:₺ TRY:TL KZT:₸ NGN:₦ GEL:₾ AZN:₼ MNT:₮ LAK:₭ KHR:៛ BDT:৳ PLN:zł CZK:Kč HUF:Ft MYR:RM IDR:Rp "
    "ZAR:R CHF:Fr. KWD:KD RON:lei VND:đ"
)
# Where the reader's own currency does not use a shared mark, the mark is taken for one of these.
_BEST_KNOWN = ("USD", "GBP", "RUB")
# These codes are also words, so they count in capitals only. So do those of dead currencies: "sur".
_ALSO_WORDS = "ALL AMD BAM BAN BOB COP CUP DEM DOP GEL ILS MAD MOP MUR NAD PEN RON SIT SOS TOP TRY YER"
_SPACING = " *"
_CODE = re.compile(r"(?<![A-Za-z])[A-Z]{3}(?![A-Za-z])")


class Currencies:
    def __init__(self, profile: Profile, language: Language, spellings: Mapping[int, str]) -> None:
        self._usual = (*profile.own_currencies, *_BEST_KNOWN)
        self._spaces = language.writing.spaces
        self._names = Table(
            {name: Codes(codes) for name, codes in language.money.names.items()}, self._spaces
        )
        dead = set(currency_codes()) - _in_use()
        self._capitals_only = {code.lower() for code in (*_ALSO_WORDS.split(), *dead, "R")}
        marks: defaultdict[str, set[str]] = defaultdict(set)
        for mark, code in _marks(profile.locale):
            marks[fold(mark, spellings).strip()].add(code)
        self._marks = {mark: Codes(codes) for mark, codes in marks.items() if mark}
        self._longest = max(map(len, self._marks))
        # The lengths of the marks that start with each character, the longest first.
        self._lengths: dict[str, list[int]] = {}
        for initial, length in sorted({(mark[0], len(mark)) for mark in self._marks}, reverse=True):
            self._lengths.setdefault(initial, []).append(length)

    def after(self, page: Page, end: int) -> tuple[int, Codes] | None:
        """The end and the possible meanings of a mark that follows a number."""
        if page.text.startswith((",-", ".-"), end):  # "18,- €" is a round sum.
            end += 2
        start = end
        while start < min(end + 3, len(page.text)) and page.text[start] in _SPACING + "(":
            start += 1
        return self._at(page, start)

    def before(self, page: Page, start: int, floor: int) -> tuple[int, Codes] | None:
        """The start and the possible meanings of a mark that precedes a number, no earlier than `floor`."""
        end = start
        while end > max(floor, start - 3) and page.text[end - 1] in _SPACING:
            end -= 1
        for first in range(max(floor, end - 8), end):
            if page.text[first:end] in self._marks and (codes := self._mark(page, first, end)):
                return first, codes
        return None

    def strays(self, page: Page) -> Iterator[tuple[Span, Codes]]:
        """Currencies that are named away from any number."""
        for hit in _CODE.finditer(page.cased):
            if hit[0] in currency_codes() and hit[0] not in _ALSO_WORDS:
                yield hit.span(), Codes([hit[0]])
        for (start, end), codes in self._names.all(page.text):
            # The full name, if there is one: "Canadian dollars" rather than "dollars".
            for first in range(max(end - self._longest, 0), start):
                if page.text[first:end] in self._marks and (full := self._mark(page, first, end)):
                    start, codes = first, full
                    break
            if end - start > 1:  # One character alone, as in 元旦, is mostly part of another word.
                yield (start, end), codes

    def read_as(self, codes: Codes) -> Codes:
        """What this locale's reader takes a shared mark for."""
        return next((Codes([code]) for code in self._usual if code in codes), codes)

    def _at(self, page: Page, start: int) -> tuple[int, Codes] | None:
        named = self._names.at(page.text, start)
        shortest = named[0] if named else start
        for length in self._lengths.get(page.text[start : start + 1], ()):
            end = start + length
            fits = shortest < end <= len(page.text) and page.text[start:end] in self._marks
            if fits and (codes := self._mark(page, start, end)):
                return end, codes
        if named:
            return named[0], named[1] | self._marks.get(page.text[start : named[0]], Codes())
        return None

    def _mark(self, page: Page, start: int, end: int) -> Codes | None:
        mark = page.text[start:end]
        if mark in self._capitals_only and not page.cased[start:end].isupper():
            return None
        for inner, outer in (
            (mark[0], page.text[max(start - 1, 0) : start]),
            (mark[-1], page.text[end : end + 1]),
        ):
            if inner.isalpha() and outer.isalpha() and (self._spaces or (inner + outer).isascii()):
                return None
        return self._marks[mark]


def _in_use() -> set[str]:
    territories = get_global("territory_currencies").values()
    return {code for history in territories for code, _, ended, tender in history if tender and not ended}


def _marks(locale: Locale) -> Iterator[tuple[str, str]]:
    english = Locale("en")
    # Names of dead currencies and of metals only mislead: in Thai, silver is the word for money.
    in_use = _in_use()
    for code in currency_codes():
        yield code, code
    for code in in_use:
        for count in (None, 1, 2, 5):
            yield get_currency_name(code, count, locale), code
    for source in (english, locale):
        for code, symbol in source.currency_symbols.items():
            if code in in_use:
                yield symbol, code
                yield symbol.rstrip(".\u200f"), code  # People leave out the last stop of "ر.س.".
    for symbol, codes in _HOME_SYMBOLS.items():
        for code in codes.split():
            yield symbol, code
    for entry in _OWN_SYMBOLS.split():
        code, symbol = entry.split(":")
        yield symbol, code
