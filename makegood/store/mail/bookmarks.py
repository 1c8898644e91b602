"""How far each mail folder has been read, and when a reader last got through it."""

from datetime import datetime

from pydantic import AwareDatetime

from makegood.domain.base import Frozen
from makegood.store.jobs.records import Moment, moment
from makegood.store.redis.connection import Connection


class Bookmark(Frozen):
    """`uid` is the last mail that was dealt with, and holds only under the folder's `validity`."""

    validity: int
    uid: int
    # What arrived before this is old mail, whatever its number.
    since: AwareDatetime
    # Up to this number, a mail was in the folder before the server numbered it anew.
    renumbered_to: int = 0
    last_arrival: AwareDatetime | None = None


class ReaderSeen(Frozen):
    """`error` is why the last try failed, if it did."""

    read_at: Moment | None = None
    error: str | None = None


class Bookmarks:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get(self, folder: str) -> Bookmark | None:
        with self._connection.commands() as redis:
            text = redis.hget(self._connection.key("bookmarks"), folder)
        return Bookmark.model_validate_json(text, extra="ignore") if text else None

    def move(self, folder: str, bookmark: Bookmark, *, replaces: Bookmark | None = None) -> Bookmark:
        """The bookmark that stands, which is another reader's if that one came first."""
        answer = self._connection.run(
            "move_bookmark",
            folder=folder,
            bookmark=bookmark.model_dump_json(),
            replaces=replaces and replaces.validity,
        )
        return Bookmark.model_validate_json(answer[1], extra="ignore")

    def report(self, error: str | None = None) -> None:
        with self._connection.commands() as redis:
            worked = {} if error else {"read_at": redis.time()[0] * 1000}
            redis.hset(self._connection.key("mail_reader"), mapping={"error": error or ""} | worked)

    def reader(self) -> ReaderSeen | None:
        """None if no reader has ever run."""
        with self._connection.commands() as redis:
            fields = redis.hgetall(self._connection.key("mail_reader"))
        read_at: datetime | None = moment(fields["read_at"]) if "read_at" in fields else None
        return ReaderSeen(read_at=read_at, error=fields["error"] or None) if fields else None
