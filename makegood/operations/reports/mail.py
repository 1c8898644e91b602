"""How mail fares, on its way in and on its way out."""

from datetime import timedelta

from pydantic import AwareDatetime

from makegood.domain.base import Frozen
from makegood.operations.service import Service
from makegood.store.mail.bookmarks import ReaderSeen
from makegood.store.mail.letters import LetterCounts

# Well over the longest time that may be set between two polls.
_STALE_AFTER = timedelta(minutes=3)


class MailState(Frozen):
    """`reader` is None if none has ever run."""

    at: AwareDatetime
    reader: ReaderSeen | None
    replies: LetterCounts

    @property
    def in_use(self) -> bool:
        return self.reader is not None or self.replies != LetterCounts()

    def reading_trouble(self, *, expected: bool = False) -> str | None:
        if self.reader is None:
            return "the mailbox has never been read; start `makegood mail`" if expected else None
        if self.reader.error:
            return f"the mailbox cannot be read: {self.reader.error}"
        if not self.reader.read_at or self.at - self.reader.read_at > _STALE_AFTER:
            return "nothing is reading the mailbox; start `makegood mail`"
        return None


def mail_state(service: Service) -> MailState:
    return MailState(
        at=service.queue.now(), reader=service.bookmarks.reader(), replies=service.letters.counts()
    )
