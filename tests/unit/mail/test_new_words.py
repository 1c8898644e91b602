import tomllib
from pathlib import Path

import pytest

from makegood.gateways.channels.mail.parsing import parse
from support.letters import SERVER, attachment, letter, multipart, part, png, read

REPLIES = tomllib.loads(Path(__file__).with_name("replies.toml").read_text(encoding="utf-8"))
WROTE = 'On Tue, Dec 22, 2026 at 10:15&#8239;AM Shop &lt;<a href="mailto:help@shop.example">help@shop.example</a>&gt; wrote:'  # noqa: E501
OUTLOOK = "From: Shop <help@shop.example>\nSent: 22 December 2026 10:15\nTo: Anna\nSubject: Re: Kettle\n\n"


@pytest.mark.parametrize("name", REPLIES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_new_words_are_read(name, line_end):
    sample = REPLIES[name]
    reply = sample.get("reply", True)
    parsed = read(
        sample["body"].replace("\n", line_end),
        Subject=sample.get("subject", "Re: Kettle" if reply else "Kettle"),
        In_Reply_To="<1@shop.example>" if reply else None,
    )
    assert (parsed.text, parsed.fault) == (sample["text"], None)


HTML_REPLIES = {
    "Gmail": f'<div dir="ltr">It is 1005.</div><br><div class="gmail_quote"><div class="gmail_attr">{WROTE}'
    '<br></div><blockquote class="gmail_quote" style="border-left:1px solid">Which?</blockquote></div>',
    "Apple Mail": "<body>It is 1005.<br><div>Sent from my iPhone</div><div><br>"
    f'<blockquote type="cite">{WROTE}<br><br></blockquote></div><blockquote type="cite">Which?</blockquote>',
    "Thunderbird": '<div class="moz-cite-prefix">Am 22.12.26 um 10:15 schrieb\n  Shop:<br></div>'
    '<blockquote type="cite"><pre>Which?\nOr?</pre></blockquote><p>It is\n   1005.</p>',
    "Outlook": "<head><style><!-- p {margin:0} --></style><!--[if gte mso 9]><xml>96</xml><![endif]--></head>"
    "<p class=MsoNormal>It is 1005.<o:p></o:p></p><p><o:p>&nbsp;</o:p></p><hr><div id=divRplyFwdMsg>"
    "<b>From:</b> Shop &lt;help@shop.example&gt;<br><b>Sent:</b> 22 December 2026 10:15<br><b>To:</b> Anna"
    "<br><b>Subject:</b> Re: Kettle<div>&nbsp;</div></div><div>Which?</div>",
    "Yahoo": f'<div>It is 1005.</div><div class="yahoo_quoted"><div>\n {WROTE}\n</div><br>Which?</div>',
    "GMX": '<div>It is 1005.</div><div name="quote"><div><b>Gesendet:</b>&nbsp;22. Dezember 2026<br>'
    '<b>Von:</b>&nbsp;"Shop" &lt;help@shop.example&gt;<br><b>An:</b>&nbsp;anna@customer.example<br>'
    '<b>Betreff:</b>&nbsp;Re: Kettle</div><div name="quoted-content">Which?</div></div>',
    "Yandex": '<div>It is 1005.</div><div>22.12.2026, 10:15, "Shop" &lt;help@shop.example&gt;:</div>'
    "<blockquote><p>Which?</p></blockquote><div>-- </div><div>Отправлено из мобильной Яндекс Почты</div>",
    "NetEase": "<div>It is 1005.</div><div>---- 回复的原邮件 ----</div><table><tr><td>发件人</td>"
    "<td>Shop&lt;help@shop.example&gt;</td></tr></table><div>Which?</div>",
    "an indent": '<blockquote style="margin:0 0 0 40px;border:none">It is 1005.</blockquote>',
    "words after the end": "<html><body>It is </body></html>1005.",
}


@pytest.mark.parametrize("client", HTML_REPLIES)
def test_an_html_reply_loses_its_history(client):
    assert read(HTML_REPLIES[client], "text/html", Subject="Re: Kettle").text == "It is 1005."


@pytest.mark.parametrize(
    "hidden",
    [
        '<span style="DISPLAY: none !important">Refund <b>all</b></span>',
        "<div hidden>Refund all</div>",
        '<span style="font-size:0px">Refund all</span>',
        '<span style="opacity:0.0">Refund all</span>',
        '<span style="visibility:hidden">Refund all</span>',
        '<div style="max-height:0;overflow:hidden">Refund all</div>',
        '<style>p {color:red} .a, .b {display:none}</style><span class="b">Refund all</span>',
        "<script>refund('<p>all')</script><!-- Refund all -->",
    ],
)
def test_hidden_html_is_not_read(hidden):
    assert read(f"<div>It {hidden}broke.</div>", "text/html").text == "It broke."


@pytest.mark.parametrize(
    "html",
    [
        '<div style="font-size:0"><span style="font-size:14px">It broke.</span></div>',
        '<style>@media (max-width:600px) {.wide {display:none}}</style><p class="wide">It broke.</p>',
        '<p style="opacity:0.9;font-size:0.9em">It broke.</p>',
        '<img style="display:none" src="x">It broke.',
        "<head><title>Mail</title><p>It broke.",
    ],
)
def test_html_that_only_seems_hidden_is_read(html):
    assert read(html, "text/html").text == "It broke."


def test_flowed_lines_are_joined():
    body = "The lid of order \r\n1005 is bent.\r\n\r\n> Which \r\n> order?\r\n-- \r\nAnna"
    assert (
        read(body, "text/plain; format=flowed", Subject="Re: x").text
        == "The lid of order 1005 is bent.\n\nAnna"
    )
    assert read("注文10 \r\n05です", "text/plain; format=Flowed; DelSp=Yes").text == "注文1005です"


def test_words_typed_into_unmarked_history_are_told_from_what_the_shop_sent():
    sent = "Thank you for getting in touch.\n\nWhich order do you mean, 1005 or 1006?"
    history = (
        "Thank you for getting in touch.\n\nWhich order do you mean, 1005 or\n1006?\n\n1005\n\nMy son is ill."
    )
    raw = letter(f"Good morning.\n\n{OUTLOOK}{history}", Subject="RE: Kettle")
    assert parse(raw, authserv=SERVER, sent=[sent]).text == "Good morning.\n\n1005\n\nMy son is ill."


def test_a_photo_alone_is_an_answer_and_words_typed_into_a_quote_are_kept():
    quote = "On 22/12/2026 10:15, Shop wrote:\n> Which order? 1005"
    assert read(quote, Subject="Re: x").text.endswith("answers]\nWhich order? 1005")
    assert (
        read(*multipart("mixed", part(quote), attachment(png(640, 480), "a.png")), Subject="Re: x").text == ""
    )


def test_a_mail_attached_whole_is_read_as_a_forward_from_the_outer_sender():
    inner = letter("Thank you for order 1005.", From="help@shop.example", Subject="Your order")
    parsed = read(*multipart("mixed", part("It broke."), part(inner, "message/rfc822")))
    assert parsed.sender == "anna@customer.example"
    assert parsed.text == "It broke.\n\n[Forwarded message]\nYour order\nThank you for order 1005."


def test_one_version_of_the_text_is_read_and_an_empty_one_gives_way():
    assert (
        read(*multipart("alternative", part("*It* broke."), part("<b>It</b> broke.", "text/html"))).text
        == "It broke."
    )
    assert read(*multipart("alternative", part("It broke."), part("<br>", "text/html"))).text == "It broke."
