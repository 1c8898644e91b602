"""One SSL context for every HTTP client, since building one takes tens of milliseconds."""

import ssl
from functools import cache

import httpx2


@cache
def trusted_certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
