"""HTTP clients for many threads."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Generic, TypeVar
from urllib.request import getproxies

import httpx2

from makegood.gateways.transport import OneConnection

T = TypeVar("T")


@cache
def trusted_certificates() -> ssl.SSLContext:
    """Shared by every client, since building one takes tens of milliseconds."""
    return httpx2.create_ssl_context()


class _NoCookies(httpx2.Cookies):
    def extract_cookies(self, response: httpx2.Response) -> None:
        pass


class HttpClient(httpx2.Client):
    """For one thread at a time. It keeps no cookies, which would differ from one client to the next."""

    cookies = _NoCookies()  # type: ignore[override]

    def __init__(self, timeout: float, *, follow_redirects: bool = False) -> None:
        certificates = trusted_certificates()
        # Which hosts a proxy applies to, and how to speak to it, is left to httpx.
        transport = None if getproxies().keys() - {"no"} else OneConnection(certificates)
        super().__init__(
            timeout=timeout, verify=certificates, transport=transport, follow_redirects=follow_redirects
        )


class Clients(Generic[T]):
    """A client for each call in flight, so that no call waits for another's connection."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._idle = [make()]

    @contextmanager
    def one(self) -> Iterator[T]:
        try:
            # The last one used is the likeliest to be still connected.
            client = self._idle.pop()
        except IndexError:
            client = self._make()
        try:
            yield client
        finally:
            self._idle.append(client)
