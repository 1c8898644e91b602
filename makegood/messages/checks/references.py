"""Ids, links and addresses: the order's id must be there, and no others may be."""

import re
from collections.abc import Iterator

from makegood.domain.facts import Facts
from makegood.domain.findings import Finding
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.page import Page, Span, occurrences, overlaps, plain
from makegood.messages.parsing.quantities import read_quantities

_PATH = r"[!#-'*-;=?-Z_a-z~]"
_DOMAIN = r"(?:[a-z0-9][a-z0-9-]{0,62}\.){1,6}"
_CONTACT = re.compile(
    rf"(?<![a-z0-9._%+-])(?:(?P<email>[a-z0-9._%+-]{{1,64}}@{_DOMAIN}[a-z]{{2,24}})"
    rf"|(?:[a-z]{{2,12}}://|www\.|mailto:|tel:){_PATH}+"
    rf"|{_DOMAIN}(?P<top>[a-z]{{2,24}})(?![a-z0-9])(?:[/?]{_PATH}+)?"
    r"|@[a-z0-9_.]{2,40})"
    r"|(?<![\w-])[\w-]{1,63}\.(?:рф|рус|中国|ไทย)"
)
# Every contact holds one of these, and they are far cheaper to look for.
_SIGN_OF_A_CONTACT = re.compile(r"@|:|www\.|\.[^\W\d]")
_LABEL_REACH = 40


def find_id(page: Page, wanted: str | None, lexicon: Lexicon) -> list[Span]:
    """Where an id stands as an id. An id like "5" or "$20" must not hide a figure that looks the same."""
    if not wanted:
        return []
    needle = plain(wanted)
    places = list(occurrences(needle, page.cased))
    if needle.startswith("#"):
        places += [span for span in occurrences(needle[1:], page.cased) if not overlaps(span, places)]
    if not places or _unmistakable(needle, lexicon):
        return places
    labelled = [
        span
        for span in places
        if lexicon.order_label.search(page.text, max(span[0] - _LABEL_REACH, 0), span[0])
    ]
    if labelled and not needle.isdigit():
        return labelled
    figures = [each.span for each in read_quantities(page.without(labelled), lexicon) if each.is_figure]
    others = [span for span in places if span not in labelled and not overlaps(span, figures)]
    if needle.isdigit() and (len(needle) > 2 or not labelled):
        return labelled + others
    # With no label, "R2291" is still the order if it stands nowhere else.
    return labelled or others[:1] or (places[:1] if needle[0].isalpha() else [])


def _unmistakable(needle: str, lexicon: Lexicon) -> bool:
    if not re.fullmatch(r"#?[A-Za-z][\w./-]*", needle) or not re.search(r"\d", needle):
        return False
    figures = (each.span for each in read_quantities(lexicon.page(needle), lexicon) if each.is_figure)
    # Random ids spell figures by chance, and nobody reads the "8Kd" of "re_8Kd2Lq" as dinars.
    return all(re.search(r"[\w-]", needle[:start][-1:] + needle[end : end + 1]) for start, end in figures)


def check_order_id(found: list[Span], facts: Facts) -> Iterator[Finding]:
    if facts.order_id and not found:
        message = f"The order id is missing; give it exactly as {facts.order_id}."
        yield Finding(check="order_id", message=message, expected=facts.order_id)


def find_contacts(page: Page, lexicon: Lexicon) -> Iterator[tuple[Span, str]]:
    """Each link, e-mail address and street address, with the name of its check."""
    if _SIGN_OF_A_CONTACT.search(page.text):
        for hit in _CONTACT.finditer(page.text):
            if hit["top"] and _no_domain(page.cased[hit.start() : hit.end("top")]):
                continue
            end = hit.start() + len(hit[0].rstrip(".,;:!?*'"))
            yield (hit.start(), end), "email" if hit["email"] else "link"
    for hit in lexicon.addresses.finditer(page.text):
        yield hit.span(), "address"


def _no_domain(written: str) -> bool:
    """True of "12.50.Thanks" and "sorry.We", where a space is all that is missing."""
    name, _, top = written.rpartition(".")
    return top.istitle() or not any(char.isalpha() for char in name)
