"""HTTP clients for many threads."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Generic, TypeVar

import httpx2

T = TypeVar("T")


@cache
def trusted_certificates() -> ssl.SSLContext:
    """Shared by every client, since building one takes tens of milliseconds."""
    return httpx2.create_ssl_context()


class Clients(Generic[T]):
    """A client for each call in flight. A shared one polls all its connections on every call."""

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
