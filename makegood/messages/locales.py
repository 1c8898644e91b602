"""What Babel knows of a locale, which is all there is to go on when it has no language file."""

import re
from dataclasses import dataclass

from babel import Locale
from babel.core import get_global, parse_locale
from babel.numbers import get_territory_currencies
from babel.units import format_unit

from makegood.messages.language import Language, Numbers, Time, Unit, Writing
from makegood.messages.parsing.page import fold

_UNSPACED = {"Hans", "Hant", "Jpan", "Kore", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"}
_HAN = "\u3005\u3007\u3400-\u9fff"
_LETTERS = {
    "Latn": "a-z\u00aa-\u02ff\u1e00-\u1eff",
    "Cyrl": "\u0400-\u052f",
    "Grek": "\u0370-\u03ff\u1f00-\u1fff",
    "Armn": "\u0530-\u058f",
    "Hebr": "\u0590-\u05ff",
    "Arab": "\u0600-\u06ff\u0750-\u077f",
    "Deva": "\u0900-\u097f",
    "Beng": "\u0980-\u09ff",
    "Taml": "\u0b80-\u0bff",
    "Thai": "\u0e00-\u0e7f",
    "Laoo": "\u0e80-\u0eff",
    "Mymr": "\u1000-\u109f",
    "Geor": "\u10a0-\u10ff",
    "Ethi": "\u1200-\u139f",
    "Khmr": "\u1780-\u17ff",
    "Hans": _HAN,
    "Hant": _HAN,
    "Jpan": f"{_HAN}\u3040-\u30ff",
    "Kore": f"{_HAN}\uac00-\ud7af",
}
_UNITS: tuple[Unit, ...] = ("second", "minute", "hour", "day", "week", "month", "year")
_ONE_OF_EACH_PLURAL = (1, 2, 3, 5, 11, 21, 100)


@dataclass(frozen=True)
class Profile:
    """A locale, with the script and territory that it implies."""

    locale: Locale
    script: str
    own_currencies: tuple[str, ...]
    tags: tuple[str, ...]
    """The names that its language file or glossary may have, the most specific first."""


def locate(tag: str) -> Profile:
    locale = Locale.parse(tag, sep="-")
    language = locale.language
    _, likely_territory, likely_script = parse_locale(get_global("likely_subtags").get(language, "und"))[:3]
    script = locale.script or likely_script or "Latn"
    territory = locale.territory or likely_territory or ""
    tags = (tag, f"{language}-{territory}", f"{language}-{script}", language)
    return Profile(
        locale=locale,
        script=script,
        own_currencies=tuple(get_territory_currencies(territory)),
        tags=tuple(dict.fromkeys(name.lower() for name in tags)),
    )


def letters_of(script: str) -> str | None:
    return f"[{_LETTERS[script]}]" if script in _LETTERS else None


def bare_language(profile: Profile) -> Language:
    """A stand-in for a missing language file: units of time, and any short word as "to" in a range."""
    spaces = profile.script not in _UNSPACED
    units = {unit: names for unit in _UNITS if (names := _unit_names(unit, profile.locale, spaces))}
    return Language(
        writing=Writing(spaces=spaces, full_stops=False),
        numbers=Numbers(ranges=(r"[^\s\d.,;:!?\ufffc]{1,6}",)),
        time=Time(units=units),
    )


def _unit_names(unit: Unit, locale: Locale, spaces: bool) -> str:
    phrases = (format_unit(count, f"duration-{unit}", "long", locale=locale) for count in _ONE_OF_EACH_PLURAL)
    names = {re.sub(r"\d+", "", fold(phrase, {})).strip() for phrase in phrases}
    # Babel has the nominative only, so leave room for a case ending.
    ending = r"[^\W\d]{0,2}" if spaces else ""
    return "|".join(
        re.escape(name) + (ending if len(name) > 3 else "")
        for name in sorted(names, key=lambda name: (-len(name), name))
        if name
    )
