"""Whether a message is in the customer's language, judged by its letters and its everyday words."""

import re
from collections.abc import Iterator

from makegood.domain.findings import Finding
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.page import Page, Span

_WORD = re.compile(r"[^\W\d_]+")
_LONG_WORD = re.compile(r"[^\W\d_]{2,}")
_SENTENCE = re.compile(r"[^.!?\n]+")
_LONGEST_NAME = 3
_FEWEST_WORDS = 5
# A short sentence may well have no everyday word: "Nobody wants cold, soggy chips."
_FEWEST_IN_A_SENTENCE = 9
# These join "and" or "to" to the next word, even a Latin one.
_WITH_PREFIXES = ("Arab", "Hebr")


def check_language(page: Page, lexicon: Lexicon) -> Iterator[Finding]:
    """`page` has its ids, sums and item names blotted out, since those belong to no language."""
    span = _foreign_letters(page, lexicon) or _foreign_words(page, lexicon)
    if span:
        name = lexicon.profile.locale.get_language_name("en") or lexicon.profile.locale.language
        yield page.finding("language", span, f"is not {name}; write the whole message in {name}", name)


def _foreign_letters(page: Page, lexicon: Lexicon) -> Span | None:
    if lexicon.letters is None:
        return None
    # Own letters become a sign that is no letter, which leaves the foreign ones standing as words.
    marked = lexicon.letters.sub(lambda hit: "\0" * len(hit[0]), page.text)
    whole_words = lexicon.spaces and lexicon.profile.script not in _WITH_PREFIXES
    runs: list[list[Span]] = []
    for hit in _WORD.finditer(marked):
        start, end = hit.span()
        if whole_words and "\0" in marked[max(start - 1, 0) : end + 1]:
            return next(word.span() for word in _WORD.finditer(page.text) if word.end() > start)
        if runs and not marked[runs[-1][-1][1] : start].strip(" ,'-\ufffc"):
            runs[-1].append(hit.span())
        else:
            runs.append([hit.span()])
    for run in runs:
        words = [page.cased[start:end] for start, end in run]
        if "\0" not in marked or not _may_be_a_name(words, lexicon):
            return run[0][0], run[-1][1]
    return None


def _may_be_a_name(words: list[str], lexicon: Lexicon) -> bool:
    """Brands and people keep their Latin spelling in any language: Visa, Apple Pay, e-mail."""
    if len(words) > _LONGEST_NAME or not all(max(word) < "\u0250" for word in words):
        return False
    if len([word for word in words if len(word) > 1]) <= 1:
        return True
    everyday = sum(word.lower() in lexicon.foreign_words for word in words)
    return everyday < len(words) and not any(word.islower() for word in words)


def _foreign_words(page: Page, lexicon: Lexicon) -> Span | None:
    """Tells apart languages that share an alphabet."""
    if not lexicon.spaces:
        return None
    all_words, all_own = [], 0
    for sentence in _SENTENCE.finditer(page.text):
        # Capitalised words may be names.
        words = list(filter(str.islower, _LONG_WORD.findall(page.cased, *sentence.span())))
        own = sum(word in lexicon.common_words for word in _LONG_WORD.findall(sentence[0]))
        telling = len(words) >= _FEWEST_IN_A_SENTENCE or not lexicon.common_words
        if telling and _reads_foreign(words, own, lexicon):
            return sentence.span()
        all_words += words
        all_own += own
    return (0, len(page.text)) if _reads_foreign(all_words, all_own, lexicon) else None


def _reads_foreign(words: list[str], own: int, lexicon: Lexicon) -> bool:
    """`own` counts the language's everyday words. With no list of those, other languages' must tell."""
    if len(words) < _FEWEST_WORDS:
        return False
    if lexicon.common_words:
        return own * 8 < len(words)
    return sum(word in lexicon.foreign_words for word in words) * 3 > len(words) * 2
