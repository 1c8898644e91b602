"""Each mail in a real Dovecot becomes one job."""

import signal
from datetime import UTC, datetime, timedelta

import pytest

from makegood.gateways.channels.mail.imap import Session
from makegood.gateways.errors import ServiceError, Upstream
from makegood.sandbox.process import wait_until
from makegood.store.jobs.job_store import JobStore
from makegood.store.mail.bookmarks import Bookmarks
from support.mail.messages import AUTHSERV, MISSING, SARA, jobs, written
from support.mail.servers import PASSWORD

LAST_WEEK = datetime.now(UTC) - timedelta(days=7)


def texts(world):
    return [record.request.message.rpartition("\n")[2] for record in world.service.jobs.all()]


def start_reader(world, account):
    variables = {"IMAP_URL": account.url(), "MAIL_AUTHSERV": AUTHSERV, "MAIL_POLL_SECONDS": "0.05"}
    process = world.start("mail", **{f"MAKEGOOD_{name}": value for name, value in variables.items()})
    wait_until(lambda: "reading the mailbox" in process.output() or not process.running, timeout=60)
    assert process.running, process.output()
    return process


def test_a_mail_becomes_a_job_and_stays_in_the_folder_unread(world, account, reader):
    account.deliver(written())
    reader.read_once()
    reader.read_once()

    [job] = jobs(world)
    assert (job.request.message, job.request.email) == (f"My dinner\n\n{MISSING}", SARA)
    assert (job.report().outcome, world.paid()) == ("refunded", [120])
    assert account.flags() == [{f"seen-by-{world.shared['key_prefix']}"}]


def test_old_mail_is_left_alone_even_when_it_is_moved_back_into_the_folder(world, account, new_reader):
    account.deliver(written("old"))
    new_reader().read_once()
    account.deliver(written("moved back"), at=LAST_WEEK)
    account.deliver(written("new"))
    new_reader().read_once()
    assert texts(world) == ["new"]
    assert account.flags()[:2] == [set(), set()]


@pytest.mark.parametrize("headers", [{}, {"Message_ID": None}, {"Message_ID": None, "Date": None}], ids=str)
def test_a_mail_that_is_delivered_again_by_another_route_is_one_job(world, account, reader, headers):
    mail = bytes(written(**headers))
    account.deliver(mail, b"Received: from a by b with ESMTP\nDelivered-To: care@shop.example\n" + mail)
    reader.read_once()
    assert len(texts(world)) == 1


@pytest.mark.parametrize("message_id", [None, "<1@customer.example>"])
def test_mails_that_share_a_message_id_or_have_none_are_jobs_of_their_own(world, account, reader, message_id):
    account.deliver(*(written(text, Message_ID=message_id, Date=LAST_WEEK) for text in ("one", "two")))
    reader.read_once()
    assert texts(world) == ["one", "two"]


@pytest.mark.parametrize(
    ("owner", "step"), [(JobStore, "add"), (Session, "add_keyword"), (Bookmarks, "move")]
)
def test_a_reader_that_dies_at_any_step_leaves_one_job(
    world, account, reader, new_reader, monkeypatch, owner, step
):
    account.deliver(written("one"), written("two"))
    real = getattr(owner, step)

    def die(*arguments, **more):
        if step == "move" and not texts(world):
            return real(*arguments, **more)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(owner, step, die)
        with pytest.raises(KeyboardInterrupt):
            reader.read_once()
    new_reader().read_once()
    assert texts(world) == ["one", "two"]


def test_two_readers_make_one_job_of_each_mail_in_order_though_one_is_killed(world, account):
    first, second = start_reader(world, account), start_reader(world, account)
    words = [f"mail {number}" for number in range(40)]
    account.deliver(*map(written, words[:20]))
    first.kill()
    account.deliver(*map(written, words[20:]))
    wait_until(lambda: words[-1] in texts(world))
    assert texts(world) == words

    assert world.cli("mail", "--ping").returncode == 0
    second.signal(signal.SIGTERM)
    assert second.wait() == 0
    assert not any(
        secret in second.output() for secret in (PASSWORD, account.user, SARA, "mail 1", "Traceback")
    )


def test_a_reader_outlasts_its_server_and_status_says_what_is_wrong(world, account, dovecot):
    process = start_reader(world, account)
    dovecot.stop()
    try:
        wait_until(lambda: world.service.bookmarks.reader().error)
        assert "cannot be read: the IMAP server unreachable" in world.cli("status").stdout
        assert world.cli("mail", "--ping").returncode == 1
    finally:
        dovecot.start()
    account.deliver(written("after"))
    wait_until(lambda: texts(world) == ["after"])
    assert process.running


@pytest.mark.parametrize("keep_times", [True, False], ids=["times kept", "times lost"])
def test_a_folder_that_is_numbered_anew_doubles_nothing_and_loses_nothing(
    world, account, new_reader, keep_times
):
    account.deliver(written("old", Date=LAST_WEEK), at=LAST_WEEK)
    new_reader().read_once()
    account.deliver(written("read"))
    new_reader().read_once()
    account.deliver(written("unread"))
    account.renumber(keep_times=keep_times)
    new_reader().read_once()
    account.deliver(written("later"))
    new_reader().read_once()
    assert texts(world) == ["read", "unread", "later"]


@pytest.mark.parametrize("restarted", [True, False], ids=["a new reader", "the same reader"])
def test_with_redis_wiped_reading_goes_on_where_it_was(world, account, reader, new_reader, restarted):
    account.deliver(written("before"))
    reader.read_once()
    world.wipe()
    account.deliver(written("meanwhile"))
    (new_reader() if restarted else reader).read_once()
    assert texts(world) == ["meanwhile"]


def test_an_oversized_mail_is_not_fetched_and_like_a_malformed_one_becomes_a_case(
    world, account, new_reader, monkeypatch
):
    reader, fetched, real = new_reader(mail_max_megabytes=0.5), [], Session.fetch
    monkeypatch.setattr(Session, "fetch", lambda *given: fetched.append(raw := real(*given)) or raw)
    reader.read_once()
    account.deliver(written(photo=bytes(2_000_000)), b"\xff\xfe no headers at all", written())
    reader.read_once()

    large, malformed, good = (record.report() for record in jobs(world))
    assert "larger than 0.5 MB" in large.escalation.detail
    assert large.escalation.holding_message is malformed.escalation.holding_message is None
    assert (good.outcome, world.paid()) == ("refunded", [120])
    assert max(map(len, fetched)) < 500_000


def test_a_mail_that_the_server_will_not_hand_over_becomes_a_case(world, account, reader, monkeypatch):
    account.deliver(written("stuck"), written("next"))
    real = Session.fetch

    def fetch(session, uid, most):
        if uid == 1:
            raise ServiceError(Upstream.IMAP, "refused to hand over a mail", final=True)
        return real(session, uid, most)

    monkeypatch.setattr(Session, "fetch", fetch)
    for _ in range(5):
        with pytest.raises(ServiceError):
            reader.read_once()
    reader.read_once()
    assert texts(world) == ["-", "next"]
    assert "could not be read" in jobs(world)[0].escalation.detail
