import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from makegood.gateways.channels.mail.parsing import parse, photo
from support.letters import SERVER, attachment, letter, multipart, part, png, read


def nested(depth):
    opening = "".join(
        f"--{n}\r\nContent-Type: multipart/mixed; boundary={n + 1}\r\n\r\n" for n in range(depth)
    )
    return opening, "multipart/mixed; boundary=0"


@pytest.mark.parametrize(
    ("mail", "words"),
    [
        (lambda: nested(5000), "nested"),
        (lambda: ("<b>" * 100_000 + "</i>" * 100_000, "text/html"), "nested"),
        (lambda: multipart("mixed", *[part("a")] * 5000), "parts"),
        (lambda: ("\n" * 800_000,), "lines"),
        (lambda: ("word " * 5000,), "too long"),
        (lambda: ("\n" * 21_000 + "I am ill.",), "too long"),
        (lambda: ("It broke.", "multipart/mixed; boundary=absent"), "damaged"),
        (lambda: ("--b\r\n\r\nIt bro", "multipart/mixed; boundary=b"), "cut short"),
        (lambda: ("MIAG", "application/pkcs7-mime"), "encrypted"),
    ],
)
def test_a_mail_that_cannot_be_read_whole_has_a_fault_and_keeps_its_headers(mail, words):
    parsed = read(*mail(), Message_ID="<1@x>")
    assert words in parsed.fault
    assert (parsed.sender, parsed.message_id, parsed.subject) == ("anna@customer.example", "<1@x>", "Kettle")


def test_huge_headers_are_a_fault():
    assert "too long" in read(X_Padding=";" * 300_000).fault


def test_words_deep_in_html_are_read():
    assert read("<div>" * 900 + "It broke.", "text/html").text == "It broke."


SAMPLE = letter(
    *multipart(
        "mixed",
        part(
            "Gr=C3=BC=C3=9Fe\r\n> a \r\n",
            "text/plain; format=flowed",
            Content_Transfer_Encoding="quoted-printable",
        ),
        part("<p style='a:b'>It&#1;<blockquote>broke</blockquote>", "text/html; charset=gb2312"),
        attachment(png(120, 120), "=?utf-8?Q?a?=.png"),
        part(letter(), "message/rfc822"),
    ),
    Subject="Re: =?utf-8?B?w6Q=?=",
    References="<a@x> <b@x>",
    Message_ID="<c@x>",
    Date="22 Dec 2026 10:15 +0100",
)
PIECES = st.binary(max_size=4) | st.sampled_from(
    [b"\r\n", b"\r", b"\0", b"=?", b"*=", b'"', b"\xed\xa0\x80", b"\x1b$B"]
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, len(SAMPLE)), st.integers(0, 8), PIECES), max_size=6))
def test_any_damage_leaves_a_clean_value(edits):
    raw = SAMPLE
    for at, length, piece in edits:
        raw = raw[:at] + piece + raw[at + length :]
    parsed = parse(raw, authserv=SERVER)
    lines = [parsed.subject, parsed.sender or "", parsed.message_id or "", *parsed.references]
    lines += [*parsed.other_attachments, *(it.name for it in parsed.photos), *parsed.text.split()]
    assert not {unicodedata.category(letter) for letter in "".join(lines)} & {"Cc", "Cs"}
    assert not parsed.vouched
    assert parsed.sender or parsed.fault
    for number, listed in enumerate(parsed.photos):
        data, media_type = photo(raw, number)
        assert (len(data), media_type) == (listed.size, listed.media_type)


def test_long_html_is_read_whole_across_the_parsers_pieces():
    assert read("<p>水壶&amp;坏了</p>" * 3000, "text/html").text == "\n".join(["水壶&坏了"] * 3000)
