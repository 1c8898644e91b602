"""A photo from a job's mail, fetched from the mailbox when a reviewer asks for it. makegood keeps no copy."""

from collections.abc import Iterator

from makegood.domain.errors import JobNotFound
from makegood.domain.mail import Mail, Place
from makegood.gateways.channels.mail import parsing
from makegood.gateways.channels.mail.identity import mail_digest
from makegood.gateways.channels.mail.imap import Mailbox, Session
from makegood.gateways.errors import ServiceError
from makegood.operations.service import Service

_MOST_FOLDERS = 50
_MOST_NAMESAKES = 5


def fetch(service: Service, mailbox: Mailbox, job_id: str, number: int) -> tuple[bytes, str]:
    """The bytes and media type of a photo, counted from 0. Raises `ServiceError` if the server fails."""
    mail = service.jobs.get(job_id).mail
    if not (mail and mail.place and 0 <= number < len(mail.photos)):
        raise JobNotFound("this job has no such photo")
    with mailbox.connect() as session:
        for uids in _candidates(session, mailbox.server.folder, mail, mail.place):
            for entry in session.entries(uids):
                raw = session.fetch(entry.uid, mailbox.largest_mail)
                # Another customer's mail may have that number, or that Message-ID.
                if (
                    raw
                    and mail_digest(raw, entry.arrived) == mail.place.digest
                    and (found := parsing.photo(raw, number))
                ):
                    return found
    raise JobNotFound("the mail with this photo is no longer in the mailbox")


def _candidates(session: Session, home: str, mail: Mail, place: Place) -> Iterator[list[int]]:
    """Each in the folder that is then open. Staff may have filed the mail in another."""
    session.open(home, read_only=True)
    yield [place.uid]
    if not mail.message_id:
        return
    for folder in [*dict.fromkeys((home, *session.folders()))][:_MOST_FOLDERS]:
        try:
            session.open(folder, read_only=True)
            yield session.with_message_id(mail.message_id)[-_MOST_NAMESAKES:]
        except ServiceError as error:
            if not error.final:
                raise
