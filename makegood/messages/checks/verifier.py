"""Holds a message against its facts. The world is closed: what no fact backs is a fault."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from makegood.domain.base import changed, digest
from makegood.domain.facts import Facts, Outcome
from makegood.domain.findings import Finding
from makegood.messages.catalogue import Templates
from makegood.messages.checks import form
from makegood.messages.checks.additions import check_addition
from makegood.messages.checks.amounts import check_amounts, is_the_credit
from makegood.messages.checks.echoes import check_echoes
from makegood.messages.checks.figures import check_figures
from makegood.messages.checks.foreign import check_language
from makegood.messages.checks.names import is_only_a_name
from makegood.messages.checks.references import check_order_id, find_contacts, find_id
from makegood.messages.checks.statements import check_statements, names_the_method
from makegood.messages.checks.times import check_times
from makegood.messages.details import Particulars, person
from makegood.messages.language import Language
from makegood.messages.locales import locate
from makegood.messages.operator_rules import MessageRules
from makegood.messages.parsing.lexicon import Lexicon
from makegood.messages.parsing.page import Page, occurrences, overlaps, within
from makegood.messages.parsing.quantities import Kind, read_quantities
from makegood.messages.phrases import amount_phrase, arrival_phrase, day_figures
from makegood.messages.statements import Role, Statement, statements
from makegood.messages.templates import Message

# Raise this when a change in code alters what passes, so that saved verdicts are void.
_VERSION = 6
_LOCALES_KEPT = 64
_NAMES_KEPT = 4096
# One for each job that a worker may have in flight.
_MESSAGES_KEPT = 1024
_MOST_FINDINGS = 20


class Verifier:
    """Safe to share between threads: it changes nothing but its caches."""

    def __init__(self, languages: Mapping[str, Language], rules: MessageRules) -> None:
        self._languages = {tag.lower().replace("_", "-"): language for tag, language in languages.items()}
        self._rules = rules
        self._lexicon = lru_cache(_LOCALES_KEPT)(lambda tag: Lexicon(locate(tag), self._languages))
        self._may_repeat = lru_cache(_NAMES_KEPT)(self._is_only_a_name)
        self._statements = lru_cache(_MESSAGES_KEPT)(self._pick_statements)
        files = {tag: language.model_dump(mode="json") for tag, language in self._languages.items()}
        self.fingerprint: str = digest(_VERSION, files, rules.model_dump(mode="json"))

    def check(self, text: str, facts: Facts) -> tuple[Finding, ...]:
        """The faults in a message, the wrong or missing facts first. Empty if it passes."""
        counted = text
        for answer in facts.answers:
            counted = counted.replace(answer, "", 1)
        findings = list(form.check_length(counted, self._rules))
        if len(counted) > 2 * self._rules.max_characters:
            return tuple(findings)  # Not read further, which bounds the time that any text can take.
        unreadable = list(form.check_characters(text))
        readable = text.encode(errors="replace").decode()
        findings = [*self._read(readable, facts, self._lexicon(facts.locale)), *unreadable, *findings]
        return tuple(dict.fromkeys(findings))[:_MOST_FINDINGS]

    def template(self, facts: Facts, *, holding: bool = False) -> str | None:
        """A message with no model. None if the locale has no templates, or the outcome no message.

        With `holding`, it says only that a person will reply.
        """
        message = self.message(facts, holding=holding)
        return message.text() if message else None

    def checked_template(
        self, facts: Facts, *, holding: bool = False, else_in: str | None = None
    ) -> str | None:
        """An operator can edit the catalogue, so its message is checked like any draft.

        Given `else_in`, a language with nothing to send falls back to that locale, and then to English.
        """
        for locale in (facts.locale, *((else_in, "en") if else_in else ())):
            told = changed(facts, locale=locale)
            if (text := self.template(told, holding=holding)) and not self.check(text, told):
                return text
        return None

    def check_addition(self, added: str, facts: Facts, room: int) -> tuple[Finding, ...]:
        return tuple(check_addition(added, facts, self._lexicon(facts.locale), room))[:_MOST_FINDINGS]

    def room(self, message: Message) -> int:
        """How many characters can be added to it."""
        return self._rules.max_characters - message.length - len("\n\n")

    @property
    def languages(self) -> list[str]:
        return list(self._languages)

    def catalogue(self, locale: str) -> Templates | None:
        return self._lexicon(locale).language.templates

    def message(self, facts: Facts, *, holding: bool = False) -> Message | None:
        said = self.statements(facts, holding=holding)
        return Message.fitted(said, self._rules.max_characters) if said else None

    def statements(self, facts: Facts, *, holding: bool = False) -> tuple[Statement, ...]:
        # One moment in two time zones compares equal, so the cache's key spells the times out.
        return self._statements(facts, f"{facts.due} {facts.delivered}", holding)

    def wording(self, facts: Facts) -> dict[str, str]:
        """Right phrases for a writer to copy, and the operator's rules on words."""
        lexicon, days = self._lexicon(facts.locale), facts.arrives_in_days
        wording = {}
        if facts.amount is not None and facts.currency:
            wording["amount"] = amount_phrase(facts.amount, facts.currency, lexicon)
        if days and (phrase := arrival_phrase(days, lexicon)):
            wording["arrival"] = phrase
        elif days == (0, 0):
            wording["arrival_note"] = "Say in the message's language that the money arrives at once."
        elif days:
            wording["arrival"] = day_figures(days)
            wording["arrival_note"] = 'Add "business days" in the message\'s language.'
        return wording | self.house_style(facts.locale)

    def house_style(self, locale: str) -> dict[str, str]:
        wording = {}
        if terms := self._rules.terms(self._lexicon(locale).profile.tags):
            wording["glossary"] = "; ".join(f'write "{use}", not "{avoid}"' for avoid, use in terms.items())
        if self._rules.banned:
            wording["never_write"] = "; ".join(self._rules.banned)
        return wording

    def name_to_greet(self, facts: Facts) -> str | None:
        return person(facts.customer_name, lambda name: self._may_repeat(name, facts.locale))

    def _pick_statements(self, facts: Facts, _spelling: str, holding: bool) -> tuple[Statement, ...]:
        """What breaks the operator's style is left out, unless it is a plain fact or their own answer."""
        lexicon = self._lexicon(facts.locale)
        words = lexicon.language.templates
        if words is None or facts.outcome is Outcome.HANDLED_ELSEWHERE or (holding and not words.holding):
            return ()
        if facts.question not in (None, *words.questions) or facts.arranged not in (None, *words.arranged):
            return ()

        def in_style(text: str) -> bool:
            if not (self._rules.banned or self._rules.glossary):
                return True
            return not any(form.check_house_style(lexicon.page(text), self._rules, lexicon))

        known = Particulars(
            facts, words, lexicon, lambda name: self._may_repeat(name, facts.locale) and in_style(name)
        )
        said = statements(known, holding=holding)
        return tuple(one for one in said if one.role in (Role.FACT, Role.ANSWER) or in_style(one.text))

    def _without_details(self, page: Page, facts: Facts, lexicon: Lexicon) -> Page:
        """Blots out the operator's answers and the catalogue's details, once each and only word for word."""
        details = (one.text for one in self.statements(facts) if one.role not in (Role.COURTESY, Role.FACT))
        for text in sorted({*details, *facts.answers}, key=len, reverse=True):
            as_typed = text.replace("\n", "\r\n") if "\r\n" in page.written else text
            # A receipt ends on a sum, which words after it could change.
            ends_a_line = "\n" in text and text not in facts.answers
            for start, end in occurrences(lexicon.fold(as_typed).strip(), page.text):
                if not (ends_a_line and page.text[end:].partition("\n")[0].strip()):
                    page = page.without([(start, end)])
                    break
        return page

    def _is_only_a_name(self, name: str, locale: str) -> bool:
        # Only a language with lists of statements can find one, and a lexicon is slow to compile.
        listed = (tag for tag, language in self._languages.items() if language.statements.offers)
        return is_only_a_name(name, self._lexicon(locale), map(self._lexicon, listed))

    def _read(self, text: str, facts: Facts, lexicon: Lexicon) -> Iterator[Finding]:
        page = self._without_details(lexicon.page(text), facts, lexicon)
        order = find_id(page, facts.order_id, lexicon)
        page = page.without(order)
        # An id that is only a word trips no check, and blotting it out could hide a "not".
        if facts.refund_id and not facts.refund_id.isalpha():
            page = page.without(find_id(page, facts.refund_id, lexicon))

        # Names and allowed phrases stay readable, and excuse only what lies wholly inside them:
        # an item called "Cola 500" does not excuse "Cola 500 dollars".
        names = [
            lexicon.fold(item.name).strip()
            for item in facts.items
            if self._may_repeat(item.name, facts.locale)
        ]
        phrases = [*names, *map(lexicon.fold, (*self._rules.allowed, self.name_to_greet(facts) or ""))]
        excused = [span for phrase in phrases for span in occurrences(phrase, page.text)]
        excused_as_written = [page.as_written(span) for span in excused]

        contacts = list(find_contacts(page, lexicon))
        rest = page.without(span for span, _ in contacts)
        dates = list(lexicon.dates.read(rest))
        rest = rest.without(date.span for date in dates)
        quantities = read_quantities(rest, lexicon)
        sums = [each.span for each in quantities if each.kind is Kind.MONEY]
        figures = [each.span for each in quantities if each.is_figure or not each.number.in_words]
        credits = [each.span for each in quantities if is_the_credit(each, facts)]
        open_quantities = [
            each
            for each in quantities
            if (each.span in sums or not within(each.span, excused)) and each.span not in credits
        ]
        words = rest.without([*excused, *figures])
        not_sums = [span for span in excused if not overlaps(span, sums)]
        findings = [
            *check_amounts(rest.without(credits), open_quantities, facts, lexicon),
            *check_order_id(order, facts),
            *check_times(rest, open_quantities, dates, facts, lexicon),
            *check_statements(page, not_sums, open_quantities, facts, lexicon),
            *(
                page.finding(name, span, "is a contact that nobody authorised; remove it")
                for span, name in contacts
            ),
            *check_figures(rest, open_quantities, names, facts, lexicon),
            *check_language(words, lexicon),
            *form.check_placeholders(rest.without([*excused, *sums]), lexicon),
            *check_echoes(page),
            *form.check_house_style(page, self._rules, lexicon),
        ]
        yield from (
            each
            for each in findings
            if not (each.span and within(each.span, excused_as_written))
            and not names_the_method(each, page, sums, facts, lexicon)
        )
        yield from form.check_ending(words, lexicon)
