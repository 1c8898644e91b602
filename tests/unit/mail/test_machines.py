import pytest

from makegood.gateways.channels.mail.parsing import Kind, parse
from support.letters import SERVER, letter, multipart, part, read

OURS = letter(
    "Sorry for the delay.", Message_ID="<ours@shop.example>", References="<theirs@customer.example>"
)
DAEMON = {"From": "Mail Delivery System <MAILER-DAEMON@mx.example>", "Return_Path": "<>"}
GROUP = {
    "Precedence": "list",
    "List_ID": "<help.shop.example>",
    "List_Post": "<https://groups.example/post>, <mailto:help@shop.example>",
    "List_Unsubscribe": "<mailto:leave@groups.example>",
}


def report(action, returned):
    status = (
        f"Reporting-MTA: dns; mx.example\r\n\r\nFinal-Recipient: rfc822; a@b.example\r\nAction: {action}\r\n"
    )
    parts = part("A notice."), part(status, "message/delivery-status"), part(OURS, returned)
    return multipart("report; report-type=delivery-status", *parts)


@pytest.mark.parametrize("returned", ["message/rfc822", "text/rfc822-headers"])
@pytest.mark.parametrize("action", ["failed", "delayed", "delivered", "relayed"])
def test_only_a_report_of_failure_is_a_bounce(action, returned):
    parsed = read(*report(action, returned), **DAEMON)
    expected = (Kind.BOUNCE, ("<ours@shop.example>",)) if action == "failed" else (Kind.AUTOMATIC, ())
    assert (parsed.kind, parsed.bounced) == expected


@pytest.mark.parametrize(
    ("notice", "headers"),
    [
        (
            "No such mailbox.",
            DAEMON | {"Subject": "Mail delivery failed", "X_Failed_Recipients": "a@b.example"},
        ),
        ("This is a permanent error.", {"From": "MAILER-DAEMON", "Subject": "failure notice"}),
        ("No such user.", {"From": "postmaster@b.example", "Subject": "Undeliverable: Re: Delayed parcel"}),
        ("Nie ma takiej skrzynki.", DAEMON | {"Subject": "Zwrot"}),
        ("地址不存在", {"From": "system@b.example", "Return_Path": "<>", "Subject": "系统退信"}),
    ],
)
def test_a_plain_bounce_names_the_mail_that_it_returns(notice, headers):
    parsed = read(f"{notice}\r\n\r\n".encode() + OURS, **headers)
    assert (parsed.kind, parsed.bounced) == (Kind.BOUNCE, ("<ours@shop.example>",))


def test_a_bounce_that_returns_nothing_names_the_mail_that_it_answers():
    assert read("No such user.", References="<a@x> <b@x>", **DAEMON).bounced == ("<b@x>",)


@pytest.mark.parametrize(
    "headers",
    [
        DAEMON | {"Subject": "Warning: message 1a delayed 24 hours"},
        {"Auto_Submitted": "Auto-Replied; owner=x"},
        {"Return_Path": "<>"},
        {"Return_Path": "<>", "Subject": "Automatic reply: Re: Undelivered parcel"},
        {"Return_Path": "<>", "Subject": "Re: Undelivered parcel", "Auto_Submitted": "auto-replied"},
        {"X_Autoreply": "yes"},
        {"Precedence": "auto_reply"},
        {"Precedence": "bulk"},
        {"From": "shipping-no-reply@courier.example"},
        GROUP | {"Delivered_To": "inbox@shop.example", "Auto_Submitted": "auto-replied"},
        *(
            {"Subject": f"{words}: Kettle"}
            for words in [
                "Out of Office",
                "Automatische Antwort",
                "Réponse automatique ",
                "Respuesta automática",
                "Resposta automática",
                "Автоматический ответ",
                "رد تلقائي",
                "Balasan otomatis",
                "Trả lời tự động",
                "การตอบกลับอัตโนมัติ",
                "自动回复",
                "自動回覆",
                "自動応答",
            ]
        ),
    ],
)
def test_a_machines_mail_is_automatic(headers):
    assert read(**headers).kind is Kind.AUTOMATIC


def test_a_read_receipt_is_automatic():
    receipt = part(
        "Disposition: manual-action/MDN-sent-manually; displayed", "message/disposition-notification"
    )
    assert (
        read(*multipart("report; report-type=disposition-notification", part("Read."), receipt)).kind
        is Kind.AUTOMATIC
    )


@pytest.mark.parametrize(
    "headers", [{"List_Unsubscribe": "<https://news.example>"}, GROUP | {"Delivered_To": "a@b.example"}]
)
def test_a_newsletter_or_anothers_group_is_a_list(headers):
    assert read(**headers).kind is Kind.LIST


@pytest.mark.parametrize(
    "headers",
    [
        {"Auto_Submitted": "no (a person)"},
        {"X_Auto_Response_Suppress": "DR, OOF, AutoReply"},
        {"Disposition_Notification_To": "anna@customer.example"},
        {"Subject": "Re: Automatic reply: Kettle"},
        {"Subject": "Out of office chair parts, order 1005"},
        {"Subject": "Undelivered parcel"},
        {"From": "bruno.reply@customer.example"},
        {"From": "postmaster@customer.example"},
        {"From": '"mailer-daemon" <anna@customer.example>'},
        GROUP | {"Delivered_To": "inbox@shop.example"},
    ],
)
def test_a_customer_is_not_taken_for_a_machine(headers):
    assert read(**headers).kind is Kind.PERSON


def test_a_customer_who_attaches_a_bounce_is_a_person():
    bounce = part(letter(*report("failed", "message/rfc822"), **DAEMON), "message/rfc822")
    assert read(*multipart("mixed", part("Your other address fails."), bounce)).kind is Kind.PERSON


def test_a_sender_that_the_shops_group_replaced_is_a_fault():
    raw = letter(From="'Anna' via Help <help@shop.example>", X_Original_From="anna@customer.example", **GROUP)
    parsed = parse(raw, authserv=SERVER, address="help@shop.example")
    assert (parsed.kind, parsed.sender) == (Kind.PERSON, None)
    assert "group" in parsed.fault
