"""Mail as a shop's server delivers it, and a deployment's part in sending it."""

from datetime import UTC, datetime
from email.message import EmailMessage
from email.utils import make_msgid

from makegood.job import letters
from makegood.sandbox.process import wait_until
from support.orders import dinner

AUTHSERV = "mx.shop.example"
SHOP = "The Shop <help@shop.example>"
SARA = "sara@customer.example"
MISSING = "The pad thai was missing from my order A-1002."
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 200


def saras_dinner(order_id="A-1002", email=SARA):
    return dinner(order_id, customer={"name": "Sara", "email": email})


def written(
    text=MISSING, *, sender=SARA, subject="My dinner", answers=None, vouched=True, photo=None, **headers
):
    """A header given as None is left out."""
    mail, domain = EmailMessage(), sender.rpartition("@")[2]
    verdict = "pass" if vouched else "fail"
    fields = {
        "Authentication-Results": f"{AUTHSERV}; dmarc={verdict} header.from={domain}",
        "From": sender,
        "To": SHOP,
        "Subject": subject,
        "Date": datetime.now(UTC),
        "Message-ID": make_msgid(domain=domain),
    }
    if answers:
        fields["In-Reply-To"] = answers["Message-ID"]
        fields["References"] = f"{answers['References'] or ''} {answers['Message-ID']}".strip()
    for name, value in (fields | {name.replace("_", "-"): value for name, value in headers.items()}).items():
        if value is not None:
            mail[name] = value
    mail.set_content(text)
    if photo:
        mail.add_attachment(photo, "image", "png", filename="box.png")
    return mail


def bounce_of(sent):
    return (
        f"From: MAILER-DAEMON@{AUTHSERV}\r\nTo: help@shop.example\r\nSubject: Undelivered Mail\r\n"
        'Content-Type: multipart/report; report-type=delivery-status; boundary="b"\r\n\r\n'
        "--b\r\nContent-Type: text/plain\r\n\r\nIt could not be delivered.\r\n"
        f"--b\r\nContent-Type: message/delivery-status\r\n\r\nReporting-MTA: dns; {AUTHSERV}\r\n\r\n"
        f"Final-Recipient: rfc822; {sent['To']}\r\nAction: failed\r\nStatus: 5.1.1\r\n\r\n"
        f"--b\r\nContent-Type: text/rfc822-headers\r\n\r\nMessage-ID: {sent['Message-ID']}\r\n\r\n--b--\r\n"
    ).encode()


def try_once(world):
    """One attempt at the next letter, as soon as it is due."""
    letters.send(world.runtime, wait_until(lambda: letters.take(world.runtime), what="a letter"))


def send_all(world):
    def empty():
        if taken := letters.take(world.runtime):
            letters.send(world.runtime, taken)
        return world.service.letters.counts().waiting == 0

    wait_until(empty, what="an empty outbox")


def jobs(world):
    """Every job's record, once each has run in its turn."""
    for record in list(world.service.jobs.all()):
        world.drive(record.id)
    return list(world.service.jobs.all())
