"""Proposing lessons from past jobs, and a person's say over them."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from pydantic import ValidationError

from makegood.domain.base import changed, digest, known_locale
from makegood.domain.errors import ActionRefused, InvalidInput, problems_in
from makegood.domain.lessons import (
    MOST_ON,
    REWRITTEN,
    SHORTENED,
    Lesson,
    LessonStatus,
    language_of,
    lesson_for,
)
from makegood.operations.reports.draft_history import Written, written_since
from makegood.operations.review.authority import require_lead
from makegood.operations.service import Service

_WINDOW = timedelta(days=30)
_MOST_JOBS_READ = 1000
# Customers, not jobs, so that one person cannot make a fault look common.
_CUSTOMERS_TO_RECUR = 3
_EXAMPLES = 3


def every_lesson(service: Service) -> list[Lesson]:
    """Those that are on, then the proposals by weight of evidence, then the withdrawn."""
    decided = service.lessons.all()
    on = [lesson for lesson in decided if lesson.status is LessonStatus.ON]
    return [*on, *_proposals(service, decided), *(lesson for lesson in decided if lesson not in on)]


def languages(service: Service) -> list[str]:
    """Those that makegood has messages in."""
    return sorted({language_of(tag) for tag in service.config.verifier.languages})


def turn_on(service: Service, lesson_id: str, by: str, text: str | None = None) -> Lesson:
    """A proposal or a withdrawn lesson, in its own words or in `text`."""
    lesson = _find(service, lesson_id)
    if lesson.status is LessonStatus.ON:
        raise ActionRefused(f"lesson {lesson_id} is on already; to reword it, withdraw it first")
    if (text := text or lesson.text) is None:
        raise ActionRefused(f"this proposal needs your words; read the jobs {', '.join(lesson.examples)}")
    return add(service, text, by, language=lesson.language, reason=lesson.reason, source=lesson.source)


def add(
    service: Service,
    text: str,
    by: str,
    *,
    language: str | None,
    reason: str | None,
    source: str | None = None,
) -> Lesson:
    """A lesson with a `source` was proposed by past jobs, so its reason is not checked again."""
    require_lead(service, by, "change lessons")
    known = service.config.policy.reasons
    if reason and not (source or reason in known or service.jobs.reason_is_announced(reason)):
        raise InvalidInput(f"reason: must be one of {', '.join(known)}")
    try:
        language = language and language_of(known_locale(language))
        # The id stands for the very words, so a job's record says what its writer was told.
        lesson = Lesson(
            id=digest(text, language, reason)[:8],
            text=text,
            language=language,
            reason=reason,
            source=source,
            by=by,
            at=datetime.now(UTC),
        )
    except ValidationError as error:
        raise InvalidInput(*problems_in(error)) from None
    except ValueError as error:
        raise InvalidInput(f"language: {error}") from None
    if sum(one.status is LessonStatus.ON and one.id != lesson.id for one in service.lessons.all()) >= MOST_ON:
        raise ActionRefused(f"{MOST_ON} lessons are on, which is the most; withdraw one first")
    service.lessons.put(lesson)
    return lesson


def withdraw(service: Service, lesson_id: str, by: str) -> None:
    """The next draft is written without it. A proposal that is withdrawn is not made again."""
    require_lead(service, by, "change lessons")
    lesson = _find(service, lesson_id)
    service.lessons.put(
        changed(lesson, status=LessonStatus.WITHDRAWN, examples=(), by=by, at=datetime.now(UTC))
    )


def _find(service: Service, lesson_id: str) -> Lesson:
    decided = service.lessons.all()
    for lesson in [one for one in decided if one.id == lesson_id] or _proposals(service, decided):
        if lesson.id == lesson_id:
            return lesson
    raise ActionRefused(f"no lesson or proposal has the id {lesson_id!r}")


def _proposals(service: Service, decided: list[Lesson]) -> list[Lesson]:
    evidence: dict[tuple[str, str, str | None], list[Written]] = defaultdict(list)
    for job in written_since(service, datetime.now(UTC) - _WINDOW, _MOST_JOBS_READ):
        # A refund made elsewhere brings the shop's own words for its reason.
        reasons = [reason for reason in job.facts.reasons if reason in service.config.policy.reasons]
        for source in set(_sources(job)):
            for reason in reasons or (None,):
                evidence[source, language_of(job.facts.locale), reason].append(job)

    settled = {(lesson.source, lesson.language, lesson.reason) for lesson in decided}
    proposals = [
        Lesson(
            id=digest(source, language, reason)[:8],
            text=lesson_for(source),
            language=language,
            reason=reason,
            status=LessonStatus.PROPOSED,
            source=source,
            jobs=len(jobs),
            examples=tuple(job.id for job in jobs[-_EXAMPLES:]),
        )
        for (source, language, reason), jobs in evidence.items()
        if len({job.customer for job in jobs}) >= _CUSTOMERS_TO_RECUR
        and (source, language, reason) not in settled
    ]
    return sorted(proposals, key=lambda proposal: (-proposal.jobs, proposal.id))


def _sources(job: Written) -> Iterator[str]:
    yield from (finding.check for draft in job.drafts for finding in draft.findings)
    # An edit of a refused draft only mends what its findings already say.
    if job.passed and job.sent and (before := job.edited_from):
        yield SHORTENED if len(job.sent) * 4 < len(before) * 3 else REWRITTEN
