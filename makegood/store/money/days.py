"""What the fleet paid out and spent, by UTC day."""

from datetime import date, timedelta

from makegood.domain.base import Frozen
from makegood.domain.cost import usd
from makegood.domain.money import Amount, from_minor
from makegood.store.jobs.records import EPOCH
from makegood.store.redis.connection import Connection


class Day(Frozen):
    """Refunds that are being paid count, and so do calls that are only reserved."""

    day: date
    payouts: dict[str, Amount]
    model_usd: Amount


def last_days(connection: Connection, count: int) -> list[Day]:
    """Up to today, which comes last."""
    with connection.commands() as redis:
        today = redis.time()[0] // 86400
        numbers = range(today - count + 1, today + 1)
        pipeline = redis.pipeline(transaction=False)
        for number in numbers:
            pipeline.hgetall(connection.key("payouts", str(number))).get(connection.key("spend", str(number)))
        answers = pipeline.execute()
    return [
        Day(
            day=EPOCH.date() + timedelta(days=number),
            payouts={
                currency: from_minor(int(minor), currency) for currency, minor in sorted(payouts.items())
            },
            model_usd=usd(int(spent or 0)),
        )
        for number, payouts, spent in zip(numbers, answers[::2], answers[1::2], strict=True)
    ]
