"""Requests to the Admin GraphQL API, and what each way of failing means."""

import time
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from makegood.domain.errors import ConfigError
from makegood.gateways.errors import TIMED_OUT, ServiceError, Upstream, retry_after
from makegood.gateways.http import Http, Reply
from makegood.gateways.shops.shopify.tokens import AccessToken

API_VERSION = "2026-10"

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
# The store is frozen for an unpaid bill, barred, unknown or locked.
_STORE_CLOSED = (402, 403, 404, 423)
# Shopify finds these faults before it executes anything.
_INVALID = {
    "argumentLiteralsIncompatible",
    "argumentNotAccepted",
    "INVALID_VARIABLE",
    "MAX_COST_EXCEEDED",
    "missingRequiredArguments",
    "undefinedDirective",
    "undefinedField",
    "undefinedType",
    "variableMismatch",
}
_USUAL_WAIT_SECONDS = 1.0


class Admin:
    """One store. For many threads."""

    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        parts = urlsplit(url)
        if parts.path.strip("/") or (parts.scheme != "https" and parts.hostname not in _LOOPBACK):
            raise ConfigError("MAKEGOOD_SHOP_URL: for Shopify, write it as https://NAME.myshopify.com")
        if not token:
            raise ConfigError(
                "MAKEGOOD_SHOP_TOKEN: Shopify needs an access token, or CLIENT_ID:CLIENT_SECRET"
            )
        origin = f"{parts.scheme}://{parts.netloc}"
        self.timeout = timeout
        self._url = f"{origin}/admin/api/{API_VERSION}/graphql.json"
        self._http = Http(Upstream.SHOP, timeout)
        self._token = AccessToken(self._http, origin, token)

    def execute(self, query: str, variables: dict[str, Any]) -> Any:
        """The reply's `data`. Partial data is an error: a customer that may not be read is no guest."""
        headers = {"X-Shopify-Access-Token": self._token.get()}
        reply = self._http.send(
            "POST", self._url, json={"query": query, "variables": variables}, headers=headers
        )
        if reply.status == 401:
            self._token.reject()
        if reply.status == 429:
            raise _throttled(retry_after(reply.headers))
        if reply.status in _STORE_CLOSED:
            raise replace(reply.failure(), final=False, fleet_wide=True)
        body = reply.json()
        if body.get("errors"):
            raise _failure(body, reply)
        return body["data"]

    def mutate(self, mutation: str, **variables: Any) -> Any:
        try:
            return self.execute(mutation, variables)
        except ServiceError as error:
            # A refund that may have been made is never called refused.
            raise replace(error, final=error.final and not error.unknown) from None


class Reads:
    """The queries that make up one call of the connector. They share its deadline."""

    def __init__(self, admin: Admin) -> None:
        self._admin = admin
        self._deadline = time.monotonic() + admin.timeout
        self._begun = False

    def query(self, query: str, **variables: Any) -> Any:
        while time.monotonic() < self._deadline:
            try:
                data = self._admin.execute(query, variables)
            except ServiceError as error:
                # A large order can drain the rate limit by itself, and would again if it were read anew.
                in_time = time.monotonic() + error.retry_after < self._deadline
                if not (error.status == 429 and error.retry_after and self._begun and in_time):
                    raise replace(error, unknown=False) from None
                time.sleep(error.retry_after)
            else:
                self._begun = True
                return data
        raise ServiceError(Upstream.SHOP, TIMED_OUT)


def _throttled(seconds: float) -> ServiceError:
    return ServiceError(Upstream.SHOP, "throttled", status=429, retry_after=seconds or _USUAL_WAIT_SECONDS)


def _failure(body: Any, reply: Reply) -> ServiceError:
    errors = body["errors"] if isinstance(body["errors"], list) else [{"message": body["errors"]}]
    codes = {(error.get("extensions") or {}).get("code") for error in errors}
    failure = ServiceError(
        Upstream.SHOP,
        "answered with errors",
        explanation="; ".join(str(error.get("message")) for error in errors)[:300],
        request_id=reply.headers.get("x-request-id"),
    )
    # An error below the top field comes after that field has run.
    ran = any((body.get("data") or {}).values()) or any(
        "data" in body and len(error.get("path") or ()) > 1 for error in errors
    )
    if codes == {"THROTTLED"} and not ran:
        return _throttled(_seconds_until_affordable(body))
    if codes == {"ACCESS_DENIED"}:
        return replace(failure, cause="denied access", status=403, final=True, unknown=ran)
    if codes <= _INVALID and not ran:
        return replace(failure, cause="rejected the query", final=True)
    return replace(failure, unknown=True)


def _seconds_until_affordable(body: Any) -> float:
    try:
        cost = body["extensions"]["cost"]
        bucket = cost["throttleStatus"]
        return max(
            0, float((cost["requestedQueryCost"] - bucket["currentlyAvailable"]) / bucket["restoreRate"])
        )
    except (LookupError, TypeError, ArithmeticError):
        return 0
