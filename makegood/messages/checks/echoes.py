"""Words of the writer's request that were copied into the message: its field names, or a finding."""

import re
from collections.abc import Iterator

from makegood.domain.facts import Facts, Ground, Outcome
from makegood.domain.findings import Finding
from makegood.messages.parsing.page import Page

_NAMES = (*Facts.model_fields, *Outcome, *Ground, "customer_message", "earlier_drafts")
_FIELD = re.compile(rf"(?<![a-z_])(?:{'|'.join(name for name in _NAMES if '_' in name)})(?![a-z_])")
# A finding names the right figure, so a draft that only repeats it would hold every fact. Findings are
# in English whatever the locale. A test holds this pattern against the findings that the checks make.
_FINDING = re.compile(
    r"(?:amount|arrival time|order id) is missing[;,.] (?:state|give)|the message does not say"
    r"|the facts do not give|contradicts the outcome|and no other sum|give the time as|promise no time"
    r'|; (?:remove it|say that|say it another|finish the sentence|shorten it|name the \w+ or nothing|write ")'
    r"|write (?:a|the) whole message"
    r"|the draft (?:stopped|was empty|fails)"
)


def check_echoes(page: Page) -> Iterator[Finding]:
    for words, fault in (
        (_FIELD, "is the name of a field, not words for the customer; remove it"),
        (_FINDING, "repeats a finding, which is not for the customer to read; remove it"),
    ):
        for hit in words.finditer(page.text):
            yield page.finding("placeholder", hit.span(), fault)
