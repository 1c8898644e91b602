"""Asks the policy directly, with no Redis and no shop."""

from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

from makegood.domain.book import Book
from makegood.domain.decide import decide
from makegood.domain.decisions import Approval, Situation
from makegood.domain.orders import Claim
from makegood.settings.config import Config

SHIPPED = Config().policy


def policy_of(text, **in_use):
    """The shipped policy with this laid over it."""
    with TemporaryDirectory() as folder:
        Path(folder, "policy.toml").write_text(text, "utf-8")
        return Config(Path(folder), **in_use).policy


def claim(reason, **units):
    items = [{"id": name.replace("_", "-"), "quantity": count} for name, count in units.items()]
    return {"reason": reason, "items": items}


def refund(amount, *claims, status="succeeded", refund_id="re_1"):
    return {"id": refund_id, "amount": amount, "status": status, "claims": list(claims) or None}


def ask(
    order, *claims, delivery=None, amount=None, policy=SHIPPED, book=None, approve=None, zone=UTC, **case
):
    dialect, now = policy.dialect(zone), case.pop("now", None) or datetime.now(UTC)
    order = dialect.order(order)
    book = (book or Book()).merging(order.refunds, now)
    if approve:
        case["approval"] = Approval(amount=approve, seal=book.seal(order), by="reviewer")
    return decide(
        Situation(
            order=order,
            delivery=delivery and dialect.delivery(delivery),
            book=book,
            claims=tuple(map(Claim.model_validate, claims)),
            stated_amount=amount and Decimal(amount),
            now=now,
            **{"accepted_at": now} | case,
        ),
        policy,
    )


def said(decision):
    """A decision in a word and a sum, such as "pay 120.00"."""
    word = decision.reason or decision.declined_for or decision.ruling
    return f"{word} {decision.amount}" if decision.amount else str(word)
