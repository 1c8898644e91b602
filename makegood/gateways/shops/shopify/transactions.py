"""An order's payments and refunds. Money has moved only if a transaction says so."""

import re
from collections.abc import Iterable
from decimal import Decimal

from makegood.domain.statuses import RefundStatus
from makegood.gateways.shops import notes
from makegood.gateways.shops.shopify.paging import Record
from makegood.gateways.shops.shopify.queries import short_id
from makegood.gateways.shops.shopify.sales import money

_STATUSES = {
    "SUCCESS": RefundStatus.SUCCEEDED,
    "PENDING": RefundStatus.PENDING,
    "AWAITING_RESPONSE": RefundStatus.PENDING,
    "FAILURE": RefundStatus.FAILED,
    "ERROR": RefundStatus.FAILED,
}
_PAID_IN_FULL = ("PAID", "PARTIALLY_REFUNDED", "REFUNDED")
_METHODS = {
    "CardPaymentDetails": "card",
    "LocalPaymentMethodsPaymentDetails": "local",
    "PaypalWalletPaymentDetails": "paypal",
    "ShopPayInstallmentsPaymentDetails": "installments",
}
_GATEWAYS = {"gift_card": "gift_card", "shopify_store_credit": "store_credit"}


def money_moved(order: Record, faults: list[str]) -> Record:
    transactions = order["transactions"]
    done = [one for one in transactions if one["status"] == "SUCCESS"]
    voided = {_parent(one) for one in done if one["kind"] == "VOID"}
    taken = [one for one in done if one["kind"] in ("SALE", "CAPTURE") and one["id"] not in voided]
    given = [one for one in transactions if one["kind"] == "REFUND"]
    payments = [_payment(one, transactions) for one in taken]

    if (state := order["displayFinancialStatus"]) not in _PAID_IN_FULL:
        faults.append(f"total_paid: Shopify shows the payment as {str(state).lower()}")
    if any(one["kind"] == "CHANGE" for one in done):
        faults.append("total_paid: change was given in cash")
    if any(_currency(one) != order["presentmentCurrencyCode"] for one in taken + given):
        faults.append("currency: a transaction is in another currency than the order")

    # An edit or a restock is also a Refund to Shopify, though it has no transactions.
    refunds = [one for one in order["refunds"] if one["transactions"] or notes.read(one["note"])]
    listed = {one["id"] for refund in refunds for one in refund["transactions"]}
    loose = [
        {"id": f"transaction-{short_id(one)}", "note": None, "transactions": [one]}
        for one in given
        if one["id"] not in listed
    ]
    return {
        "total_paid": _sum(taken),
        "payment": payments[0] if len(payments) == 1 else None,
        "payments": payments if len(payments) > 1 else (),
        "refunds": [refund(one) for one in refunds + loose if not _only_voids(one["transactions"])],
    }


def refund(record: Record) -> Record:
    parts = [one for one in record["transactions"] if one["kind"] == "REFUND"]
    statuses = {_STATUSES.get(one["status"], RefundStatus.UNKNOWN) for one in parts}
    if statuses == {RefundStatus.SUCCEEDED, RefundStatus.PENDING}:
        statuses = {RefundStatus.PENDING}
    # A refund of which one part has failed is neither paid nor unpaid.
    status = statuses.pop() if len(statuses) == 1 else RefundStatus.UNKNOWN
    states = (
        " ".join(filter(None, (f"{money(one['amountSet'])}", one["status"], one["errorCode"])))
        for one in parts
    )
    return {
        "id": short_id(record),
        "amount": _sum(parts),
        "currency": _currency(parts[0]) if parts else None,
        "status": status,
        "status_reason": None if status is RefundStatus.SUCCEEDED else ", ".join(states).lower(),
        "created_at": record.get("createdAt"),
        **notes.read(record["note"]),
    }


def _only_voids(transactions: list[Record]) -> bool:
    """Cancelling an order releases its authorization, and gives back nothing that was taken."""
    return {one["kind"] for one in transactions} == {"VOID"}


def _payment(taken: Record, transactions: list[Record]) -> Record:
    back = [
        one
        for one in transactions
        if one["kind"] == "REFUND"
        and _parent(one) == taken["id"]
        and _STATUSES.get(one["status"]) is not RefundStatus.FAILED
    ]
    # A capture may leave the card's details to its authorization.
    family = [taken, *(one for one in transactions if one["id"] == _parent(taken))]
    details = next((one["paymentDetails"]["__typename"] for one in family if one["paymentDetails"]), "")
    gateway = "_".join(re.findall(r"[^\W_]+", (taken["gateway"] or "").lower()))
    return {
        "id": short_id(taken),
        "method": _GATEWAYS.get(gateway) or _METHODS.get(details) or gateway or None,
        "amount": money(taken["amountSet"]),
        "refunded": _sum(back),
    }


def _parent(transaction: Record) -> str | None:
    return (transaction["parentTransaction"] or {}).get("id")


def _currency(transaction: Record) -> str:
    return str(transaction["amountSet"]["presentmentMoney"]["currencyCode"])


def _sum(transactions: Iterable[Record]) -> Decimal:
    return sum((money(one["amountSet"]) for one in transactions), Decimal(0))
