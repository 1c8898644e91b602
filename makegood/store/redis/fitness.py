"""Whether a Redis can serve at all. It is asked by what it does, since many hosts forbid INFO and CONFIG."""

import redis

from makegood.store.redis.errors import CLUSTER, UnfitServer, says_cluster
from makegood.store.redis.scripts import Link, exchange


def require_fit(link: Link, prefix: str) -> None:
    """An unfit server would take jobs, and then fail the scripts that run them."""
    several_slots, of_6_2 = exchange(
        link, ("EXISTS", *(f"{prefix}:{name}" for name in "abc")), ("ZMSCORE", f"{prefix}:jobs", "")
    )
    if isinstance(several_slots, redis.ResponseError) and says_cluster(several_slots):
        raise UnfitServer(CLUSTER)
    if isinstance(of_6_2, redis.ResponseError) and str(of_6_2).startswith("unknown command"):
        raise UnfitServer("is older than 6.2; upgrade it to Redis 6.2 or later, or to Valkey")


def require_access(link: Link, prefix: str, queue: str, database: int) -> None:
    """What a worker needs beyond the store's keys. Celery would only try again, without end."""
    channel = f"/{database}.{prefix}.pidbox"
    try:
        for what, command in (
            (f"the key {queue}", ("LLEN", queue)),
            ("channels", ("PSUBSCRIBE", channel)),
        ):
            if isinstance(exchange(link, command)[0], redis.exceptions.NoPermissionError):
                raise UnfitServer(
                    f"does not let this user use {what}; give it `~{prefix}* &* +@all -@dangerous`"
                )
    finally:
        # It is subscribed now, and good for nothing else.
        link.disconnect()
