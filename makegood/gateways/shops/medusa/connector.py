"""The calls to Medusa's Admin API."""

import base64
import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any

from makegood.domain.base import path_segment
from makegood.domain.errors import ConfigError
from makegood.domain.money import exact
from makegood.domain.orders import Claim, Order
from makegood.gateways.errors import TIMED_OUT, Refused, ServiceError, Upstream
from makegood.gateways.http import Http, Reply
from makegood.gateways.shops import notes
from makegood.gateways.shops.medusa import mapping
from makegood.gateways.shops.protocol import Json

_PAGE = 100
_MOST_PAGES = 10
_LATEST_ORDERS = 10
# Well within the 100 KB that Medusa accepts in a request.
_LONGEST_NOTE = 20_000
_ORDER_ID = re.compile(r"order_[0-9A-Za-z]+")
_TOO_OLD = (
    "This Medusa is too old to take an idempotency key with a refund. "
    "Upgrade it, or set MAKEGOOD_SHOP_IDEMPOTENT=false."
)


class Medusa:
    # Medusa keeps a key for good. But it retries a failed refund under the same key at its own
    # payment provider, and Stripe may forget that key after a day.
    key_lifetime_seconds: float = 24 * 3600
    keeps_references: bool | None = True

    def __init__(self, *, url: str, token: str | None, timeout: float) -> None:
        if not token:
            raise ConfigError("MAKEGOOD_SHOP_TOKEN: Medusa needs a secret API key, which starts with sk_")
        headers = {"Authorization": f"Basic {base64.b64encode(f'{token}:'.encode()).decode()}"}
        self._admin = f"{url.rstrip('/')}/admin"
        self._refunds = Http(Upstream.SHOP, timeout, headers)
        # A read takes several requests. Each gets half of the time, and none starts in the second half.
        self._half_timeout = timeout / 2
        self._reads = Http(Upstream.SHOP, self._half_timeout, headers)

    def order(self, name: str) -> Json | None:
        began = time.monotonic()
        if _ORDER_ID.fullmatch(name):
            return next(iter(self._read([name], began)), None)
        number = name.removeprefix("#").casefold()
        if not number.strip():
            return None
        # Medusa cannot filter by number. Its search also finds longer numbers, addresses and phones.
        for page in self._search({"q": _literal(number), "order": "display_id"}, began):
            ids = [row["id"] for row in page if mapping.number(row).casefold() == number]
            if len(ids) > 1:
                raise _unusable("has several orders with this number", "Name the order by its id.")
            if ids:
                return next(iter(self._read(ids, began)), None)
        return None

    def orders(self, *, customer_id: str | None = None, email: str | None = None) -> list[Json]:
        began = time.monotonic()
        if not (wanted := (customer_id or email or "").strip()):
            return []
        field, query = (
            ("customer_id", {"customer_id": wanted}) if customer_id else ("email", {"q": _literal(wanted)})
        )
        rows = (row for page in self._search(query | {"order": "-created_at"}, began) for row in page)
        own = (row["id"] for row in rows if (row[field] or "").casefold() == wanted.casefold())
        return self._read(list(islice(own, _LATEST_ORDERS)), began)

    def refund(
        self,
        order: Order,
        *,
        key: str,
        amount: Decimal,
        claims: Sequence[Claim],
        split: Mapping[str, Decimal],
    ) -> Json:
        """A refusal does not prove that nothing was paid: with an order edit open, Medusa pays first."""
        note = notes.write(key, claims, longest=_LONGEST_NOTE)
        reply = self._send_refund(_payment_to_refund(order, split), exact(amount, order.currency), key, note)
        refunds = [mapping.refund(refund) for refund in _body(reply)["payment"]["refunds"]]
        if ours := [refund for refund in refunds if refund.get("reference") == key]:
            return ours[-1]
        raise ServiceError(Upstream.SHOP, "answered without the refund", unknown=True)

    def check(self) -> str:
        count = self._list("orders", {"fields": "id", "limit": 1}, time.monotonic())["count"]
        # Medusa validates a request before it looks for the payment, and no payment has this id.
        reply = self._send_refund("makegood-probe", Decimal(1), "makegood-probe", "")
        if reply.status != 404:
            _body(reply)
        keys = "with" if self.key_lifetime_seconds else "without"
        return f"Medusa accepts the key, has {count} orders, and takes refunds {keys} idempotency keys"

    def _send_refund(self, payment_id: str, amount: Decimal, key: str, note: str) -> Reply:
        texts = {"note": note, "idempotency_key": key} if self.key_lifetime_seconds else {"note": note}
        # The amount must be a JSON number, which `json` can write only from a float.
        body = f'{{"amount": {amount:f}, {json.dumps(texts).removeprefix("{")}'
        return self._refunds.send(
            "POST",
            f"{self._admin}/payments/{path_segment(payment_id)}/refund",
            params={"fields": "*refunds"},
            headers={"Content-Type": "application/json"},
            content=body.encode(),
        )

    def _read(self, ids: list[str], began: float) -> list[Json]:
        if not ids:
            return []
        query: Json = {"id[]": ids, "fields": mapping.FIELDS, "order": "-created_at"}
        if not (orders := self._list("orders", query, began)["orders"]):
            return []
        # An order's own record shows neither of these.
        query = {"order_id[]": ids, "fields": "id,order_id,canceled_at", "limit": _PAGE * _MOST_PAGES}
        settlements = {kind: self._list(kind, query, began)[kind] for kind in ("claims", "exchanges")}
        return [mapping.order(order, settlements) for order in orders]

    def _search(self, query: Mapping[str, object], began: float) -> Iterator[list[Json]]:
        fields = "id,display_id,custom_display_id,customer_id,email"
        for offset in range(0, _PAGE * _MOST_PAGES, _PAGE):
            page = self._list("orders", {**query, "fields": fields, "limit": _PAGE, "offset": offset}, began)
            yield page["orders"]
            if offset + _PAGE >= page["count"]:
                return
        raise _unusable("finds too many orders to search", "Name the order by its id.")

    def _list(self, kind: str, query: Mapping[str, object], began: float) -> Any:
        if time.monotonic() - began > self._half_timeout:
            raise ServiceError(Upstream.SHOP, TIMED_OUT, unknown=True)
        reply = self._reads.send("GET", f"{self._admin}/{kind}", params=query)
        if reply.status == 404:
            hint = "MAKEGOOD_SHOP_URL must be the address of Medusa's server, without /admin or /app."
            raise ServiceError(Upstream.SHOP, "answered 404", status=404, fleet_wide=True, explanation=hint)
        return _body(reply)


class MedusaWithoutKeys(Medusa):
    """For versions up to 2.21, which refuse a refund that carries a key. The note keeps the reference."""

    key_lifetime_seconds = 0


def _payment_to_refund(order: Order, split: Mapping[str, Decimal]) -> str:
    chosen = [id_ for id_, part in split.items() if part]
    payments = chosen or [part.id for part in order.payments if part.id]
    if len(payments) > 1:
        raise Refused(
            "This refund would go back to several payments. Medusa refunds one at a time, so it could end "
            "half paid. Approve a sum that one payment covers, or refund it by hand in Medusa."
        )
    if not (payment_id := payments[0] if payments else order.payment.id):
        raise Refused("The order has no captured payment to refund.")
    return payment_id


def _body(reply: Reply) -> Any:
    """Raises a failure with Medusa's own message as its explanation."""
    if 200 <= reply.status < 300:
        return reply.json()
    failure = reply.failure()
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        message = json.loads(reply.content)["message"][:200]
        too_old = "Unrecognized fields" in message and "idempotency_key" in message
        failure.explanation = _TOO_OLD if too_old else " ".join(str(message).split())
    raise failure


def _literal(text: str) -> str:
    """Medusa puts a search's text into a SQL pattern as it stands."""
    return re.sub(r"[\\%_]", r"\\\g<0>", text)


def _unusable(cause: str, advice: str) -> ServiceError:
    return ServiceError(Upstream.SHOP, cause, final=True, explanation=advice)
