"""Calls over HTTP, each with a deadline and a limit on the size of its reply."""

import json
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import httpx2

from makegood.gateways.clients import Clients, HttpClient
from makegood.gateways.errors import ServiceError, Upstream, may_be_retried, retry_after, transport_failure

_LARGEST_REPLY_BYTES = 10_000_000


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
            return json.loads(self.content, parse_float=Decimal)
        except (ValueError, RecursionError):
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
            fleet_wide=turned_away,
            retry_after=retry_after(self.headers),
            explanation=" ".join(self.content[:200].decode(errors="replace").split()),
        )


class Http:
    """For many threads. It follows no redirect."""

    def __init__(self, service: Upstream, timeout: float, headers: Mapping[str, str] | None = None) -> None:
        self._service = service
        self._timeout = timeout
        self._headers = {"Accept": "application/json", "User-Agent": "makegood", **(headers or {})}
        self._clients = Clients(lambda: HttpClient(timeout))

    def send(self, method: str, url: str, *, headers: Mapping[str, str] | None = None, **body: Any) -> Reply:
        """`body` is httpx's `params`, `json` or `content`. Raises `ServiceError` if no whole reply comes."""
        request = httpx2.Request(method, url, headers={**self._headers, **(headers or {})}, **body)
        deadline = time.monotonic() + self._timeout
        content = bytearray()
        try:
            with self._clients.one() as client, closing(client.send(request, stream=True)) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > _LARGEST_REPLY_BYTES or time.monotonic() > deadline:
                        raise ServiceError(self._service, "reply too long or too slow", unknown=True)
        except httpx2.HTTPError as error:
            raise transport_failure(self._service, error) from None
        return Reply(self._service, response.status_code, response.headers, bytes(content))
