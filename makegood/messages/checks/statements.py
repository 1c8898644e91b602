"""What a message says happened or will happen, held against the outcome."""

import re
from collections.abc import Iterator

from makegood.domain.facts import Facts, Outcome
from makegood.domain.findings import Finding
from makegood.messages.parsing.clauses import negated, unasserted
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.page import Page, Span, occurrences, overlaps, within

_CARD_DIGITS = re.compile(r"(?<!\d)\d{4}(?!\d)")


def check_statements(page: Page, names: list[Span], facts: Facts, lexicon: Lexicon) -> Iterator[Finding]:
    # An item called "No Sugar" must not negate the words after it.
    own_words = page.without(names)

    def said(words: re.Pattern[str], check: str, fault: str) -> Iterator[Finding]:
        lifted = unasserted if words is lexicon.paid else negated
        for hit in words.finditer(page.text):
            if not lifted(own_words, hit.span(), lexicon):
                yield page.finding(check, hit.span(), fault)

    yield from said(lexicon.offers, "offer", "offers or promises what nobody authorised; remove it")
    yield from said(lexicon.demands, "demand", "asks the customer for money or papers; remove it")

    pending = facts.refund_status == "pending"
    has_refund = facts.amount is not None or facts.refund_status is not None
    if facts.outcome is Outcome.REFUNDED:
        truth = "the refund has been made, so say that"
    elif pending:
        truth = "the refund is pending and not paid yet, so say that"
    elif facts.outcome is Outcome.ALREADY_REFUNDED or has_refund:
        truth = "the refund was made earlier and no new one is made, so say that"
    else:
        truth = "no refund was made or agreed, so claim and promise none"
    fault = f"contradicts the outcome; {truth}"

    if facts.outcome is Outcome.REFUNDED:
        rest = page.without(hit.span() for hit in lexicon.only_part.finditer(page.text))
        denials = (lexicon.refused,) if pending else (lexicon.refused, lexicon.not_yet)
        yield from _denials(rest, denials, fault, lexicon)
        yield from said(
            lexicon.another, "outcome", "speaks of a second refund, and there is one only; remove it"
        )
    else:
        yield from said(lexicon.another, "outcome", fault)
        if pending:
            yield from said(lexicon.paid, "outcome", fault)
        elif facts.outcome is Outcome.ALREADY_REFUNDED or has_refund:
            yield from said(lexicon.will_pay, "outcome", fault)
            yield from _denials(page, (lexicon.not_yet,), fault, lexicon)
            if facts.outcome is Outcome.ANSWERED and not lexicon.paid.search(page.text):
                yield from _denials(page, (lexicon.refused,), fault, lexicon)
        else:
            for words in (lexicon.paid, lexicon.will_pay, lexicon.coming):
                yield from said(words, "outcome", fault)
    yield from _unsaid(own_words, facts, has_refund, lexicon)
    yield from _wrong_method(page, facts, lexicon)


def _denials(
    page: Page, kinds: tuple[re.Pattern[str], ...], fault: str, lexicon: Lexicon
) -> Iterator[Finding]:
    # These hold a negation of their own, so only one that stands before them, such as "if", lifts them.
    for words in kinds:
        for hit in words.finditer(page.text):
            if not unasserted(page, (hit.start(), hit.start()), lexicon):
                yield page.finding("outcome", hit.span(), fault)


def _unsaid(page: Page, facts: Facts, has_refund: bool, lexicon: Lexicon) -> Iterator[Finding]:
    says, text = lexicon.language.statements, page.text
    earlier = facts.outcome is Outcome.ALREADY_REFUNDED or (
        facts.outcome is Outcome.DECLINED and has_refund and lexicon.paid.search(text)
    )
    if earlier and facts.refund_status != "pending" and says.earlier and not lexicon.earlier.search(text):
        missing = "that the refund was made earlier"
    elif facts.outcome is Outcome.DECLINED and says.refused and not _says_no(text, lexicon):
        missing = "that there is no refund"
    elif facts.outcome is Outcome.NEEDS_INFO and says.asks and not ("?" in text or lexicon.asks.search(text)):
        missing = "what the customer should tell us"
    else:
        return
    yield Finding(check="outcome", message=f"The message does not say {missing}; add that.", expected=missing)


def _says_no(text: str, lexicon: Lexicon) -> bool:
    return bool(lexicon.refused.search(text) or lexicon.negations.search(text))


def names_the_method(finding: Finding, page: Page, sums: list[Span], facts: Facts, lexicon: Lexicon) -> bool:
    """Whether the words only say where the refund went: "store credit", or the digits of "Visa 4242"."""
    if finding.span is None or finding.check not in ("offer", "number") or not facts.payment_method:
        return False
    method = lexicon.fold(facts.payment_method).replace("_", " ")
    if finding.check == "number":
        return lexicon.fold(finding.found or "") in _CARD_DIGITS.findall(method)
    # Once, and beside the sum: anywhere else it is credit on top of the refund.
    named = [
        span
        for span in occurrences(method, page.text)
        if any(within(each, [page.sentence(span)]) for each in sums)
    ]
    return any(overlaps(finding.span, [page.as_written(span)]) for span in named[:1])


def _wrong_method(page: Page, facts: Facts, lexicon: Lexicon) -> Iterator[Finding]:
    own = lexicon.methods.get(facts.payment_method or "")
    if own is None or own.search(page.text):
        return
    for words in lexicon.methods.values():
        if hit := words.search(page.text):
            fault = f"is not where the money goes; name the {facts.payment_method} or nothing"
            yield page.finding("payment_method", hit.span(), fault, facts.payment_method)
