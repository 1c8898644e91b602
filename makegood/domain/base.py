"""What every model shares: immutability, ids, locales and digests."""

import hashlib
import json
from functools import lru_cache
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

from babel import Locale, UnknownLocaleError
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

M = TypeVar("M", bound=BaseModel)

_CANONICAL = json.JSONEncoder(sort_keys=True, check_circular=False)


class Frozen(BaseModel):
    """An immutable model that refuses unknown fields and keeps values out of its errors."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


def changed(model: M, **changes: Any) -> M:
    """A copy of the model with some fields replaced."""
    if not changes.keys() <= type(model).__pydantic_fields__.keys():
        raise TypeError(f"{type(model).__name__} lacks one of the fields {sorted(changes)}")
    return model.model_copy(update=changes)


def digest(*parts: object) -> str:
    """A stable hash of JSON values."""
    return hashlib.sha256(_CANONICAL.encode(parts).encode()).hexdigest()[:32]


def _whole_number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _printable(value: str) -> str:
    if not value.isprintable() or value != value.strip():
        raise ValueError("must have no control characters, and no spaces at either end")
    return value


Id = Annotated[
    str,
    Field(min_length=1, max_length=200),
    BeforeValidator(_whole_number_as_text),
    AfterValidator(_printable),
]


def path_segment(name: str) -> str:
    """An id as one part of a URL's path. As they stand, "." and ".." would be resolved."""
    segment = quote(name, safe="")
    return segment if segment.strip(".") else segment.replace(".", "%2E")


@lru_cache(maxsize=256)
def known_locale(tag: str) -> str:
    """The tag with hyphens, as in `zh-CN`, if Babel knows it."""
    tag = tag.replace("_", "-")
    try:
        Locale.parse(tag, sep="-")
    except (ValueError, UnknownLocaleError):
        raise ValueError("not a known locale; write it like en, th or zh-CN") from None
    return tag


LocaleTag = Annotated[str, Field(max_length=35), AfterValidator(known_locale)]
