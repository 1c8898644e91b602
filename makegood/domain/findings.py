"""What a check says about a draft."""

from makegood.domain.base import Frozen


class Finding(Frozen):
    """One fault in a draft.

    `check` names the rule, and `message` says what is wrong and what may change. `span` is the place
    of `found` in the text, in characters; both are None when the fault is that something is missing.
    """

    check: str
    message: str
    found: str | None = None
    expected: str | None = None
    span: tuple[int, int] | None = None
