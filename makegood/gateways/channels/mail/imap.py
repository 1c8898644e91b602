"""One connection to the support mailbox. It deletes nothing, moves nothing and marks nothing as read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, IMAPClientReadOnlyError, LoginError

from makegood.gateways import logs
from makegood.gateways.channels.mail.access import (
    LOGIN_REFUSED,
    NO_STARTTLS,
    connection_failure,
    tls_context,
    tokens_for,
)
from makegood.gateways.deadlines import Deadline
from makegood.gateways.errors import TIMED_OUT, ServiceError, Upstream
from makegood.settings.environment import MailboxAccess
from makegood.settings.mail import MailServer

# A download gets the time that it would take at this rate, on top of the timeout.
_SLOWEST_BYTES_PER_SECOND = 100_000


@dataclass(frozen=True)
class Folder:
    """A mail's number holds only for as long as `validity` stays the same."""

    validity: int
    last_uid: int
    takes_keywords: bool


@dataclass(frozen=True)
class Entry:
    """A mail as the folder lists it."""

    uid: int
    size: int
    arrived: datetime
    keywords: frozenset[str]


class Mailbox:
    """Building one connects to nothing."""

    def __init__(self, server: MailServer, settings: MailboxAccess) -> None:
        logs.silence_libraries()
        self.server = server
        self.largest_mail = int(settings.mail_max_megabytes * 1_000_000)
        self._tokens = tokens_for(server, settings, "MAKEGOOD_IMAP_URL")
        self._timeout = settings.mail_timeout_seconds
        self._tls = tls_context() if server.tls or server.starttls else None

    def connect(self) -> "Session":
        server, token = self.server, self._tokens.current() if self._tokens else None
        try:
            client = IMAPClient(
                server.host, server.port, ssl=server.tls, ssl_context=self._tls, timeout=self._timeout
            )
        except (OSError, IMAPClientError) as error:
            raise connection_failure(Upstream.IMAP, error) from None
        client.normalise_times = False
        session = Session(client, self._timeout)
        try:
            with session.call("the login"):
                self._log_in(client, token)
        except BaseException:
            session.close()
            raise
        return session

    def _log_in(self, client: IMAPClient, token: str | None) -> None:
        user, password = self.server.user or "", self.server.password or ""
        if self.server.starttls:
            if not client.has_capability("STARTTLS"):
                raise ServiceError(Upstream.IMAP, NO_STARTTLS)
            client.starttls(self._tls)
        try:
            if token:
                client.oauth2_login(user, token)
            elif (user + password).isascii() and " " not in user:
                client.login(user, password)
            else:
                client.plain_login(user, password)
        except LoginError:
            if self._tokens:
                self._tokens.forget()
            raise ServiceError(Upstream.IMAP, LOGIN_REFUSED) from None


class Session:
    """Every method raises `ServiceError`, which is final if the server answered and said no."""

    def __init__(self, client: IMAPClient, timeout: float) -> None:
        self._client = client
        self._timeout = timeout

    def open(self, name: str, *, read_only: bool = False) -> Folder:
        with self.call("to open the folder"):
            try:
                state = self._client.select_folder(name, readonly=read_only)
            except IMAPClientReadOnlyError:
                state = self._client.select_folder(name, readonly=True)
            if b"UIDNEXT" in state:
                last_uid = state[b"UIDNEXT"] - 1
            else:
                last_uid = max(self._client.search("ALL"), default=0)
            return Folder(state[b"UIDVALIDITY"], last_uid, rb"\*" in state.get(b"PERMANENTFLAGS", ()))

    def folders(self) -> list[str]:
        with self.call("to list the folders"):
            return [str(name) for flags, _, name in self._client.list_folders() if rb"\Noselect" not in flags]

    def between(self, first: int, last: int) -> list[int]:
        return self._search("UID", f"{first}:{last}") if first <= last else []

    def with_keyword(self, keyword: str) -> list[int]:
        return self._search("KEYWORD", keyword)

    def with_message_id(self, message_id: str) -> list[int]:
        return self._search("HEADER", "Message-ID", message_id)

    def entries(self, uids: Sequence[int]) -> list[Entry]:
        """Without those that have left the folder."""
        with self.call("to list the mail"):
            found = self._client.fetch(uids, ["RFC822.SIZE", "INTERNALDATE", "FLAGS"])
            return [
                Entry(
                    uid,
                    size=about.get(b"RFC822.SIZE") or 0,
                    arrived=about.get(b"INTERNALDATE") or datetime.now(UTC),
                    keywords=frozenset(
                        str(flag, "ascii", "replace").lower()
                        for flag in about.get(b"FLAGS", ())
                        if isinstance(flag, bytes)
                    ),
                )
                for uid, about in sorted(found.items())
            ]

    def fetch(self, uid: int, most_bytes: int) -> bytes | None:
        """The start of a mail, which may be all of it. None if it has left the folder."""
        with self.call("to hand over a mail", most_bytes / _SLOWEST_BYTES_PER_SECOND):
            about = self._client.fetch([uid], [f"BODY.PEEK[]<0.{most_bytes}>"]).get(uid, {})
            raw: bytes | None = about.get(b"BODY[]<0>", about.get(b"BODY[]"))
            return raw

    def add_keyword(self, uid: int, keyword: str) -> None:
        with self.call("a keyword"):
            self._client.add_flags([uid], [keyword], silent=True)

    def close(self) -> None:
        """With no goodbye, which could hang. IMAP's CLOSE would also expunge what staff have deleted."""
        with suppress(OSError):
            self._client.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def call(self, what: str, more_seconds: float = 0) -> Iterator[None]:
        with Deadline(self._timeout + more_seconds) as deadline:
            try:
                deadline.watch([self._client.socket()])
                yield
            except (OSError, IMAPClientAbortError) as error:
                if deadline.passed:
                    raise ServiceError(Upstream.IMAP, TIMED_OUT) from None
                raise connection_failure(Upstream.IMAP, error) from None
            except IMAPClientError:
                raise ServiceError(Upstream.IMAP, f"refused {what}", final=True) from None

    def _search(self, *criteria: str) -> list[int]:
        with self.call("a search"):
            return sorted(self._client.search(list(criteria)))
