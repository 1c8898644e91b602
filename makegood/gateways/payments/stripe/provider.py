"""The provider. The order still comes from the shop, and names its payment intent."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import TypeVar

from stripe.params import RefundCreateParams, RefundListParams

from makegood.domain.money import from_minor, show
from makegood.domain.orders import Claim, Dispute, Order, Payment, ShopRefund, same_order
from makegood.domain.statuses import RefundStatus
from makegood.gateways.errors import ServiceError, Upstream
from makegood.gateways.payments.stripe import metadata, records
from makegood.gateways.payments.stripe.amounts import from_stripe, to_stripe
from makegood.gateways.payments.stripe.calls import ask, client
from makegood.settings.stripe import StripeSettings

P = TypeVar("P", bound=records.Payment)

_KEY_LIFETIME_SECONDS = 24 * 3600
_PAGE = 100
_MOST_PAGES = 100
_PAYMENT_INTENT = re.compile(r"pi_\w+", re.ASCII)
# Any other status is open. That includes `prevented`, where the card's network may have paid the customer.
_ENDED_DISPUTES = {"lost": "lost", "won": "won", "warning_closed": "won"}


class StripeProvider:
    def __init__(self) -> None:
        settings = StripeSettings.read()
        self._api = client(settings).v1
        self._test_mode = "_test_" in settings.stripe_api_key.get_secret_value()
        self._destination_refunds = settings.stripe_destination_refunds
        # A refund follows a read of its payment, and either may take as long as its timeout.
        self.key_lifetime_seconds = _KEY_LIFETIME_SECONDS - 2 * settings.stripe_timeout_seconds

    def check(self) -> str:
        ask(records.Page[records.Refund], partial(self._api.refunds.list, {"limit": 1}))
        with_charges = partial(self._api.payment_intents.list, {"limit": 1, "expand": ["data.latest_charge"]})
        ask(records.Page[records.Payment], with_charges)
        mode = "a test key, which moves no real money" if self._test_mode else "a live key"
        return f"Stripe accepts the key for reading refunds, charges and payment intents; it is {mode}"

    def refunds(self, order: Order) -> Sequence[ShopRefund]:
        return self.with_payment_state(order).refunds

    def with_payment_state(self, order: Order) -> Order:
        """Stripe rations reads, so this is one request unless the payment is unusual. Nothing is cached."""
        named = _named_payment(order)
        payment = self._payment(order, records.PaymentWithCharge, expand=["latest_charge.refunds"])
        charge = payment.latest_charge
        refunds = self._refunds(str(named.id), charge)
        _require_own(order, refunds)
        faults = list(self._doubts(order, named, payment))
        if charge:
            refunds, unclear = self._without_released_hold(refunds, charge, order.currency)
            faults += unclear
        return order.model_copy(
            update={
                "payment": named,
                "refunds": tuple(_as_shop_refund(refund, order) for refund in refunds),
                "dispute": self._dispute(str(named.id)) if charge and charge.disputed else None,
                "faults": tuple(faults),
            }
        )

    def refund(self, order: Order, *, key: str, amount: Decimal, claims: Sequence[Claim]) -> ShopRefund:
        params: RefundCreateParams = {
            "payment_intent": str(_named_payment(order).id),
            "amount": _units(amount, order.currency),
            "metadata": metadata.write(key, order.id, claims),
        }
        with _nothing_sent():
            payment = self._payment(order, records.Payment, expand=[])
        if payment.transfer_data and self._destination_refunds not in (None, "platform_pays"):
            params["reverse_transfer"] = True
            if payment.application_fee_amount and self._destination_refunds == "reverse_transfer_and_fee":
                params["refund_application_fee"] = True
        made = ask(records.Refund, partial(self._api.refunds.create, params, {"idempotency_key": key}))
        return _as_shop_refund(made, order)

    def _payment(self, order: Order, record: type[P], *, expand: list[str]) -> P:
        intent = str(_named_payment(order).id)
        _units(Decimal(0), order.currency)
        payment = ask(record, partial(self._api.payment_intents.retrieve, intent, {"expand": expand}))
        # A refund's amount has no currency of its own: Stripe would read 120 baht as 120 dollars.
        if payment.currency != order.currency:
            raise _unfit(f"the order is in {order.currency}, but payment {intent} is in {payment.currency}")
        return payment

    def _refunds(self, intent: str, charge: records.Charge | None) -> list[records.Refund]:
        """Oldest first."""
        if charge and charge.refunds and not charge.refunds.has_more:
            return charge.refunds.data[::-1]
        query: RefundListParams = {"payment_intent": intent, "limit": _PAGE}
        newest_first: list[records.Refund] = []
        for _ in range(_MOST_PAGES):
            page = ask(records.Page[records.Refund], partial(self._api.refunds.list, query))
            newest_first += page.data
            if not page.has_more:
                return newest_first[::-1]
            query["starting_after"] = page.data[-1].id
        raise _unfit(f"the payment has more than {_PAGE * _MOST_PAGES:,} refunds")

    def _doubts(self, order: Order, named: Payment, payment: records.PaymentWithCharge) -> Iterator[str]:
        charge = payment.latest_charge
        paid = next((part.amount for part in order.payments if part.id == named.id), order.total_paid)
        paid = from_minor(order.minor(paid), order.currency)
        if payment.status not in (None, "succeeded"):
            yield f"payment: Stripe has not collected {named.id}; its status is {payment.status}"
        elif charge and (taken := from_stripe(charge.taken, order.currency)) < paid:
            figures = f"{show(taken, order.currency)} on {named.id}, not {show(paid, order.currency)}"
            yield f"payment: Stripe collected {figures}"
        if others := [name for name in _intents_among_payments(order) if name != named.id]:
            yield f"payments: refunds and disputes on {', '.join(others)} are not read, only on {named.id}"
        if payment.transfer_data and self._destination_refunds is None:
            yield (
                f"payment: {named.id} was passed on to a connected account, so a refund approved now is at "
                "the platform's expense; MAKEGOOD_STRIPE_DESTINATION_REFUNDS says who pays"
            )

    def _without_released_hold(
        self, refunds: list[records.Refund], charge: records.Charge, currency: str
    ) -> tuple[list[records.Refund], list[str]]:
        """Before API version 2025-03-31, releasing what was held but never taken made a Refund object.

        Returns the real refunds, and a fault if one cannot be told from such a release.
        """
        if not charge.taken:
            return [refund for refund in refunds if refund.reference], []
        first = refunds[0] if refunds else None
        if first is None or first.reference or first.amount != charge.amount - charge.taken:
            return refunds, []
        # Those versions booked the whole hold and then its release. Later ones book only what was taken.
        booked = self._booked(charge, currency)
        if booked == charge.amount:
            return refunds[1:], []
        if booked == charge.taken:
            return refunds, []
        return refunds, [f"refunds: {first.id} may be the released part of a hold, and no refund"]

    def _booked(self, charge: records.Charge, currency: str) -> int | None:
        """What the charge added to the account's balance, if that can be told in the charge's currency."""
        if charge.balance_transaction:
            with _unless_forbidden():
                retrieve = partial(self._api.balance_transactions.retrieve, charge.balance_transaction)
                entry = ask(records.BalanceTransaction, retrieve)
                return entry.amount if entry.currency == currency else None
        return None

    def _dispute(self, intent: str) -> Dispute:
        """Of a charge that is disputed. It is open unless Stripe shows that every dispute has ended."""
        with _unless_forbidden():
            listing = partial(self._api.disputes.list, {"payment_intent": intent, "limit": _PAGE})
            page = ask(records.Page[records.Dispute], listing)
            states = {_ENDED_DISPUTES.get(dispute.status, "open") for dispute in page.data}
            if states and "open" not in states and not page.has_more:
                return Dispute(status="lost" if "lost" in states else "won")
        return Dispute(status="open")


def _named_payment(order: Order) -> Payment:
    """The order's `payment`, or else the one intent among its `payments`, as beside a gift card."""
    if _is_intent(order.payment.id):
        return order.payment
    intents = _intents_among_payments(order)
    if len(intents) == 1:
        method = next(part.method for part in order.payments if part.id == intents[0])
        return Payment(id=intents[0], method=method)
    names = "several Stripe payment intents" if intents else "no Stripe payment intent"
    raise _unfit(
        f"order {order.id} names {names}; "
        "the shop must give the id of the one to refund, pi_..., as payment.payment_intent"
    )


def _intents_among_payments(order: Order) -> list[str]:
    return [str(part.id) for part in order.payments if _is_intent(part.id)]


def _is_intent(name: str | None) -> bool:
    return bool(name and _PAYMENT_INTENT.fullmatch(name) and "_secret_" not in name)


def _unfit(explanation: str) -> ServiceError:
    return ServiceError(Upstream.PROVIDER, "cannot refund this", final=True, explanation=explanation)


@contextmanager
def _nothing_sent() -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        raise replace(error, unknown=False) from None


@contextmanager
def _unless_forbidden() -> Iterator[None]:
    """A restricted key may lack a read that few orders need. That must not stop all the others."""
    try:
        yield
    except ServiceError as error:
        if error.status != 403:
            raise


def _units(amount: Decimal, currency: str) -> int:
    try:
        return to_stripe(amount, currency)
    except ValueError as error:
        raise _unfit(str(error)) from None


def _require_own(order: Order, refunds: Sequence[records.Refund]) -> None:
    # Another order's refunds would pass for this one's, and its customer be told "already refunded".
    for refund in refunds:
        owner = (refund.metadata or {}).get(metadata.ORDER, order.id)
        if not same_order(owner, order.id) and refund.state is not RefundStatus.FAILED:
            raise _unfit(f"order {order.id} shares its payment with order {owner}, which has a refund on it")


def _as_shop_refund(refund: records.Refund, order: Order) -> ShopRefund:
    if refund.currency != order.currency:
        raise ServiceError(
            Upstream.PROVIDER,
            "reply unreadable",
            unknown=True,
            explanation=f"refund {refund.id} is in {refund.currency}, not {order.currency}",
            request_id=refund.request_id,
        )
    return ShopRefund.model_validate(
        {
            "id": refund.id,
            "amount": from_stripe(refund.amount, refund.currency),
            "status": refund.state,
            "status_reason": refund.status_reason,
            "reference": refund.reference,
            "created_at": refund.created,
            "claims": metadata.claims_in(refund.metadata or {}),
            "request_id": refund.request_id,
        }
    )
