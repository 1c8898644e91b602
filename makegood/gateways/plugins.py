"""Loads a shop or a payment provider by the name in a setting, and gives its calls one way of failing."""

import contextvars
import importlib
import inspect
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar, cast

from pydantic import ValidationError

from makegood.domain.errors import ConfigError, explain
from makegood.gateways.errors import TIMED_OUT, ServiceError, Upstream

T = TypeVar("T")

_MOST_ABANDONED_CALLS = 500


def load(variable: str, name: str, shipped: Mapping[str, str], **arguments: object) -> object:
    """`name` is one of `shipped`, or `package.module:Class`. The class is called with `arguments`."""
    module, _, factory = shipped.get(name, name).partition(":")
    try:
        make = _maker(variable, name, module, factory, is_shipped=name in shipped)
        if not callable(make) or not _takes(make, arguments):
            takes = ", ".join(arguments) or "no arguments"
            raise ConfigError(f"{variable}: {name} must be a class that takes {takes}")
        return make(**arguments)
    except ConfigError:
        raise
    except Exception as error:
        # Its message is left out, since it may quote a secret.
        raise ConfigError(f"{variable}: {name} raised {type(error).__name__} at {_where(error)}") from None


def _where(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{place.filename}:{place.lineno}"


def _maker(variable: str, name: str, module: str, factory: str, *, is_shipped: bool) -> object:
    try:
        return getattr(importlib.import_module(module), factory)
    except (ImportError, AttributeError) as error:
        hint = f"in the checkout, pip install '.[{name}]'" if is_shipped else "check the name, and PYTHONPATH"
        raise ConfigError(f"{variable}: cannot load {name}: {error}; {hint}") from None


def _takes(make: Callable[..., object], arguments: Mapping[str, object]) -> bool:
    try:
        inspect.signature(make).bind(**arguments)
    except TypeError:
        return False
    return True


def time_limited(plugin: T, service: Upstream, seconds: float) -> T:
    """The same object, but a job waits no longer than `seconds` for any of its methods."""
    return cast(T, _TimeLimited(plugin, service, seconds))


class _TimeLimited:
    """Python cannot stop a thread, so each call gets one of its own, which is left running if it is late."""

    def __init__(self, plugin: object, service: Upstream, seconds: float) -> None:
        self._plugin, self._service, self._seconds = plugin, service, seconds
        self._abandoned: set[Future[object]] = set()

    def __getattr__(self, name: str) -> object:
        member = getattr(self._plugin, name)
        return partial(self._call, member) if callable(member) else member

    def _call(self, method: Callable[..., object], /, *args: Any, **kwargs: Any) -> object:
        if len(self._abandoned) >= _MOST_ABANDONED_CALLS:
            raise ServiceError(self._service, "has too many calls that hang", fleet_wide=True)
        outcome: Future[object] = Future()

        def work() -> None:
            try:
                result = method(*args, **kwargs)
                # A generator does its work only as it is read.
                outcome.set_result(list(result) if isinstance(result, Iterator) else result)
            except BaseException as error:
                outcome.set_exception(error)

        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(work,), name="makegood-plugin", daemon=True).start()
        if not wait([outcome], self._seconds).done:
            self._abandoned.add(outcome)
            outcome.add_done_callback(self._abandoned.discard)
            raise ServiceError(self._service, TIMED_OUT, unknown=True)
        return outcome.result()


@contextmanager
def outcome_unknown_on_error(service: Upstream) -> Iterator[None]:
    """Only a `ServiceError` can say that a call surely did nothing."""
    try:
        yield
    except ServiceError as error:
        error.service = service
        raise
    except ValidationError as error:
        raise ServiceError(service, "reply unreadable", unknown=True, explanation=explain(error)) from None
    except Exception as error:
        raise ServiceError(
            service, f"raised {type(error).__name__}", unknown=True, explanation=f"at {_where(error)}"
        ) from None
