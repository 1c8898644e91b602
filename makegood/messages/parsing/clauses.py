"""The clause around some words, and whether it takes them back with a "not" or an "if"."""

import re

from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.page import Page, Span

_NEGATION_REACH = 45
_CLAUSE_REACH = 200


def clause(page: Page, span: Span, lexicon: Lexicon) -> Span:
    floor = max(span[0] - _CLAUSE_REACH, 0)
    breaks = lexicon.clause_break.finditer(page.text, floor, span[0] + 1)
    start = max((hit.end() for hit in breaks if hit.end() <= span[0] and _divides(page, hit)), default=floor)
    later = (hit.start() for hit in lexicon.clause_break.finditer(page.text, span[1]) if _divides(page, hit))
    return start, next(later, len(page.text))


def _divides(page: Page, mark: re.Match[str]) -> bool:
    """False of the separator in 12.50."""
    return not (mark[0] in ".," and page.text[mark.end() : mark.end() + 1].isdigit())


def negated(page: Page, span: Span, lexicon: Lexicon) -> bool:
    return _under(lexicon.negations, page, span, lexicon)


def unasserted(page: Page, span: Span, lexicon: Lexicon) -> bool:
    """Negated, or only supposed. A condition does not lift a promise: "if you like we will refund it"."""
    return negated(page, span, lexicon) or _under(lexicon.conditions, page, span, lexicon)


def _under(words: re.Pattern[str], page: Page, span: Span, lexicon: Lexicon) -> bool:
    """Whether one of the words stands at this place, or before it in the same clause."""
    start = max(clause(page, span, lexicon)[0], span[0] - _NEGATION_REACH)
    return any(hit.start() < span[1] for hit in words.finditer(page.text, start, span[1] + 20))
