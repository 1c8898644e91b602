"""The two wordings that have a writer: what it is asked, what its reply becomes, and how that is checked."""

from dataclasses import dataclass
from functools import cached_property

from makegood.domain.base import changed
from makegood.domain.drafts import Draft
from makegood.domain.facts import Facts
from makegood.domain.findings import Finding
from makegood.gateways.models.claude import Request
from makegood.job.drafting import prompts
from makegood.job.drafting.prompts import Briefing
from makegood.messages.checks.additions import PLACE, sentences_in
from makegood.messages.details import tidy
from makegood.messages.statements import Role, joined
from makegood.messages.templates import Message
from makegood.settings.config import Config

# Characters, for a writer's sentences. With less room than the least, the catalogue's text goes out alone.
LEAST_ROOM, _MOST_ROOM = 60, 320
_OF_A_SENTENCE = (
    "Is sentence {number} of `added` only sympathy, thanks or a response to the customer's own account? "
    "Fail it if it states a fact in the shop's voice, explains a cause, or promises or offers anything."
)


@dataclass(frozen=True)
class Free:
    """The writer writes it all. Code adds the greeting, any list of orders and the approved answers."""

    config: Config
    facts: Facts
    customer_message: str | None

    @cached_property
    def briefing(self) -> Briefing:
        return prompts.briefing(self.facts, self.customer_message)

    def writer_request(self, model: str, advice: Briefing, max_tokens: int | None) -> Request:
        """`advice` is what this round adds: lessons, a reviewer's note and earlier drafts."""
        wording = self.config.verifier.wording(self.facts)
        for salutation in self._said(Role.SALUTATION):
            wording["begin_with"] = salutation
        if receipts := self._said(Role.RECEIPT):
            wording["receipt"] = receipts[0]
        if self.facts.lines:
            but = ", except by copying `receipt` whole, as a paragraph" if receipts else ""
            wording["lines_note"] = f"Name no sum from `facts.lines`{but}."
        if after := [*self._said(Role.CHOICES), *self._after()]:
            wording["added_after_your_text"] = joined(after)
        if self.facts.passed_on and not self._said(Role.PASSED_ON):
            wording["passed_on_note"] = "Say that the rest of their message was passed on to a colleague."
        return prompts.writer_request(
            self.config, model, self.briefing | {"wording": wording} | advice, max_tokens
        )

    def draft(self, written: str) -> Draft:
        if not written:
            return Draft(text="")
        name = self.config.verifier.name_to_greet(self.facts)
        before = self._said(Role.SALUTATION) if name and name not in written else []
        after = joined([text for text in self._after() if text not in written])
        choices = [text for text in self._said(Role.CHOICES) if text not in written]
        return Draft(text="\n\n".join(filter(None, [*before, written, *choices, after])))

    def check(self, text: str) -> tuple[Finding, ...]:
        return self.config.verifier.check(text, self.facts)

    def questions(self, text: str) -> dict[str, str]:
        return self.config.rubric.questions

    def judge_request(self, model: str, text: str, max_tokens: int | None) -> Request:
        return prompts.judge_request(self.config, model, self.briefing | {"draft": text}, max_tokens)

    @property
    def judged_by(self) -> tuple[object, ...]:
        """All that a verdict rests on, besides the model and the text."""
        return self.config.prompts.judge, self.config.rubric.questions, self.briefing

    def _said(self, role: Role) -> list[str]:
        return [one.text for one in self.config.verifier.statements(self.facts) if one.role is role]

    def _after(self) -> list[str]:
        return [*self.facts.answers, *self._said(Role.PASSED_ON)]


@dataclass(frozen=True)
class Mixed:
    """The catalogue states every fact, and the writer adds a sentence or two."""

    config: Config
    facts: Facts
    customer_message: str | None
    message: Message

    @property
    def room(self) -> int:
        return min(self.config.verifier.room(self.message), _MOST_ROOM)

    @cached_property
    def briefing(self) -> Briefing:
        return prompts.briefing(self.facts, self.customer_message)

    def writer_request(self, model: str, advice: Briefing, max_tokens: int | None) -> Request:
        style = self.config.verifier.house_style(self.facts.locale)
        wording = style | {"length": f"at most {self.room} characters"}
        case = self.briefing | {"fixed_text": self.message.text(PLACE), "wording": wording} | advice
        return prompts.mixed_writer_request(self.config, model, case, max_tokens)

    def draft(self, written: str) -> Draft:
        added = tidy(written)
        return Draft(text=self.message.text(added) if added else "", added=added)

    def check(self, text: str) -> tuple[Finding, ...]:
        verifier = self.config.verifier
        if (found := self.message.added_in(text)) is None:
            return (
                Finding(check="outdated", message="The fixed text has changed; write your sentences again."),
            )
        start, added = found
        own = verifier.check_addition(added, self.facts, self.room)
        placed = (changed(one, span=one.span and (start + one.span[0], start + one.span[1])) for one in own)
        return tuple(placed) or verifier.check(text, self.facts)

    def questions(self, text: str) -> dict[str, str]:
        numbers = range(1, len(self._sentences(text)) + 1)
        of_each = {f"added_sentence_{n}": _OF_A_SENTENCE.format(number=n) for n in numbers}
        return self.config.rubric.questions_of_added | of_each

    def judge_request(self, model: str, text: str, max_tokens: int | None) -> Request:
        case = self.briefing | {"draft": text, "added": self._sentences(text)}
        return prompts.mixed_judge_request(self.config, model, case, self.questions(text), max_tokens)

    @property
    def judged_by(self) -> tuple[object, ...]:
        asked = (
            self.config.prompts.judge,
            self.config.prompts.mixed_judge,
            self.config.rubric.questions_of_added,
        )
        return *asked, _OF_A_SENTENCE, self.briefing

    def _sentences(self, text: str) -> list[str]:
        return sentences_in(found[1]) if (found := self.message.added_in(text)) else []


Wording = Free | Mixed


def wording_for(name: str, config: Config, facts: Facts, customer_message: str | None) -> Wording:
    """`mixed` needs a catalogue whose message passes the operator's rules, and is `free` without one."""
    message = config.verifier.message(facts) if name == "mixed" else None
    if message and not config.verifier.check(message.text(), facts):
        return Mixed(config, facts, customer_message, message)
    return Free(config, facts, customer_message)
