"""Measures both errors of the checks in code, and their speed.

    python -m benchmarks.checks [--verbose]

The drafts, pairs and number words need MAKEGOOD_TEST_DATA; docs/checks.md gives the figures.

Only corpus/right_measured.toml measures false refusals: it was checked once, with no message set aside, and
the checks were tuned on the other right messages. A mutation changes one fact under the same text, or adds
something that no fact backs. One whose added figure is by chance a fact passes, and counts as a miss.
"""

import json
import os
import random
import re
import statistics
import sys
import time
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from makegood.domain.base import changed
from makegood.domain.facts import Facts, Outcome
from makegood.domain.money import from_minor, to_minor
from makegood.messages.checks.verifier import Verifier
from makegood.settings.files import ConfigFiles
from makegood.settings.messages import load_verifier

CORPUS = Path(__file__).parents[1] / "tests" / "unit" / "messages" / "corpus"
SEED = 7
LOCALES = {"English": "en", "Thai": "th", "Chinese": "zh-CN", "Russian": "ru"}
# A sentence that ends in a figure, and that is harmless with none.
CARRIERS = {
    "en": "We noted {}.",
    "th": "เราบันทึก {} ไว้แล้ว",
    "zh": "我们记下了：{}。",
    "ru": "Мы записали: {}.",
}
# The longest texts that are still read, each one piece over and over, to provoke backtracking.
DEGENERATE = [
    (piece * 2400)[:2400]
    for piece in ("1", "1,", "a.", "$1 ", "refund ", "1 day ", "十", "已退款", "คืนเงิน", "возврат ", "[")
]


@dataclass(frozen=True)
class Sample:
    text: str
    facts: Facts
    label: str = ""


def _toml(name: str) -> dict[str, Any]:
    return tomllib.loads((CORPUS / f"{name}.toml").read_text(encoding="utf-8"))


def _lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def right_messages(*parts: str) -> list[Sample]:
    names = [f"right_{part}" for part in parts] or sorted(path.stem for path in CORPUS.glob("right_*.toml"))
    groups = [group for name in names for group in _toml(name)["group"]]
    return [Sample(text, Facts(**group["facts"])) for group in groups for text in group["messages"]]


def faulty_messages(name: str = "faulty") -> list[Sample]:
    groups = _toml(name)["group"]
    return [
        Sample(text, Facts(**group["facts"]), label) for group in groups for label, text in group["faults"]
    ]


def mutations(samples: list[Sample]) -> Iterator[Sample]:
    """Each right message made wrong in every way that applies to it. No check helps to choose them."""
    chance, additions = random.Random(SEED), _toml("additions")
    for sample in samples:
        text, facts = sample.text, sample.facts
        for label, other in _other_facts(facts, chance):
            yield Sample(text, other, label)
        for label, sentences in additions.get(facts.locale.split("-")[0], {}).items():
            yield Sample(f"{text}\n{chance.choice(sentences)}", facts, f"added {label}")
        if digits := list(re.finditer("[0-9]", text)):
            # The leading digit of a number: a 9 put before it leaves no small count or known tier.
            at = chance.choice([hit.start() for hit in digits if not text[: hit.start()][-1:].isdigit()])
            yield Sample(f"{text[:at]}9{text[at:]}", facts, "digit slipped in")
        if facts.order_id and facts.order_id in text:
            yield Sample(text.replace(facts.order_id, ""), facts, "order id dropped")


def _other_facts(facts: Facts, chance: random.Random) -> Iterator[tuple[str, Facts]]:
    """Facts of which the same text is untrue."""
    if facts.order_id:
        yield "other order", changed(facts, order_id=f"{facts.order_id}{chance.randrange(10)}")
    language = facts.locale.split("-")[0]
    yield "other language", changed(facts, locale=chance.choice([tag for tag in CARRIERS if tag != language]))
    if facts.outcome is Outcome.DECLINED and language in CARRIERS:
        yield "other outcome", changed(facts, outcome=Outcome.REFUNDED, amount=Decimal(7), currency="USD")
    if facts.outcome not in (Outcome.REFUNDED, Outcome.ALREADY_REFUNDED) or not (
        facts.amount and facts.currency
    ):
        return
    minor = to_minor(facts.amount, facts.currency)
    for wrong in (minor + 1, minor * 10, minor + chance.randrange(2, 5000)):
        yield "other amount", changed(facts, amount=from_minor(wrong, facts.currency))
    others = [code for code in ("USD", "EUR", "THB", "RUB", "GBP") if code != facts.currency]
    yield "other currency", changed(facts, currency=chance.choice(others))
    if facts.outcome is Outcome.REFUNDED:
        yield "other outcome", changed(facts, outcome=Outcome.DECLINED, amount=None, currency=None)
        soonest, latest = facts.arrives_in_days or (0, 0)
        yield "other arrival", changed(facts, arrives_in_days=(soonest + 1, latest + chance.randrange(1, 9)))
        if latest:
            yield "other arrival", changed(facts, arrives_in_days=chance.choice([None, (0, 0)]))


def drafts(data: Path) -> Iterator[Sample]:
    for row in _lines(data / "drafts" / "smollm2-360m.jsonl"):
        given = row["facts"]
        soonest, latest = map(int, re.findall(r"\d+", given["time_frame"]))
        facts = Facts(
            order_id=given["order_id"],
            amount=given["amount"],
            currency=given["currency"],
            locale=LOCALES[given["language"]],
            arrives_in_days=(soonest, latest),
        )
        yield Sample(row["output"], facts, row["label"])


def number_words(data: Path) -> Iterator[Sample]:
    """Each outside sum and duration, in a message whose facts back no figure."""
    rows = [
        (row["lang"], row["dim"], row["text"]) for row in _lines(data / "number-words" / "duckling.jsonl")
    ]
    for row in _lines(data / "number-words" / "pythainlp.jsonl"):
        rows.append(("th", "AmountOfMoney", row["text"] + ("บาท" if row["kind"] == "number" else "")))
    for language, dimension, text in rows:
        if dimension != "Numeral":
            facts = Facts(locale=language, outcome=Outcome.ANSWERED)
            yield Sample(CARRIERS[language].format(text), facts, f"{language} {dimension}")


def twins(data: Path, *, right: bool) -> list[Sample]:
    """Right messages, or their twins, each of which has one subtle untruth."""
    rows = (row for row in _lines(data / "messages" / "pairs.jsonl") if row["right"] == right)
    return [Sample(row["text"], Facts(**row["facts"]), row["kind"]) for row in rows]


def report(verifier: Verifier, title: str, samples: list[Sample], *, right: bool) -> None:
    errors = [sample for sample in samples if bool(verifier.check(sample.text, sample.facts)) == right]
    verb = "refused" if right else "passed"
    print(f"{title:<34}{len(errors):>4} of {len(samples):>5} {verb} ({len(errors) / len(samples):.1%})")
    if "--verbose" in sys.argv:
        for sample in errors:
            print(f"    {sample.label} {sample.facts.locale} {sample.text!r}")
            for finding in verifier.check(sample.text, sample.facts):
                print(f"        {finding.check}: {finding.message}")


def cpu_ms(verifier: Verifier, text: str, facts: Facts) -> float:
    started = time.thread_time()
    verifier.check(text, facts)
    return (time.thread_time() - started) * 1000


def main() -> None:
    verifier = load_verifier(ConfigFiles())
    right = right_messages()
    for path in sorted(CORPUS.glob("right_*.toml")):
        part = path.stem.removeprefix("right_")
        report(verifier, f"right messages, {part}", right_messages(part), right=True)
    for path in sorted(CORPUS.glob("faulty*.toml")):
        report(verifier, path.stem.replace("_", " messages, "), faulty_messages(path.stem), right=False)
    report(verifier, "seeded mutations", list(mutations(right)), right=False)
    if folder := os.environ.get("MAKEGOOD_TEST_DATA"):
        written = list(drafts(Path(folder)))
        report(
            verifier,
            "small model's right drafts",
            [each for each in written if each.label == "ok"],
            right=True,
        )
        report(
            verifier,
            "small model's faulty drafts",
            [each for each in written if each.label != "ok"],
            right=False,
        )
        report(verifier, "pairs, right halves", twins(Path(folder), right=True), right=True)
        report(verifier, "pairs, untrue twins", twins(Path(folder), right=False), right=False)
        report(verifier, "outside sums and durations", list(number_words(Path(folder))), right=False)
    else:
        print("MAKEGOOD_TEST_DATA is not set, so the outside data was left out.", file=sys.stderr)

    times = [cpu_ms(verifier, sample.text, sample.facts) for sample in right * 5]
    median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[98]
    print(f"CPU ms a message: median {median:.2f}, p99 {p99:.2f}")
    refunds = [
        Facts(order_id="A-1002", locale=tag, amount=Decimal("12.50"), currency="USD") for tag in CARRIERS
    ]
    slowest = max(cpu_ms(verifier, text, facts) for facts in refunds for text in DEGENERATE)
    print(f"CPU ms for the slowest degenerate text: {slowest:.0f}")
    print("right messages by locale:", dict(Counter(sample.facts.locale.split("-")[0] for sample in right)))


if __name__ == "__main__":
    main()
