"""The lessons that a set-up's writer is given, from a file or from a first pass."""

from collections import Counter
from collections.abc import Iterable, Sequence

from makegood.domain.base import changed
from makegood.domain.errors import InvalidInput
from makegood.domain.lessons import MOST_PER_JOB, Lesson, LessonStatus, lesson_for
from makegood.importers.json_rows import Row

Shelf = Sequence[Lesson]


def read_lessons(rows: Iterable[Row], source: str) -> Shelf:
    """Proposals count as on, so that one can be tried before a person turns it on."""
    lessons = [
        changed(lesson, status=LessonStatus.ON)
        for lesson in (row.read_as(Lesson, source) for row in rows)
        if lesson.text and lesson.status is not LessonStatus.WITHDRAWN
    ]
    if not lessons:
        raise InvalidInput(f"{source}: it holds no lesson that is on or proposed")
    return lessons


def derive(findings: Iterable[Sequence[str]]) -> Shelf:
    """A lesson for each of the checks that refused drafts in the most runs."""
    counts = Counter(check for run in findings for check in run)
    taught = [Lesson(id=check, text=text) for check, _ in counts.most_common() if (text := lesson_for(check))]
    return taught[:MOST_PER_JOB]
