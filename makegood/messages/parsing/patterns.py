"""Turns a language file's lists into regular expressions."""

import re
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

T = TypeVar("T")

LETTER = r"[^\W\d_]"


def either(patterns: Iterable[str], spaces: bool) -> str:
    """Any of the patterns, as whole words if the language has spaces. With none, nothing matches."""
    joined = "|".join(patterns)
    if not joined:
        return "(?!)"
    return f"(?<!{LETTER})(?:{joined})(?!{LETTER})" if spaces else f"(?:{joined})"


def literals(words: Iterable[str]) -> list[str]:
    """Patterns for exact words, the longest first so that none hides another."""
    return [re.escape(word) for word in sorted(words, key=lambda word: (-len(word), word))]


class Table(Generic[T]):
    """Patterns that each have a meaning. Where several match at one place, the longest wins."""

    def __init__(self, meanings: Mapping[str, T], spaces: bool) -> None:
        self.any = re.compile(either(meanings, spaces))
        self._entries = [(re.compile(either([key], spaces)), value) for key, value in meanings.items()]

    def at(self, text: str, start: int) -> tuple[int, T] | None:
        """The end and the meaning of what stands at `start`."""
        if not self.any.match(text, start):
            return None
        hits = [(hit.end(), value) for regex, value in self._entries if (hit := regex.match(text, start))]
        return max(hits, key=lambda hit: hit[0])

    def all(self, text: str) -> list[tuple[tuple[int, int], T]]:
        starts = (hit.start() for hit in self.any.finditer(text))
        return [((start, hit[0]), hit[1]) for start in starts if (hit := self.at(text, start))]
