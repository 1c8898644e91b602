import pytest

from makegood.domain.errors import ConfigError, InvalidInput
from makegood.settings.config import Config

THAI = "อาหารมาช้ามาก ขอเงินคืนด้วยค่ะ"


def table(message):
    return f"Order,Message\r\nA-1,{message}\r\n"


@pytest.mark.parametrize(
    ("codec", "message"),
    [
        *[
            (codec, THAI)
            for codec in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp874")
        ],
        ("cp1252", "Le café était froid – déçu"),
        ("cp1252", "Größe falsch"),
        ("cp1251", "Заказ не привезли"),
        ("gbk", "订单迟到了，请退款"),
    ],
)
def test_the_encoding_is_told_from_the_text(jobs, codec, message):
    assert jobs(table(message).encode(codec))[0].message == message


@pytest.mark.parametrize(
    ("codec", "cell", "currency"),
    [
        ("cp1252", "5 €", "EUR"),
        ("cp1252", "£5", "GBP"),
        ("cp874", "฿5", "THB"),
        ("cp874", "5 บาท", "THB"),
        ("cp1251", "5 руб.", "RUB"),
    ],
)
def test_a_currency_sign_alone_is_enough_to_go_by(jobs, codec, cell, currency):
    assert jobs(f"Order,Amount\nA-1,{cell}\n".encode(codec), reason="goodwill")[0].currency == currency


def test_an_unclear_encoding_stops_the_import_only_if_a_job_depends_on_it(read, jobs):
    with pytest.raises(InvalidInput, match=r'row 2, column "Message": .*--encoding'):
        read(table("да").encode("cp1251") + b"A-2,\xb1\xb3\r\n")
    assert jobs(table("да").encode("cp1251"), encoding="windows-1251")[0].message == "да"

    file = read(b"Order,Agent\nA-1,\xb1\xb3\n", reason="late")
    assert ("unclear" in file.notes[0], [row.request.order_id for row in file]) == (True, ["A-1"])


@pytest.mark.parametrize(
    ("content", "encoding", "told"),
    [
        (table("café").encode() + b"A-2,caf\xe9\n", None, "line 3 is not UTF-8, though other lines are"),
        (table("café").encode("cp1252"), "utf-8", "line 2 is not UTF-8"),
        (table("café").encode("utf-8-sig"), "cp1252", "marked as UTF-8"),
        (table("café").encode("utf-16")[:-1], None, "is not UTF-16"),
        (table("Zamówienie nie dotarło").encode("cp1250"), None, "encoding is unclear"),
        (table("美洲").encode("gbk"), None, "encoding is unclear"),
        (table("café").encode(), "hex", "--encoding: 'hex' is not known"),
        ('{"id": "café"}'.encode("cp1252"), None, "line 1 is not UTF-8.*--encoding"),
    ],
    ids=range(8),
)
def test_a_file_that_does_not_fit_its_encoding_is_refused(read, content, encoding, told):
    with pytest.raises(InvalidInput, match=told):
        read(content, encoding=encoding)


def test_a_config_file_may_be_utf16_with_no_mark(tmp_path):
    (tmp_path / "policy.toml").write_bytes("claim_window_days = 14\r\n".encode("utf-16-le"))

    assert Config(tmp_path).policy.claim_window_days == 14


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ('name =\xa0"a"', "no-break space"),
        ("name = “a”", "straight quotes"),
        ("approval_above.EUR = 6,95", "no comma"),
    ],
)
def test_a_slip_in_a_config_file_is_named(tmp_path, line, told):
    (tmp_path / "policy.toml").write_bytes(f"# Ours\n{line}\n".encode())

    with pytest.raises(ConfigError, match=f"line 2.*{told}"):
        _ = Config(tmp_path).policy
