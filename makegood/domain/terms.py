"""Finds the policy's sensitive terms in a customer's words."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

# Latin, Greek and Cyrillic. Thai and Chinese have no spaces, so their terms match anywhere.
_SPACED_LETTER = "[a-z\u00c0-\u052f]"
# Thai keyboards put a zero-width space between words, and pasted text brings soft hyphens.
_INVISIBLE = re.compile("[\u00ad\u200b-\u200d\u2060\ufeff]")


def folded(text: str) -> str:
    text = _INVISIBLE.sub("", text)
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("ё", "е").split())


class Terms:
    """Each matches a whole word of a folded text, or the start of one if it ends in `*`."""

    def __init__(self, terms: Iterable[str]) -> None:
        # The stem is looked for first, which is many times cheaper than the pattern.
        self._terms = [_stem_and_pattern(term) for term in terms if folded(term.removesuffix("*"))]

    def found_in(self, text: str) -> bool:
        return any(pattern.search(text) for stem, pattern in self._terms if stem in text)

    def taken_from(self, text: str) -> str:
        for stem, pattern in self._terms:
            if stem in text:
                text = pattern.sub(" ", text)
        return text


class Topics:
    """Terms by topic. Figures of speech are taken out of a message before it is searched."""

    def __init__(self, terms: Mapping[str, Iterable[str]], figures_of_speech: Iterable[str]) -> None:
        self._terms = {topic: Terms(own) for topic, own in terms.items()}
        self._figures_of_speech = Terms(figures_of_speech)

    def first_in(self, message: str) -> str | None:
        text = self._figures_of_speech.taken_from(folded(message))
        return next((topic for topic, terms in self._terms.items() if terms.found_in(text)), None)


def _stem_and_pattern(term: str) -> tuple[str, re.Pattern[str]]:
    stem = folded(term.removesuffix("*"))
    start = f"(?<!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, stem[0]) else ""
    end = f"(?!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, stem[-1]) and not term.endswith("*") else ""
    return stem, re.compile(start + re.escape(stem) + end)
