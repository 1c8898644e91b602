"""Settings of `makegood serve`."""

import re
from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, SecretStr

from makegood.settings.environment import MailboxAccess, Overdue, Settings, Token, WebUrl

_NAMED_KEY = re.compile(r"([A-Za-z0-9_.-]{1,50}):([!-~]+)")


def _pairs(secret: SecretStr | None) -> list[tuple[str, str]]:
    entries = (
        [entry.strip() for entry in secret.get_secret_value().split(",") if entry.strip()] if secret else []
    )
    matches = [_NAMED_KEY.fullmatch(entry) for entry in entries]
    pairs = [(match[1], match[2]) for match in matches if match]
    if len(pairs) < len(entries):
        raise ValueError("must be name:key,name:key, with no spaces in a name or a key")
    if any(name == "local" for name, _ in pairs):
        raise ValueError("the name local is the command line's; choose another")
    if len({key for _, key in pairs}) < len(pairs):
        raise ValueError("the same key is given twice")
    return pairs


def _well_formed(secret: SecretStr) -> SecretStr:
    _pairs(secret)
    return secret


class ServerSettings(Settings, Overdue, MailboxAccess):
    api_keys: Annotated[SecretStr, AfterValidator(_well_formed)] | None = None
    metrics_token: Token | None = None
    flower_url: WebUrl | None = None

    @cached_property
    def producers(self) -> list[tuple[str, SecretStr]]:
        """A name may have several keys, so that one can be replaced without a gap."""
        return [(name, SecretStr(key)) for name, key in _pairs(self.api_keys)]
