"""Tells a mail's new words from the history that it quotes.

To lose a customer's sentence is far worse than to keep some history, so whatever is in doubt stays. The
libraries for this (quotequail, mail-parser-reply, email-reply-parser) each lose words of
tests/unit/mail/replies.toml, and none knows all of our languages.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from makegood.gateways.channels.mail import headers
from makegood.gateways.channels.mail.phrases import phrase
from makegood.gateways.channels.mail.signatures import is_sign_off, without_signature

FORWARDED = "[Forwarded message]"
EARLIER = "[Earlier mail, which may hold the customer's answers]"
MAX_LINES = 20_000

_MAX_LINE = 300  # No pattern sees more of a line, which keeps the work linear.
_MARK = re.compile(r" {0,3}>(?![\d$€£=])[> ]*")
_TIME = re.compile(r"\d[:.h]\d\d(?![./]?\d)")
_DATE = re.compile(r"(?<!\d)(?:20|25)\d\d(?!\d)|\d[./-]\d\d?[./-]\d")
_ENDS_WITH_ADDRESS = re.compile(r"@[\w.-]+ ?[>)] ?[:：]$")
_LABELLED = r"\*?%s ?\*?[:：]"
_LABELS = ("from_label", "date_label", "subject_label", "other_label")


@dataclass(frozen=True)
class Context:
    subject: str
    has_references: bool
    has_files: bool
    domains: set[str]  # The sender's and the recipients'. A mail from any other is not this thread's history.
    sent: Sequence[str]

    @property
    def is_forward(self) -> bool:
        return bool(phrase("forward_prefix", r"\[?%s ?[:：]").match(self.subject))

    @property
    def is_reply(self) -> bool:
        return self.has_references or bool(
            phrase("reply_prefix", r"%s(?:\[\d+\])? ?[:：]").match(self.subject)
        )


class _Line(NamedTuple):
    written: str
    words: str  # Without the marks of a quote, and cut to a length that is safe to search.
    marked: bool


def new_words(text: str, context: Context) -> str:
    lines = [_line(it) for it in text.split("\n")]
    own: list[str] = []
    quoted: list[str] = []
    in_reply, answered_below, at = context.is_reply and not context.is_forward, False, 0
    while at < len(lines):
        line = lines[at]
        if not (line.marked and quoted):
            if _titled("forwarded", line.words):
                return _forward(own, lines[at + 1 :])
            end, marked = _introduction(lines, at, in_reply)
            if end > at:
                named = headers.domains(" ".join(it.words for it in lines[at : min(end, at + 2)]))
                stranger = named and not named & context.domains
                if context.is_forward or stranger or not (marked or in_reply):
                    return _forward(own, lines[at:])
                if not marked:
                    return _with_unmarked_history(own, _run_on(line) + lines[end:], context)
                in_reply, at = True, end
                quoted.append("")
                continue
        if line.marked and in_reply:
            quoted.append(_unmarked(line))
            own.append("")
        else:
            answered_below = answered_below or bool(quoted and any(without_signature([line.words])))
            own.append(line.written)
        at += 1
    words = _tidy(without_signature(own))
    # With nothing outside the quote, the answer was typed into it, unless the answer is a photo.
    inside = _points_below(words) if _says_something(words) else True
    if inside and not answered_below and not context.has_files and _tidy(quoted):
        return _tidy([words, "", EARLIER, _tidy(quoted)])
    return words


def _line(written: str) -> _Line:
    written = written.replace("\xa0", " ").replace("\u202f", " ").rstrip()
    mark = _MARK.match(written)
    return _Line(written, written[mark.end() if mark else 0 :].strip()[:_MAX_LINE], mark is not None)


def _unmarked(line: _Line) -> str:
    return _MARK.sub("", line.written, count=1) if line.marked else line.written


def _titled(name: str, words: str) -> bool:
    """Whether the line is such as "--- Original message ---" or "Begin forwarded message:"."""
    return bool(phrase(name, r"([-—_=]{2,} ?)?%s ?(?(1)[-—_=]{2}|[:：]$)").match(words))


def _introduction(lines: list[_Line], at: int, in_reply: bool) -> tuple[int, bool]:
    """Where the lines end that introduce history, or `at` if none do, and whether that history is marked."""
    if not lines[at].words:
        return at, False
    if lines[at].words[0] in "-—_=" and _titled("original", lines[at].words):
        end = max(at + 1, _header_end(lines, _next_words(lines, at + 1)))
    else:
        end = _header_end(lines, at)
    if end > at:
        return end, lines[at].marked or _marked_next(lines, end)
    for end in range(at + 1, min(at + 3, len(lines)) + 1):  # A client may wrap the line twice.
        words = " ".join(it.words for it in lines[at:end])
        if not lines[end - 1].words or not _wrapped(lines[at:end]):
            break
        marked = lines[at].marked or _marked_next(lines, end)
        sure = "@" in words or in_reply if marked else "@" in words and _TIME.search(words)
        if sure and _attribution(words):
            return end, marked
    return at, False


def _attribution(words: str) -> bool:
    """Whether it reads like "On 22 Dec 2026, Shop <help@shop.example> wrote:"."""
    if not words.endswith((":", "：")) or not _DATE.search(words):
        return False
    return bool(phrase("wrote").search(words) or _ENDS_WITH_ADDRESS.search(words))


def _wrapped(lines: list[_Line]) -> bool:
    """Whether these can be one attribution, and not the customer's last line above one."""
    return bool(_DATE.search(lines[0].words)) and not any(_DATE.search(it.words) for it in lines[1:])


def _next_words(lines: list[_Line], at: int) -> int:
    return next((it for it in range(at, min(at + 4, len(lines))) if lines[it].words), at)


def _marked_next(lines: list[_Line], at: int) -> bool:
    return at < len(lines) and lines[_next_words(lines, at)].marked


def _header_end(lines: list[_Line], at: int) -> int:
    """The end of a copied header that has a sender, a date and a subject, or 0 if none starts here."""
    seen: set[str] = set()
    end = at
    for number, line in enumerate(lines[at : at + 10], at):
        label = next((it for it in _LABELS if phrase(it, _LABELLED).match(line.words)), None)
        if label:
            seen.add(label)
            end = number + 1
        elif number == at or not line.words or number > end:  # One line may be the rest of a wrapped one.
            break
    return end if seen >= {"from_label", "date_label", "subject_label"} else 0


def _run_on(line: _Line) -> list[_Line]:
    """Samsung's plain text has the whole history on the line that introduces it."""
    return [line] if _titled("original", line.words) and not line.written.endswith(tuple("-—_=")) else []


def _forward(own: list[str], lines: list[_Line]) -> str:
    return _tidy([*without_signature(own), "", FORWARDED, _tidy([_unmarked(it) for it in lines])])


def _with_unmarked_history(own: list[str], history: list[_Line], context: Context) -> str:
    """Outlook and others mark only where history starts, so words typed into it look like the rest."""
    words = _tidy(without_signature(own))
    added = _not_sent(history, context.sent)
    if added is None:
        if _points_below(words) or not _says_something(words):
            earlier = _tidy([it.written for it in history])
            return _tidy([words, "", EARLIER, earlier]) if earlier else words
        added = _afterthoughts(history)
    return _tidy([words, "", *without_signature(added)])


def _not_sent(history: list[_Line], sent: Sequence[str]) -> list[str] | None:
    """The lines that the shop did not write, or None if the history is of no mail in `sent`."""
    known = "".join("".join(sent).split())
    lines = [("".join(it.written.split()), it.written) for it in history if not it.marked]
    if not any(len(letters) >= 10 and letters in known for letters, _ in lines):
        return None
    # A short line is an answer, such as an order's number, even if the question had it too.
    whole = {"".join(line.split()) for text in sent for line in text.split("\n")}
    added: list[str] = []
    run = ""  # The shop's words since the last empty line, which a client may have wrapped.
    for letters, written in lines:
        theirs = letters in whole or (run + letters in known and (run or len(letters) >= 10))
        run = (run + letters)[-40:] if theirs and letters else ""
        added.append("" if theirs else written)
    return added


def _afterthoughts(history: list[_Line]) -> list[str]:
    """What follows a postscript's mark, or a sign-off and its name, in the history's last mail."""
    start, signed = len(history), False
    for at, line in enumerate(history):
        if line.marked or _header_end(history, at):
            start, signed = len(history), False
        elif phrase("postscript").match(line.words) or (signed and not line.words):
            start = min(start, at)
        elif at and is_sign_off(history[at - 1].words):
            signed = True
    return [it.written for it in history[start:]]


def _points_below(words: str) -> bool:
    return bool(phrase("see_below").search(words))


def _says_something(words: str) -> bool:
    """Whether there is more than a greeting."""
    lines = [it for it in words.split("\n") if it]
    if lines and len(lines[0]) < 40 and phrase("greeting", r"%s[^,，\d]*[,，]?").fullmatch(lines[0]):
        lines = lines[1:] if lines[0].endswith((",", "，")) or len(lines[0].split()) == 1 else lines
    return bool(lines)


def _tidy(lines: list[str]) -> str:
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
