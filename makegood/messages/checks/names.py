"""Which item names may be repeated. A name is data, and can be written to smuggle in a promise."""

import re
from collections.abc import Iterable

from makegood.messages.checks.references import find_contacts
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.quantities import Kind, read_quantities

_LONGEST = 120
_WORD = re.compile(r"(?:\d+-?)?[^\W\d_]+")
_MARKUP = re.compile(r"[{}<>\n]")


def is_only_a_name(name: str, own: Lexicon, others: Iterable[Lexicon]) -> bool:
    """True of "7-Up", "2% Milk" and "30-Day Planner"; false if it holds a sum, a link or a statement."""
    if len(name) > _LONGEST or _MARKUP.search(name) or not _harmless(name, own):
        return False
    # An English name in a Thai message can make a promise in English.
    foreign = own.letters is None or not own.common_words or _WORD.search(own.letters.sub("", own.fold(name)))
    return not foreign or all(_harmless(name, lexicon) for lexicon in others)


def _harmless(name: str, lexicon: Lexicon) -> bool:
    page = lexicon.page(name)
    quantities = read_quantities(page, lexicon)
    if any(each.kind in (Kind.MONEY, Kind.BUSINESS_DAYS) for each in quantities):
        return False
    statements = (
        *(lexicon.offers, lexicon.demands, lexicon.refused, lexicon.not_yet, lexicon.paid),
        *(lexicon.will_pay, lexicon.coming, lexicon.another, lexicon.payout),
    )
    if any(words.search(page.text) for words in statements) or any(find_contacts(page, lexicon)):
        return False
    if re.search(r"\d(?:[ ().-]{0,2}\d){6}", page.text):
        return False
    has_figure = any(each.is_figure or not each.number.in_words for each in quantities)
    if (has_figure or lexicon.deadlines.search(page.text)) and lexicon.not_in_names.search(page.text):
        return False
    # Figures and everyday words alone, as in "within 2 weeks", name nothing.
    times = [
        hit.span() for words in (lexicon.deadlines, lexicon.at_most) for hit in words.finditer(page.text)
    ]
    rest = page.without([*times, *(each.span for each in quantities if each.is_figure)]).text
    return any(word not in lexicon.common_words for word in _WORD.findall(rest))
