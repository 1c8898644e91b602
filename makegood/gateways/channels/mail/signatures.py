"""Removes what is surely a signature's boilerplate, line by line.

Nothing is cut off at a signature, since people write on below theirs. So a name stays, as may a job title.
"""

from __future__ import annotations

import re
from itertools import groupby

from makegood.gateways.channels.mail.phrases import phrase

_MAX_LINE = 200
_RULE = re.compile(r"[-_=—*]{2,}")
# An address, a home page or an international number. A bare number may be an order's, a long link a photo.
_CONTACT = re.compile(
    r"(?:(?:e-?mail|web|[ew]) ?: ?)?(?:[\w.+-]+@[\w.-]+|(?:https?://|www\.)[\w.-]+/?)|\+\d[\d ()./-]{7,}",
    re.IGNORECASE,
)
_LINK = re.compile(r" ?<(?:https?|mailto|tel):[^<>]*>")


def without_signature(lines: list[str]) -> list[str]:
    kept: list[str] = []
    signed = False
    for _, group in groupby(lines, key=bool):
        paragraph = list(group)
        if signed and _notice(" ".join(paragraph)):
            continue
        for line in paragraph:
            short = _LINK.sub("", line).strip() if len(line) <= _MAX_LINE else ""
            if _RULE.fullmatch(short) or phrase("sent_from", r"%s[.。]?").fullmatch(short):
                signed = True
                kept.append("")
            elif not (signed and (_contact(short) or phrase("group_footer").match(short))):
                signed = signed or is_sign_off(short)
                kept.append(line)
    return kept


def is_sign_off(line: str) -> bool:
    return bool(phrase("sign_off", r"%s[,.!，。،]?").fullmatch(line.strip()))


def _contact(line: str) -> bool:
    number = phrase("phone_label", r"%s\.? ?[:：]? ?\+?\(?\d[\d ()./-]{7,}")
    pieces = [piece.strip() for piece in re.split("[|•·]", line)]
    return all(_CONTACT.fullmatch(piece) or number.fullmatch(piece) for piece in pieces)


def _notice(paragraph: str) -> bool:
    if len(paragraph) > 2000 or phrase("first_person").search(paragraph):
        return False
    return bool(phrase("confidential").search(paragraph) and phrase("wrong_recipient").search(paragraph))
