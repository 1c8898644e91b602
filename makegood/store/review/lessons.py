"""The lessons that people have turned on or withdrawn. A withdrawn one is kept, since jobs name it."""

from collections.abc import Sequence

from makegood.domain.lessons import Lesson, in_scope
from makegood.store.jobs.records import stored
from makegood.store.redis.connection import Connection


class Lessons:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def all(self) -> list[Lesson]:
        with self._connection.commands() as redis:
            texts = redis.hvals(self._connection.key("lessons"))
        return sorted(
            (Lesson.model_validate_json(text, extra="ignore") for text in texts), key=lambda one: one.id
        )

    def applicable(self, locale: str, reasons: Sequence[str]) -> list[Lesson]:
        return in_scope(self.all(), locale, reasons)

    def put(self, lesson: Lesson) -> None:
        with self._connection.commands() as redis:
            redis.hset(self._connection.key("lessons"), lesson.id, stored(lesson))
