"""The right way to write a sum, a stretch of time, a date or a list in a locale."""

import copy
import re
import unicodedata
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction

from babel.dates import format_date, format_time, get_datetime_format
from babel.lists import format_list
from babel.numbers import format_decimal, format_percent, get_group_symbol
from babel.units import format_unit

from makegood.domain.money import decimals
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.quantities import read_quantities

_CODE_TOUCHES_DIGIT = re.compile(r"(?<=[A-Z]{3})(?=\d)")
_HOUR, _DAY = 60, 24 * 60
_LEFT_TO_RIGHT, _AS_IT_STARTS, _END_ISOLATE = "\u2066", "\u2068", "\u2069"


def amount_phrase(amount: Decimal, currency: str, lexicon: Lexicon) -> str:
    """The locale's own way if it reads back as this very sum, and else the number with the ISO code."""
    locale, places = lexicon.profile.locale, decimals(currency)
    # Babel takes the two apostrophes of a Swiss million for quotation marks, and drops them.
    grouped = amount < 1_000_000 or get_group_symbol(locale) != "'"
    shape = "#,##0." + "0" * places if places else "#,##0"
    number = format_decimal(amount, shape, locale=locale, group_separator=grouped)
    if own := lexicon.language.money.formats.get(currency):
        phrase = own.translate(lexicon.to_own_script).format(number=number)
    else:
        pattern = copy.copy(locale.currency_formats["standard"])
        pattern.frac_prec = (places, places)  # ISO's decimals, which are not always Babel's.
        phrase = pattern.apply(
            amount, locale, currency=currency, currency_digits=False, group_separator=grouped
        )
        phrase = _CODE_TOUCHES_DIGIT.sub(" ", phrase)
    phrase, number = _plain_spaces(phrase), _plain_spaces(number)
    read = read_quantities(lexicon.page(phrase), lexicon)
    meant = [(each.value, currency in lexicon.currencies.read_as(each.currencies)) for each in read]
    return phrase if meant == [(Fraction(amount), True)] else f"{number} {currency}"


def arrival_phrase(days: tuple[int, int], lexicon: Lexicon) -> str | None:
    """None when the language has no templates to take the words from."""
    templates = lexicon.language.templates
    if templates is None:
        return None
    if days == (0, 0):
        return templates.at_once.translate(lexicon.to_own_script)
    forms = {str(plural): form for plural, form in templates.days.items()}
    form = forms.get(lexicon.profile.locale.plural_form(days[1]), forms["other"])
    return form.translate(lexicon.to_own_script).format(days=day_figures(days))


def day_figures(days: tuple[int, int]) -> str:
    soonest, latest = days
    return str(latest) if soonest in (0, latest) else f"{soonest}-{latest}"


def span_phrase(minutes: int, lexicon: Lexicon) -> str:
    """Exact, in the largest units that keep it easy to read: 90 minutes; 2 hours, 5 minutes; 14 days."""
    days = minutes // _DAY if minutes >= 2 * _DAY else 0
    hours = (minutes - days * _DAY) // _HOUR if minutes >= 2 * _HOUR else 0
    counts = {"day": days, "hour": hours, "minute": minutes - days * _DAY - hours * _HOUR}
    locale = lexicon.profile.locale
    parts = [format_unit(n, f"duration-{unit}", "long", locale=locale) for unit, n in counts.items() if n]
    phrase = format_list(parts or [format_unit(0, "duration-minute", locale=locale)], "unit", locale)
    return _plain_spaces(phrase).replace(" ", "" if locale.language == "ja" else " ")


def delay_phrase(minutes: int, lexicon: Lexicon) -> str:
    """A long delay is counted in full days."""
    return span_phrase(minutes - minutes % _DAY if minutes >= 2 * _DAY else minutes, lexicon)


def when_phrase(when: date, lexicon: Lexicon) -> str:
    """A time is the shop's local time. UTC is named, since it may only mean that no zone was set."""
    locale = lexicon.profile.locale
    if not isinstance(when, datetime):
        return _plain_spaces(format_date(when, "long", locale))
    clock = format_time(when.time(), "short", locale=locale) + ("" if when.utcoffset() else " UTC")
    layout = str(get_datetime_format("long", locale)).replace("'", "")
    if lexicon.spaces and layout in ("{0} {1}", "{1} {0}"):
        layout = "{1}, {0}"  # Or the hour would run into the day or the year.
    return _plain_spaces(layout.format(clock, format_date(when.date(), "long", locale)))


def percent_phrase(percent: Decimal, lexicon: Lexicon) -> str:
    share = (percent / 100).normalize()
    return _plain_spaces(format_percent(share, locale=lexicon.profile.locale, decimal_quantization=False))


def list_phrase(parts: Sequence[str], lexicon: Lexicon) -> str:
    return format_list(parts, locale=lexicon.profile.locale)


def isolated(text: str, lexicon: Lexicon, *, is_id: bool = False) -> str:
    """Keeps a value in one piece where writing runs both ways, so that "A-1002" never shows as "1002-A"."""
    right_to_left = any(unicodedata.bidirectional(char) in ("R", "AL") for char in text)
    if not (right_to_left or lexicon.profile.locale.character_order == "right-to-left"):
        return text
    return f"{_LEFT_TO_RIGHT if is_id and not right_to_left else _AS_IT_STARTS}{text}{_END_ISOLATE}"


def _plain_spaces(text: str) -> str:
    """A model copies those faithfully, and any channel can carry them."""
    return re.sub("[\u00a0\u202f]", " ", text)
