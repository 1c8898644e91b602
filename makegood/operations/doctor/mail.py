"""The doctor's checks of the mailbox, the SMTP server and the team's alerts. They send nothing."""

from collections.abc import Iterator

from makegood.domain.errors import ConfigError
from makegood.gateways.channels import alerts
from makegood.gateways.channels.mail.access import LOGIN_REFUSED, NO_STARTTLS
from makegood.gateways.channels.mail.identity import START_BYTES
from makegood.gateways.channels.mail.imap import Mailbox, Session
from makegood.gateways.channels.mail.parsing import parse
from makegood.gateways.channels.mail.smtp import Smtp
from makegood.gateways.errors import ServiceError, Upstream
from makegood.operations.doctor.checks import Area, Check
from makegood.settings.environment import MailboxReading, WorkerSettings

MAILBOX, SMTP, ALERTS = Area("mailbox"), Area("SMTP"), Area("alerts")

_SAMPLE = 10


def check_mailbox() -> Iterator[Check]:
    try:
        settings = MailboxReading.read()
        if (server := settings.imap) is None:
            return
        with Mailbox(server, settings).connect() as session:
            last = session.open(server.folder, read_only=True).last_uid
            yield MAILBOX.ok(f"logged in at {server}, and opened the folder")
            yield _vouching(session, last, settings.mail_authserv)
    except ConfigError as error:
        yield MAILBOX.failure(str(error), "Correct that; `makegood mail` does not start until then.")
    except ServiceError as error:
        yield MAILBOX.failure(f"the {error}", _mend(error, "MAKEGOOD_IMAP_URL"))


def _vouching(session: Session, last_uid: int, authserv: str) -> Check:
    mend = "Set MAKEGOOD_MAIL_AUTHSERV to the server's name in your mail's Authentication-Results header."
    if not authserv:
        return MAILBOX.warning("no sender is believed, so every mail goes to a person", mend)
    uids = session.between(max(1, last_uid - 10 * _SAMPLE), last_uid)[-_SAMPLE:]
    if not uids:
        return MAILBOX.skipped("the folder has no recent mail against which to hold MAKEGOOD_MAIL_AUTHSERV")
    vouched = sum(parse(session.fetch(uid, START_BYTES) or b"", authserv=authserv).vouched for uid in uids)
    found = f"{authserv} vouches for {vouched} of the last {len(uids)} mails"
    return MAILBOX.ok(found) if vouched else MAILBOX.warning(found, mend)


def check_smtp(settings: WorkerSettings, *, mailbox_is_set: bool) -> Iterator[Check]:
    if (server := settings.smtp) is None:
        if mailbox_is_set:
            yield SMTP.warning(
                "mail is read, but each reply would go to a person", "Set MAKEGOOD_SMTP_URL for the workers."
            )
        return
    try:
        Smtp(server, settings).check()
    except ConfigError as error:
        yield SMTP.failure(str(error), "Correct that; no worker starts until then.")
    except ServiceError as error:
        yield SMTP.failure(f"the {error}", _mend(error, "MAKEGOOD_SMTP_URL"))
    else:
        yield SMTP.ok(f"{server} accepts the shop's address as a sender")


def check_alerts(settings: WorkerSettings) -> Iterator[Check]:
    """A fault in these settings is reported with the others that stop a worker from starting."""
    try:
        names = [target.name for target in alerts.targets(settings)]
    except ConfigError:
        return
    if names:
        yield ALERTS.ok(f"urgent and overdue cases go to {', '.join(names)}; nothing was sent")


def _mend(error: ServiceError, variable: str) -> str:
    if error.service is Upstream.OAUTH:
        return "Check the MAKEGOOD_MAIL_OAUTH_ settings. A secret or a refresh token can expire."
    if error.cause == LOGIN_REFUSED:
        return f"Check the user and password in {variable}. Microsoft 365 takes only OAuth."
    if error.cause == NO_STARTTLS:
        return f"Use the server's TLS port, with imaps:// or smtps:// in {variable}."
    if "shop's address" in error.cause:
        return f"Log in with {variable} as a user who may send as MAKEGOOD_MAIL_FROM."
    return f"Check the scheme, host, port and folder in {variable}. SSL_CERT_FILE can name a private CA."
