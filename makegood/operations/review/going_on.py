"""What a job does when a reviewer lets it go on, by a retry or by "not paid", and the most that it pays."""

from dataclasses import dataclass
from decimal import Decimal

from makegood.domain.escalations import Action, MoneyMoved
from makegood.domain.facts import Outcome
from makegood.domain.money import show
from makegood.domain.progress import OrderSeen
from makegood.operations.review.authority import Authority
from makegood.operations.service import Service
from makegood.store.jobs.records import Record

_ASKS = "asks the policy, which pays what it finds owed or brings the case back"
_PAYS_NOTHING = "a refund comes back for approval"


@dataclass(frozen=True)
class Outlook:
    """Each field is as in `Forecast`."""

    effect: str
    may_pay: Decimal | None = None
    currency: str | None = None
    unpriced: bool = False
    sends: str | None = None


def outlook(service: Service, authority: Authority, record: Record, action: Action) -> Outlook:
    progress, intent = record.progress, record.progress.intent
    last = progress.case and progress.case.decision
    if ending := progress.ending:
        text = ending.text or (progress.facts and service.config.verifier.template(progress.facts))
        effect = f"carries out {ending.by}'s decision: it sends this message, and pays nothing"
        return Outlook(effect, sends=text or None)
    if unpaid := _without_paying(record):
        return Outlook(unpaid)
    if intent and action is Action.RETRY:
        effect = "looks for the refund, and may ask the shop for the same one again; it is never paid twice"
        return Outlook(effect, intent.amount, intent.currency)
    if last and last.pays_nothing:
        return Outlook(f"sets {last.by}'s decision aside and asks the policy; {_PAYS_NOTHING}")
    if progress.order:
        return _by_the_policy(service, authority, record, progress.order)
    if authority.role.is_lead:
        return Outlook(f"{_ASKS}; a sum above its approval limit comes back", unpriced=True)
    # Nobody knows yet what agents have decided on that order.
    return Outlook(f"reads the order and asks the policy; {_PAYS_NOTHING}")


def _by_the_policy(service: Service, authority: Authority, record: Record, order: OrderSeen) -> Outlook:
    intent, approval, currency = record.progress.intent, record.progress.approval, order.currency
    looks = "looks once more; if there is still no refund, it " if intent else ""
    if approval:
        return Outlook(f"{looks}pays what {approval.by} approved", approval.amount, currency)

    if choice := service.books.get(order.book).reviewers_choice:
        effect = f"asks the policy; since a reviewer has settled on {choice}, {_PAYS_NOTHING}"
        return Outlook(f"{looks}{effect}", currency=currency)

    assert record.escalation
    shown, unasked = record.escalation.amount, _approval_limits(service).get(currency, Decimal(0))
    # "Not paid" has been held against an agent's limit already, for the whole refund in doubt.
    bounds = (intent.amount,) if intent else (order.left, shown, authority.room(order))
    if not (most := min(bound for bound in (unasked, *bounds) if bound is not None)):
        return Outlook(f"{looks}asks the policy; {_PAYS_NOTHING}", currency=currency)
    if shown and shown > most:
        effect = f"asks the policy; if it still finds {show(shown, currency)} owed, the case comes back"
    else:
        effect = f"{_ASKS}; a sum above {show(most, currency)} comes back"
    return Outlook(f"{looks}{effect}", most, currency)


def _approval_limits(service: Service) -> dict[str, Decimal]:
    """The workers' own, since the console or a command may have another policy file."""
    fleet = service.fleet.limits()
    if fleet and fleet.approval_above is not None:
        return fleet.approval_above
    return service.config.policy.approval_above


def _without_paying(record: Record) -> str | None:
    """What a job that can pay nothing does when it goes on."""
    progress = record.progress
    if progress.cancelling:
        return "looks for the refund once more, and pays nothing: the job is cancelled"
    if progress.money_moved is MoneyMoved.YES or record.request.refund_id:
        return "checks the refund on the order and writes to the customer; it pays nothing more"
    if progress.outcome in (Outcome.ANSWERED, Outcome.NEEDS_INFO):
        return "writes to the customer, and pays nothing"
    return None
