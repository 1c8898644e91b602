"""Scripts, run on a bare connection. redis-py's client and pool cost several times the round trip itself."""

from collections.abc import Sequence
from functools import cache
from hashlib import sha1
from importlib.resources import files
from typing import Any

import redis

from makegood.store.redis.errors import may_pass

# One of redis-py's connections.
Link = Any
Command = Sequence[object]


class Script:
    def __init__(self, source: str) -> None:
        self.source = source
        self.sha = sha1(source.encode(), usedforsecurity=False).hexdigest()


Call = tuple[Script, Sequence[bytes]]


@cache
def script_named(name: str) -> Script:
    return Script("\n".join(map(_source, ("prelude", name))))


def _source(name: str) -> str:
    paths = (folder / "lua" / f"{name}.lua" for folder in files("makegood.store").iterdir())
    return next(path for path in paths if path.is_file()).read_text("utf-8")


def evaluate(link: Link, calls: list[Call], *riders: Command) -> list[Any]:
    """Each script's answer or its own error, then the replies to the commands that ride along."""
    replies = exchange(link, *(("EVALSHA", script.sha, 0, *argv) for script, argv in calls), *riders)
    if unknown := [n for n, reply in enumerate(replies) if isinstance(reply, redis.exceptions.NoScriptError)]:
        # Not loaded and then called: a failover between the two would find it missing again.
        again = exchange(link, *(("EVAL", calls[n][0].source, 0, *calls[n][1]) for n in unknown), *riders)
        for n, reply in zip([*unknown, *range(len(calls), len(replies))], again, strict=True):
            replies[n] = reply
    for reply in replies[: len(calls)]:
        if isinstance(reply, redis.ResponseError) and may_pass(reply):
            raise reply
    return replies


def exchange(link: Link, *commands: Command) -> list[Any]:
    """Every reply is read, errors included, so that none is left for the next exchange."""
    link.send_packed_command([b"".join(link.pack_commands(commands))])
    replies = []
    for _ in commands:
        try:
            replies.append(link.read_response())
        except redis.ResponseError as error:
            replies.append(error)
    return replies
