"""The shop protocol over HTTP."""

import json
import time
from collections.abc import Sequence
from contextlib import closing
from decimal import Decimal

import httpx2
from pydantic import SecretStr, ValidationError

from makegood.domain.base import M, path_segment
from makegood.domain.errors import explain
from makegood.domain.money import exact
from makegood.domain.orders import Claim, Delivery, Order, ShopRefund, same_order
from makegood.gateways.clients import Clients, HttpClient
from makegood.gateways.errors import ServiceError, Upstream, may_be_retried, retry_after, transport_failure

_LARGEST_REPLY_BYTES = 10_000_000


class Shop:
    def __init__(self, url: str, token: SecretStr | None, timeout: float) -> None:
        self._timeout = timeout
        self._url = url.rstrip("/")
        self._headers = {"Accept": "application/json", "User-Agent": "makegood"}
        if token:
            self._headers["Authorization"] = f"Bearer {token.get_secret_value()}"
        self._clients = Clients(lambda: HttpClient(timeout))

    def order(self, order_id: str) -> Order | None:
        order = self._read(_path(order_id), Order)
        if order and not same_order(order.id, order_id):
            raise ServiceError(Upstream.SHOP, "answered with another order", final=True)
        return order

    def delivery(self, order_id: str) -> Delivery | None:
        return self._read(f"{_path(order_id)}/delivery", Delivery)

    def refund(
        self, order_id: str, *, key: str, amount: Decimal, currency: str, claims: Sequence[Claim]
    ) -> ShopRefund:
        """The same arguments always send the same bytes."""
        body = {
            "amount": f"{exact(amount, currency):f}",
            "currency": currency,
            "reference": key,
            "claims": [claim.model_dump(mode="json") for claim in claims],
        }
        headers = self._headers | {"Idempotency-Key": key}
        request = httpx2.Request("POST", f"{self._url}/{_path(order_id)}/refunds", json=body, headers=headers)
        response, content = self._send(request)
        if not response.is_success:
            raise _refusal(response, content)
        return _parse(content, ShopRefund)

    def _read(self, path: str, model: type[M]) -> M | None:
        response, content = self._send(httpx2.Request("GET", f"{self._url}/{path}", headers=self._headers))
        if response.status_code == 404:
            return None
        if not response.is_success:
            raise _refusal(response, content)
        return _parse(content, model)

    def _send(self, request: httpx2.Request) -> tuple[httpx2.Response, bytes]:
        # The client's timeout is per read, so a reply that trickles in needs a deadline of its own.
        deadline = time.monotonic() + self._timeout
        content = bytearray()
        try:
            with self._clients.one() as client, closing(client.send(request, stream=True)) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > _LARGEST_REPLY_BYTES or time.monotonic() > deadline:
                        raise ServiceError(Upstream.SHOP, "reply too long or too slow", unknown=True)
        except httpx2.HTTPError as error:
            raise transport_failure(Upstream.SHOP, error) from None
        return response, bytes(content)


def _path(order_id: str) -> str:
    return f"orders/{path_segment(order_id)}"


def _refusal(response: httpx2.Response, content: bytes) -> ServiceError:
    status = response.status_code
    turned_away = status in (401, 429)
    final = response.is_client_error and not (turned_away or may_be_retried(status))
    return ServiceError(
        Upstream.SHOP,
        f"answered {status}",
        status=status,
        final=final,
        unknown=not (final or turned_away),
        fleet_wide=turned_away,
        retry_after=retry_after(response.headers),
        explanation=" ".join(content[:200].decode(errors="replace").split()),
    )


def _parse(content: bytes, model: type[M]) -> M:
    try:
        return model.model_validate(json.loads(content, parse_float=Decimal))
    except ValidationError as error:
        explanation = explain(error)
    except (ValueError, RecursionError):
        explanation = "not JSON"
    raise ServiceError(Upstream.SHOP, "reply unreadable", unknown=True, explanation=explanation)
