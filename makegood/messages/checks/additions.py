"""The sentences that a writer adds to the catalogue's text. They may hold no figure at all, true or not."""

import re
import unicodedata
from collections.abc import Iterator

from makegood.domain.facts import Facts
from makegood.domain.findings import Finding
from makegood.messages.checks.references import find_contacts, find_id
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.page import Page, Span, overlaps
from makegood.messages.parsing.quantities import Kind, Quantity, read_quantities

# Shows the writer where its sentences go.
PLACE = "⟨your sentences⟩"
_MOST_SENTENCES = 2
# The stop after a title or an initial, as in "Dr. Vogel", ends no sentence.
_BREAK = re.compile(
    r"(?<=[.!?…؟])(?<!\b\w\.)(?<!\b[A-Z][a-z]\.)(?<!\b[MS]r[as]\.) +|(?<=[。！？]) *(?![。！？」』”])"
)
_ID = re.compile(r"(?<![a-z])(?:#|[a-z]{1,20}[_-]?)\d[a-z\d_-]*")
# Alone, these are syllables of everyday words, so a language file may well leave some out.
_HAN_NUMBER = re.compile("[二两兩三四五六七八九][十百千万萬]|[十百千][一二三四五六七八九円元日天個个]")
_CHECKS = {Kind.BUSINESS_DAYS: "arrival", Kind.DURATION: "duration", Kind.PERCENT: "percentage"}
_LEAVE_IT = "and your sentences may hold none; remove it"


def sentences_in(added: str) -> list[str]:
    return [sentence for sentence in _BREAK.split(added) if sentence]


def check_addition(added: str, facts: Facts, lexicon: Lexicon, room: int) -> Iterator[Finding]:
    """`room` is in characters."""
    if len(added) > room or len(sentences_in(added)) > _MOST_SENTENCES:
        expected = f"at most {_MOST_SENTENCES} sentences and {room} characters"
        yield Finding(check="length", message=f"Write {expected}; shorten it.", expected=expected)
    if not any(char.isalpha() for char in added):
        yield Finding(check="empty", message="Your sentence has no words. Write one.")
    page = lexicon.page(added[: 2 * room])
    taken: list[Span] = []
    for check, span, what in _particulars(page, facts, lexicon):
        if not overlaps(span, taken):
            taken.append(span)
            yield page.finding(check, span, f"is {what}, {_LEAVE_IT}")
    for words in () if taken else (lexicon.paid, lexicon.will_pay, lexicon.coming, lexicon.refused):
        for hit in words.finditer(page.text):
            yield page.finding("outcome", hit.span(), f"is news of the refund, {_LEAVE_IT}")
    last = page.text.rstrip("\"'”»」) \ufe0f")[-1:]
    closed = last in ".!?。…؟" or unicodedata.category(last) == "So"
    if lexicon.language.writing.full_stops and not closed:
        span = max(len(page.text) - 20, 0), len(page.text)
        yield page.finding("cut_off", span, "is where your sentence breaks off; finish the sentence")


def _particulars(page: Page, facts: Facts, lexicon: Lexicon) -> Iterator[tuple[str, Span, str]]:
    yield from ((check, span, "a contact") for span, check in find_contacts(page, lexicon))
    yield from (("placeholder", hit.span(), "a placeholder") for hit in re.finditer("⟨[^⟩]*⟩?", page.text))
    yield from (("order_id", span, "an id") for span in find_id(page, facts.order_id, lexicon))
    quantities = [each for each in read_quantities(page, lexicon) if not _only_speech(each, lexicon)]
    for each in (each for each in quantities if each.is_figure):
        of_money = "amount" if facts.currency is None or facts.currency in each.currencies else "currency"
        yield _CHECKS.get(each.kind, of_money), each.span, "a figure"
    yield from (("order_id", hit.span(), "an id") for hit in _ID.finditer(page.text))
    yield from (("number", each.span, "a figure") for each in quantities)
    yield from (("number", hit.span(), "a figure") for hit in _HAN_NUMBER.finditer(page.text))
    # Whatever the language file knows: every script's digits, fractions and signs for money.
    for place, char in enumerate(page.text):
        if unicodedata.category(char) in ("Nd", "Nl", "No", "Sc"):
            yield "number", (place, place + 1), "a figure"


def _only_speech(quantity: Quantity, lexicon: Lexicon) -> bool:
    """True of "one of those days", and of a numeral that is a syllable of another word."""
    if quantity.is_figure or not quantity.number.in_words:
        return False
    if quantity.value is None or quantity.value <= 1:
        return True
    return not lexicon.spaces and quantity.number.parts == 1 and quantity.kind is Kind.BARE
