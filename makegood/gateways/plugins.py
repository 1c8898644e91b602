"""Loads a shop or a payment provider by the name in a setting, and gives its calls one way of failing."""

import importlib
import inspect
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from pydantic import ValidationError

from makegood.domain.errors import ConfigError, explain
from makegood.gateways.errors import ServiceError, Upstream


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
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{place.filename}:{place.lineno}"
        raise ConfigError(f"{variable}: {name} raised {type(error).__name__} at {where}") from None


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
        raise ServiceError(service, f"raised {type(error).__name__}", unknown=True) from None
