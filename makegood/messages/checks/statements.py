"""What a message says happened or will happen, held against the outcome."""

import re
from collections.abc import Iterator

from makegood.domain.facts import Facts, Outcome
from makegood.domain.findings import Finding
from makegood.messages.parsing.clauses import clause, negated, unasserted
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.page import Page, Span, occurrences, overlaps, within
from makegood.messages.parsing.quantities import Kind, Quantity

_CARD_DIGITS = re.compile(r"(?<!\d)\d{4}(?!\d)")


def check_statements(
    page: Page, names: list[Span], quantities: list[Quantity], facts: Facts, lexicon: Lexicon
) -> Iterator[Finding]:
    # An item called "No Sugar" must not negate the words after it.
    own_words = page.without(names)
    for words, check, fault in (
        (lexicon.offers, "offer", "offers or promises what nobody authorised; remove it"),
        (lexicon.demands, "demand", "asks the customer for money or papers; remove it"),
    ):
        # The word lists cannot tell one kind of offer from another, and only a reviewer writes of these.
        if not (facts.arranged and check == "offer"):
            yield from (page.finding(check, span, fault) for span in _said(words, page, own_words, lexicon))

    fault = f"contradicts the outcome; {_truth(facts)}"
    for span in _contradictions(page, own_words, quantities, facts, lexicon):
        yield page.finding("outcome", span, fault)
    if facts.outcome is Outcome.REFUNDED:
        fault = "speaks of a second refund, and there is one only; remove it"
    for span in _said(lexicon.another, page, own_words, lexicon):
        yield page.finding("outcome", span, fault)
    yield from _unsaid(own_words, facts, lexicon)
    yield from _wrong_method(page, facts, lexicon)


def _has_refund(facts: Facts) -> bool:
    return (
        facts.outcome is Outcome.ALREADY_REFUNDED
        or facts.amount is not None
        or facts.refund_status is not None
        or facts.some_refunded_before
    )


def _truth(facts: Facts) -> str:
    if facts.outcome is Outcome.REFUNDED:
        return "the refund has been made, so say that"
    if facts.refund_status == "pending":
        return "the refund is pending and not paid yet, so say that"
    if _has_refund(facts):
        return "the refund was made earlier and no new one is made, so say that"
    return "no refund was made or agreed, so claim and promise none"


def _contradictions(
    page: Page, own_words: Page, quantities: list[Quantity], facts: Facts, lexicon: Lexicon
) -> Iterator[Span]:
    pending, made_now = facts.refund_status == "pending", facts.outcome is Outcome.REFUNDED
    claims: tuple[re.Pattern[str], ...] = ()
    if not _has_refund(facts):
        claims = (lexicon.paid, lexicon.will_pay, lexicon.coming)
    elif not pending:
        claims = () if made_now else (lexicon.will_pay,)
        yield from _denials(lexicon.not_yet, page, lexicon)
    elif not made_now and not any(
        words.search(page.text) for words in (lexicon.not_yet, lexicon.negations, lexicon.coming)
    ):
        claims = (lexicon.paid,)  # "It was issued, but has not gone through" is true of a pending refund.

    # A sentence with one of the policy's times states the rule: "we will refund from 30 minutes".
    tiers = [q.span for q in quantities if q.kind is Kind.DURATION and q.value in facts.durations_minutes]
    for words in claims:
        for span in _said(words, page, own_words, lexicon):
            if not overlaps(page.sentence(span), tiers):
                yield span

    if made_now or (facts.outcome is Outcome.ANSWERED and _has_refund(facts) and not pending):
        # Only a denial of this very refund: another claim may well be turned down beside it.
        refund = [each.span for each in quantities if each.kind in (Kind.MONEY, Kind.BUSINESS_DAYS)]
        rest = page.without(hit.span() for hit in lexicon.only_part.finditer(page.text))
        for span in _denials(lexicon.refused, rest, lexicon):
            if overlaps(clause(page, span, lexicon), refund):
                yield span


def _said(words: re.Pattern[str], page: Page, own_words: Page, lexicon: Lexicon) -> Iterator[Span]:
    lifted = unasserted if words in (lexicon.paid, lexicon.coming) else negated
    return (hit.span() for hit in words.finditer(page.text) if not lifted(own_words, hit.span(), lexicon))


def _denials(words: re.Pattern[str], page: Page, lexicon: Lexicon) -> Iterator[Span]:
    # These hold a negation of their own, so only one that stands before them, such as "if", lifts them.
    for hit in words.finditer(page.text):
        if not unasserted(page, (hit.start(), hit.start()), lexicon):
            yield hit.span()


def _unsaid(page: Page, facts: Facts, lexicon: Lexicon) -> Iterator[Finding]:
    says, text = lexicon.language.statements, page.text
    earlier = facts.outcome is Outcome.ALREADY_REFUNDED and facts.refund_status != "pending"
    # There are too many ways to say "earlier" to require one, unless the words would announce a new refund.
    as_news = earlier and says.earlier and lexicon.paid.search(text)
    if as_news and not (lexicon.earlier.search(text) or any(lexicon.dates.read(page))):
        missing = "that the refund was made earlier"
    elif facts.outcome is Outcome.NEEDS_INFO and says.asks and not ("?" in text or lexicon.asks.search(text)):
        missing = "what the customer should tell us"
    else:
        return
    yield Finding(check="outcome", message=f"The message does not say {missing}; add that.", expected=missing)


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
