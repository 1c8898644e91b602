"""The one sum that a message may name, and its currency."""

from collections.abc import Iterator
from fractions import Fraction

from makegood.domain.facts import Facts, Outcome
from makegood.domain.findings import Finding
from makegood.domain.money import decimals
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.page import Page, Span, overlaps
from makegood.messages.parsing.quantities import Kind, Quantity
from makegood.messages.phrases import amount_phrase


def check_amounts(
    page: Page, quantities: list[Quantity], facts: Facts, lexicon: Lexicon
) -> Iterator[Finding]:
    sums = [quantity for quantity in quantities if quantity.kind is Kind.MONEY]
    if facts.amount is None or facts.currency is None:
        for each in sums:
            yield page.finding("amount", each.span, "is a sum, and this message may name none; remove it")
        return
    amount, currency = facts.amount, facts.currency

    def fault(check: str, span: Span, what: str) -> Finding:
        right = amount_phrase(amount, currency, lexicon)
        return page.finding(check, span, f"{what}; write {right} and no other sum", right)

    strays = list(lexicon.currencies.strays(page.without(each.span for each in sums)))
    named = [each.currencies for each in sums] + [codes for _, codes in strays]
    made_plain = any(codes == {currency} for codes in named)
    for each in sums:
        if each.value != Fraction(amount) or each.lowest is not None:
            yield fault("amount", each.span, "is not the amount of the refund")
        elif each.number.decimals > decimals(currency):
            yield fault("amount", each.span, f"has more decimals than {currency} does")
        elif hedge := _hedge(page, each, lexicon):
            yield fault("amount", hedge, "is not the exact amount of the whole refund")
        if currency not in each.currencies:
            yield fault("currency", each.span, f"is not in {currency}")
        elif not made_plain and currency not in lexicon.currencies.read_as(each.currencies):
            yield fault("currency", each.span, f"would be read here as another currency than {currency}")
    for span, codes in strays:
        if currency not in codes and not overlaps(span, (each.span for each in quantities)):
            yield fault("currency", span, f"is another currency than {currency}")

    if not sums and facts.outcome in (Outcome.REFUNDED, Outcome.ALREADY_REFUNDED):
        bare = [each for each in quantities if each.kind is Kind.BARE and each.value == Fraction(amount)]
        if bare:
            yield fault("currency", bare[0].span, "has no currency beside it")
        else:
            right = amount_phrase(amount, currency, lexicon)
            yield Finding(
                check="amount", message=f"The amount is missing; state it as {right}.", expected=right
            )


def is_the_credit(quantity: Quantity, facts: Facts) -> bool:
    """The sum of a credit that a reviewer arranged. If a refund has the same sum, it is taken for that."""
    if facts.credit in (None, facts.amount) or quantity.kind is not Kind.MONEY or quantity.lowest is not None:
        return False
    return quantity.value == Fraction(facts.credit or 0) and facts.currency in quantity.currencies


def _hedge(page: Page, quantity: Quantity, lexicon: Lexicon) -> Span | None:
    """The right figure with words that make it another sum: "at least $5", "$5 each"."""
    if before := lexicon.hedge_before.search(page.text, max(quantity.start - 20, 0), quantity.start):
        return before.start(), quantity.end
    after = lexicon.hedge_after.match(page.text, quantity.end)
    return (quantity.start, after.end()) if after else None
