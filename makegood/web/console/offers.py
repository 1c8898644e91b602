"""What a case's page offers: each button with what it would do, and each editor with its findings."""

from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from makegood.domain.base import digest
from makegood.domain.errors import ActionRefused, InvalidInput
from makegood.domain.escalations import Action, Reason
from makegood.domain.facts import Arrangement, Facts
from makegood.domain.findings import Finding
from makegood.domain.progress import LastDecision
from makegood.operations.review.actions import Handling
from makegood.operations.review.conversation import Arranging, Asking, can_arrange, can_ask
from makegood.operations.review.decisions import Review
from makegood.operations.review.forecast import Forecast
from makegood.operations.review.objections import Objection, objections
from makegood.operations.service import Service
from makegood.web.console.forms import PageForm


@dataclass(frozen=True)
class Offer:
    forecast: Forecast | None = None
    why_not: str | None = None


@dataclass(frozen=True)
class Editor:
    section: str
    default: str
    text: str
    locale: str
    findings: tuple[Finding, ...]

    @property
    def objections(self) -> list[Objection]:
        return objections(self.findings)


@dataclass(frozen=True)
class Plan:
    """An arrangement as it was understood."""

    facts: Facts
    template: str | None

    @property
    def seal(self) -> str:
        return digest(self.facts.model_dump(mode="json"))


class Offers:
    """Raises `ActionRefused` if the job is no case, or not at this revision."""

    def __init__(
        self, service: Service, job_id: str, reviewer: str, revision: int | None, form: PageForm
    ) -> None:
        self._service, self._form = service, form
        self._case = service, job_id, reviewer, revision
        self.review = Review(*self._case)

    @property
    def sections(self) -> list[str]:
        record, allowed = self.review.record, self.review.escalation.actions
        more = {"amount": Action.APPROVE in allowed, "ask": can_ask(record), "arrange": can_arrange(record)}
        return [*allowed, *(name for name, offered in more.items() if offered)]

    def of(self, action: str, amount: Decimal | str | None = None) -> Offer:
        try:
            forecast = self.review.forecast(Action(action), amount)
        except (ActionRefused, InvalidInput) as refusal:
            return Offer(why_not=str(refusal).removeprefix("amount: "))
        return Offer(why_not=forecast.doubt) if forecast.doubt else Offer(forecast)

    def arrangement(self) -> Plan | None:
        """None until what is typed can be recorded."""
        with suppress(InvalidInput, ActionRefused):
            facts = self.arranging().facts_for(Action.SEND)
            return Plan(facts, self._service.config.verifier.template(facts))
        return None

    def arranging(self) -> Arranging:
        kind, credit = (self._form.text(f"arrange.{name}").strip() for name in ("arranged", "credit"))
        return Arranging(*self._case).of(
            Arrangement(kind) if kind in list(Arrangement) else None, credit or None
        )

    def editor(self, section: str) -> Editor:
        action, review = Action.DECLINE if section == Action.DECLINE else Action.SEND, self.review
        if section == Handling.ASK:
            review = Asking(*self._case)
        elif section == Handling.ARRANGE and self.arrangement():
            review = self.arranging()
        facts = review.facts_for(action)
        default = self._default(action, facts) if section == action else ""
        text = self._form.text(f"{section}.text", default).strip()
        return Editor(section, default, text, facts.locale, review.check(action, text) if text else ())

    @property
    def likeliest(self) -> str | None:
        """The section to show open: the one that was just tried, or has text, or suits the case."""
        entry, sections, last = self.review.escalation, self.sections, self._last_decision
        if self._form.kept.section in sections:
            return self._form.kept.section
        if typed := next(filter(self._form.has_text, sections), None):
            return typed
        if self.review.record.progress.ending:
            return Action.RETRY
        if last and last.pays_nothing and last.action in sections:
            return last.action
        if entry.amount and Action.APPROVE in sections:
            return None if self.of(Action.APPROVE).forecast else "amount"
        needs_words = entry.draft or entry.reason in (Reason.SENSITIVE, Reason.NEEDS_HUMAN)
        return Action.SEND if Action.SEND in sections and needs_words else Action.RETRY

    @property
    def _last_decision(self) -> LastDecision | None:
        history = self.review.record.progress.case
        return history.decision if history else None

    def _default(self, action: Action, facts: Facts) -> str:
        if (last := self._last_decision) and last.action is action and last.text:
            return last.text
        if action is Action.SEND:
            return self.review.escalation.draft or ""
        return self._service.config.verifier.template(facts) or ""
