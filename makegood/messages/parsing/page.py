"""A message in the form that the checks read, with the way back to what was written."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from makegood.domain.findings import Finding

Span = tuple[int, int]

MASK = "\ufffc"
_LONGEST_QUOTE = 60
# The wide comma and the long dash part clauses, where their narrow twins join digits and ids.
_BY_HAND = {"，": "，", "—": "—", "−": "-", "〜": "~", "’": "'", "ʼ": "'", "\t": " ", "\r": " "}
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|[。\n]")


class _Translation(dict[int, str | None]):
    """A table for `str.translate` that fills itself."""

    def __init__(self, rule: Callable[[str], str | None]) -> None:
        self._rule = rule

    def __missing__(self, code: int) -> str | None:
        self[code] = result = self._rule(chr(code))
        return result


def _plain(char: str) -> str | None:
    category = unicodedata.category(char)
    if char in _BY_HAND:
        return _BY_HAND[char]
    if category == "Cf":
        return None
    if category == "Pd":
        return "-"
    if (digit := unicodedata.digit(char, None)) is not None:
        return str(digit)
    simple = unicodedata.normalize("NFKC", char)
    return simple if len(simple) == 1 else char


_PLAIN = _Translation(_plain)
_LOWER = _Translation(lambda char: char.lower()[0])


def plain(text: str) -> str:
    """ASCII digits, spaces and hyphens, and nothing invisible. No character becomes two."""
    return text.translate(_PLAIN)


def fold(text: str, spellings: Mapping[int, str]) -> str:
    """Plain, in lower case, and in the language file's own spelling."""
    return _respelled(plain(text), spellings)


def _respelled(cased: str, spellings: Mapping[int, str]) -> str:
    lower = cased.translate(_LOWER)
    return lower.translate(spellings) if spellings else lower


def within(span: Span, others: Iterable[Span]) -> bool:
    return any(start <= span[0] and span[1] <= end for start, end in others)


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


@dataclass(slots=True)
class Page:
    """`cased` is the plain text and `text` the folded one; a span means the same place in both."""

    written: str
    cased: str
    text: str
    # Where each character of those two stands in `written`.
    places: Sequence[int]

    @classmethod
    def of(cls, written: str, spellings: Mapping[int, str]) -> "Page":
        cased = plain(written)
        places: Sequence[int] = range(len(written))
        if len(cased) != len(written):
            places = [place for place, char in enumerate(written) if _PLAIN[ord(char)] is not None]
        return cls(written, cased, _respelled(cased, spellings), places)

    def without(self, spans: Iterable[Span]) -> "Page":
        """A copy with these places blotted out, so that later checks do not read them again."""
        cased, text = self.cased, self.text
        for start, end in spans:
            blot = MASK * (end - start)
            cased, text = cased[:start] + blot + cased[end:], text[:start] + blot + text[end:]
        return Page(self.written, cased, text, self.places)

    def sentence(self, span: Span) -> Span:
        """The sentence around a place."""
        start = max((end.end() for end in _SENTENCE_END.finditer(self.text, 0, span[0] + 1)), default=0)
        after = _SENTENCE_END.search(self.text, span[1])
        return min(start, span[0]), after.start() if after else len(self.text)

    def as_written(self, span: Span) -> Span:
        return self.places[span[0]], self.places[span[1] - 1] + 1

    def finding(self, check: str, span: Span, fault: str, expected: str | None = None) -> Finding:
        """A finding whose message is the quoted words, then `fault`."""
        start, end = self.as_written(span)
        found = self.written[start:end]
        quote = " ".join(found.split())
        if len(quote) > _LONGEST_QUOTE:
            quote = quote[:_LONGEST_QUOTE] + "…"
        return Finding(
            check=check, message=f'"{quote}" {fault}.', found=found, expected=expected, span=(start, end)
        )


def occurrences(needle: str, text: str) -> Iterator[Span]:
    """Where `needle` stands whole: not as a part of a longer word, id, number or address."""
    start = text.find(needle) if needle else -1
    while start >= 0:
        end = start + len(needle)
        if not _runs_on(needle[0], text[max(start - 2, 0) : start][::-1]) and not _runs_on(
            needle[-1], text[end : end + 2]
        ):
            yield start, end
        start = text.find(needle, start + 1)


def _runs_on(edge: str, beyond: str) -> bool:
    if not _in_word(edge) or not beyond:
        return False
    if _in_word(beyond[0]):
        return True
    if len(beyond) < 2 or not (beyond[1].isascii() and beyond[1].isalnum()):
        return False
    if beyond[0] == ".":
        # "No.1002" and a full stop with no space after it are not a longer id.
        return edge.isdigit() == beyond[1].isdigit()
    return beyond[0] in "-_/@"


def _in_word(char: str) -> bool:
    # Scripts from Thai upwards are written with no spaces, so a neighbour there proves nothing.
    return char.isalnum() and char < "\u0e00"
