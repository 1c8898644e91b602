"""The statements that give a message its particulars. Each is empty if the facts or the language lack it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from makegood.domain.facts import Facts, Ground, LineKind, NamedItem, OrderChoice, ReceiptLine, UnmetClaim
from makegood.messages import phrases
from makegood.messages.catalogue import Templates
from makegood.messages.parsing.lexicon import Lexicon

_MOST_LISTED = 5
_LONGEST_IN_A_CHOICE = 30
_LONGEST_PERSON, _MOST_NAMES = 40, 4
# Joiners shape Persian, Indic scripts and emoji. Other invisible characters could reorder a line.
_JOINERS = "\u200c\u200d"
_LINK = re.compile(r"\.\w{2}")


def tidy(name: str) -> str:
    seen = (c for c in " ".join(name.split()) if c in _JOINERS or not unicodedata.category(c).startswith("C"))
    return "".join(seen).strip()


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_IN_A_CHOICE else f"{name[: _LONGEST_IN_A_CHOICE - 1].rstrip()}…"


def person(name: str | None, may_repeat: Callable[[str], bool]) -> str | None:
    """The name to greet by, if it can be nothing but a name."""
    name = tidy(name or "")
    letters = all(unicodedata.category(c)[0] in "LM" or c in f" .'’-·・{_JOINERS}" for c in name)
    short = 0 < len(name) <= _LONGEST_PERSON and len(name.split()) <= _MOST_NAMES
    return name if letters and short and not _LINK.search(name) and may_repeat(name) else None


@dataclass(frozen=True)
class Particulars:
    """`may_repeat` says whether a name is only a name."""

    facts: Facts
    words: Templates
    lexicon: Lexicon
    may_repeat: Callable[[str], bool]

    def say(self, sentence: str, **values: str) -> str:
        # A date such as "2026 г." brings its own full stop.
        for name, value in values.items():
            if name in ("date", "when") and value.endswith("."):
                sentence = sentence.replace(f"{{{name}}}.", f"{{{name}}}")
        return sentence.translate(self.lexicon.to_own_script).format(**values)

    def money(self, amount: Decimal) -> str:
        phrase = phrases.amount_phrase(abs(amount), self.facts.currency or "", self.lexicon)
        return phrases.isolated(f"-{phrase}" if amount < 0 else phrase, self.lexicon)

    def salutation(self) -> str:
        name = person(self.facts.customer_name, self.may_repeat)
        return (
            self.say(self.words.details.salutation, name=phrases.isolated(name, self.lexicon)) if name else ""
        )

    def goes_to(self) -> str:
        return self.say(self.words.goes_to.get(self.facts.payment_method or "", ""))

    def in_place_of_a_receipt(self) -> str:
        sentences = {
            LineKind.ORDER: self.words.details.in_full,
            LineKind.REVIEWED: self.words.details.set_by_team,
        }
        lines = self.facts.lines
        return self.say(sentences.get(lines[0].kind, "")) if len(lines) == 1 else ""

    def receipt(self, most_items: int) -> str:
        """The items, then all that was added or taken off, with like lines summed."""
        words, lines = self.words.receipt, self.facts.lines
        if not lines or (len(lines) == 1 and lines[0].kind in (LineKind.ORDER, LineKind.GOODWILL)):
            return ""
        rows = self._item_rows([line for line in lines if line.kind is LineKind.ITEM], most_items)
        others: defaultdict[str, Decimal] = defaultdict(Decimal)
        for line in sorted(lines, key=lambda line: list(LineKind).index(line.kind)):
            if line.kind is not LineKind.ITEM and line.amount:
                percent = phrases.percent_phrase(line.percent or Decimal(0), self.lexicon)
                label = getattr(words, line.kind, "")
                others[self.say(label, percent=phrases.isolated(percent, self.lexicon))] += line.amount
        rows += others.items()
        if len(rows) > 1:
            rows.append((self.say(words.total), self.facts.amount or Decimal(0)))
        if not (words.heading and rows and all(label for label, _ in rows)):
            return ""
        written = (self.say(words.line, label=label, amount=self.money(amount)) for label, amount in rows)
        return "\n".join([self.say(words.heading), *written])

    def choices(self) -> str:
        """The customer's orders, a line each."""
        heading, choices = self.words.details.your_orders, self.facts.choices
        return "\n".join([self.say(heading), *map(self._choice, choices)]) if heading and choices else ""

    def arranged(self) -> str:
        facts, words = self.facts, self.words
        sentence = self.say(words.arranged.get(facts.arranged, "")) if facts.arranged else ""
        if not (sentence and facts.credit and words.details.credit):
            return sentence
        return self.say(words.details.credit, amount=self.money(facts.credit))

    def delay_refunded(self) -> str:
        delays = [line.minutes for line in self.facts.lines if line.minutes]
        return self._delay(max(delays)) if delays else ""

    def refunded_before(self) -> str:
        items = self._listed(self.facts.refunded_before)
        return self.say(self.words.details.refunded_before, items=items) if items else ""

    def refunded_on(self) -> str:
        words, day = self.words.details, self.facts.refunded_on
        sentence = words.pending_since if self.facts.refund_status == "pending" else words.refunded_on
        return self.say(sentence, date=self._when(day)) if day else ""

    def delivery_time(self) -> str:
        words, facts = self.words.details, self.facts
        if facts.delivered:
            return self.say(words.delivered, when=self._when(facts.delivered))
        sentence = words.overdue if facts.overdue else words.due
        return self.say(sentence, when=self._when(facts.due)) if facts.due else ""

    def not_met(self, claim: UnmetClaim) -> str:
        """What is not refunded, beside something that is."""
        items = self._listed(claim.items)
        if claim.about == "items" and not items:
            return ""
        return self.say(getattr(self.words.unmet, claim.about), items=items)

    def figures(self, claim: UnmetClaim) -> list[str]:
        """What follows the claim's ground."""
        words = self.words.details
        record, rule = {
            Ground.NOT_LATE_ENOUGH: (self._delay(claim.minutes_late), words.least_delay),
            Ground.WINDOW_CLOSED: ("", words.window),
            Ground.STILL_ON_ITS_WAY: (self.delivery_time(), words.lost_after),
        }.get(claim.ground, ("", ""))
        if not claim.limit_minutes:
            return [record]
        return [record, self.say(rule, span=phrases.span_phrase(claim.limit_minutes, self.lexicon))]

    def _choice(self, choice: OrderChoice) -> str:
        label = phrases.isolated(tidy(choice.order_id), self.lexicon, is_id=True)
        label += f" ({self._when(choice.placed_on)})" if choice.placed_on else ""
        short = [NamedItem(name=_shortened(item.name), quantity=item.quantity) for item in choice.items]
        items = self._listed(short, has_more=choice.has_more)
        return self.say(self.words.receipt.line, label=label, amount=items) if items else label

    def _delay(self, minutes: int | None) -> str:
        if not minutes:
            return "" if minutes is None else self.say(self.words.details.no_delay)
        return self.say(self.words.details.delay, span=phrases.delay_phrase(minutes, self.lexicon))

    def _when(self, when: date) -> str:
        return phrases.isolated(phrases.when_phrase(when, self.lexicon), self.lexicon)

    def _item_rows(self, lines: Sequence[ReceiptLine], most: int) -> list[tuple[str, Decimal]]:
        counts: Counter[str] = Counter()
        sums: defaultdict[str, Decimal] = defaultdict(Decimal)
        for line in lines:
            item = line.item or NamedItem(name="")
            counts[item.name] += item.quantity
            sums[item.name] += line.amount
        names = list(counts)
        shown = names if len(names) <= most else names[: most - 1]
        rows = [(self._item(name, counts[name]), sums[name]) for name in shown]
        if rest := names[len(shown) :]:
            rows.append((self.say(self.words.receipt.other_items), sum((sums[n] for n in rest), Decimal(0))))
        return rows

    def _item(self, name: str, count: int) -> str:
        name = tidy(name) if self.may_repeat(tidy(name)) else self.say(self.words.receipt.unnamed)
        shown = phrases.isolated(name, self.lexicon)
        return self.say(self.words.receipt.item, count=str(count), name=shown) if name else ""

    def _listed(self, items: Sequence[NamedItem], *, has_more: bool = False) -> str:
        shown = items if len(items) <= _MOST_LISTED else items[: _MOST_LISTED - 1]
        parts = [self._item(item.name, item.quantity) for item in shown]
        if has_more or len(shown) < len(items):
            parts.append(self.say(self.words.receipt.other_items).lower())
        return phrases.list_phrase(parts, self.lexicon) if parts and all(parts) else ""
