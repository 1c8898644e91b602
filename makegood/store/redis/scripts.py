"""Lua scripts: how one is put together from its includes, and how it is run on one connection."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha1
from importlib.resources import files
from typing import Any

import redis

from makegood.domain.jobs import Status
from makegood.domain.states import MOVES
from makegood.store.formats import FORMAT

# One of redis-py's connections. A write and the wait for its replica must share one.
Link = Any
Command = Sequence[object]

_INCLUDES = re.compile(r"^-- include: (.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Script:
    source: str
    sha: str


@cache
def script_named(name: str) -> Script:
    parts = {"base": read_source("include/base")}

    def add(path: str) -> str:
        source = read_source(path)
        for include in " ".join(_INCLUDES.findall(source)).split():
            if include not in parts:
                parts[include] = add(f"include/{include}")
        return source

    body = add(name)
    source = "\n".join((*parts.values(), body))
    source = _constants_in(source) + source
    return Script(source, sha1(source.encode(), usedforsecurity=False).hexdigest())


def read_source(path: str) -> str:
    found = (folder.joinpath(f"lua/{path}.lua") for folder in files("makegood.store").iterdir())
    return next(file for file in found if file.is_file()).read_text("utf-8")


def _constants_in(source: str) -> str:
    """What Python defines and Lua goes by."""

    def lua_set(statuses: Iterable[Status | None]) -> str:
        return "{" + ",".join(f"{status or 'new'}=true" for status in statuses) + "}"

    # Lua builds this at every call, so the moves between steps, which change no status, are left out.
    moves = ",".join(
        f"{move}={{from={lua_set(rule.statuses)},to='{rule.to_status}'}}"
        for move, rule in MOVES.items()
        if rule.statuses != (rule.to_status,)
    )
    constants = {
        "FORMAT": FORMAT,
        "AT_REST": lua_set(s for s in Status if s.at_rest),
        "MOVES": f"{{{moves}}}",
    }
    return "".join(f"local {name} = {value}\n" for name, value in constants.items() if name in source)


def evaluate(link: Link, script: Script, argv: Sequence[bytes], *riders: Command) -> list[Any]:
    """The script's answer, then the replies to the commands that ride along."""
    replies = exchange(link, ("EVALSHA", script.sha, 0, *argv), *riders)
    if isinstance(replies[0], redis.exceptions.NoScriptError):
        # Not loaded and then called: a failover between the two would find it missing again.
        replies = exchange(link, ("EVAL", script.source, 0, *argv), *riders)
    if isinstance(replies[0], redis.ResponseError):
        raise replies[0]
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
