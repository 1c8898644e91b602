"""All that the checks know about one locale, compiled once."""

import re
from collections.abc import Iterable, Mapping

from makegood.messages.language import Language
from makegood.messages.locales import Profile, bare_language, letters_of
from makegood.messages.parsing.currencies import Currencies
from makegood.messages.parsing.dates import DateReader
from makegood.messages.parsing.numbers import NumberReader
from makegood.messages.parsing.page import Page, fold
from makegood.messages.parsing.patterns import Table, either


class Lexicon:
    def __init__(self, profile: Profile, languages: Mapping[str, Language]) -> None:
        own = next((languages[tag] for tag in profile.tags if tag in languages), None)
        self.profile = profile
        self.language = language = own or bare_language(profile)
        writing, numbers, time, says = language.writing, language.numbers, language.time, language.statements
        self.spaces = writing.spaces
        self.knows_business_days = "business_day" in time.units

        pairs = {script: text.split() for script, text in writing.other_scripts.items()}
        self.spellings = {ord(pair[1]): pair[0] for found in pairs.values() for pair in found}
        self.spellings |= {ord(pair[1]): pair[0] for pair in writing.same_letters}
        # Reversed, so that the first pair listed for a character is the one written.
        self.to_own_script = {ord(pair[0]): pair[1] for pair in reversed(pairs.get(profile.script, []))}

        letters = writing.letters or letters_of(profile.script)
        self.letters = re.compile(f"(?:{letters})+") if letters else None
        self.common_words = frozenset(self.fold(writing.common_words).split())
        self.foreign_words = frozenset(
            word
            for name, other in languages.items()
            if name.split("-")[0] != profile.locale.language
            for word in other.writing.common_words.split()
        )
        self.unfinished = re.compile(f"{either(writing.unfinished, self.spaces)}$")
        self.endings = re.compile(f"{either(writing.endings, self.spaces)}$")
        self.placeholders = self._any(writing.placeholders)
        self.order_label = re.compile(rf"(?:{either(writing.order_labels, self.spaces)}|[#№])[\W_]{{0,4}}$")
        self.addresses = self._any(writing.addresses)
        self.not_in_names = self._any(writing.not_in_names)

        self.numbers = NumberReader(profile.locale, language, self.spellings)
        self.dates = DateReader(profile.locale, self.spaces, self.spellings)
        self.and_a_half = re.compile(f" ?{either(numbers.and_a_half, self.spaces)}")
        self.before_unit = re.compile(
            f"(?:[ *-]{{0,3}}{either(numbers.fillers, self.spaces)}){{0,3}}[ *-]{{0,3}}"
        )
        limit = f"(?:{either(time.at_most, False)} )?"  # "3 to at most 5"
        self.range = re.compile(f"[ -]?(?:[-—~]|{either(numbers.ranges, False)})[ -]?{limit}")
        self.joiner = re.compile(f",? ?(?:{either(numbers.joiners, False)} ?)?")
        self.counters = self._any(numbers.counters)
        self.measures = self._any(numbers.measures)
        self.percent = re.compile(f"[%٪]|{either(numbers.percent, self.spaces)}")
        self.percent_before = re.compile(f"(?:%|{either(numbers.percent_before, self.spaces)} ?)$")
        self.shares = Table(numbers.shares, self.spaces)

        self.currencies = Currencies(profile, language, self.spellings)
        self.subunits = Table(language.money.subunits, self.spaces)
        self.hedge_before = re.compile(f"{either(language.money.hedges_before, self.spaces)} ?$")
        self.hedge_after = re.compile(f" ?{either(language.money.hedges_after, self.spaces)}")
        self.methods = {name: self._any([pattern]) for name, pattern in language.money.methods.items()}

        self.units = Table({pattern: unit for unit, pattern in time.units.items()}, self.spaces)
        self.spans = Table(time.spans, self.spaces)
        self.next_business_day = Table(dict.fromkeys(time.next_business_day, 1), self.spaces)
        self.deadlines = self._any(time.deadlines)
        self.at_once = self._any(time.at_once)
        self.at_most = self._any(time.at_most)
        self.more_than = self._any(time.more_than)
        self.payout = self._any(time.payout)
        self.policy = self._any(time.policy)

        self.negations = self._any(says.negations)
        self.conditions = self._any(says.conditions)
        self.clause_break = re.compile(f"[,，;:.!?。—\n]| - |{either(says.clause_breaks, self.spaces)}")
        self.offers = self._any(says.offers)
        self.demands = self._any(says.demands)
        self.refused = self._any(says.refused)
        self.only_part = self._any(says.only_part)
        self.not_yet = self._any(says.not_yet)
        self.paid = self._any(says.paid)
        self.will_pay = self._any(says.will_pay)
        self.coming = self._any(says.coming)
        self.another = self._any(says.another)
        self.earlier = self._any(says.earlier)
        self.asks = self._any(says.asks)

    def fold(self, text: str) -> str:
        return fold(text, self.spellings)

    def page(self, text: str) -> Page:
        return Page.of(text, self.spellings)

    def _any(self, patterns: Iterable[str]) -> re.Pattern[str]:
        return re.compile(either(patterns, self.spaces))
