"""A conversation as one of its jobs sees it, and the rules that keep it from going in circles."""

from collections.abc import Iterable
from dataclasses import dataclass

from makegood.domain.base import changed
from makegood.domain.decisions import Decision, Ruling
from makegood.domain.facts import Outcome, Question
from makegood.domain.jobs import JobRequest, Status
from makegood.domain.orders import guest_key
from makegood.domain.progress import OrderSeen, Progress
from makegood.domain.readings import Reading

_FEW_LETTERS = 3


@dataclass(frozen=True)
class Turn:
    """Another job of the thread."""

    request: JobRequest
    status: Status
    progress: Progress
    has_photo: bool = False
    # Its mail may be forged, and no reviewer has let it pass. Only people read it.
    in_doubt: bool = False

    @property
    def outcome(self) -> Outcome | None:
        """What the customer was told, if they were told anything."""
        told = self.status is Status.DONE and self.progress.outcome is not Outcome.HANDLED_ELSEWHERE
        return self.progress.outcome if told else None

    @property
    def ended_by_a_person(self) -> bool:
        return self.status is Status.DONE and self.progress.ended_by_reviewer

    @property
    def had_a_sum_named(self) -> bool:
        """A reviewer's own sum may be for more than the claims that it is booked against."""
        approval = self.progress.approval
        return self.status is Status.DONE and approval is not None and approval.own_sum

    def is_about(self, order_id: str | None) -> bool:
        return (self.progress.order and self.progress.order.id) == order_id


@dataclass(frozen=True)
class Thread:
    """One writer's turns. `joined` are the later messages that were added to this job's own case."""

    earlier: tuple[Turn, ...] = ()
    joined: tuple[Turn, ...] = ()
    # Somebody else began the thread, and this is the writer's first message in it.
    is_anothers: bool = False

    @property
    def ahead(self) -> Turn | None:
        """The first job that has yet to have its turn."""
        return next((turn for turn in self.earlier if not turn.status.at_rest), None)

    @property
    def case(self) -> Turn | None:
        """The case that a person has."""
        return _last(turn for turn in self._binding if turn.status is Status.ESCALATED)

    @property
    def taken_over(self) -> Turn | None:
        """Once a person has answered, what comes back is for them. Nothing may overrule them unseen."""
        return _last(turn for turn in self._binding if turn.ended_by_a_person or turn.had_a_sum_named)

    @property
    def last_reply(self) -> Turn | None:
        return _last(turn for turn in self.earlier if turn.outcome)

    @property
    def question(self) -> Turn | None:
        """The turn whose question is still open. A reply about a side request leaves it so."""
        replies = (turn for turn in self.earlier if turn.outcome)
        last = _last(t for t in replies if t.outcome is Outcome.NEEDS_INFO or not t.progress.follow_up_of)
        return last if last and last.outcome is Outcome.NEEDS_INFO else None

    @property
    def order_name(self) -> str | None:
        """None after "which order?", since the answer may well be another one."""
        if self.question and self.question.progress.question is Question.ORDER:
            return None
        turn = _last(turn for turn in self.earlier if turn.progress.order)
        return turn.progress.order.id if turn and turn.progress.order else None

    @property
    def automatic_replies(self) -> int:
        return sum(bool(turn.outcome) and not turn.ended_by_a_person for turn in self.earlier)

    def has_photo(self, order_id: str) -> bool:
        turns = (turn for turn in (*self.earlier, *self.joined) if not turn.in_doubt)
        return any(turn.has_photo and (turn.is_about(order_id) or turn.is_about(None)) for turn in turns)

    def unpaid(self, order_id: str) -> Turn | None:
        """The last reply, if it left its claims on this order unpaid."""
        turn = self.question or self.last_reply
        left = turn and turn.outcome in (Outcome.NEEDS_INFO, Outcome.DECLINED) and turn.is_about(order_id)
        return turn if left else None

    def completing(self, reading: Reading, message: str) -> Reading:
        """An answer such as "1005" has no language and no signature of its own."""
        before = (turn.progress.reading for turn in reversed(self.earlier) if not turn.in_doubt)
        name = reading.name or next((one.name for one in before if one and one.name), None)
        language = reading.language if sum(map(str.isalpha, message)) > _FEW_LETTERS else None
        ours = self.last_reply and self.last_reply.progress.locale
        return changed(reading, name=name, language=language or ours or reading.language)

    def has_asked(self, question: Question, order: OrderSeen | None) -> bool:
        order_id = order.id if order else None
        asked = (turn for turn in self.earlier if turn.outcome is Outcome.NEEDS_INFO)
        return any(
            turn.progress.question is question and (question is Question.ORDER or turn.is_about(order_id))
            for turn in asked
        )

    def has_refused(self, decision: Decision, order_id: str) -> bool:
        """Whether the customer has had this very answer to a claim on this order."""
        outcome = Outcome.DECLINED if decision.ruling is Ruling.DECLINE else Outcome.ALREADY_REFUNDED
        same = (t.progress.decision for t in self.earlier if t.outcome is outcome and t.is_about(order_id))
        return any(before is None or before.declined_for is decision.declined_for for before in same)

    @property
    def just_declined(self) -> bool:
        return self.last_reply is not None and self.last_reply.outcome is Outcome.DECLINED

    @property
    def _binding(self) -> list[Turn]:
        """A case about a side request does not take the answer to makegood's own question."""
        ours = self.question and not self.question.ended_by_a_person
        return [turn for turn in self.earlier if not (ours and turn.progress.is_side_request)]


def same_writer(one: JobRequest, other: JobRequest) -> bool:
    """Unless they name different customers."""
    if one.customer_id and other.customer_id:
        return one.customer_id == other.customer_id
    return not (one.email and other.email) or guest_key(one.email) == guest_key(other.email)


def _last(turns: Iterable[Turn]) -> Turn | None:
    return next(reversed(list(turns)), None)
