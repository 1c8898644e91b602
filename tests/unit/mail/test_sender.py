import pytest

from makegood.gateways.channels.mail.parsing import parse
from support.letters import SERVER, letter, read

PASS = "dmarc=pass header.from=customer.example"
RECEIVED = f"Received: from out.customer.example by {SERVER} with ESMTPS id 1\r\n"


def results(text, server=SERVER):
    return f"Authentication-Results: {server};\r\n\t{text}\r\n"


@pytest.mark.parametrize(
    "above",
    [
        results(PASS),
        results("DMARC=Pass(p=NONE (sp=NONE)) header.from=Customer.Example", SERVER.upper() + " 1"),
        results('dkim=pass header.i=@customer.example header.s=a header.b="a/b;c=="'),
        results("dkim=fail header.d=other.example; dkim=pass header.d=customer.example; dmarc=none"),
        results('spf=pass (of "a=b@customer.example") smtp.mailfrom="a=b@customer.example"'),
        results("dmarc=none") + results("dkim=pass header.d=customer.example") + RECEIVED,
        "Received: from mx by box with LMTP id 1\r\n"
        + results("dmarc=none", "filter")
        + results(PASS)
        + RECEIVED,
        RECEIVED + results(PASS) + results("dmarc=fail"),
    ],
)
def test_the_named_server_can_vouch(above):
    assert read(above=above).vouched


@pytest.mark.parametrize(
    "above",
    [
        "",
        results(PASS, "mx.other.example"),
        results(PASS, f"{SERVER}.other.example"),
        results(PASS, f"({SERVER}) other"),
        "ARC-" + results(PASS),
        results("spf=none") + results(PASS),
        results("spf=none") + RECEIVED + results(PASS) + RECEIVED,
        RECEIVED + results("spf=none") + results(PASS) + RECEIVED,
        results("spf=none", "mx.other.example") + RECEIVED + results(PASS),
        "Received: from (with LMTP) by mx with ESMTP\r\n" + results("spf=none") + results(PASS) + RECEIVED,
        results("dmarc=pass"),
        results("dmarc=pass header.from=other.example; dkim=pass header.d=customer.example"),
        results("dkim=pass header.d=customer.example; dmarc=fail header.from=customer.example"),
        results(f"{PASS}; dmarc=fail"),
        results("dkim=fail header.d=customer.example; dkim=pass"),
        results("dkim=pass header.d=other.example header.i=@customer.example"),
        results("dkim=pass header.d=tomer.example"),
        results("dkim=pass header.d=example"),
        results("dkim=pass header.d=guest.customer.example"),
        results("spf=pass smtp.helo=customer.example"),
        results("spf=pass smtp.mailfrom=customer.example=a@other.example"),
        results('spf=pass smtp.mailfrom="a@customer.example"@other.example'),
        results("spf=pass smtp.mailfrom=customer.example smtp.mailfrom=other.example"),
        results(f"spf=none (a (b); {PASS} )"),
        results(f'spf=none reason="; {PASS} "'),
        results(f'spf=pass (of "a); {PASS} (b"@other.example) smtp.mailfrom=other.example'),
        results(f"{PASS} (never closed"),
        f'Return-Path: <"a; {PASS} b"@other.example>\r\n'
        + results(f"spf=pass smtp.mailfrom=a; {PASS} b@other.example"),
        f"Authentication-Results: spf=pass smtp.mailfrom=customer.example; {PASS}\r\n",
    ],
)
def test_nothing_else_vouches(above):
    parsed = read(above=above)
    assert (parsed.vouched, parsed.fault) == (False, None)


def test_a_domain_vouches_for_those_below_it():
    assert read(above=results("dkim=pass header.d=customer.example"), From="a@mail.customer.example").vouched


def test_microsofts_nameless_header_counts_only_when_asked_for_and_on_top():
    def vouched(above, authserv="microsoft365"):
        return parse(letter(above=RECEIVED + above), authserv=authserv).vouched

    good = (
        "Authentication-Results: spf=pass (sender IP is 192.0.2.1)\r\n"
        " smtp.mailfrom=customer.example; shop.example;"
        " dkim=none (message not signed) header.d=none;dmarc=bestguesspass action=none\r\n"
        " header.from=customer.example;compauth=pass reason=109\r\n"
    )
    assert vouched(good)
    assert vouched(results(PASS, "mx.microsoft.com 1"))
    assert not vouched(good, "")
    assert not vouched(good.replace("compauth=pass", "compauth=fail"))
    assert not vouched("Authentication-Results: dkim=none header.d=none\r\n" + good)
    assert not vouched(results(PASS, "microsoft365"))


@pytest.mark.parametrize(
    ("written", "sender"),
    [
        ("Anna@Customer.Example", "anna@customer.example"),
        ("anna@customer.example (Anna)", "anna@customer.example"),
        ("Berg, Anna <anna@customer.example>", "anna@customer.example"),
        ("anna@customer.example <anna@customer.example>", "anna@customer.example"),
        ("Jörg <o'b+x@customer.example>", "o'b+x@customer.example"),
        ('"Anna <anna@customer.example>" <eve@other.example>', "eve@other.example"),
        ("=?utf-8?Q?=3Canna=40customer.example=3E?= <eve@other.example>", "eve@other.example"),
        ("anna@customer.example <eve@other.example>", None),
        ("anna@customer.example, eve@customer.example", None),
        ("<anna@customer.example> <eve@customer.example>", None),
        ("anna@customer.example@other.example", None),
        ('"eve"anna@customer.example', None),
        ('<anna@customer.example"x">', None),
        ("an(x)na@customer.example", None),
        ("=?utf-8?Q?anna?=@customer.example", None),
        ("Customers: anna@customer.example;", None),
        (None, None),
    ],
)
def test_the_sender_is_the_one_address_in_from(written, sender):
    parsed = read(above=results(PASS), From=written, Reply_To="anna@customer.example")
    assert parsed.sender == sender
    assert parsed.vouched == (sender or "").endswith("@customer.example")
    assert (parsed.fault is None) == (sender is not None)


@pytest.mark.parametrize(
    "second",
    [
        "From: eve@customer.example",
        "From : eve@customer.example",
        "no header\r\nFrom: eve@customer.example",
        "X: a\rFrom: eve@customer.example",
        "Subject: Refund it all",
    ],
)
def test_a_second_from_or_subject_is_a_fault(second):
    parsed = read(above=f"{results(PASS)}{second}\r\n")
    assert parsed.fault
    assert not parsed.vouched


def test_a_look_alike_letter_is_not_folded_into_anothers_address():
    parsed = read(above=results(PASS), From="\u212aim@customer.example")
    assert (parsed.sender, parsed.vouched) == ("\u212aim@customer.example", False)
