"""Finds the numbers in a text, in digits or in words."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Literal

from babel import Locale
from babel.numbers import get_group_symbol

from makegood.messages.language import Language
from makegood.messages.parsing.page import fold
from makegood.messages.parsing.patterns import either, literals

_DIGITS = (
    r"(?:[1-9]\d{0,2}(?:,\d{2,3}){0,5},\d{3}(?!\d)(?:\.\d+)?"
    r"|[1-9]\d{0,2}(?:\.\d{3}){1,6}(?!\d)(?:,\d+)?"
    r"|[1-9]\d{0,2}(?:[ '٬،，]\d{3}){1,6}(?!\d)(?:[.,٫]\d+)?"
    r"|\d+(?:[.,٫]\d+)?"
    r"|(?<![\w.\ufffc])\.\d+)"
)
_LAST_SEPARATOR = re.compile(r"(.*)([.,٫])(\d+)")
_MOST_DIGITS = 40
_MOST_WORDS = 40

# A scale multiplies what stands before it, as "hundred" does.
_TokenKind = Literal["digits", "word", "scale", "point", "vague", "article"]


@dataclass(frozen=True, slots=True)
class Number:
    """`value` is None when it is vague ("a few") or cannot be read. An article counts only before a unit.

    `parts` is how many words or runs of digits make it up: two in "twenty one".
    """

    start: int
    end: int
    value: Fraction | None
    in_words: bool = False
    decimals: int = 0
    article: bool = False
    parts: int = 1


@dataclass(frozen=True, slots=True)
class _Token:
    kind: _TokenKind
    start: int
    end: int
    value: Fraction | None
    decimals: int = 0


class NumberReader:
    def __init__(self, locale: Locale, language: Language, spellings: Mapping[int, str]) -> None:
        numbers, self._spaces = language.numbers, language.writing.spaces
        self._group = get_group_symbol(locale)
        self._words: dict[str, tuple[_TokenKind, Fraction]] = {}
        for value, spelled in numbers.values.items():
            self._words |= dict.fromkeys(fold(spelled, spellings).split(), ("word", Fraction(value)))
        for scale, spelled in numbers.scales.items():
            self._words |= dict.fromkeys(fold(spelled, spellings).split(), ("scale", Fraction(scale)))
        groups = {
            "idiom": numbers.idioms,
            "vague": numbers.vague,
            "word": literals(self._words),
            "article": numbers.articles,
        }
        words = [f"(?P<{name}>{either(patterns, False)})" for name, patterns in groups.items()]
        self._token = re.compile(f"(?P<digits>{_DIGITS})|{either(words, self._spaces)}")
        self._joiner = re.compile(f" {either(numbers.joiners, False)} ")
        self._point = re.compile(f" ?{either(numbers.point, False)} ?")

    def read(self, text: str) -> Iterator[Number]:
        run: list[_Token] = []
        for token in self._tokens(text):
            gap = text[run[-1].end : token.start] if run else ""
            if run and len(run) < _MOST_WORDS and token.kind == "word" and self._point.fullmatch(gap):
                run += [_Token("point", run[-1].end, token.start, Fraction(0)), token]
            elif run and len(run) < _MOST_WORDS and self._continues(run, gap, token):
                run.append(token)
            else:
                if run:
                    yield _number(run)
                run = [token]
        if run:
            yield _number(run)

    def _tokens(self, text: str) -> Iterator[_Token]:
        for hit in self._token.finditer(text):
            if hit["digits"]:
                yield _Token("digits", *hit.span(), *self._digits(hit[0]))
            elif hit["word"]:
                kind, value = self._words[hit[0]]
                yield _Token(kind, *hit.span(), value)
            elif hit["vague"]:
                yield _Token("vague", *hit.span(), None)
            elif hit["article"]:
                yield _Token("article", *hit.span(), Fraction(1))

    def _digits(self, written: str) -> tuple[Fraction | None, int]:
        """The value and its count of decimals. Only a shape like 1,250 needs the locale to settle it."""
        if len(written) > _MOST_DIGITS:
            return None, 0
        if written.isdecimal():
            return Fraction(int(written)), 0
        decimals = 0
        if parts := _LAST_SEPARATOR.fullmatch(written):
            whole, separator, tail = parts.groups()
            may_group = len(tail) == 3 and whole.isdigit() and len(whole) <= 3 and whole[0] != "0"
            if separator not in whole and not (may_group and separator == self._group):
                decimals = len(tail)
        return Fraction(int(re.sub(r"\D", "", written)), 10**decimals), decimals

    def _continues(self, run: list[_Token], gap: str, token: _Token) -> bool:
        last = run[-1]
        if token.kind == "word" and self._joiner.fullmatch(gap):
            # "A hundred and five", and "treinta y cinco".
            return last.kind == "scale" or (last.kind == "word" and _fits_after(last.value, token.value))
        if gap not in ("", " ", "-") or token.kind == "article":
            return False
        if token.kind == "scale":
            return True
        if token.kind == "digits":
            return last.kind == "scale" and not gap
        if last.kind in ("digits", "article"):
            return False
        if not self._spaces:
            return not gap
        in_decimals = any(part.kind == "point" for part in run)
        return in_decimals or last.kind == "scale" or _fits_after(last.value, token.value)


def _fits_after(first: Fraction | None, second: Fraction | None) -> bool:
    """True of twenty and one; false of three and five, which are two numbers."""
    if first is None or second is None or first < 20:
        return False
    return second < (100 if first % 100 == 0 else 10 if first % 10 == 0 else 0)


def _number(run: list[_Token]) -> Number:
    first, in_words = run[0], all(token.kind != "digits" for token in run)
    if len(run) == 1:
        return Number(first.start, first.end, first.value, in_words, first.decimals, first.kind == "article")
    return Number(first.start, run[-1].end, _value(run), in_words, parts=len(run))


def _value(run: list[_Token]) -> Fraction | None:
    values = [token.value for token in run if token.value is not None]
    if len(values) < len(run):
        return None
    kinds = [token.kind for token in run]
    if "point" in kinds and kinds[-1] != "scale":
        at = kinds.index("point")
        whole, tail = _value(run[:at]), values[at + 1 :]
        digits = "".join(str(int(value)) for value in tail)
        if "scale" in kinds[at:] or (len(tail) == 2 and _fits_after(*tail)):
            digits = str(int(_value(run[at + 1 :]) or 0))
        return None if whole is None else whole + Fraction(int(digits or 0), 10 ** len(digits))
    scales = [(value, at) for at, value in enumerate(values) if kinds[at] == "scale"]
    if scales:
        scale, at = max(scales)
        left, right = _value(run[:at]) if at else Fraction(1), _value(run[at + 1 :])
        return None if left is None or right is None else left * scale + right
    values = [value for value in values if value]
    if all(_fits_after(first, second) for first, second in pairwise(values)):
        return sum(values, Fraction(0))
    return None
