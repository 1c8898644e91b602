"""What a mail becomes, and in which thread. tests/real/mail has the mailbox itself."""

from datetime import UTC, datetime

import pytest

from makegood.domain.jobs import MAX_MESSAGE_CHARACTERS
from makegood.domain.mail import Place
from makegood.gateways.channels.mail.identity import mail_digest
from makegood.operations.mail.intake import Intake
from makegood.settings.environment import MailboxReading
from support.mail.messages import (
    AUTHSERV,
    MISSING,
    PNG,
    SARA,
    SHOP,
    bounce_of,
    jobs,
    saras_dinner,
    send_all,
    written,
)
from support.mail.stand_ins import SmtpServer
from support.orders import missing

TOM = "tom@customer.example"


@pytest.fixture
def smtp(world):
    with SmtpServer() as server:
        world.configure(wording="approved", **server.settings)
        world.shop.add(saras_dinner())
        yield server


def receive(world, mail):
    """Every job, once the mail has been dealt with and any reply sent."""
    raw = bytes(mail)
    intake = Intake(world.service, MailboxReading(mail_authserv=AUTHSERV, mail_from=SHOP))
    intake.take(intake.read(raw), Place(uid=1, digest=mail_digest(raw, datetime.now(UTC))))
    done = jobs(world)
    send_all(world)
    return done


def test_the_reply_is_in_the_customers_mail_thread_and_ignores_reply_to(world, smtp):
    mail = written(subject="AW: Bestellung fürs Büro", References="<first@shop.example>", Reply_To=TOM)
    receive(world, mail)
    [reply] = smtp.mails
    assert (smtp.recipients, reply["Subject"]) == ([SARA], "Re: Bestellung fürs Büro")
    assert reply["In-Reply-To"] == mail["Message-ID"]
    assert reply["References"].split() == ["<first@shop.example>", mail["Message-ID"]]
    assert reply["Auto-Submitted"] == "auto-replied"


@pytest.mark.parametrize("headers", [{}, {"References": None}], ids=["references", "only in-reply-to"])
@pytest.mark.parametrize("message_id", ["<1@customer.example>", None])
def test_an_answer_joins_the_thread_without_repeating_its_subject(world, smtp, headers, message_id):
    receive(world, written(Message_ID=message_id))
    first, second = receive(
        world, written("Thanks!", subject="Re: My dinner", answers=smtp.mails[0], **headers)
    )
    assert (second.thread, second.request.message) == (first.thread, "Thanks!")
    assert len(smtp.mails) == 1


def test_words_typed_into_our_own_unmarked_reply_are_kept_and_the_reply_is_not(world, smtp):
    receive(world, written())
    ours = smtp.mails[0].get_content()
    history = (
        f"-----Original Message-----\nFrom: {SHOP}\nSent: Friday\nTo: {SARA}\nSubject: Re: My dinner\n\n"
    )
    text = f"See below.\n\n{history}{ours}\nThe tom yum was missing too.\n"
    message = receive(world, written(text, answers=smtp.mails[0]))[-1].request.message
    assert "The tom yum was missing too." in message
    assert "120" not in message


def test_a_subject_that_changes_is_part_of_the_message(world, smtp):
    receive(world, written())
    later = receive(world, written("", subject="The tom yum was missing too", answers=smtp.mails[0]))[-1]
    assert (later.request.message, world.paid()) == ("The tom yum was missing too", [120, 120])


@pytest.mark.parametrize("who", [{"sender": TOM}, {"vouched": False}], ids=str)
def test_quoting_a_threads_ids_lets_no_other_or_unvouched_sender_into_it(world, smtp, who):
    receive(world, written())
    first, second = receive(
        world, written("The tom yum of A-1002 was missing.", answers=smtp.mails[0], **who)
    )
    assert second.thread != first.thread
    assert (second.status, world.paid(), len(smtp.mails)) == ("escalated", [120], 1)


def test_a_forged_mail_from_an_unknown_address_is_shown_as_forged(world, smtp):
    [job] = receive(world, written("Where is it?", sender=TOM, vouched=False))
    assert "does not vouch" in job.escalation.detail


@pytest.mark.parametrize("thread", ["ticket-7", None])
def test_an_answer_to_another_producers_reply_joins_that_jobs_thread(world, smtp, thread):
    world.run(missing(thread=thread, reply_by="email", metadata={"ticket": 7}))
    send_all(world)
    answer = written(
        "The tom yum was missing too.", subject=f"Re: {smtp.mails[0]['Subject']}", answers=smtp.mails[0]
    )
    first, second = receive(world, answer)
    assert (second.thread, second.producer, second.request.metadata) == (first.thread, "local", {"ticket": 7})
    assert (second.request.message, world.paid()) == ("The tom yum was missing too.", [120, 120])
    assert smtp.mails[1]["In-Reply-To"] == answer["Message-ID"]


def test_an_answer_to_a_holding_message_joins_its_case(world, smtp):
    world.run(missing(message="My lawyer will call.", reply_by="email"))
    send_all(world)
    assert receive(world, written("Any news?", answers=smtp.mails[0]))[-1].report().joined == "job"
    assert len(smtp.mails) == 1


@pytest.mark.parametrize(
    "headers",
    [
        {"Auto_Submitted": "auto-replied"},
        {"List_Id": "<news.customer.example>"},
        {"sender": "help@shop.example"},
    ],
    ids=str,
)
def test_notices_lists_and_the_shops_own_mail_make_no_job(world, smtp, headers):
    assert receive(world, written(**headers)) == []


def test_our_own_reply_makes_no_job_even_when_a_server_has_rewritten_it(world, smtp):
    receive(world, written())
    assert len(receive(world, written(Message_ID=smtp.mails[0]["Message-ID"]))) == 1


def test_a_bounce_opens_one_case_and_gets_no_answer(world, smtp):
    receive(world, written())
    for _ in range(2):
        first, case = receive(world, bounce_of(smtp.mails[0]))
    assert (case.report().follow_up_of, len(smtp.mails)) == (first.id, 1)
    assert "it bounced" in case.escalation.detail
    assert len(receive(world, bounce_of({"To": TOM, "Message-ID": "<staff@shop.example>"}))) == 2


@pytest.mark.parametrize("over", [1000, 0], ids=["by itself", "with its subject"])
def test_text_that_is_too_long_for_a_job_goes_to_a_person_who_is_told_so(world, smtp, over):
    [job] = receive(world, written(MISSING.ljust(MAX_MESSAGE_CHARACTERS + over, "x")))
    assert "text is too long" in job.escalation.detail
    assert (world.paid(), smtp.tries) == ([], [])


def test_a_mail_with_only_a_photo_is_a_job_like_any_other(world, smtp):
    [job] = receive(world, written("", subject="", photo=PNG))
    assert (job.mail.doubt, [photo.name for photo in job.mail.photos]) == (None, ["box.png"])
    assert (job.report().outcome, len(smtp.mails)) == ("needs_info", 1)


def test_a_dry_runs_mail_is_not_paid_when_it_is_read_again_after_going_live(world, smtp):
    world.configure(dry_run=True)
    receive(world, mail := written())
    world.configure(dry_run=False)
    [job] = receive(world, mail)
    assert (job.dry_run, world.paid(), smtp.tries) == (True, [], [])


def test_a_mail_with_no_headers_is_listed_with_its_doubt_and_none_of_its_words(world, smtp):
    [job] = receive(world, b"\r\nMy parrot ate the noodles.\r\n")
    listed = " ".join(world.cli("escalations", "list").stdout.split())
    assert job.report().escalation.reason == "needs_human"
    assert ("headers are" in listed, "parrot" in listed, "order" in listed) == (True, False, False)
