"""What the checks hold against a reviewer's text, and which of it a reason covers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from makegood.domain.base import digest
from makegood.domain.errors import ActionRefused, NeedsLead
from makegood.domain.findings import Finding
from makegood.operations.review.assignments import checked_note

# One reason for all that it can have been meant for, or a reason for each objection by its id.
Override = str | Mapping[str, str] | None

_ABOUT_MONEY = ("amount", "currency", "outcome")


class TextRefused(ActionRefused):
    """A finding has no reason against it."""


@dataclass(frozen=True)
class Objection:
    """The findings of one check."""

    check: str
    findings: tuple[Finding, ...]

    @property
    def id(self) -> str:
        """It changes with what was found, so a reason for one wrong sum does not cover another."""
        return f"{self.check}-{digest([finding.message for finding in self.findings])[:6]}"

    @property
    def is_about_money(self) -> bool:
        return self.check in _ABOUT_MONEY

    def __str__(self) -> str:
        return f"{' '.join(finding.message for finding in self.findings)} [{self.id}]"


def objections(findings: Sequence[Finding]) -> list[Objection]:
    checks = dict.fromkeys(finding.check for finding in findings)
    return [Objection(check, tuple(one for one in findings if one.check == check)) for check in checks]


def require_none_about_money(findings: Sequence[Finding]) -> None:
    """For an agent's text."""
    if found := [str(one) for one in objections(findings) if one.is_about_money]:
        raise NeedsLead(f"only a lead can send against a finding about money: {' '.join(found)}")


def overridden(findings: Sequence[Finding], override: Override, shown: Sequence[Finding]) -> str | None:
    """The reasons, for the audit trail. `shown` are the findings that the case had against its draft.

    Raises `TextRefused` if any finding has no reason.
    """
    raised = objections(findings)
    if isinstance(override, Mapping):
        reasons = {one: checked_note(override.get(one.id)) for one in raised}
    else:
        # A wrong sum must not slip out under a reason that was meant for something else.
        mixed = any(not one.is_about_money for one in (*raised, *objections(shown)))
        reasons = {one: None if mixed and one.is_about_money else checked_note(override) for one in raised}
    if uncovered := [str(one) for one, why in reasons.items() if not why]:
        unless = (
            "; a reason covers these only if it is given for them"
            if any(reasons.values()) or override
            else ""
        )
        raise TextRefused(f"the text fails the checks: {' '.join(uncovered)}{unless}")
    told = (
        f"against {', '.join(one.check for one in raised if reasons[one] == why)}: {why}"
        for why in dict.fromkeys(reasons.values())
    )
    return "; ".join(told) or None
