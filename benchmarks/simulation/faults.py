"""What can go wrong, and the dice that say when."""

from collections import Counter
from enum import StrEnum
from random import Random

from .scheduler import Scheduler


class Fault(StrEnum):
    CRASH = "a process is killed"
    FREEZE = "a process freezes past its lease"
    STOP = "a worker is asked to stop"
    WAKE_UP_LOST = "a wake-up is lost"
    WAKE_UP_TWICE = "a wake-up comes twice"
    SCRIPT_REPEATED = "a script's reply is lost, and it is repeated"
    SCRIPT_LATE = "a script is repeated, and its first try arrives later"
    REDIS_AWAY = "Redis stops answering"

    READ_FAILS = "a read of the shop fails"
    READ_STALE = "a read of the shop is stale"
    THROTTLED = "a refund is answered 429"
    UNREACHABLE = "a refund finds no connection"
    REFUSED = "a refund is refused"
    PAID_AND_REFUSED = "a refund is paid, and then refused"
    REQUEST_LOST = "a refund's request is lost"
    REQUEST_LATE = "a refund's request arrives after its timeout"
    REPLY_LOST = "a refund's reply is lost"
    PENDING = "a refund is pending"
    FAILED = "a refund fails at once"

    EDIT = "an order is edited"
    DELIVERY = "a delivery arrives or is corrected"
    CURRENCY = "an order's currency is corrected"
    ORDER_CANCELLED = "an order is cancelled"
    BY_HAND = "staff refund by hand"
    FAILS_LATER = "a refund fails later"
    VOIDED = "a refund is voided"

    CANCEL = "a job is cancelled"
    ERASE = "a customer is erased"
    PAUSE = "an operator pauses"
    POLICY = "the policy changes"
    RESUBMIT = "a job is submitted again"
    RECONCILE = "reconcile runs"
    WIPE = "Redis is wiped"


class Dice(Random):
    """Each history has its own few kinds of fault, so that rare pairs meet often. They run out in the end."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.struck: Counter[Fault] = Counter()
        share = self.choice((0.15, 0.3, 0.6))
        self._weights = {fault: self.choice((0.5, 1, 3)) for fault in Fault if self.random() < share}
        self.left = self.choice((4, 10, 25))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def strike(self, scheduler: Scheduler, probability: float, *faults: Fault) -> Fault | None:
        """One of the faults, each with about that probability, or none."""
        for fault in faults if self.left else ():
            if fault in self._weights and self.chance(probability * self._weights[fault]):
                self.left -= 1
                self.struck[fault] += 1
                scheduler.tell(f"FAULT: {fault}")
                return fault
        return None

    def delay(self, shortest: float, longest: float) -> float:
        """Seconds, with every order of magnitude as likely as the next."""
        return float(shortest * (longest / shortest) ** self.random())
