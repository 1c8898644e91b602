"""Replies by mail: what is sent, in which order, and who hears of one that cannot arrive."""

from datetime import timedelta

import pytest

from makegood.domain.errors import ConfigError
from makegood.job import letters
from makegood.operations.records.erase import erase
from makegood.operations.records.owners import belongings
from makegood.operations.review import cases
from makegood.sandbox.process import free_port, wait_until
from makegood.settings import mail as mail_settings
from makegood.store.fleet.workers import Limits
from makegood.store.jobs.job_store import JobStore
from makegood.store.jobs.retention import Retention
from support.console import console, log_in
from support.mail.messages import SARA, jobs, saras_dinner, send_all, try_once
from support.mail.stand_ins import OAuthServer, SmtpServer
from support.orders import TOM_YUM, dinner, missing

LAWYER = "My lawyer will call."
BUSY = "451 4.3.0 Try again later"


@pytest.fixture
def smtp(world):
    with SmtpServer() as server:
        world.configure(writer="template", **server.settings)
        world.shop.add(saras_dinner())
        yield server


def by_mail(job_id="job", **changes):
    return missing(job_id, **changes) | {"reply_by": "email"}


def bodies(smtp):
    return [mail.get_content().replace("\r\n", "\n").strip() for mail in smtp.mails]


def the_case(world):
    [case] = [record.report() for record in jobs(world) if record.progress.reopened_for]
    assert (case.status, case.escalation.holding_message) == ("escalated", None)
    return case


def stored(world):
    with world.service.connection.commands() as redis:
        keys = list(redis.scan_iter(f"{world.shared['key_prefix']}:*"))
        return repr([(key, redis.type(key) == "hash" and redis.hgetall(key)) for key in keys])


def test_a_reply_goes_to_the_orders_address_and_the_console_says_so(world, smtp):
    job = world.run(by_mail())
    assert cases.read(world.service, "job").mailing.state == "waiting"
    # First-release workers take whatever is here for a webhook.
    assert world.runtime.outbox.take(10, 60) == []
    send_all(world)

    [mail] = smtp.mails
    assert (smtp.recipients, mail["Subject"], bodies(smtp)) == ([SARA], "The Shop #A-1002", [job.reply])
    assert mail["Auto-Submitted"] == "auto-generated"
    with console(world) as client:
        log_in(client)
        assert "Sent by e-mail." in client.get("/case?id=job").text


@pytest.mark.parametrize("changes", [{"reply_by": None}, {"dry_run": True}], ids=str)
def test_nothing_is_sent_unasked_or_for_a_dry_run(world, smtp, changes):
    world.run(by_mail() | changes)
    world.configure(dry_run=True)
    world.run(by_mail("dry"))
    assert world.service.letters.counts().waiting == 0


def test_with_smtp_down_refunds_go_on_and_replies_wait_in_order(world, smtp):
    world.configure(smtp_url=f"smtp://127.0.0.1:{free_port()}")
    first = world.run(by_mail("first", thread="t"))
    try_once(world)
    second = world.run(by_mail("second", thread="t") | {"items": TOM_YUM})
    assert (world.paid(), world.service.letters.counts().error) == ([120, 120], "SMTP server unreachable")

    world.configure(**smtp.settings)
    smtp.answers = [BUSY, BUSY]
    send_all(world)
    assert bodies(smtp) == [first.reply, second.reply]
    assert len(set(smtp.tries[:3])) == 1
    assert smtp.mails[0]["References"] == smtp.mails[1]["References"]


def test_a_mail_whose_worker_dies_is_sent_by_another_under_the_same_id(world, smtp):
    world.run(by_mail())
    taken = world.runtime.letters.take(0.01)
    world.runtime.smtp.send(taken.letter, taken.id, taken.at)
    send_all(world)
    assert smtp.tries[0] == smtp.tries[1]
    assert world.events().count("mail_sent") == 1


def test_a_server_that_hangs_is_given_up_on_for_now(world, smtp):
    world.configure(mail_timeout_seconds=0.3)
    world.run(by_mail())
    smtp.awake.clear()
    try_once(world)
    counts = world.service.letters.counts()
    assert (counts.waiting, counts.error) == (1, "SMTP server timed out")


def test_a_case_sends_one_holding_message_however_often_it_comes_back(world, smtp):
    held = world.run(by_mail(order_id="A-1002", message=LAWYER))
    send_all(world)
    world.shop.add(saras_dinner() | {"status": "what?"})
    world.review().retry()
    assert world.drive().status == "escalated"
    send_all(world)
    assert bodies(smtp) == [held.escalation.holding_message]
    with console(world) as client:
        log_in(client)
        assert "a person will answer: sent by e-mail." in client.get("/case?id=job").text


@pytest.mark.parametrize("in_flight", [True, False])
def test_a_holding_message_never_follows_the_reply(world, smtp, in_flight):
    held = world.run(by_mail(message=LAWYER))
    taken = in_flight and letters.take(world.runtime)
    world.review().retry()
    reply = world.drive().reply
    if in_flight:
        assert letters.take(world.runtime) is None
        letters.send(world.runtime, taken)
    send_all(world)
    assert bodies(smtp) == [held.escalation.holding_message] * in_flight + [reply]


@pytest.mark.parametrize(
    ("settings", "answer", "told"),
    [
        ({}, "550 5.1.1 No such user", "refused the mail with 550 (5.1.1 No such user)"),
        ({"max_wait_seconds": 0.001}, BUSY, "refused the mail with 451"),
        ({"smtp_url": None, "lease_seconds": 0.05}, None, "MAKEGOOD_SMTP_URL"),
    ],
    ids=["refused", "given up", "no server"],
)
def test_a_reply_that_cannot_be_sent_becomes_a_case(world, smtp, settings, answer, told):
    world.run(by_mail())
    world.configure(**settings)
    smtp.answers = [answer]
    wait_until(lambda: world.service.queue.now() > world.service.letters.last_of("job").at)
    send_all(world)
    world.configure(lease_seconds=10)
    assert told in the_case(world).escalation.detail
    assert (cases.read(world.service, "job").mailing.state, world.paid()) == ("failed", [120])


@pytest.mark.parametrize(
    "address", [None, "sara@a.example, tom@b.example", "sara@a.example\r\nBcc: tom@b.example"]
)
def test_an_order_without_one_good_address_gets_no_mail_and_a_person_hears_of_it(world, smtp, address):
    world.shop.add(dinner(customer={"email": address}))
    world.run(by_mail())
    send_all(world)
    assert smtp.tries == []
    assert [record for record in jobs(world) if record.escalation]


def test_a_worker_that_dies_while_handing_a_reply_over_opens_one_case(world, smtp, monkeypatch):
    world.run(by_mail())
    smtp.answers, real = ["550 No"], JobStore.reopen
    with monkeypatch.context() as patch:
        patch.setattr(JobStore, "reopen", lambda *given, **more: real(*given, **more) / 0)
        with pytest.raises(TypeError):
            letters.send(world.runtime, world.runtime.letters.take(0.01))
    send_all(world)
    assert the_case(world).follow_up_of == "job"
    assert len(smtp.tries) == 1


def test_a_fault_of_our_own_brings_the_reply_to_a_person(world, smtp, monkeypatch):
    monkeypatch.setattr(world.runtime.smtp, "send", lambda *_: 1 / 0)
    world.run(by_mail())
    send_all(world)
    assert "ZeroDivisionError" in the_case(world).escalation.detail


def test_a_holding_message_that_is_refused_leaves_a_note_on_its_case(world, smtp):
    world.run(by_mail(message=LAWYER))
    smtp.answers = ["550 No"]
    send_all(world)
    assert (len(jobs(world)), world.events()[-2:]) == (1, ["mail_failed", "note"])


def test_a_worker_that_cannot_send_leaves_the_mail_to_one_that_can(world, smtp):
    world.run(by_mail())
    limits = Limits(cost_cap_usd=0, daily_payout_limit={})
    world.runtime.fleet.report_in("other", 0, limits, webhooks=False, mail=True, lease_seconds=60)
    assert world.runtime.letters.take(60, unsent_for=0) is None
    assert world.runtime.letters.take(60)


def test_past_the_limit_a_reply_goes_to_a_person_whose_own_is_sent(world, smtp):
    world.configure(mail_daily_limit=1)
    world.run(by_mail("first"))
    world.run(by_mail("second") | {"items": TOM_YUM})
    send_all(world)
    case = the_case(world)
    assert (len(smtp.mails), case.follow_up_of) == (1, "second")

    world.review(case.id).send("Thank you for writing to us about order A-1002.")
    world.drive(case.id)
    send_all(world)
    assert bodies(smtp)[1:] == ["Thank you for writing to us about order A-1002."]


def test_an_erased_customers_mail_is_not_sent_and_holds_up_nothing(world, smtp):
    world.run(by_mail())
    assert SARA in stored(world)
    erase(world.service, belongings(world.service, "c-A-1002"), "operator")
    assert SARA not in stored(world)
    later = world.run(by_mail("later") | {"items": TOM_YUM})
    send_all(world)
    assert bodies(smtp) == [later.reply]


def test_retention_waits_for_a_reply_to_go_out_and_then_leaves_no_letter(world, smtp):
    world.run(by_mail())
    retention = Retention(world.service.connection, timedelta(0))
    assert retention.step() == 0
    send_all(world)
    world.wipe(":trimmed:*")
    assert (retention.step(), len(smtp.mails)) == (1, 1)
    assert ":letter" not in stored(world)
    assert SARA not in stored(world)


def test_no_password_or_mail_goes_to_a_far_server_without_starttls(world, smtp, monkeypatch):
    monkeypatch.setattr(mail_settings, "is_loopback", lambda host: False)
    world.run(by_mail())
    try_once(world)
    assert (world.service.letters.counts().error, smtp.tries) == ("SMTP server offers no STARTTLS", [])


def test_oauth_tokens_are_renewed_when_refused_or_expired_with_the_newest_refresh_token(world, smtp):
    with OAuthServer("revoked", "short-lived", "last") as oauth:
        url = f"smtp://help@shop.example@127.0.0.1:{smtp.port}"
        world.configure(smtp_url=url, mail_oauth_refresh_token="refresh-0", **oauth.settings)
        for job_id in ("a", "b", "c"):
            world.run(by_mail(job_id))
        smtp.revoked = {"revoked"}
        try_once(world)
        oauth.lifetime = 0
        for _ in range(3):
            try_once(world)

    assert [bearer.rpartition(" ")[2] for _, bearer in smtp.logins] == ["revoked", "short-lived", "last"]
    assert {user for user, _ in smtp.logins} == {"user=help@shop.example"}
    assert [form["refresh_token"] for form in oauth.forms] == [f"refresh-{n}" for n in range(4)]
    counts = world.service.letters.counts()
    assert (counts.sent, counts.waiting, counts.error) == (2, 1, "OAuth server answered 400 (invalid_grant)")


@pytest.mark.parametrize(
    ("settings", "named"),
    [({"mail_from": None}, "MAKEGOOD_MAIL_FROM"), ({"smtp_url": "smtp://help@127.0.0.1"}, "has no password")],
)
def test_a_worker_does_not_start_with_half_the_settings(world, smtp, settings, named):
    world.configure(**settings)
    with pytest.raises(ConfigError, match=named):
        world.new_runtime()
