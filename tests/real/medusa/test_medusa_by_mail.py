"""A whole conversation by mail, with a real Dovecot, Mailpit and Medusa, and processes killed on the way."""

import pytest

from makegood.sandbox.faults import Hold
from makegood.sandbox.process import wait_until
from support.mail.messages import AUTHSERV, SHOP, written
from support.mail.servers import Dovecot, Mailpit
from support.medusa.store import new_address

PATIENCE = 90


def start_reader(world):
    reader = world.start("mail")
    wait_until(lambda: "reading the mailbox" in reader.output() or not reader.running, timeout=PATIENCE)
    assert reader.running, reader.output()
    return reader


def mails(mailpit, count):
    wait_until(lambda: len(mailpit.mails) >= count, timeout=PATIENCE, what=f"{count} mails")
    return mailpit.mails


@pytest.mark.timeout(400, func_only=True)
def test_a_customer_with_two_orders_is_asked_which_and_refunded_once_in_one_mail_thread(
    store, world, proxy, tmp_path
):
    mia = new_address()
    jacket, shirt = (store.delivered({sku: 1}, email=mia) for sku in ("jacket", "shirt"))

    with Dovecot(tmp_path) as dovecot, Mailpit(tmp_path) as mailpit:
        inbox = dovecot.account()
        inbox.deliver(written("Meine Ware ist kaputt.", sender=mia, subject="Von früher"))
        world.configure(imap_url=inbox.url(), mail_authserv=AUTHSERV, mail_poll_seconds=0.2)
        world.configure(smtp_url=mailpit.url, mail_from=SHOP, lease_seconds=3)
        reader, worker = start_reader(world), world.worker()

        complaint = written(
            "Guten Tag,\n\nmeine Ware ist beschädigt angekommen.", sender=mia, subject="Ärger mit dem Paket"
        )
        inbox.deliver(complaint)
        wait_until(lambda: list(world.service.jobs.all()), timeout=PATIENCE, what="the first job")
        reader.kill()

        [question] = mails(mailpit, 1)
        asked = question.get_content()
        assert "Bestellung" in asked
        assert all(
            line["product_title"] in asked for order in (jacket, shirt) for line in order.lines.values()
        )
        assert jacket.refunded() == shirt.refunded() == []

        # While nothing reads the mailbox, she answers, and both her mails are delivered once more.
        quoted = "".join(f"> {line}\n" for line in asked.splitlines())
        text = f"Es ist die Bestellung {jacket.number}.\n\nAm 25.12.2026 um 10:00 schrieb {SHOP}:\n{quoted}"
        answer = written(text, sender=mia, subject="AW: Re: Ärger mit dem Paket", answers=question)
        inbox.deliver(answer, complaint, answer)
        proxy.fail_refund(refund := Hold(after=True))
        reader = start_reader(world)

        # Medusa has paid, and the worker dies before it hears so.
        assert refund.reached.wait(PATIENCE)
        worker.kill()
        refund.release()
        world.worker()

        _, told = mails(mailpit, 2)
        assert (jacket.refunded(), shirt.refunded()) == ([80], [])
        assert "80,00" in told.get_content()
        assert "erstattet" in told.get_content()
        assert {(mail["To"], mail["Subject"]) for mail in (question, told)} == {
            (mia, "Re: Ärger mit dem Paket")
        }
        assert (question["In-Reply-To"], told["In-Reply-To"]) == (
            complaint["Message-ID"],
            answer["Message-ID"],
        )
        assert told["References"].split() == [mail["Message-ID"] for mail in (complaint, question, answer)]

        wait_until(lambda: world.service.letters.counts().waiting == 0, what="an empty outbox")
        assert reader.output().count("already") >= 2
        assert [record.report().outcome for record in world.service.jobs.all()] == ["needs_info", "refunded"]
        assert (len(mailpit.mails), len(inbox.flags())) == (2, 5)
        assert not any(r"\Seen" in flags for flags in inbox.flags())
