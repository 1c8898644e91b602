"""The connection to Redis, and the way scripts are run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import ConstantBackoff
from redis.commands.core import Script
from redis.retry import Retry

from makegood.domain.errors import StoreUnavailable
from makegood.settings.environment import Settings

_TIMEOUT_SECONDS = 5
_RETRY_SECONDS = 0.25
_MAX_CONNECTIONS = 64


@cache
def _source(name: str) -> str:
    folder = files("makegood.store") / "lua"
    return "\n".join((folder / f"{part}.lua").read_text("utf-8") for part in ("prelude", name))


class Connection:
    """`patience` is how many seconds to keep trying while Redis is down. Every script is safe to repeat."""

    def __init__(self, settings: Settings, *, patience: float = 0) -> None:
        url = settings.redis_url.get_secret_value()
        pool = redis.BlockingConnectionPool.from_url(
            url,
            max_connections=_MAX_CONNECTIONS,
            decode_responses=True,
            protocol=2,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            retry=Retry(ConstantBackoff(_RETRY_SECONDS), max(1, round(patience / _RETRY_SECONDS))),
        )
        self._redis = redis.Redis.from_pool(pool)
        self._address = urlsplit(url).netloc.rpartition("@")[2]
        self._prefix = settings.key_prefix
        self._scripts: dict[str, Script] = {}

    def key(self, *parts: str) -> str:
        return ":".join((self._prefix, *parts))

    @contextmanager
    def commands(self) -> Iterator[Any]:
        """The client, with Redis's own troubles turned into `StoreUnavailable`."""
        try:
            yield self._redis
        except redis.AuthenticationError:
            raise StoreUnavailable(
                f"Redis at {self._address} refused the password; check MAKEGOOD_REDIS_URL"
            ) from None
        except (redis.ConnectionError, redis.TimeoutError, redis.InvalidResponse):
            raise StoreUnavailable(
                f"Redis at {self._address} does not answer; check that it runs, and MAKEGOOD_REDIS_URL"
            ) from None
        except redis.RedisError as error:
            raise StoreUnavailable(f"Redis at {self._address} refused: {error}") from None

    def run(self, script: str, **arguments: object) -> list[Any]:
        """Run `lua/{script}.lua`. The first item of the answer says how it went."""
        if script not in self._scripts:
            self._scripts[script] = self._redis.register_script(_source(script))
        # Left out rather than null, since cjson's null is truthy.
        given = {name: value for name, value in arguments.items() if value is not None}
        with self.commands():
            answer: list[Any] = self._scripts[script](
                args=[self._prefix, json.dumps(given, ensure_ascii=False)]
            )
        return answer

    def close(self) -> None:
        self._redis.close()
