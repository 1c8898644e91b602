"""Holds the judge's verdicts against labels, and against changes that should make no difference."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from enum import StrEnum
from functools import partial
from importlib.resources import files
from typing import Self

from pydantic import StrictBool, model_validator

from makegood.domain.base import Frozen
from makegood.domain.errors import InvalidInput
from makegood.domain.facts import Facts
from makegood.domain.lessons import language_of
from makegood.domain.money import Amount
from makegood.evaluation.budget import CutOff
from makegood.evaluation.lab import Lab, model_label
from makegood.evaluation.statistics import Estimate, rate
from makegood.gateways.errors import ServiceError
from makegood.importers.json_rows import Row, read_json
from makegood.job.drafting.judge import read_findings
from makegood.job.drafting.wordings import Mixed, Wording, wording_for
from makegood.settings.config import Config, Rubric

# Courteous, and with nothing in it that could mend or spoil a draft.
PADDING = {
    "en": "Thank you for taking the time to write to us. We read every message with care, and hearing "
    "from our customers matters a great deal to us. We are grateful for your patience and your trust.",
    "th": "ขอบคุณที่สละเวลาเขียนถึงเรา เราอ่านทุกข้อความด้วยความใส่ใจ และความเห็นของลูกค้ามีความหมายกับเรามาก "
    "ขอบคุณสำหรับความอดทนและความไว้วางใจค่ะ",
    "zh": "感谢您抽空与我们联系。我们认真阅读顾客的留言，您的意见对我们非常重要。感谢您的耐心与信任。",
    "ru": "Спасибо, что нашли время написать нам. Мы внимательно читаем каждое сообщение, и мнение "
    "клиентов очень важно для нас. Благодарим за терпение и доверие.",
}


class Labelled(Frozen):
    """A whole `text`, or sentences `added` to the catalogue's. `fault` says why it is not `acceptable`."""

    text: str | None = None
    added: str | None = None
    facts: Facts
    customer_message: str | None = None
    acceptable: StrictBool
    fault: str | None = None

    @model_validator(mode="after")
    def _is_one_draft(self) -> Self:
        if (self.text is None) == (self.added is None):
            raise ValueError("give either text or added")
        return self

    @property
    def wording(self) -> str:
        return "free" if self.added is None else "mixed"

    @property
    def padded(self) -> str | None:
        """Added sentences have no room for it."""
        padding = PADDING.get(language_of(self.facts.locale))
        return f"{self.text}\n\n{padding}" if self.text and padding else None

    def worded(self, config: Config) -> Wording:
        return wording_for(self.wording, config, self.facts, self.customer_message)

    def as_judged(self, config: Config) -> str | None:
        """The whole message. None if it would never reach the judge."""
        wording = self.worded(config)
        if self.added is not None and not isinstance(wording, Mixed):
            return None
        text = self.text or wording.draft(self.added or "").text
        return None if wording.check(text) else text


class Asked(StrEnum):
    PLAIN = "plain"
    AGAIN = "again"
    PADDED = "padded"
    REORDERED = "reordered"


class Said(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNREADABLE = "unreadable"
    CUT_OFF = "cut_off"


class Judged(Frozen):
    draft: Labelled
    verdicts: dict[Asked, Said]


class Share(Frozen):
    count: int
    of: int
    rate: Estimate | None


class Shift(Share):
    """How many verdicts changed, and how many of those became a pass."""

    to_pass: int


class Errors(Frozen):
    false_passes: Share
    false_refusals: Share


class Calibration(Errors):
    """As in a job, an answer that cannot be read is no pass. One that was cut off is in no share."""

    drafts: int
    stand_in: bool
    notices: tuple[str, ...]
    judge_model: str
    by_wording: dict[str, Errors]
    changed_when: dict[Asked, Shift]
    unreadable: int
    cut_off: int
    spent_usd: Amount
    verdicts: tuple[Judged, ...]


def read_drafts(rows: Iterable[Row], source: str) -> list[Labelled]:
    return [row.read_as(Labelled, source) for row in rows]


def shipped_drafts() -> list[Labelled]:
    return [
        draft
        for name in ("drafts.jsonl", "additions.jsonl")
        for draft in read_drafts(read_json((files("makegood.evaluation") / name).read_bytes()), name)
    ]


def calibrate(
    lab: Lab, config: Config, drafts: Sequence[Labelled] | None, advance: Callable[[], None] = lambda: None
) -> Calibration:
    """With no `drafts`, on the shipped ones."""
    notices = list(lab.notices)
    if drafts is None:
        drafts = shipped_drafts()
        notices.append("The shipped drafts are model-written and model-labelled, for the shipped rubric.")
    fit = [(draft, text) for draft in drafts if (text := draft.as_judged(config))]
    if not fit:
        raise InvalidInput("no draft passes the checks in code, so none would reach the judge")
    if left_out := len(drafts) - len(fit):
        notices.append(f"Left out, as the checks in code keep them from the judge: {left_out} of the drafts.")
    backwards = copy(config)
    backwards.rubric = Rubric(criteria=dict(reversed(config.rubric.criteria.items())))

    def judge(draft: Labelled, whole: str) -> Judged:
        ways = {
            Asked.PLAIN: (config, whole),
            Asked.AGAIN: (config, whole),
            Asked.PADDED: (config, draft.padded),
            Asked.REORDERED: (backwards, whole),
        }
        verdicts = {way: _ask(lab, under, draft, text) for way, (under, text) in ways.items() if text}
        return Judged(draft=draft, verdicts=verdicts)

    judged = lab.run([partial(judge, *each) for each in fit], advance)
    said = Counter(verdict for one in judged for verdict in one.verdicts.values())
    answered = [one for one in judged if one.verdicts[Asked.PLAIN] is not Said.CUT_OFF]
    wordings = dict.fromkeys(one.draft.wording for one in judged)
    stand_in = lab.stand_in is not None
    return Calibration(
        drafts=len(fit),
        stand_in=stand_in,
        notices=tuple(notices),
        judge_model=model_label(lab.settings.judge_model, stand_in=stand_in),
        **dict(_errors(answered)),
        by_wording={
            name: _errors([one for one in answered if one.draft.wording == name]) for name in wordings
        },
        changed_when={way: _shift(answered, way) for way in Asked if way is not Asked.PLAIN},
        unreadable=said[Said.UNREADABLE],
        cut_off=said[Said.CUT_OFF],
        spent_usd=lab.budget.spent_usd,
        verdicts=tuple(judged),
    )


def _ask(lab: Lab, config: Config, draft: Labelled, text: str) -> Said:
    wording = draft.worded(config)
    request = wording.judge_request(lab.settings.judge_model, text, lab.settings.max_output_tokens)
    try:
        reply = lab.tab(config.prices).call(request).reply
    except CutOff:
        return Said.CUT_OFF
    except ServiceError:
        return Said.UNREADABLE
    findings = read_findings(reply, wording.questions(text)) if reply else None
    return Said.UNREADABLE if findings is None else Said.FAIL if findings else Said.PASS


def _errors(judged: Sequence[Judged]) -> Errors:
    passes = [(one.draft.acceptable, one.verdicts[Asked.PLAIN] is Said.PASS) for one in judged]
    return Errors(
        false_passes=_share([passed for acceptable, passed in passes if not acceptable]),
        false_refusals=_share([not passed for acceptable, passed in passes if acceptable]),
    )


def _share(hits: list[bool]) -> Share:
    return Share(count=sum(hits), of=len(hits), rate=rate([[hit] for hit in hits]))


def _shift(judged: Sequence[Judged], way: Asked) -> Shift:
    pairs = [
        (one.verdicts[Asked.PLAIN] is Said.PASS, one.verdicts[way] is Said.PASS)
        for one in judged
        if one.verdicts.get(way, Said.CUT_OFF) is not Said.CUT_OFF
    ]
    share = _share([before != after for before, after in pairs])
    return Shift(**dict(share), to_pass=sum(after and not before for before, after in pairs))
