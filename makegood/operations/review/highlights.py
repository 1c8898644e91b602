"""A text cut into pieces to highlight. Whoever shows them escapes each piece."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import Literal

from makegood.domain.findings import Finding

# A whole number, a word of a script with spaces, a Thai letter with its marks, or any one character.
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[A-Za-z\u00c0-\u052f]+|.[\u0e31\u0e34-\u0e3a\u0e47-\u0e4e]*", re.DOTALL)
# Comparing takes quadratic time.
_MOST_TOKENS = 1500


def marked(text: str, findings: Iterable[Finding]) -> Iterator[tuple[str, bool]]:
    """Each piece, and whether a finding points at it."""
    position = 0
    for start, end in sorted(finding.span for finding in findings if finding.span):
        if end > position:
            start = max(start, position)
            yield text[position:start], False
            yield text[start:end], True
            position = end
    yield text[position:], False


def changes(before: str, after: str) -> Iterator[tuple[str, Literal["same", "del", "ins"]]]:
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    if max(len(old), len(new)) > _MOST_TOKENS:
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    removed = added = ""
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        was, is_now = "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
        # A shared space does not break a change in two, or a new sentence would be shown word by word.
        if kind != "equal" or (was.isspace() and (removed or added)):
            removed, added = removed + was, added + is_now
        else:
            yield from _change(removed, added)
            yield was, "same"
            removed = added = ""
    yield from _change(removed, added)


def _change(removed: str, added: str) -> Iterator[tuple[str, Literal["del", "ins"]]]:
    if removed:
        yield removed, "del"
    if added:
        yield added, "ins"
