"""A draft of a text, and what its checkers said of it."""

from makegood.domain.base import Frozen
from makegood.domain.findings import Finding


class Verdict(Frozen):
    """A checker's answer. `binding` is a hash of the text and of all that the checker went by."""

    checker: str
    binding: str
    findings: tuple[Finding, ...] = ()


class Draft(Frozen):
    """`defects` are faults that the maker itself saw, such as being cut off. They need no checker.

    `added` is the maker's own part of `text`, if the rest was given to it.
    """

    text: str
    added: str | None = None
    defects: tuple[Finding, ...] = ()
    verdicts: tuple[Verdict, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.defects + tuple(finding for verdict in self.verdicts for finding in verdict.findings)
