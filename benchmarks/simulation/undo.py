"""Takes one fix out of makegood, to show that the simulation finds the fault which it mended."""

import inspect
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from makegood.domain.book import Book
from makegood.job.orders import OrderView
from makegood.job.steps import decide, pay
from makegood.store.redis import scripts


@dataclass(frozen=True)
class Edit:
    """Replaces some of the source of a function, or of the Lua script with this name."""

    target: Callable[..., Any] | str
    old: str
    new: str

    def made_in(self, source: str) -> str:
        if source.count(self.old) != 1:
            raise LookupError(f"{self.target} no longer has `{self.old}` exactly once")
        return source.replace(self.old, self.new)


FIXES = {
    "one-book": Edit(OrderView._book_of, "() if own.version > 0 else lookalikes", "()"),
    "read-again": Edit(OrderView._current, "len(self._same) > asked or ", ""),
    "decide-again": Edit(pay.pay, "not still_owed or ", ""),
    "currency": Edit(pay._why_not_again, " and decision.currency == intent.currency", ""),
    "vanished": Edit(Book.vanished, "if entry.status is not EntryStatus.INTENDED", "if False"),
    "shown-refund": Edit(decide.decide, "if refund_id not in shown", "if False"),
    "read-after-refusal": Edit(
        pay._after_failure, "error.status is None and not error.final", "not error.unknown"
    ),
    "no-resend": Edit(pay._why_not_again, "not ctx.worker.payments.key_lifetime_seconds", "False"),
    "live-worker": Edit("acquire", "and kinds_of_worker() then", "and false then"),
    "same-dry-job": Edit("submit", "and (live or not dry)", ""),
}


@contextmanager
def undone(name: str | None) -> Iterator[None]:
    if name is None:
        yield
    elif isinstance((edit := FIXES[name]).target, str):
        with _script_edited(edit.target, edit):
            yield
    else:
        with _function_edited(edit.target, edit):
            yield


@contextmanager
def _script_edited(name: str, edit: Edit) -> Iterator[None]:
    real, lua = scripts.read_source, edit.made_in(scripts.read_source(name))
    scripts.script_named.cache_clear()
    try:
        with patch.object(scripts, "read_source", lambda path: lua if path == name else real(path)):
            yield
    finally:
        scripts.script_named.cache_clear()


@contextmanager
def _function_edited(function: Callable[..., Any], edit: Edit) -> Iterator[None]:
    """Its code is replaced in place, since other modules hold the function by name."""
    defined: dict[str, Any] = {}
    exec(edit.made_in(textwrap.dedent(inspect.getsource(function))), function.__globals__, defined)
    original, function.__code__ = function.__code__, defined[function.__name__].__code__
    try:
        yield
    finally:
        function.__code__ = original
