"""What the models of a shop's records share: how their fields are read."""

import re
from collections.abc import Mapping
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from makegood.domain.base import Frozen
from makegood.domain.money import parse_signed
from makegood.domain.statuses import plain_word

_MOST_UNITS = 1_000_000
_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")


def _whole_characters(text: str) -> str:
    return _HALF_A_CHARACTER.sub("\N{REPLACEMENT CHARACTER}", text)


# JSON can hold half of an emoji, as when a shop cuts a name short. It could be neither stored nor sent.
Text = Annotated[str, AfterValidator(_whole_characters)]


def _may_be_a_count(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a whole number")
    # pydantic would spell out a number with a huge exponent before it looked at its size.
    return parse_signed(value) if isinstance(value, Decimal) else value


Count = Annotated[int, Field(ge=0, le=_MOST_UNITS), BeforeValidator(_may_be_a_count)]


def _whole_if_it_can_be(quantity: Decimal) -> int | Decimal:
    if abs(quantity) > _MOST_UNITS:
        raise ValueError(f"must be at most {_MOST_UNITS:,}")
    return int(quantity) if quantity == quantity.to_integral_value() else quantity


Quantity = Annotated[int | Decimal, BeforeValidator(lambda value: _whole_if_it_can_be(parse_signed(value)))]


def _none_if_unreadable(value: object, read: ValidatorFunctionWrapHandler) -> object:
    try:
        return read(value) or None
    except ValidationError:
        return None


IfReadable = WrapValidator(_none_if_unreadable)


class FromShop(Frozen):
    """Unknown fields are ignored, and null means absent."""

    model_config = ConfigDict(extra="ignore")

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, Mapping) else data


class WithStatus(FromShop):
    """`status` is one of makegood's own. `status_word` is what the shop said, which a policy may map."""

    _WORDS: ClassVar[Mapping[str, StrEnum]]

    status_word: Text = Field(default="", exclude=True, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _read_status(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and isinstance(word := data.get("status"), str):
            return {**data, "status": cls._WORDS.get(plain_word(word), "unknown"), "status_word": str(word)}
        return data
