"""Follows a mail folder. The bookmark moves only after a mail's job is stored, and a job's id is its mail's
digest, so a crash or a second reader can repeat work but never lose or double a job."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import NoReturn

import structlog

from makegood.domain.base import changed, digest
from makegood.domain.errors import ConfigError, MakegoodError, StoreUnavailable
from makegood.domain.mail import Place
from makegood.gateways import logs
from makegood.gateways.channels.mail.identity import START_BYTES, mail_digest
from makegood.gateways.channels.mail.imap import Entry, Folder, Mailbox, Session
from makegood.gateways.channels.mail.parsing import Parsed
from makegood.gateways.errors import ServiceError
from makegood.loop.backoff import backoff
from makegood.operations.mail.intake import Intake
from makegood.operations.service import Service
from makegood.settings.environment import MailboxReading
from makegood.store.mail.bookmarks import Bookmark

log = structlog.get_logger("makegood")

_PAGE = 200
# After so many failures at one mail only its start is fetched, and after twice as many, none of it.
_MOST_TRIES = 3
# Servers lock an account whose logins keep failing.
_LONGEST_WAIT_IN_POLLS = 12
# By how much the mail server's clock may be behind Redis's.
_CLOCK_SLACK = timedelta(minutes=10)
# How far back mail is taken up when Redis has lost the bookmark, and when the folder is numbered anew.
_AFTER_A_LOSS = timedelta(days=3)
_OVERLAP = timedelta(days=1)
_SECOND = timedelta(seconds=1)


class Reader:
    def __init__(self, service: Service, settings: MailboxReading) -> None:
        if (server := settings.imap) is None:
            raise ConfigError("MAKEGOOD_IMAP_URL is not set")
        self._service = service
        self._settings = settings
        self._mailbox = Mailbox(server, settings)
        self._intake = Intake(service, settings)
        self._key = digest(server.host, (server.user or "").lower(), server.folder)
        # Left on each mail that was dealt with, where the server allows it. It outlives Redis.
        self._keyword = f"seen-by-{service.settings.key_prefix}".lower()
        self._bookmark: Bookmark | None = None
        self._failed_tries: Counter[int] = Counter()

    def run(self) -> NoReturn:
        poll, failures, trouble = self._settings.mail_poll_seconds, 0, None
        while True:
            try:
                with self._mailbox.connect() as session:
                    self.read(session)
                    log.info("reading the mailbox", server=str(self._mailbox.server))
                    while True:
                        failures, trouble = 0, None
                        time.sleep(poll)
                        self.read(session)
            except Exception as error:
                known = isinstance(error, ServiceError | MakegoodError)
                cause = (
                    f"the {error}"
                    if isinstance(error, ServiceError)
                    else str(error)
                    if known
                    else type(error).__name__
                )
                # One line for each spell of trouble.
                if cause != trouble:
                    log.warning(
                        "cannot read the mailbox",
                        cause=cause,
                        **{} if known else {"frames": logs.frames(error)},
                    )
                failures, trouble = failures + 1, cause
                with suppress(StoreUnavailable):
                    self._service.bookmarks.report(cause)
            time.sleep(backoff(failures, base=poll, ceiling=_LONGEST_WAIT_IN_POLLS * poll))

    def read_once(self) -> None:
        with self._mailbox.connect() as session:
            self.read(session)

    def read(self, session: Session) -> None:
        """Deal with each new mail, in the order of arrival."""
        # If Redis has lost it, this process still knows.
        known = self._service.bookmarks.get(self._key) or self._bookmark
        folder = session.open(self._mailbox.server.folder)
        if known is None:
            bookmark = self._move(self._first_bookmark(session, folder))
        elif known.validity != folder.validity:
            log.warning("the server has numbered the folder anew; recent mail is checked again")
            since = max(known.since, (known.last_arrival or known.since) - _OVERLAP)
            anew = Bookmark(validity=folder.validity, uid=0, since=since, renumbered_to=folder.last_uid)
            bookmark = self._move(anew, replaces=known)
        else:
            bookmark = self._move(known)
        if bookmark.validity != folder.validity:
            return
        for entry in _entries(session, bookmark.uid + 1, folder.last_uid):
            if not self._is_old(entry, bookmark):
                self._deal_with(session, folder, entry, bookmark)
                # A date in the future must not hide later mail.
                bookmark = changed(bookmark, last_arrival=min(entry.arrived, self._service.queue.now()))
            self._move(changed(bookmark, uid=entry.uid))
            self._service.bookmarks.report()
        self._service.bookmarks.report()

    def _move(self, bookmark: Bookmark, replaces: Bookmark | None = None) -> Bookmark:
        self._bookmark = self._service.bookmarks.move(self._key, bookmark, replaces=replaces)
        return self._bookmark

    def _first_bookmark(self, session: Session, folder: Folder) -> Bookmark:
        now = self._service.queue.now().replace(microsecond=0)
        if folder.takes_keywords and (last := session.entries(session.with_keyword(self._keyword)[-1:])):
            log.warning("Redis has no bookmark; going on after the last mail that has makegood's keyword")
            since = max(now - _AFTER_A_LOSS, min(now, last[0].arrived))
            return Bookmark(validity=folder.validity, uid=last[0].uid, since=since)
        log.info("first start: the mail that is in the folder now is left alone")
        newest = session.entries(session.between(max(1, folder.last_uid - _PAGE), folder.last_uid))
        since = max((now, *(min(entry.arrived + _SECOND, now + _CLOCK_SLACK / 2) for entry in newest)))
        return Bookmark(validity=folder.validity, uid=folder.last_uid, since=since)

    def _is_old(self, entry: Entry, bookmark: Bookmark) -> bool:
        if entry.uid <= bookmark.renumbered_to:
            return entry.arrived < bookmark.since or self._keyword in entry.keywords
        # Old mail gets a new number when somebody moves it back into the folder.
        return entry.arrived < bookmark.since - _CLOCK_SLACK

    def _deal_with(self, session: Session, folder: Folder, entry: Entry, bookmark: Bookmark) -> None:
        try:
            fate = self._take(session, entry, bookmark)
        except StoreUnavailable:
            raise
        except Exception:
            self._failed_tries[entry.uid] += 1
            if self._failed_tries[entry.uid] < 2 * _MOST_TRIES:
                raise
            place = Place(uid=entry.uid, digest=digest(self._key, folder.validity, entry.uid))
            fault = f"The mail of {entry.arrived:%Y-%m-%d %H:%M %z} could not be read. It is in the mailbox."
            fate = self._intake.take(Parsed(), place, fault)
        self._failed_tries.clear()
        log.info(f"a mail {fate}", uid=entry.uid)
        if folder.takes_keywords:
            # It is only a second record, and must hold nothing up.
            with suppress(ServiceError):
                session.add_keyword(entry.uid, self._keyword)

    def _take(self, session: Session, entry: Entry, bookmark: Bookmark) -> str:
        largest, fault = self._mailbox.largest_mail, None
        too_large = (
            f"The mail is larger than {largest / 1e6:g} MB, so only its start was read. It is in the mailbox."
        )
        if entry.size > largest:
            fault = too_large
        elif self._failed_tries[entry.uid] >= _MOST_TRIES:
            fault = "The mail could not be fetched whole, so only its start was read. It is in the mailbox."
        # One byte more, since some servers only estimate a size.
        raw = session.fetch(entry.uid, START_BYTES if fault else max(START_BYTES, largest + 1))
        if raw is None:
            return "has left the folder"
        if len(raw) > largest:
            fault = too_large
        parsed = self._intake.read(raw)
        # A move to another server may have given every old mail today's time of arrival.
        if (
            entry.uid <= bookmark.renumbered_to
            and parsed.date
            and parsed.date < bookmark.since - _CLOCK_SLACK
        ):
            return "is left alone: old"
        return self._intake.take(parsed, Place(uid=entry.uid, digest=mail_digest(raw, entry.arrived)), fault)


def _entries(session: Session, first: int, last: int) -> Iterator[Entry]:
    uids = session.between(first, last)
    for start in range(0, len(uids), _PAGE):
        yield from session.entries(uids[start : start + _PAGE])
