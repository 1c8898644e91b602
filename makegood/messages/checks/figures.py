"""Closes the world: every percentage, count and loose digit needs a fact behind it."""

import re
from collections.abc import Iterator
from fractions import Fraction

from makegood.domain.facts import Facts
from makegood.domain.findings import Finding
from makegood.messages.checks.times import is_arrival
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.page import Page, Span, overlaps, within
from makegood.messages.parsing.quantities import Kind, Quantity

_PHONE = re.compile(r"(?<![\w-])\+?\(?\d(?:[ ().-]{0,2}\d){6,20}(?![a-z\d])")
_ID = re.compile(r"(?<![a-z0-9_])(?:#|[a-z][a-z_-]{0,20})\d[a-z0-9_]*(?:-[a-z0-9]+)*")
_TIMES = re.compile(r"x\d+")
_LIST_MARK = re.compile(r"^ *[1-9][.)](?= )", re.MULTILINE)
_OTHER_NUMERALS = re.compile("[¼-¾⅐-ↂ⑩-⑳]+")
_WORDS = re.compile(r"\d+(?:[.,]\d+)?|[^\W\d_]+")
# Smaller numbers in words are ordinary speech: "one of our couriers".
_LARGEST_IN_SPEECH = 10
_SHORTEST_STEM = 4
_LONGEST_ENDING = 2


def check_figures(
    page: Page, quantities: list[Quantity], names: list[str], facts: Facts, lexicon: Lexicon
) -> Iterator[Finding]:
    """`names` are the item names that are safe to repeat."""
    for each in quantities:
        if each.kind is Kind.PERCENT and (each.lowest is not None or each.value not in facts.percentages):
            if _share_in_a_name(page, each, names):
                continue
            known = " or ".join(f"{share:f}%" for share in facts.percentages) or None
            remedy = f"use {known} or remove it" if known else "remove it"
            yield page.finding(
                "percentage", each.span, f"is a share that the facts do not give; {remedy}", known
            )

    settled = [each.span for each in quantities if each.is_figure or is_arrival(each, facts, lexicon)]
    settled += [hit.span() for hit in _LIST_MARK.finditer(page.text)]
    loose = [each for each in quantities if not within(each.span, settled)]
    rest = page.without(settled).text
    amount = None if facts.amount is None else Fraction(facts.amount)
    taken: list[Span] = []
    for hit in _ID.finditer(rest):
        if not _TIMES.fullmatch(hit[0]) and not any(hit[0] in name.split() for name in names):
            taken.append(hit.span())
            remedy = f"the order is {facts.order_id}, so name no other" if facts.order_id else "remove it"
            yield page.finding(
                "id", hit.span(), f"is an id that the facts do not give; {remedy}", facts.order_id
            )
    for hit in _PHONE.finditer(rest):
        is_amount = any(each.span == hit.span() and each.value == amount for each in loose)
        if not is_amount and not overlaps(hit.span(), taken):
            taken.append(hit.span())
            yield page.finding(
                "phone", hit.span(), "is a phone number or id that the facts do not give; remove it"
            )
    for hit in _OTHER_NUMERALS.finditer(rest):
        yield page.finding("number", hit.span(), "is a figure that the facts do not give; remove it")

    counts = {item.quantity for item in facts.items} | {
        sum(item.quantity for item in facts.items),
        len(facts.items),
    }
    # A unit is said once: "12 minutes late, short of the 30 that a refund needs".
    units = {each.unit for each in quantities if each.kind is Kind.DURATION}
    times = {
        minutes / unit
        for minutes in (*facts.durations_minutes, facts.minutes_late)
        if minutes
        for unit in units
    }
    for each in loose:
        if overlaps(each.span, taken) or _ordinary_speech(each, facts, lexicon):
            continue
        if each.lowest is None:
            if each.kind is Kind.BARE and each.value is not None and each.value in (amount, *times):
                continue
            if (facts.items and each.value in counts) or _from_a_name(page, each, names):
                continue
        yield page.finding("number", each.span, "is a figure that the facts do not give; remove it")


def _ordinary_speech(quantity: Quantity, facts: Facts, lexicon: Lexicon) -> bool:
    number = quantity.number
    if not number.in_words:
        return False
    if quantity.value is None:
        return number.parts < 3
    if quantity.kind is Kind.COUNT and facts.items and quantity.value > 1:
        return False
    # With no spaces, a lone numeral is most often a syllable of another word.
    return quantity.value <= _LARGEST_IN_SPEECH or (not lexicon.spaces and number.parts == 1)


def _from_a_name(page: Page, quantity: Quantity, names: list[str]) -> bool:
    """True of the 12 in "your 12-inch pizza" when the item is "Pizza, 12 in"."""
    digits = page.text[quantity.number.start : quantity.number.end]
    return any(
        digits in _WORDS.findall(name) and (quantity.kind is not Kind.BARE or _by_name(page, quantity, name))
        for name in names
    )


def _share_in_a_name(page: Page, quantity: Quantity, names: list[str]) -> bool:
    """True of the share in "кефира 3,2%" when the item is "Кефир 3,2%"."""
    share = page.text[quantity.span[0] : quantity.span[1]]
    whole = re.compile(rf"(?<![\d.,]){re.escape(share)}")
    return any(whole.search(name) and _by_name(page, quantity, name) for name in names)


def _by_name(page: Page, quantity: Quantity, name: str) -> bool:
    """Whether a word of the name stands next to the number."""
    number = quantity.number
    before = _WORDS.findall(page.text[max(number.start - 20, 0) : number.start])[-1:]
    after = _WORDS.findall(page.text[number.end : number.end + 20])[:1]
    return any(_same_word(word, own) for word in before + after for own in _WORDS.findall(name))


def _same_word(one: str, other: str) -> bool:
    """Alike but for an ending, since a name is inflected to fit its sentence."""
    stem = max(_SHORTEST_STEM, max(len(one), len(other)) - _LONGEST_ENDING)
    return one == other or (one.isalpha() and one[:stem] == other[:stem])
