"""Generate, evaluate, refine: a maker, checkers and a stop policy. It works on any text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from makegood.domain.base import changed, digest
from makegood.domain.drafts import Draft, Verdict
from makegood.domain.findings import Finding
from makegood.loop.stop import Standing, Stop, Stopped, StopPolicy, StopReason


@dataclass(frozen=True)
class Checker:
    """`basis` stands for all that `check` goes by besides the text. A new basis voids old verdicts."""

    name: str
    check: Callable[[str], Sequence[Finding]]
    basis: str = ""

    def binding(self, text: str) -> str:
        return digest(self.name, self.basis, text)


Drafts = tuple[Draft, ...]


@dataclass(frozen=True)
class Refined:
    drafts: Drafts
    stop: Stop

    @property
    def passed(self) -> bool:
        return self.stop.reason is StopReason.FINISHED

    @property
    def best(self) -> Draft | None:
        return self.drafts[-1] if self.passed else best_of(self.drafts)


def refine(
    make: Callable[[Drafts], Draft],
    checkers: Sequence[Checker],
    policy: StopPolicy,
    *,
    drafts: Drafts = (),
    uncounted: int = 0,
    save: Callable[[Drafts], None] = lambda drafts: None,
) -> Refined:
    """Make drafts until one passes every checker, or the policy says stop.

    `checkers` go from the strongest evidence to the weakest. A draft that fails one never reaches the next,
    so a weaker checker cannot overrule a stronger. `make` is given every earlier draft with its findings.

    The loop itself counts rounds and sees circling. Only the maker and the checkers know what a call costs,
    so for the other limits they call `policy.enforce(Standing(...))` first, which ends the loop.

    `save` is called with each new draft and verdict. To resume, pass what it last got as `drafts`; the first
    `uncounted` of them are remembered but use up no round.
    """
    if not checkers:
        raise ValueError("refining needs at least one checker")
    try:
        while True:
            while drafts and (checked := _check_further(drafts, checkers)):
                drafts = (*drafts[:-1], checked)
                save(drafts)
            counted = drafts[uncounted:]
            passed = bool(drafts) and not drafts[-1].findings
            policy.enforce(Standing(finished=passed, rounds=len(counted), circling=_circling(counted)))
            drafts = (*drafts, make(drafts))
            save(drafts)
    except Stopped as stopped:
        return Refined(drafts, stopped.stop)


def merit(draft: Draft) -> tuple[bool, int, int]:
    """Higher for the draft that passed more checkers, then for the one with fewer findings."""
    return not draft.defects, sum(not verdict.findings for verdict in draft.verdicts), -len(draft.findings)


def best_of(drafts: Drafts) -> Draft | None:
    """Of equals, the latest."""
    return max((draft for draft in reversed(drafts) if draft.text), key=merit, default=None)


def _check_further(drafts: Drafts, checkers: Sequence[Checker]) -> Draft | None:
    """The last draft with one more verdict, or None once it has failed a checker or passed them all."""
    draft = drafts[-1]
    if draft.defects:
        return None
    # A text that was judged once is not judged again, or repeating it would be a lottery.
    known = {verdict.binding: verdict for earlier in drafts for verdict in earlier.verdicts}
    verdicts = []
    for checker in checkers:
        binding = checker.binding(draft.text)
        if (verdict := known.get(binding)) is None:
            verdict = Verdict(
                checker=checker.name, binding=binding, findings=tuple(checker.check(draft.text))
            )
        verdicts.append(verdict)
        if verdict.findings or binding not in known:
            break
    return None if tuple(verdicts) == draft.verdicts else changed(draft, verdicts=tuple(verdicts))


def _circling(drafts: Drafts) -> str | None:
    texts = [" ".join(draft.text.casefold().split()) for draft in drafts]
    if texts and texts[-1] in texts[:-1]:
        return "a refused draft was written again"
    faults = [{finding.check for finding in draft.findings} for draft in drafts]
    if len(faults) > 2 and faults[-1] != faults[-2] and faults[-1] in faults[:-2]:
        return "faults that were mended came back"
    return None
