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
    "₫ đ vnđ": "VND",
    "₱": "PHP",
    "₪": "ILS",
    "ر.س": "SAR",
    "د.إ": "AED",
    "د.ك": "KWD",
    "ريال": "SAR QAR OMR YER",
    "₺": "TRY",
    "₴ грн": "UAH",
    "₸": "KZT",
    "₦": "NGN",
    "zł": "PLN",
    "kč": "CZK",
    "ft": "HUF",
    "lei leu": "RON MDL",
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
