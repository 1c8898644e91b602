"""What one mail becomes: a job, a bounce that a person hears of, or nothing."""

from functools import partial

from pydantic import TypeAdapter, ValidationError

from makegood.domain.base import digest
from makegood.domain.jobs import MAX_MESSAGE_CHARACTERS, Address, JobRequest
from makegood.domain.mail import Mail, Photo, Place, bare_subject, letter_id_in
from makegood.domain.orders import guest_key
from makegood.gateways.channels.mail.parsing import Kind, Parsed, parse
from makegood.operations.service import Service
from makegood.settings.environment import MailboxReading
from makegood.settings.mail import shop_address
from makegood.store.jobs.records import Record
from makegood.store.jobs.threads import last_in_thread, neighbours

# No API key can have this name, so no producer can write into the mailbox's threads.
PRODUCER = "(mailbox)"

_ADDRESS = TypeAdapter(Address)
_MOST_REFERENCES = 20
_MOST_ATTACHMENTS = 50
_LONGEST_SUBJECT = 500
_SEE_THE_MAILBOX = "Read it in the mailbox."


class Intake:
    def __init__(self, service: Service, settings: MailboxReading) -> None:
        self._service = service
        login = settings.imap and settings.imap.user
        address = shop_address(settings.mail_from).addr_spec if settings.mail_from else login or ""
        self._own = {one.lower() for one in (address, login) if one}
        self._parse = partial(parse, authserv=settings.mail_authserv, address=address)

    def read(self, raw: bytes) -> Parsed:
        """An answer is read again beside our own replies, which tells its words from the quoted ones."""
        parsed = self._parse(raw)
        if parsed.kind is not Kind.PERSON or not (record := self._answered(parsed, parsed.sender)):
            return parsed
        jobs = (one.report() for one in (*neighbours(self._service.connection, record).earlier, record))
        sent = [
            text for job in jobs if (text := job.escalation.holding_message if job.escalation else job.reply)
        ]
        return self._parse(raw, sent=sent)

    def take(self, parsed: Parsed, place: Place, fault: str | None = None) -> str:
        """Safe to repeat. Returns a few words for the log."""
        if parsed.kind is Kind.BOUNCE:
            return self._bounce(parsed)
        if parsed.kind is not Kind.PERSON:
            return f"is left alone: {parsed.kind}"
        if parsed.sender in self._own or letter_id_in(parsed.message_id):
            return "is left alone: the shop's own"
        job_id = f"mail-{place.digest}"
        # Asked first, since `add` would run a dry run's mail again for real.
        if self._service.jobs.many([job_id]):
            return f"is job {job_id} already"
        self._add(job_id, parsed, place, fault or parsed.fault)
        return f"became job {job_id}"

    def _bounce(self, parsed: Parsed) -> str:
        letters = self._service.letters
        ours = [
            posted for one in parsed.bounced if (name := letter_id_in(one)) and (posted := letters.get(name))
        ]
        for posted in ours:
            letters.failed(posted, "it bounced, and the notice is in the mailbox")
        return (
            f"is a bounce for job {ours[0].job_id}" if ours else "is left alone: a bounce of another's mail"
        )

    def _add(self, job_id: str, parsed: Parsed, place: Place, doubt: str | None) -> None:
        sender = _valid(parsed.sender)
        vouched = parsed.vouched and sender is not None
        answered = self._answered(parsed, sender) if vouched else None
        # The sender is part of it, so that quoting another's ids leads into no thread of theirs.
        root = next(iter(parsed.references), parsed.message_id or job_id)
        producer, thread = PRODUCER, digest(sender or job_id, vouched, root)
        carried = {}
        if answered and answered.request.conversation:
            producer, thread = answered.producer, answered.request.conversation
            carried = answered.request.model_dump(include={"wording", "ticket_url", "metadata"})

        subject = parsed.subject[:_LONGEST_SUBJECT]
        is_new = _is_new(subject, last_in_thread(self._service.connection, producer, thread))
        message = "\n\n".join(
            filter(None, (bare_subject(parsed.subject) if is_new else "", parsed.text.strip()))
        )
        if len(message) > MAX_MESSAGE_CHARACTERS:
            doubt = doubt or f"The mail's text is too long to be shown whole. {_SEE_THE_MAILBOX}"
        if not (message or parsed.photos):
            doubt = doubt or f"The mail has no new text and no photo. {_SEE_THE_MAILBOX}"
        if not sender:
            doubt = doubt or f"The mail has no valid sender. {_SEE_THE_MAILBOX}"

        request = JobRequest(
            id=job_id,
            # In no language, so that the reply stays in the thread's.
            message=message[:MAX_MESSAGE_CHARACTERS] or ("\N{CAMERA}" if parsed.photos else "-"),
            email=sender,
            thread=thread,
            reply_by="email",
            **carried,
        )
        mail = Mail(
            vouched=vouched,
            doubt=doubt,
            photos=tuple(Photo(name=photo.name) for photo in parsed.photos[:_MOST_ATTACHMENTS]),
            other_attachments=parsed.other_attachments[:_MOST_ATTACHMENTS],
            subject=subject,
            message_id=parsed.message_id,
            # The first names the thread, and the last few are the nearest.
            references=(*parsed.references[:1], *parsed.references[1:][-_MOST_REFERENCES:]),
            place=place,
        )
        self._service.jobs.add([request], producer, mail={job_id: mail}, with_records=False)

    def _answered(self, parsed: Parsed, sender: str | None) -> Record | None:
        """The job of the last of our mails that this one refers to, if that mail went to this sender."""
        for letter_id in filter(None, map(letter_id_in, reversed(parsed.references[-_MOST_REFERENCES:]))):
            posted = self._service.letters.get(letter_id)
            if posted and sender and posted.customer_key == guest_key(sender):
                for record in self._service.jobs.many([posted.job_id]):
                    # A reviewer may have answered a mail that was not vouched for. Its thread stays apart.
                    if record.readable and (record.mail is None or record.mail.vouched):
                        return record
        return None


def _valid(sender: str | None) -> str | None:
    try:
        return _ADDRESS.validate_python(sender)
    except ValidationError:
        return None


def _is_new(subject: str, last: Record | None) -> bool:
    if last is None or last.stripped or not last.readable:
        return True
    if last.mail:
        return bare_subject(subject).casefold() != bare_subject(last.mail.subject).casefold()
    # After another producer's job, a subject that is marked as a reply is our own.
    return bare_subject(subject) == subject
