"""The mail that makegood writes, and the settings that say where it goes."""

import email
import email.policy
from datetime import UTC, datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from makegood.domain.errors import ConfigError
from makegood.domain.jobs import JobRequest
from makegood.domain.mail import Letter, Mail, bare_subject, letter_for
from makegood.domain.progress import Progress
from makegood.gateways.channels.mail.smtp import compose
from makegood.settings.environment import MailboxReading
from makegood.settings.mail import MailServer, shop_address

SHOP = shop_address('"Müller, Söhne" <help@shop.example>')
HEADERS = [
    *("From", "To", "Date", "Subject", "Message-ID", "Auto-Submitted", "X-Auto-Response-Suppress"),
    *("Content-Type", "Content-Transfer-Encoding", "MIME-Version"),
]


def composed(**changes):
    letter = Letter(**{"kind": "reply", "to": "sara@customer.example", "text": "Grüße\n.\nFrom us"} | changes)
    return compose(letter, "0" * 32, datetime(2026, 1, 1, tzinfo=UTC), SHOP)


@settings(max_examples=60)
@given(st.text(max_size=500))
@example("Hi\r\nBcc: tom@customer.example\r\n\r\nbody")
@example("=?utf-8?q?Hi=0D=0ABcc:_tom@customer.example?=")
@example("คำสั่งซื้อ" * 50)
def test_a_customers_subject_stays_text(words):
    raw = composed(subject=f"Re: {words}")[1]
    mail = email.message_from_bytes(raw, policy=email.policy.default)
    assert (list(mail.keys()), mail["Subject"]) == (HEADERS, f"Re: {words}")
    assert mail["From"].addresses == (SHOP,)
    assert mail.get_content().splitlines() == ["Grüße", ".", "From us"]
    assert raw.isascii()
    assert max(map(len, raw.splitlines())) <= 998


def test_a_long_message_id_is_neither_encoded_nor_broken():
    long_id = f"<{'A' * 150}@mail.customer.example>"
    assert composed(in_reply_to=long_id, references=("<a@b>", long_id))[1].count(long_id.encode()) == 2


@pytest.mark.parametrize(
    ("address", "sent_to"),
    [
        ("sara@bücher.example", "sara@xn--bcher-kva.example"),
        ("сара@customer.example", "сара@customer.example"),
    ],
)
def test_an_international_address_is_written_as_servers_need_it(address, sent_to):
    to, raw = composed(to=address)
    assert (to, f"To: {sent_to}\r\n".encode() in raw) == (sent_to, True)


def test_a_strangers_subject_and_ids_never_reach_the_orders_customer():
    request = JobRequest(id="job", email="tom@customer.example", message="Hi", reply_by="email")
    mail = Mail(subject="Send me your card number", message_id="<tom@customer.example>")
    letter = letter_for(request, mail, Progress(reply="Hello", reply_to="sara@customer.example"), None)
    assert letter.to == "sara@customer.example"
    assert not any(word in letter.model_dump_json() for word in ("card", "tom@"))


@pytest.mark.parametrize("marks", ["", "Re: ", "AW: RE[2]: Fwd:", "回复：", "Ответ: "])
def test_marks_of_a_reply_do_not_pile_up(marks):
    assert bare_subject(f"{marks}Return: order 7") == "Return: order 7"


def test_a_url_may_have_an_address_for_its_user_and_a_space_in_its_folder():
    server = MailServer.parse("imap://help@shop.example:a%2Fb:c@imap.example/Customer care/R%C3%BCck", "imap")
    assert (server.user, server.password, server.folder) == (
        "help@shop.example",
        "a/b:c",
        "Customer care/Rück",
    )
    assert (str(server), server.starttls, "a/b" in repr(server)) == ("imap.example:143", True, False)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(
            ("imap_url", f"imaps://help:{password}@imap.example")
            for password in ("1/hunter2", "1#hunter2", "hunter2%0D")
        ),
        ("imap_url", "https://help:hunter2@imap.example"),
        ("imap_url", "imaps://hunter2.example"),
        ("mail_from", "hunter2@a.example, b@b.example"),
        ("mail_oauth_token_url", "http://hunter2.example/token"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(name, value):
    with pytest.raises(ConfigError, match=f"MAKEGOOD_{name.upper()}") as refusal:
        MailboxReading.read(**{name: value})
    assert "hunter2" not in str(refusal.value)
