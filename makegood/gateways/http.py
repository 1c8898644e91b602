"""Calls over HTTP, each with a deadline and a limit on the size of its reply."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import httpx2

from makegood.domain.money import json_number
from makegood.gateways import tracing
from makegood.gateways.clients import HttpClient
from makegood.gateways.errors import ServiceError, Upstream, may_be_retried, retry_after, transport_failure


@dataclass(frozen=True)
class Reply:
    service: Upstream
    status: int
    headers: Mapping[str, str]
    content: bytes

    def json(self) -> Any:
        """The body of a 2xx, with exact numbers. Raises `ServiceError` for any other reply."""
        if not 200 <= self.status < 300:
            raise self.failure()
        try:
            return json.loads(self.content, parse_float=json_number)
        except (ValueError, ArithmeticError, RecursionError):
            raise ServiceError(
                self.service, "reply unreadable", unknown=True, explanation="not JSON"
            ) from None

    def failure(self) -> ServiceError:
        """What the status means, by HTTP's own rules."""
        turned_away = self.status in (401, 429)
        final = 400 <= self.status < 500 and not (turned_away or may_be_retried(self.status))
        return ServiceError(
            self.service,
            f"answered {self.status}",
            status=self.status,
            final=final,
            unknown=not (final or turned_away),
            # A 429 may be about one order. The breaker trips if several jobs meet one.
            fleet_wide=self.status == 401,
            retry_after=retry_after(self.headers),
            explanation=" ".join(self.content[:200].decode(errors="replace").split()),
        )


class Http:
    """For many threads. It follows no redirect."""

    def __init__(self, service: Upstream, timeout: float, headers: Mapping[str, str] | None = None) -> None:
        self._service = service
        self._headers = {"Accept": "application/json", "User-Agent": "makegood", **(headers or {})}
        self._client = HttpClient(timeout)

    def send(self, method: str, url: str, *, headers: Mapping[str, str] | None = None, **body: Any) -> Reply:
        """`body` is httpx's `params`, `json` or `content`. Raises `ServiceError` if no whole reply comes."""
        request = httpx2.Request(
            method, url, headers={**self._headers, **tracing.headers(), **(headers or {})}, **body
        )
        try:
            response = self._client.send(request)
        except httpx2.HTTPError as error:
            raise transport_failure(self._service, error) from None
        return Reply(self._service, response.status_code, response.headers, response.content)
