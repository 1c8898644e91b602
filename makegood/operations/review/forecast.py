"""What would this decision do?

The buttons on offer, the preview of many cases and the decision itself all ask here. Whether an approval can
be paid is for domain/approvals.py to say, which the worker asks too.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal
from functools import cached_property

from makegood.domain import approvals
from makegood.domain.base import Frozen, changed, digest
from makegood.domain.book import Book, reference_stem
from makegood.domain.decisions import Approval
from makegood.domain.errors import ActionRefused, NeedsLead
from makegood.domain.escalations import Action, Escalation, MoneyMoved
from makegood.domain.money import Amount, exact, payable_step, show, to_minor
from makegood.domain.progress import OrderSeen
from makegood.operations.review import holds
from makegood.operations.review.authority import Authority
from makegood.operations.review.going_on import outlook
from makegood.operations.service import Service
from makegood.store.jobs.records import Record
from makegood.store.money.days import last_days
from makegood.store.review.roles import NewCharge

MAY_PAY = (Action.APPROVE, Action.RETRY, Action.NOT_PAID)

_WHY_NOT = {
    MoneyMoved.YES: "the money has moved",
    MoneyMoved.UNKNOWN: "it is not known whether the money moved",
}
_PLAIN_EFFECTS = {
    Action.SEND: "ends the case with this message, and pays nothing",
    Action.DECLINE: "ends the case with this message, and pays nothing",
    Action.CLOSE: "ends the case, pays nothing and sends the customer nothing",
    Action.PAID: "records the refund as paid and tells the customer; no more money is sent",
}


class Forecast(Frozen):
    """`pays` is an approval's sum. A job that goes on by the policy `may_pay` up to a sum, and no more.

    Only if it is `unpriced`, with no order read yet, do the policy's own limits alone hold.
    An agent's approval beyond their limit pays nothing, and `refers` its sum to a lead.
    `sends` is a reviewer's earlier text that would go out. `doubt` says why the decision may not hold.
    `caution` is what the case does not show, and may be a reason not to pay.
    `waits` is all that would hold it up, and `tomorrow` says that today's payout limit is among that.
    """

    action: Action
    effect: str
    pays: Amount | None = None
    may_pay: Amount | None = None
    unpriced: bool = False
    refers: Amount | None = None
    currency: str | None = None
    sends: str | None = None
    doubt: str | None = None
    caution: str | None = None
    waits: tuple[str, ...] = ()
    tomorrow: bool = False

    @property
    def seal(self) -> str:
        """A digest of what a reviewer agrees to. How long it takes is no part of that."""
        return digest(self.model_dump(mode="json", exclude={"waits", "tomorrow"}))


@dataclass(frozen=True)
class _Promise:
    """An approval that is not in its order's book yet."""

    job_id: str
    order: OrderSeen
    approval: Approval


class Forecaster:
    """For one reviewer at one moment. It reads the state of the deployment once, however many it is asked."""

    def __init__(self, service: Service, reviewer: str) -> None:
        self._service = service
        self.reviewer = reviewer
        self.authority = Authority(service, reviewer)

    def of(self, record: Record, action: Action, amount: Decimal | None = None) -> Forecast:
        """Raises `ActionRefused` if the decision cannot work."""
        self.require(record, action)
        self.vouching(record, action)
        if action is Action.APPROVE:
            forecast = self._approving(record, self.approval(record, amount))
        elif action in MAY_PAY:
            forecast = Forecast(
                action=action, **asdict(outlook(self._service, self.authority, record, action))
            )
        else:
            forecast = Forecast(action=action, effect=_PLAIN_EFFECTS[action])
        paying = bool(forecast.pays or forecast.may_pay or forecast.unpriced)
        waits = [hold.cause for hold in self.holds if hold.stops_all or paying]
        needs_no_worker = action is Action.CLOSE or forecast.refers
        return forecast if needs_no_worker else changed(forecast, waits=(*waits, *forecast.waits))

    def require(self, record: Record, action: Action) -> Escalation:
        entry = record.escalation
        assert entry
        if action not in entry.actions:
            why = _WHY_NOT.get(entry.money_moved, f"it is here for {entry.reason}")
            if action is Action.APPROVE and record.progress.order and not record.progress.order.left:
                why = _WHY_NOT.get(entry.money_moved, "nothing is left to refund on the order")
            raise ActionRefused(f"cannot {action} job {record.id}: {why}; you can {', '.join(entry.actions)}")
        return entry

    def vouching(self, record: Record, action: Action) -> NewCharge | None:
        """Raises `NeedsLead`. A wrong "not paid" pays the sum twice, and a wrong "paid" leaves it owed."""
        intent, order = record.progress.intent, record.progress.order
        if action is Action.NOT_PAID and intent and order:
            return self.authority.require(record.id, order, intent.amount, "have this refund sent anew")
        if (
            action is Action.PAID
            and intent
            and not self.authority.role.allows(intent.amount, intent.currency)
        ):
            raise NeedsLead("only a lead can vouch for this refund, since it is above your limit")
        return None

    def approval(self, record: Record, amount: Decimal | None) -> Approval:
        """Of this amount, or else of the policy's."""
        entry, order, decision = record.escalation, record.progress.order, record.progress.decision
        assert entry
        assert order
        if amount is None and (amount := entry.amount) is None:
            raise ActionRefused("the policy has no amount for this job; name one")
        return Approval(
            amount=_payable(amount, order),
            seal=order.seal,
            by=self.reviewer,
            saw=order.booked,
            order_status=order.status,
            claims=decision.claims if decision and entry.amount else (),
            own_sum=amount != entry.amount,
        )

    def most_approvable(self, record: Record) -> Decimal:
        """The largest sum that an approval is not refused for. Beyond an agent's limit, it goes to a lead."""
        order = record.progress.order
        assert order
        left = _left(self.approval(record, order.left), order, self._service.books.get(order.book))
        return self._ceiling(left, order.currency)[0]

    def count_in(self, record: Record, forecast: Forecast) -> None:
        """From here on, take it that the case is retried, or the policy's amount approved, as forecast."""
        order, amount = record.progress.order, forecast.pays or forecast.may_pay
        if not (order and amount) or record.progress.intent:
            return
        self.authority.suppose(record.id, order, amount)
        if forecast.pays:
            self._promises.append(_Promise(record.id, order, self.approval(record, None)))

    @cached_property
    def holds(self) -> list[holds.Hold]:
        return holds.current(self._service)

    def _approving(self, record: Record, approval: Approval) -> Forecast:
        order, policy, amount = record.progress.order, self._service.config.policy, approval.amount
        assert order
        currency, book = order.currency, self._service.books.get(order.book)
        if void := approvals.voided_by(approval, book, policy):
            raise ActionRefused(f"{void}; refresh the case, and decide on the order as it is now")
        left = _left(approval, order, book)
        most, bound = self._ceiling(left, currency)
        if not 0 < amount <= most:
            raise ActionRefused(f"the amount must be above zero and at most {show(most, currency)}, {bound}")
        if beyond := self.authority.over(record.id, order, amount, lapsing=True).beyond:
            effect = f"pays nothing yet: {beyond}, so it waits for a lead"
            return Forecast(action=Action.APPROVE, effect=effect, refers=amount, currency=currency)

        room = self.room_today(currency)
        tomorrow = room is not None and amount > room
        waits = []
        if tomorrow and room is not None:
            waits.append(
                f"today's payout limit has {show(room, currency)} left, so it waits for a new day (UTC)"
            )
        choice = book.reviewers_choice
        caution = choice and f"a reviewer has settled on {choice} for this order"
        return Forecast(
            action=Action.APPROVE,
            effect="pays the sum and writes to the customer" + (f", though {caution}" if caution else ""),
            pays=amount,
            currency=currency,
            caution=caution,
            doubt=self._doubt(approval, order, book, left),
            waits=tuple(waits),
            tomorrow=tomorrow,
        )

    def _ceiling(self, left: Decimal, currency: str) -> tuple[Decimal, str]:
        """The most that can be approved, and what sets it."""
        limit = self._limits.get(currency)
        if limit is not None and approvals.over_a_limit(left, currency, left, limit):
            return limit, "the daily payout limit, which no approval lifts"
        return left, "which is left on the order"

    def _doubt(self, approval: Approval, order: OrderSeen, book: Book, left: Decimal) -> str | None:
        """What is under way on the same order, and will void the approval if it goes through."""
        policy = self._service.config.policy
        rivals = [one for one in self._promises if one.order.book == order.book and not _is_booked(one, book)]
        for rival in rivals:
            if approvals.may_be_the_same(approval, rival.approval, policy):
                return (
                    f"job {rival.job_id} is approved too and may be for the same thing, so only one is paid"
                )
        if approval.amount + sum(rival.approval.amount for rival in rivals) > left:
            return f"job {rivals[0].job_id} is approved too, and the order has too little left for both"
        for entry in book.live:
            if entry.is_open and approvals.may_be_the_same(approval, entry, policy):
                return (
                    f"refund {entry.refund_id or entry.name} is under way; once it ends, the case comes back"
                )
        return None

    def room_today(self, currency: str) -> Decimal | None:
        """What today's payout limit has left, once the approvals that fit in it are paid."""
        if (limit := self._limits.get(currency)) is None:
            return None
        return _less_what_fits(
            [one.approval.amount for one in self._promises if one.order.currency == currency],
            max(Decimal(0), limit - self._paid_today.get(currency, 0)),
        )

    @cached_property
    def _limits(self) -> dict[str, Decimal]:
        fleet = self._service.fleet.limits()
        return fleet.daily_payout_limit if fleet else self._service.config.policy.daily_payout_limit

    @cached_property
    def _paid_today(self) -> dict[str, Decimal]:
        return last_days(self._service.connection, 1)[0].payouts

    @cached_property
    def _promises(self) -> list[_Promise]:
        records = self._service.jobs.many(self._service.queue.approved())
        return [
            _Promise(record.id, progress.order, progress.approval)
            for record in records
            if record.readable and not record.status.at_rest
            if (progress := record.progress).approval and progress.order and not progress.intent
        ]


def _payable(amount: Decimal, order: OrderSeen) -> Decimal:
    try:
        amount = exact(amount, order.currency)
    except ValueError as error:
        raise ActionRefused(str(error)) from None
    step = payable_step(to_minor(order.total_paid, order.currency), order.currency)
    if to_minor(amount, order.currency) % step and amount != order.left:
        raise ActionRefused(f"this order was paid in whole {order.currency}, so name a whole amount")
    return amount


def _left(approval: Approval, order: OrderSeen, book: Book) -> Decimal:
    return max(Decimal(0), order.left - sum(entry.amount for entry in approvals.unseen(approval, book)))


def _is_booked(promise: _Promise, book: Book) -> bool:
    return any(entry in book.live for entry in book.made_by(reference_stem(promise.job_id, promise.order.id)))


def _less_what_fits(amounts: Sequence[Decimal], room: Decimal) -> Decimal:
    for amount in amounts:
        room -= amount if amount <= room else 0
    return room
