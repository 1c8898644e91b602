"""Refunds through Stripe. The order still comes from the shop, and names its payment intent."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache

from pydantic import BaseModel, StrictInt
from stripe.params import RefundListParams

from makegood.domain.money import Currency
from makegood.domain.orders import Claim, Order, ShopRefund, same_order
from makegood.domain.statuses import RefundStatus
from makegood.gateways.errors import ServiceError, Upstream
from makegood.gateways.payments import stripe_metadata
from makegood.gateways.payments.stripe_amounts import from_stripe, to_stripe
from makegood.gateways.payments.stripe_calls import as_service_errors, client
from makegood.settings.stripe import StripeSettings

_KEY_LIFETIME_SECONDS = 24 * 3600
_PAGE = 100
_MOST_PAGES = 100
_PAYMENTS_KEPT = 4096
_PAYMENT_INTENT = re.compile(r"pi_\w+", re.ASCII)
# Any other, such as `requires_action` or one not yet invented, is pending: not paid, but holding its share.
_ENDED = {"succeeded": RefundStatus.SUCCEEDED, "failed": RefundStatus.FAILED, "canceled": RefundStatus.FAILED}


class _Payment(BaseModel):
    currency: Currency


class _Refund(BaseModel):
    id: str
    amount: StrictInt
    currency: Currency
    status: str | None = None
    metadata: dict[str, str] | None = None


class _Page(BaseModel):
    data: list[_Refund]
    has_more: bool


class StripeProvider:
    def __init__(self) -> None:
        settings = StripeSettings.read()
        self._api = client(settings).v1
        self._test_mode = "_test_" in settings.stripe_api_key.get_secret_value()
        # A request may reach Stripe as late as its timeout.
        self.key_lifetime_seconds = _KEY_LIFETIME_SECONDS - settings.stripe_timeout_seconds
        self._require_currency = lru_cache(_PAYMENTS_KEPT)(self._compare_currency)

    def check(self) -> str:
        with as_service_errors():
            _Page.model_validate(self._api.refunds.list({"limit": 1}).to_dict())
            self._api.payment_intents.list({"limit": 1})
        mode = "a test key, which moves no real money" if self._test_mode else "a live key"
        return f"Stripe accepts the key for reading refunds and payment intents; it is {mode}"

    def refunds(self, order: Order) -> Sequence[ShopRefund]:
        query: RefundListParams = {"payment_intent": self._payment_of(order), "limit": _PAGE}
        newest_first: list[_Refund] = []
        for _ in range(_MOST_PAGES):
            with as_service_errors():
                page = _Page.model_validate(self._api.refunds.list(query).to_dict())
            newest_first += page.data
            if not page.has_more:
                _require_own(order, newest_first)
                return [_as_shop_refund(refund, order) for refund in reversed(newest_first)]
            query["starting_after"] = page.data[-1].id
        raise _unfit(f"the payment has more than {_PAGE * _MOST_PAGES:,} refunds")

    def refund(self, order: Order, *, key: str, amount: Decimal, claims: Sequence[Claim]) -> ShopRefund:
        with _nothing_sent():
            payment = self._payment_of(order)
        units = _units(amount, order.currency)
        metadata = stripe_metadata.write(key, order.id, claims)
        with as_service_errors():
            made = self._api.refunds.create(
                {"payment_intent": payment, "amount": units, "metadata": metadata}, {"idempotency_key": key}
            )
        return _as_shop_refund(_Refund.model_validate(made.to_dict()), order)

    def _payment_of(self, order: Order) -> str:
        payment = order.payment.id
        if not payment or not _PAYMENT_INTENT.fullmatch(payment) or "_secret_" in payment:
            raise _unfit(
                f"order {order.id} names no Stripe payment intent; "
                "the shop must give its id, pi_..., as payment.payment_intent"
            )
        _units(Decimal(0), order.currency)
        self._require_currency(payment, order.currency)
        return payment

    def _compare_currency(self, payment: str, currency: str) -> None:
        # A refund's amount has no currency of its own: Stripe would read 120 baht as 120 dollars.
        with as_service_errors():
            paid_in = _Payment.model_validate(self._api.payment_intents.retrieve(payment).to_dict()).currency
        if paid_in != currency:
            raise _unfit(f"the order is in {currency}, but payment {payment} is in {paid_in}")


def _unfit(explanation: str) -> ServiceError:
    return ServiceError(Upstream.PROVIDER, "cannot refund this", final=True, explanation=explanation)


@contextmanager
def _nothing_sent() -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        raise replace(error, unknown=False) from None


def _units(amount: Decimal, currency: str) -> int:
    try:
        return to_stripe(amount, currency)
    except ValueError as error:
        raise _unfit(str(error)) from None


def _require_own(order: Order, refunds: Sequence[_Refund]) -> None:
    # Another order's refunds would pass for this one's, and its customer be told "already refunded".
    for refund in refunds:
        owner = (refund.metadata or {}).get(stripe_metadata.ORDER, order.id)
        if not same_order(owner, order.id) and _ENDED.get(refund.status or "") is not RefundStatus.FAILED:
            raise _unfit(f"order {order.id} shares its payment with order {owner}, which has a refund on it")


def _as_shop_refund(refund: _Refund, order: Order) -> ShopRefund:
    if refund.currency != order.currency:
        explanation = f"refund {refund.id} is in {refund.currency}, not {order.currency}"
        raise ServiceError(Upstream.PROVIDER, "reply unreadable", unknown=True, explanation=explanation)
    metadata = refund.metadata or {}
    return ShopRefund.model_validate(
        {
            "id": refund.id,
            "amount": from_stripe(refund.amount, refund.currency),
            "status": _ENDED.get(refund.status or "", RefundStatus.PENDING),
            "reference": metadata.get(stripe_metadata.REFERENCE),
            "claims": stripe_metadata.claims_in(metadata),
        }
    )
