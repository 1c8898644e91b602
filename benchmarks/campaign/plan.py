"""Which faults a campaign has, and the request that sets each one off."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import cycle, islice
from random import Random

from makegood.domain.errors import InvalidInput

from .workload import Case


class Kind(StrEnum):
    WORKER_KILLED = "worker_killed"
    WORKER_FROZEN = "worker_frozen"
    REDIS_KILLED = "redis_killed"
    QUEUE_DELETED = "queue_deleted"
    WAKE_UPS_REPEATED = "wake_ups_repeated"
    REPLY_LOST = "reply_lost"
    REPLY_LATE = "reply_late"
    REFUND_ARRIVES_LATE = "refund_arrives_late"
    STATUS_429 = "status_429"
    STATUS_529 = "status_529"
    STATUS_500 = "status_500"
    GARBAGE = "garbage"
    KEY_FORGOTTEN = "key_forgotten"


# A shop's route or a model's role. Refunds come up most, since that is where money moves.
_ANYWHERE = ("refund", "refund", "refund", "order", "delivery", "reader", "investigator", "writer", "judge")
_PLACES = {
    Kind.STATUS_529: ("reader", "investigator", "writer", "judge"),
    Kind.REFUND_ARRIVES_LATE: ("refund",),
    Kind.KEY_FORGOTTEN: ("refund",),
}


@dataclass(frozen=True)
class Trap:
    """Goes off at the order's first request to `place`. `seed` decides the fault's details."""

    kind: Kind
    order_id: str
    place: str
    seed: int


def traps(cases: Sequence[Case], count: int, kinds: Sequence[Kind], random: Random) -> list[Trap]:
    """The kinds share the count evenly. Each trap gets its own order, one that is sure to be paid for."""
    paying = [case for case in cases if case.owed and not case.is_capped]
    if count > len(paying):
        raise InvalidInput(f"these jobs have room for {len(paying)} faults; ask for more jobs")
    dealt = random.sample(list(islice(cycle(kinds), count)), count)
    if Kind.QUEUE_DELETED in dealt:
        # One goes first, since a short campaign has a backlog only at its start.
        dealt.insert(0, dealt.pop(dealt.index(Kind.QUEUE_DELETED)))
    chosen = [paying[index] for index in sorted(random.sample(range(len(paying)), count))]
    laid = []
    for kind, case in zip(dealt, chosen, strict=True):
        investigated = any("reason" not in job for job in case.jobs)
        places = [p for p in _PLACES.get(kind, _ANYWHERE) if investigated or p != "investigator"]
        laid.append(Trap(kind, case.id, random.choice(places), random.getrandbits(32)))
    return laid
