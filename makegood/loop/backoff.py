"""How long to wait before trying again."""

import random
from collections.abc import Callable


def backoff(
    attempt: int,
    *,
    base: float,
    ceiling: float,
    retry_after: float = 0,
    draw: Callable[[], float] = random.random,
) -> float:
    """Seconds before retry number `attempt`, counted from 1.

    Full jitter: anywhere from nothing to `base` doubled for each earlier attempt. It is added to what the
    service asked for, so that jobs told the same `Retry-After` do not all return at once.
    """
    return retry_after + draw() * min(ceiling, base * 2.0 ** min(attempt - 1, 60))
