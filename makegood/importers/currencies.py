"""The currencies that a sign, a word or a code can stand for."""

import unicodedata
from functools import lru_cache

from makegood.domain.money import currency_codes

_MARKS = {
    "$ dollar dollars": "USD CAD AUD NZD SGD HKD MXN TWD ARS CLP COP UYU DOP BRL BBD BSD BZD FJD JMD TTD XCD",
    "¥": "JPY CNY",
    "元": "CNY TWD HKD",
    "kr": "SEK NOK DKK ISK",
    "rs": "INR PKR LKR NPR MUR",
    "€ euro euros": "EUR",
    "£": "GBP",
    "฿ baht บาท บ": "THB",
    "₽ руб р рублей рубля рубль": "RUB",
    "rmb cn¥ yuan 人民币": "CNY",
    "円 jp¥ yen": "JPY",
    "₩ 원": "KRW",
    "us$ $us": "USD",
    "ca$ can$": "CAD",
    "c$": "CAD NIO",
    "a$ au$": "AUD",
    "nz$": "NZD",
    "s$ sg$": "SGD",
    "hk$": "HKD",
    "mx$": "MXN",
    "nt$": "TWD",
    "r$": "BRL",
    "fr": "CHF XAF XOF XPF",
    "₹": "INR",
    "₫": "VND",
    "₱": "PHP",
    "₪": "ILS",
    "₺": "TRY",
    "₴ грн": "UAH",
    "₸": "KZT",
    "₦": "NGN",
    "zł": "PLN",
    "kč": "CZK",
    "ft": "HUF",
    "rm": "MYR",
    "rp": "IDR",
}
_MEANINGS = {mark: tuple(codes.split()) for marks, codes in _MARKS.items() for mark in marks.split()}


@lru_cache(maxsize=256)
def meanings(mark: str) -> tuple[str, ...]:
    """Empty if the mark is not a currency's."""
    mark = unicodedata.normalize("NFKC", mark).removesuffix(".")
    if len(mark) == 3 and mark.casefold() not in _MEANINGS and mark.upper() in currency_codes():
        return (mark.upper(),)
    return _MEANINGS.get(mark.casefold(), ())


def settle(marks: list[str], default: str | None) -> str:
    """The one currency that fits all of a row's marks. The default only decides what they leave open."""
    if not marks:
        if default is None:
            raise ValueError("has no currency; add a currency column, or use --currency")
        return default
    fitting = [code for code in meanings(marks[0]) if all(code in meanings(mark) for mark in marks[1:])]
    if not fitting:
        raise ValueError(f"is given both in {' and in '.join(dict.fromkeys(marks))}; make them agree")
    if len(fitting) == 1:
        return fitting[0]
    if default in fitting:
        return default
    if default:
        raise ValueError(
            f"is in {marks[0]}, which does not fit --currency {default}; give the row's currency"
        )
    raise ValueError(
        f"is in {marks[0]}, which could be {' or '.join(fitting[:2])}; "
        "add a currency column, or use --currency"
    )
