"""The patterns of phrases.toml."""

from __future__ import annotations

import re
import tomllib
from functools import cache
from importlib.resources import files


@cache
def _table() -> dict[str, list[str]]:
    return tomllib.loads(files(__package__).joinpath("phrases.toml").read_text(encoding="utf-8"))


@cache
def phrase(name: str, within: str = "%s") -> re.Pattern[str]:
    """Any phrase of that name, in place of the `%s` of a pattern."""
    device = f"(?:(?:{'|'.join(_table()['devices'])}) ?){{1,8}}"
    phrases = "|".join(_table()[name]).replace("DEVICE", device)
    return re.compile(within % f"(?:{phrases})", re.IGNORECASE)
