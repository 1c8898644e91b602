"""An order's delivery and its parcels, as the shop protocol describes them."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Any

from pydantic import (
    Field,
    field_validator,
    model_validator,
)

from makegood.domain.base import Id
from makegood.domain.shop_fields import FromShop, Quantity, Text, WithStatus
from makegood.domain.statuses import DELIVERY_WORDS, DeliveryStatus

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def _is_day(value: object) -> bool:
    return type(value) is date or (isinstance(value, str) and _DAY.fullmatch(value) is not None)


class ParcelItem(FromShop):
    id: Id
    quantity: Quantity = 1


class Parcel(WithStatus):
    """Times with no zone are in the shop's own, until `Dialect` has placed them."""

    _WORDS = DELIVERY_WORDS

    status: DeliveryStatus
    items: tuple[ParcelItem, ...] = ()
    promised_at: datetime | None = None
    delivered_at: datetime | None = None
    # `delivered_at` was given as a date, and is that day's start.
    only_day_delivered: bool = Field(default=False, exclude=True, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _note_a_day(cls, data: Any) -> Any:
        is_day = isinstance(data, Mapping) and _is_day(data.get("delivered_at"))
        return {**data, "only_day_delivered": True} if is_day else data

    @field_validator("promised_at", mode="before")
    @classmethod
    def _kept_until_the_day_ends(cls, value: object) -> object:
        return datetime.combine(date.fromisoformat(str(value)), time.max) if _is_day(value) else value


class Delivery(Parcel):
    """The whole order's. With no `parcels`, it is the only one."""

    parcels: tuple[Parcel, ...] = ()
    # What could not be read, as "field: what is wrong".
    faults: tuple[Text, ...] = ()

    @field_validator("items", mode="before")
    @classmethod
    def _holds_everything(cls, _: object) -> tuple[()]:
        return ()
