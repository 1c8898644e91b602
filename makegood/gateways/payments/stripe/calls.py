"""The Stripe SDK's client, and what each of its failures means for a refund."""

import logging
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import httpx2
import stripe
from pydantic import ValidationError

from makegood.domain.errors import explain
from makegood.gateways.clients import HttpClient
from makegood.gateways.errors import (
    ServiceError,
    Upstream,
    may_be_retried,
    retry_after,
    transport_failure,
)
from makegood.gateways.payments.stripe.records import Record
from makegood.settings.stripe import StripeSettings

R = TypeVar("R", bound=Record)

_ACCOUNT = {401: "the API key is refused", 403: "the API key lacks permission"}
_FAILED_DEPENDENCY = 424
# Stripe's errors quote the key, in part.
_SECRET = re.compile(r"\b(?:[srp]k_|pi_\w+_secret_)[\w*]+")


def client(settings: StripeSettings) -> stripe.StripeClient:
    # The SDK has only process-wide switches for these. Its log quotes replies and errors.
    stripe.enable_telemetry = False
    logging.getLogger("stripe").setLevel(logging.WARNING)
    return stripe.StripeClient(
        settings.stripe_api_key.get_secret_value(),
        base_addresses={"api": settings.stripe_url.rstrip("/")},
        # A retry inside the SDK would hide that an earlier try may have paid.
        max_network_retries=0,
        http_client=_Http(settings.stripe_timeout_seconds),
    )


class _Http(stripe.HTTPClient):
    """The SDK's own clients time each read, so a reply that trickles in would have no deadline."""

    name = "httpx"

    def __init__(self, timeout: float) -> None:
        super().__init__()
        self._http = HttpClient(timeout)

    def request(
        self, method: str, url: str, headers: Mapping[str, str] | None, post_data: Any = None, **_: Any
    ) -> tuple[str, int, Mapping[str, str]]:
        try:
            response = self._http.request(method, url, headers=headers, content=post_data)
        except httpx2.HTTPError as error:
            raise transport_failure(Upstream.PROVIDER, error) from None
        return response.content.decode(errors="replace"), response.status_code, response.headers


def ask(record: type[R], call: Callable[[], stripe.StripeObject]) -> R:
    """Make one of the SDK's calls, and read its reply. Raises `ServiceError`."""
    try:
        reply = call()
    except stripe.StripeError as error:
        raise _failure(error) from None
    if not isinstance(reply, stripe.StripeObject):
        raise _unreadable(None)
    request_id = reply.last_response.request_id if reply.last_response else None
    try:
        return record.model_validate(reply.to_dict() | {"request_id": request_id})
    except ValidationError as error:
        raise _unreadable(request_id, explain(error)) from None


def _unreadable(request_id: str | None, explanation: str = "") -> ServiceError:
    return ServiceError(
        Upstream.PROVIDER, "reply unreadable", unknown=True, explanation=explanation, request_id=request_id
    )


def _failure(error: stripe.StripeError) -> ServiceError:
    status, headers = error.http_status, error.headers or {}
    if status is None or status < 300:
        return _unreadable(error.request_id)
    account = _ACCOUNT.get(status)
    # Stripe also limits and locks single objects, so this may be one order's trouble.
    code = error.error.code if error.error else None
    throttled = status == 429 or (status < 500 and code in ("rate_limit", "lock_timeout"))
    turned_away = bool(account) or throttled
    final = not turned_away and _is_refusal(error, status)
    said = error.user_message if error.error else None
    return ServiceError(
        Upstream.PROVIDER,
        f"answered {status}: {account}" if account else f"answered {status}",
        status=429 if throttled else status,
        final=final,
        unknown=not (final or turned_away),
        fleet_wide=bool(account),
        retry_after=retry_after(headers),
        explanation=_SECRET.sub("[secret]", str(said or ""))[:300],
        request_id=error.request_id,
    )


def _is_refusal(error: stripe.StripeError, status: int) -> bool:
    """Whether Stripe itself, and not a proxy, says that nothing was or will be done under this key."""
    return (
        error.error is not None
        and status >= 400
        and not (may_be_retried(status) or status == _FAILED_DEPENDENCY)
        and (error.headers or {}).get("stripe-should-retry") != "true"
        # The key came with other parameters before, so that earlier request may have paid.
        and not isinstance(error, stripe.IdempotencyError)
    )
