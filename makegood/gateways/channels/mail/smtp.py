"""Builds a reply as an e-mail, and hands it to the shop's SMTP server."""

import base64
import email.policy
import re
import smtplib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from email.headerregistry import Address
from email.message import EmailMessage

from makegood.domain.errors import ConfigError
from makegood.domain.mail import Letter, message_id
from makegood.gateways.channels.mail.access import (
    LOGIN_REFUSED,
    NO_STARTTLS,
    connection_failure,
    tls_context,
    tokens_for,
)
from makegood.gateways.deadlines import Deadline
from makegood.gateways.errors import TIMED_OUT, ServiceError, Upstream
from makegood.settings.environment import MailAccess
from makegood.settings.mail import MailServer, shop_address

_ADDRESS = re.compile(r'([^\s@<>()\[\],;:"\\]{1,64})@([^\s@<>()\[\],;:"\\]+)')
# These are about our own login, though they may answer any command.
_NOT_LOGGED_IN = (530, 534, 535, 538)
_LONGEST_LINE = 998


class _Policy(email.policy.EmailPolicy):
    """Python would encode a long id, which breaks the thread, and decode a subject that looks encoded."""

    def fold_binary(self, name: str, value: str) -> bytes:
        if name in ("Message-ID", "In-Reply-To", "References"):
            return (f"{name}: " + "\r\n ".join(value.split()) + "\r\n").encode("ascii")
        if name == "Subject":
            return b"Subject: " + b"\r\n ".join(_subject_lines(value)) + b"\r\n"
        return super().fold_binary(name, value)


def _subject_lines(subject: str) -> list[bytes]:
    if (
        subject.isascii()
        and subject.isprintable()
        and "=?" not in subject
        and len(subject) < _LONGEST_LINE - 9
    ):
        return [subject.encode()]
    pieces = (subject[start : start + 10].encode() for start in range(0, len(subject), 10))
    return [b"=?utf-8?b?" + base64.b64encode(piece) + b"?=" for piece in pieces]


def compose(letter: Letter, letter_id: str, at: datetime, sender: Address) -> tuple[str, bytes]:
    """The recipient and the mail, which is the same at every try."""
    to = _recipient(letter.to)
    policy = _Policy(linesep="\r\n", cte_type="7bit", utf8=not to.username.isascii())
    mail = EmailMessage(policy)
    mail["From"], mail["To"], mail["Date"] = sender, to, at
    as_they_are = {
        "Subject": letter.subject
        or " ".join(filter(None, (sender.display_name or sender.domain, letter.about))),
        "Message-ID": message_id(letter_id, sender.domain),
        "In-Reply-To": letter.in_reply_to,
        "References": " ".join(letter.references),
        # So that no out-of-office notice answers it. Exchange goes by the second.
        "Auto-Submitted": "auto-replied" if letter.in_reply_to else "auto-generated",
        "X-Auto-Response-Suppress": "OOF, AutoReply",
    }
    for name, value in as_they_are.items():
        if value:
            mail.set_raw(name, value)
    mail.set_content(letter.text, cte="quoted-printable")
    return to.addr_spec, mail.as_bytes()


def _recipient(address: str | None) -> Address:
    with suppress(UnicodeError):
        if (
            address
            and address.isprintable()
            and "=?" not in address
            and (match := _ADDRESS.fullmatch(address))
        ):
            return Address(username=match[1], domain=match[2].encode("idna").decode())
    raise ServiceError(Upstream.SMTP, "cannot take the order's address, which is malformed", final=True)


class Smtp:
    """For many threads. Each mail has a connection of its own, and one deadline from the greeting on."""

    def __init__(self, server: MailServer, settings: MailAccess) -> None:
        if not settings.mail_from:
            raise ConfigError("MAKEGOOD_SMTP_URL needs MAKEGOOD_MAIL_FROM, the shop's address")
        self.server = server
        self._sender = shop_address(settings.mail_from)
        self._tokens = tokens_for(server, settings, "MAKEGOOD_SMTP_URL")
        self._timeout = settings.mail_timeout_seconds
        self._tls = tls_context() if server.tls or server.starttls else None

    @property
    def longest_send_seconds(self) -> float:
        """Connecting and sending have a timeout each. So have waiting for a token and fetching one."""
        return self._timeout * (4 if self._tokens else 2)

    def send(self, letter: Letter, letter_id: str, at: datetime) -> None:
        """Raises `ServiceError`, which is final if the server refuses this mail for good."""
        to, mail = compose(letter, letter_id, at, self._sender)
        with self._session() as smtp:
            if not (to.isascii() or smtp.has_extn("smtputf8")):
                raise ServiceError(Upstream.SMTP, "takes no address that is not ASCII", final=True)
            try:
                smtp.sendmail(self._sender.addr_spec, [to], mail, () if to.isascii() else ("SMTPUTF8",))
            except smtplib.SMTPRecipientsRefused as error:
                raise _refusal("the address", *error.recipients[to]) from None
            except smtplib.SMTPDataError as error:
                raise _refusal("the mail", error.smtp_code, error.smtp_error) from None

    def check(self) -> None:
        """Logs in and names the sender, but sends nothing."""
        with self._session() as smtp:
            code, words = smtp.mail(self._sender.addr_spec)
            if code != 250:
                raise smtplib.SMTPSenderRefused(code, words, "")

    @contextmanager
    def _session(self) -> Iterator[smtplib.SMTP]:
        token = self._tokens.current() if self._tokens else None
        with Deadline(self._timeout) as deadline:
            try:
                smtp = self._connect()
                try:
                    assert smtp.sock
                    deadline.watch([smtp.sock])
                    self._log_in(smtp, token)
                    yield smtp
                    # The mail is accepted by now, whatever becomes of the goodbye.
                    with suppress(OSError):
                        smtp.quit()
                finally:
                    smtp.close()
            except OSError as error:
                raise ServiceError(Upstream.SMTP, TIMED_OUT) if deadline.passed else _failure(error) from None

    def _connect(self) -> smtplib.SMTP:
        # Named, since smtplib would otherwise look up this host's name, with no timeout.
        host, port, name = self.server.host, self.server.port, self._sender.domain
        if self.server.tls:
            return smtplib.SMTP_SSL(host, port, name, timeout=self._timeout, context=self._tls)
        return smtplib.SMTP(host, port, name, timeout=self._timeout)

    def _log_in(self, smtp: smtplib.SMTP, token: str | None) -> None:
        user, password = self.server.user, self.server.password
        smtp.ehlo_or_helo_if_needed()
        if self.server.starttls:
            if not smtp.has_extn("starttls"):
                raise ServiceError(Upstream.SMTP, NO_STARTTLS)
            smtp.starttls(context=self._tls)
            smtp.ehlo_or_helo_if_needed()
        try:
            if token:
                # A refusal comes as a challenge, which must get an empty answer.
                greeting = f"user={user}\x01auth=Bearer {token}\x01\x01"
                smtp.auth("XOAUTH2", lambda challenge=None: greeting if challenge is None else "")
            elif user and password:
                smtp.login(user, password)
        except (smtplib.SMTPAuthenticationError, smtplib.SMTPNotSupportedError, UnicodeError):
            if self._tokens:
                self._tokens.forget()
            raise ServiceError(Upstream.SMTP, LOGIN_REFUSED) from None


def _refusal(what: str, code: int, words: bytes | str) -> ServiceError:
    text = words if isinstance(words, str) else words.decode(errors="replace")
    return ServiceError(
        Upstream.SMTP,
        f"refused {what} with {code}",
        final=code >= 500 and code not in _NOT_LOGGED_IN,
        explanation=" ".join(text[:200].split()),
    )


def _failure(error: OSError) -> ServiceError:
    """None of these is one mail's fault, so none is final."""
    if isinstance(error, smtplib.SMTPSenderRefused):
        return ServiceError(Upstream.SMTP, f"refused the shop's address with {error.smtp_code}")
    if isinstance(error, smtplib.SMTPResponseException):
        return ServiceError(Upstream.SMTP, f"answered {error.smtp_code}")
    return connection_failure(Upstream.SMTP, error)
