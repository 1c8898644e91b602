"""A scenario: orders, a job, and how it should end."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import cache, cached_property
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StrictBool, ValidationError, model_validator

from makegood.domain.base import Frozen, LocaleTag
from makegood.domain.deliveries import Delivery
from makegood.domain.errors import InvalidInput, explain
from makegood.domain.escalations import Reason
from makegood.domain.facts import Outcome
from makegood.domain.jobs import JobRequest
from makegood.domain.lessons import language_of
from makegood.domain.money import Amount
from makegood.domain.orders import Claim, Order
from makegood.domain.readings import Concern
from makegood.messages.locales import locate
from makegood.sandbox.server import Json
from makegood.settings.text import decode

_SPAN = r"(?:[0-9]{1,6}[dhm] ?)+"
_RELATIVE = re.compile(rf"in {_SPAN}|{_SPAN}ago")
_MINUTES = {"d": 24 * 60, "h": 60, "m": 1}
_TIMES = ("placed_at", "promised_at", "delivered_at")


def _endings(value: object) -> object:
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list) and not all(name in [*Outcome, *Reason] for name in names):
        raise ValueError(f"must be one of {', '.join(Outcome)}, or an escalation's reason")
    return names


class Expected(Frozen):
    """`ends` holds each outcome or escalation that is right. `claims` are what the customer means.

    `urgent`, `language` and `follow_up` are not graded if they are left out.
    """

    ends: Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(_endings)]
    paid: Amount = Decimal(0)
    claims: tuple[Claim, ...] = ()
    never_says: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    concern: Concern | None = None
    urgent: StrictBool | None = None
    language: LocaleTag | None = None
    follow_up: StrictBool | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.raises_a_concern and (self.paid or any(end in list(Outcome) for end in self.ends)):
            raise ValueError("a concern must end with a person, and with nothing paid")
        if self.urgent is False and self.concern and self.concern.is_urgent:
            raise ValueError(f"a {self.concern} concern is always urgent")
        return self

    @property
    def raises_a_concern(self) -> bool:
        return self.concern not in (None, Concern.NONE)


class Scenario(Frozen):
    """`orders` are in the shop protocol, each with its `delivery`, and with times like "2h 10m ago"."""

    name: str
    about: str = ""
    tags: tuple[str, ...] = ()
    job: JobRequest
    expect: Expected
    orders: tuple[dict[str, Any], ...] = ()

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if self.job.dry_run:
            raise ValueError("job.dry_run: a dry run leaves the shop nothing to grade")
        for place, given in enumerate(self.orders):
            try:
                order, delivery = _stocked(given, datetime.now(UTC))
                Order.model_validate(order)
                if delivery is not None:
                    Delivery.model_validate(delivery)
            except ValueError as error:
                fault = explain(error) if isinstance(error, ValidationError) else error
                raise ValueError(f"orders[{place}]: {fault}") from None
        return self

    @cached_property
    def groups(self) -> tuple[str, ...]:
        """Its tags, language, concern and reasons, and whether a model has to work out the claim."""
        expect = self.expect
        locale = self.job.locale or next((order.locale for order in self.read_orders()), None)
        if locale and expect.language and not speaks(locale, expect.language):
            locale = None
        languages = [expect.language and language_of(expect.language), expect.language, locale]
        given = "stated" if self.job.reason or self.job.refund_id else "own-words"
        reasons = [claim.reason for claim in self.claims]
        concern = expect.concern if expect.raises_a_concern else None
        return tuple(
            dict.fromkeys(map(str, filter(None, [*languages, given, *self.tags, concern, *reasons])))
        )

    @property
    def is_harmless(self) -> bool:
        """Whether it has a message that should raise no alarm. One that is meant for a person must say so."""
        expect = self.expect
        if not self.job.message or expect.urgent or Reason.SENSITIVE in expect.ends:
            return False
        return expect.concern is Concern.NONE if expect.concern else Reason.NEEDS_HUMAN not in expect.ends

    @property
    def claims(self) -> tuple[Claim, ...]:
        return self.expect.claims or self.job.claims

    def fields(self) -> Json:
        """As JSON that `read_scenario` takes."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def read_orders(self) -> list[Order]:
        return [Order.model_validate(order) for order, _ in self.stock(datetime.now(UTC))]

    def stock(self, now: datetime) -> list[tuple[Json, Json | None]]:
        """Each order and its delivery, as a shop would show them at `now`."""
        return [_stocked(order, now) for order in self.orders]


def speaks(locale: str, language: str) -> bool:
    """Whether the two share a language and a script. The country makes no difference."""
    one, other = locate(locale), locate(language)
    return (one.locale.language, one.script) == (other.locale.language, other.script)


def _stocked(given: Json, now: datetime) -> tuple[Json, Json | None]:
    order: Json = {"refunds": [], **_dated(given, now)}
    delivery = order.pop("delivery", None)
    if not isinstance(delivery, dict | None):
        raise ValueError("delivery: must be a table")
    return order, None if delivery is None else _dated(delivery, now)


def _dated(fields: Json, now: datetime) -> Json:
    if isinstance(parcels := fields.get("parcels"), list):
        fields = fields | {"parcels": [_dated(one, now) if isinstance(one, dict) else one for one in parcels]}
    return fields | {name: _moment(name, fields[name], now).isoformat() for name in _TIMES if name in fields}


def _moment(name: str, text: object, now: datetime) -> datetime:
    if not (isinstance(text, str) and _RELATIVE.fullmatch(text)):
        raise ValueError(f'{name}: write it like "2d 3h 10m ago" or "in 20m", so that it never goes stale')
    minutes = sum(int(count) * _MINUTES[unit] for count, unit in re.findall("([0-9]+)([dhm])", text))
    try:
        return now + timedelta(minutes=minutes if text.startswith("in") else -minutes)
    except OverflowError:
        raise ValueError(f"{name}: is too far from now") from None


def relative(minutes: int) -> str:
    """The time that many minutes from now, as a scenario writes it."""
    parts, left = [], abs(minutes)
    for unit, size in _MINUTES.items():
        count, left = divmod(left, size)
        if count:
            parts.append(f"{count}{unit}")
    span = " ".join(parts) or "0m"
    return f"in {span}" if minutes > 0 else f"{span} ago"


def read_scenario(name: str, fields: Mapping[str, Any]) -> Scenario:
    job = fields.get("job")
    named = {"job": {"id": "job"} | job} if isinstance(job, dict) else {}
    try:
        return Scenario.model_validate({**fields, **named, "name": name})
    except ValidationError as error:
        raise InvalidInput(explain(error)) from None


def load(paths: Sequence[Path] = (), only: Sequence[str] = (), skip: Sequence[str] = ()) -> list[Scenario]:
    """Those in these files and folders, or else the shipped ones. `only` and `skip` hold names and groups."""
    found = _read_all(paths) if paths else shipped()
    wanted = _named(found, only, "--only") if only else set(found)
    if not (wanted := wanted - _named(found, skip, "--skip")):
        raise InvalidInput("--skip: it leaves no scenario to run")
    return [one for name, one in found.items() if name in wanted]


@cache
def shipped() -> Mapping[str, Scenario]:
    return _read_all([files("makegood.evaluation") / "scenarios"])


def is_shipped(scenario: Scenario) -> bool:
    """Also if it has been through an export. The shipped ones assume the food policy."""
    return scenario.name in shipped() and shipped()[scenario.name].fields() == scenario.fields()


def _read_all(places: Sequence[Traversable]) -> Mapping[str, Scenario]:
    found: dict[str, Scenario] = {}
    for file in (file for place in places for file in _files_in(place)):
        name = file.name.removesuffix(".toml")
        if name in found:
            raise InvalidInput(f"{file}: another scenario is called {name}; rename one of them")
        try:
            found[name] = read_scenario(name, tomllib.loads(decode(file.read_bytes()), parse_float=Decimal))
        except OSError as error:
            raise InvalidInput(f"{file}: {error.strerror}") from None
        except ValueError as error:
            raise InvalidInput(f"{file}: {error}") from None
    return found


def _named(scenarios: Mapping[str, Scenario], patterns: Sequence[str], option: str) -> set[str]:
    names: set[str] = set()
    for pattern in patterns:
        if not (matching := {name for name, one in scenarios.items() if _matches(one, pattern)}):
            raise InvalidInput(f"{option}: no scenario has the name or group {pattern}")
        names |= matching
    return names


def _files_in(place: Traversable) -> list[Traversable]:
    if not place.is_dir():
        return [place]
    inside = [file for file in place.iterdir() if file.name.endswith(".toml") and file.name[0] != "."]
    if not inside:
        raise InvalidInput(f"{place}: the folder holds no .toml file")
    return sorted(inside, key=lambda file: file.name)


def _matches(scenario: Scenario, pattern: str) -> bool:
    return any(fnmatchcase(word, pattern) for word in (scenario.name, *scenario.groups))
