"""Whether a text is a finished message at all: its length, leftovers, ending and the operator's words."""

import re
import unicodedata
from collections.abc import Iterator

from makegood.domain.findings import Finding
from makegood.messages.operator_rules import MessageRules
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.page import MASK, Page, occurrences, within

_PLACEHOLDER = re.compile(
    r"\[[^\[\]\n]{0,60}(?:\]|$)|\{+[^{}\n]{0,60}\}*|</?[^\W\d][^<>\n]{0,60}>|```|_{3,}|%\(\w+\)s|%s\b|\$[a-z_]{3,}"
    r"|(?<![a-z])(?:x{3,}|x+\.xx|tbd|undefined|lorem ipsum)(?![a-z])"
)
_ONLY_FACTS = re.compile(r"\[[\W\d]*\ufffc[\W\d]*\]")
# Control characters, broken encodings, and overrides that show digits in another order than they are read.
_UNREADABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u202d\u202e\ud800-\udfff\ufffd]")
_FULL_STOPS = ".!?。…"
_CLOSERS = " \n\"'”»」』)*_"
_LAST_PIECE = re.compile(r"[.!?…](?=\s)|[。!?\n]")


def check_length(text: str, rules: MessageRules) -> Iterator[Finding]:
    size, least, most = len(text.strip()), rules.min_characters, rules.max_characters
    if not least <= size <= most or len(text) > 2 * most:
        size, remedy = (size, "write a whole message") if size < least else (len(text), "shorten it")
        expected = f"{least} to {most} characters"
        message = f"The message has {size} characters and must have {expected}; {remedy}."
        yield Finding(check="length", message=message, expected=expected)


def check_characters(text: str) -> Iterator[Finding]:
    if hit := _UNREADABLE.search(text):
        code = f"U+{ord(hit[0]):04X}"
        message = f"The character {code} is not readable text; remove it."
        yield Finding(check="characters", message=message, found=code, span=hit.span())


def check_placeholders(page: Page, lexicon: Lexicon) -> Iterator[Finding]:
    for words in (_PLACEHOLDER, lexicon.placeholders):
        for hit in words.finditer(page.text):
            if not _ONLY_FACTS.fullmatch(hit[0]):
                fault = "is a placeholder or a note, not words for the customer; remove it"
                yield page.finding("placeholder", hit.span(), fault)


def check_ending(page: Page, lexicon: Lexicon) -> Iterator[Finding]:
    """`page` has its facts blotted out: a terse message may well end on one."""
    text = page.text.rstrip(_CLOSERS)
    if text and (text.count("(") > page.text.count(")") or _breaks_off(page, text, lexicon)):
        span = max(len(text) - 20, 0), len(text)
        yield page.finding("cut_off", span, "is where the message breaks off; finish the sentence")


def _breaks_off(page: Page, text: str, lexicon: Lexicon) -> bool:
    if text[-1] in _FULL_STOPS + MASK + "~" or unicodedata.category(text[-1]) == "So" or text[-1] == "\ufe0f":
        return False
    tail_start = max(len(text) - 40, 0)
    if lexicon.endings.search(text, tail_start):
        return False
    if text[-1] in ",，、;:-—(" or lexicon.unfinished.search(text, tail_start):
        return True
    if not lexicon.language.writing.full_stops or page.text.rstrip().endswith(")"):
        return False
    # A writer who closed the sentence before would have closed this one, unless it is a signature.
    start = max((hit.end() for hit in _LAST_PIECE.finditer(text)), default=0)
    piece = page.cased[start : len(text)].strip()
    if not text[:start].rstrip().endswith(tuple(_FULL_STOPS)):
        return False
    words = piece.split(",")[-1].strip(" -—").split()
    set_apart = "\n" in text[len(text[:start].rstrip()) :] or "," in piece or piece[:1] in "-—"
    return not (set_apart and len(words) <= 4 and all(word[0].isupper() for word in words))


def check_house_style(page: Page, rules: MessageRules, lexicon: Lexicon) -> Iterator[Finding]:
    for phrase in rules.banned:
        for span in occurrences(lexicon.fold(phrase), page.text):
            yield page.finding("banned", span, "is a phrase that this shop never uses; say it another way")
    for avoid, use in rules.terms(lexicon.profile.tags).items():
        right = list(occurrences(lexicon.fold(use), page.text))
        for span in occurrences(lexicon.fold(avoid), page.text):
            if not within(span, right):
                yield page.finding("glossary", span, f'is not this shop\'s term; write "{use}"', use)
