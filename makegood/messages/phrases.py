"""The right way to write an amount and an arrival time in a locale."""

import copy
import re
from decimal import Decimal
from fractions import Fraction

from babel.numbers import format_decimal

from makegood.domain.money import decimals
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.quantities import read_quantities

_CODE_TOUCHES_DIGIT = re.compile(r"(?<=[A-Z]{3})(?=\d)")


def amount_phrase(amount: Decimal, currency: str, lexicon: Lexicon) -> str:
    """The locale's own way if it reads back as this very sum, and else the number with the ISO code."""
    locale, places = lexicon.profile.locale, decimals(currency)
    number = format_decimal(amount, "#,##0." + "0" * places if places else "#,##0", locale=locale)
    if own := lexicon.language.money.formats.get(currency):
        phrase = own.translate(lexicon.to_own_script).format(number=number)
    else:
        pattern = copy.copy(locale.currency_formats["standard"])
        pattern.frac_prec = (places, places)  # ISO's decimals, which are not always Babel's.
        phrase = pattern.apply(amount, locale, currency=currency, currency_digits=False)
        phrase = _CODE_TOUCHES_DIGIT.sub(" ", phrase)
    # Plain spaces, since a model copies those faithfully and any channel can carry them.
    phrase, number = (re.sub("[\u00a0\u202f]", " ", text) for text in (phrase, number))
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
