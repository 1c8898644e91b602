"""What holds reviewers' decisions up just now."""

from makegood.domain.base import Frozen
from makegood.domain.escalations import limit_used_up
from makegood.operations.service import Service
from makegood.store.fleet.gates import BUDGET, PAYMENTS, RETRY_AFTER, Pause, ShutGate

_MOST_WAITING_READ = 1000


class Hold(Frozen):
    """Unless it `stops_all`, a decline or a reviewer's own text still goes out."""

    cause: str
    stops_all: bool


def current(service: Service) -> list[Hold]:
    holds, workers = [], service.fleet.workers()
    if not workers:
        holds.append(Hold(cause="no worker is running, so decisions wait until one does", stops_all=True))
    elif all(worker.dry_run for worker in workers):
        holds.append(Hold(cause="the workers make only dry runs, so decisions wait", stops_all=True))
    return holds + [_at(gate) for gate in service.gates.shut() if gate.name != RETRY_AFTER]


def waiting_at_the_limit(service: Service) -> dict[str, int]:
    """By currency, how many refunds wait for tomorrow's payout limit. A very long line is undercounted."""
    causes, limits = service.queue.waiting_for(_MOST_WAITING_READ), service.fleet.limits()
    currencies = limits.daily_payout_limit if limits else service.config.policy.daily_payout_limit
    return {code: count for code in currencies if (count := causes[limit_used_up(code)])}


def _at(gate: ShutGate) -> Hold:
    some = gate.name in (Pause.PAYOUTS, PAYMENTS, BUDGET) or gate.name.startswith("model")
    until = "until that is lifted" if gate.name in list(Pause) else "until that is over"
    return Hold(
        cause=f"{gate.cause}, so {'refunds' if some else 'decisions'} wait {until}", stops_all=not some
    )
