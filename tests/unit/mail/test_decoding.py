import base64
from datetime import UTC, datetime

import pytest

from makegood.gateways.channels.mail.parsing import Photo, photo
from support.letters import attachment, letter, multipart, part, png, read

RUSSIAN = "Чайник пришёл разбитым, заказ 1005."
GERMAN = "Der Wasserkocher für 20 € ist beschädigt."


@pytest.mark.parametrize(
    ("text", "codec", "label"),
    [
        (RUSSIAN, "koi8-r", "KOI8-R"),
        (RUSSIAN, "koi8-r", None),
        (RUSSIAN, "cp1251", "iso-8859-1"),
        (RUSSIAN, "cp1251", "utf-8"),
        (RUSSIAN, "utf-8", "windows-1251"),
        (RUSSIAN, "utf-16", "utf-16"),
        (GERMAN, "cp1252", "iso-8859-1"),
        (GERMAN, "cp1252", "us-ascii"),
        (GERMAN, "cp1252", "utf-8"),
        (GERMAN, "utf-8", "iso-8859-1"),
        (GERMAN, "utf-8", "punycode"),
        ("水壶坏了，我叫王喆。", "gbk", "gb2312"),
        ("一", "gbk", "gb2312"),
        ("我的水壶到货时已经坏了，订单1005。", "gbk", None),
        ("我的水壺到貨時已經壞了。", "big5", "big5"),
        ("ケトルが壊れて届きました。", "iso-2022-jp", "ISO-2022-JP"),
        ("ケトルが壊れて届きました。", "iso-2022-jp", None),
        ("①ケトルが壊れて届きました。", "cp932", "Shift_JIS"),
        ("กาต้มน้ำแตก…", "cp874", "windows-874"),
        ("กาต้มน้ำแตกตอนมาถึง", "cp874", "unknown-8bit"),
        ("وصلت الغلاية مكسورة", "cp1256", "windows-1256"),
    ],
)
def test_text_and_raw_subjects_are_read_whatever_their_label(text, codec, label):
    subject = text.encode("utf-8" if codec == "utf-16" else codec)
    parsed = read(text.encode(codec), f"text/plain; charset={label}" if label else None, Subject=subject)
    assert (parsed.text, parsed.subject, parsed.fault) == (text, text, None)


def test_japanese_from_windows_keeps_its_circled_digits_and_narrow_kana():
    assert read(b"\x1b$B-!\x1b(I1\x1b(B1005", "text/plain; charset=iso-2022-jp").text == "①ｱ1005"


def test_one_bad_byte_does_not_spoil_utf8():
    assert read(RUSSIAN.encode() + b"\xff").text == RUSSIAN + "\ufffd"


def test_transfer_encodings_are_undone():
    assert read("besch=C3=A4=\r\ndigt", Content_Transfer_Encoding="Quoted-Printable ").text == "beschädigt"
    assert (
        read(base64.b64encode(b"It broke.!").rstrip(b"="), Content_Transfer_Encoding="BASE64").text
        == "It broke.!"
    )


@pytest.mark.parametrize(
    ("written", "subject"),
    [
        ("Re: =?utf-8?Q?R=C3?=\r\n =?UTF-8?Q?=BCckgabe?= 1005", "Re: Rückgabe 1005"),
        ("=?gb2312?B?zfWGtA==?=", "王喆"),
        ("=?utf-8?B?w6Q?=", "ä"),
        ("=?utf-8?Q?a=0D=0ABcc:_b=00=1B=E2=80=AE?=", "a Bcc: b"),
        ("=?utf-8?B?A?= 1005", "=?utf-8?B?A?= 1005"),
    ],
)
def test_encoded_words_become_one_clean_line(written, subject):
    assert read(Subject=written).subject == subject


def test_ids_and_the_date_are_read():
    parsed = read(
        Message_ID="\r\n <C@x> (added)",
        References="<a@x>,<b@x>\r\n\t<a@x> <bad\x00@x> <c@x>",
        In_Reply_To="<b@x> from Shop",
        Date="Tue, 22 Dec 2026 10:15:00 +0100 (CET)",
    )
    assert (parsed.message_id, parsed.references) == ("<C@x>", ("<a@x>", "<c@x>", "<b@x>"))
    assert parsed.date == datetime(2026, 12, 22, 9, 15, tzinfo=UTC)
    odd = read(Message_ID="bare@x", Date="31 Feb 99999 25:00")
    assert (odd.message_id, odd.date, odd.fault) == ("<bare@x>", None, None)


@pytest.mark.parametrize(
    ("data", "media_type"),
    [
        (png(640, 480), "image/png"),
        (b"\xff\xd8\xff\xe0\x00\x10JFIF\x00", "image/jpeg"),
        (b"GIF89a\x80\x02\xe0\x01\x00\x00\x00", "image/gif"),
        (b"RIFF\x0a\x00\x00\x00WEBPVP8 ", "image/webp"),
        (b"\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic", "image/heic"),
    ],
)
def test_a_photo_is_known_by_its_content(data, media_type):
    svg = attachment(b"<svg onload='x()'/>", "lid.png", "image/png")
    mail = multipart("mixed", part("See."), svg, attachment(data, "../lid.bin"))
    assert read(*mail).photos == (Photo("lid.bin", media_type, len(data)),)
    assert read(*mail).other_attachments == ("lid.png",)
    assert [photo(letter(*mail), it) for it in (-1, 0, 1)] == [None, (data, media_type), None]


def test_logos_pixels_and_quoted_images_are_no_photos():
    sizes = {"lid": (640, 480), "logo": (180, 180), "banner": (900, 220), "pixel": (1, 1), "old": (640, 480)}
    html = '<img src="cid:lid"><img src="cid:logo"><blockquote><img src="cid:old"></blockquote>'
    images = [attachment(png(*size), name, Content_ID=f"<{name}>") for name, size in sizes.items()]
    parsed = read(*multipart("related", part(html, "text/html"), *images))
    assert ([it.name for it in parsed.photos], parsed.other_attachments) == (["lid"], ())


def test_a_photo_pasted_into_the_html_is_found():
    data = png(640, 480)
    html = f'See <img src="data:image/png;base64,{base64.b64encode(data).decode()}">'
    assert photo(letter(html, "text/html"), 0) == (data, "image/png")


def test_text_on_both_sides_of_a_photo_is_read():
    name = "inline; filename*=utf-8''T%C3%BCr.png"
    parsed = read(
        *multipart(
            "mixed", part("See:"), attachment(png(640, 480), "", Content_Disposition=name), part("It cut me.")
        )
    )
    assert (parsed.text, parsed.photos[0].name) == ("See:\nIt cut me.", "Tür.png")
