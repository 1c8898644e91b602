from decimal import Decimal

import pytest

from makegood.domain.errors import InvalidInput
from makegood.domain.jobs import fingerprint, read_request
from makegood.importers.json_rows import read_json
from support.orders import goodwill, missing


@pytest.mark.parametrize(
    ("job", "told"),
    [
        ([], "must be an object"),
        ({"order_id": "A", "reason": "late"}, "id: required"),
        ({"id": "j", "order_id": "A"}, "give a reason"),
        ({"id": "j", "order_id": "A", "message": "  "}, "give a reason"),
        ({"id": "j", "message": "Late"}, "order_id: give"),
        ({"id": "j", "customer_id": "c", "reason": "late"}, "order_id: required"),
        (missing(amount="5", currency="USD"), "only a goodwill"),
        (missing(items=[{"id": "a", "quantity": 0}]), r"items\[0\].quantity"),
        (missing(items=[{"id": "a", "quantity": True}]), r"items\[0\].quantity"),
        (missing(items=[{"id": "a", "quantity": 1.5}]), r"items\[0\].quantity"),
        (missing(job_id="a\nb"), "id: must have no control"),
        (missing(locale="Thai"), "locale: not a known"),
        (missing(ticket_url="javascript:alert(1)"), "ticket_url"),
        (missing(webhook_url="http://x"), "webhook_url: unknown field"),
        (missing(message="\ud800"), "message"),
        (missing(message="x" * 20_001), "message"),
        (missing(cost_cap_usd="-1"), "cost_cap_usd"),
        (missing(metadata={"at": object()}), "metadata"),
        (missing(metadata={"n": Decimal("0.12345678901234567890123")}), "as a string"),
        (goodwill("j", "A", "0"), "above zero"),
        (goodwill("j", "A", "5", None), "currency"),
        (goodwill("j", "A", "5", "DOLLARS"), "ISO 4217"),
        (goodwill("j", "A", "5.5", "JPY"), "0 decimals"),
        (goodwill("j", "A", 0.1 + 0.2), "2 decimals"),
        *[
            (goodwill("j", "A", bad), "amount")
            for bad in ("6,95", "1_000", "1e3", "NaN", "๕", True, Decimal("1e999999"))
        ],
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_job_is_refused_with_its_field(job, told):
    with pytest.raises(InvalidInput, match=told):
        read_request(job)


def test_an_error_never_quotes_the_customer():
    with pytest.raises(InvalidInput) as error:
        read_request({"id": "j", "order_id": "A", "message": "private " * 9000})
    assert "private" not in str(error.value)


def test_the_same_content_spelled_otherwise_is_the_same_job():
    spellings = [
        goodwill("j", "7", "60"),
        goodwill("j", 7, Decimal("60.00"), "usd") | {"locale": None, "items": None},
    ]

    assert len({fingerprint(read_request(job)) for job in spellings}) == 1
    assert fingerprint(read_request(goodwill("j", "7", "6"))) != fingerprint(read_request(spellings[0]))


@pytest.mark.parametrize(
    "data",
    [
        b'{"n": 145.05}\n{"n": 2}',
        b'\xef\xbb\xbf{"n": 145.05}\r\n\r\n{"n": 2}\r\n',
        b'[{"n": 145.05},\n {"n": 2}]',
        b'{\n "n": 145.05\n}\n{\n "n": 2\n}\n',
        '{"n": 145.05}\n{"n": 2}'.encode("utf-16"),
    ],
)
def test_json_is_read_however_it_was_saved_and_never_as_floats(data):
    assert [row.value for row in read_json(data)] == [{"n": Decimal("145.05")}, {"n": 2}]


@pytest.mark.parametrize(
    ("data", "told"),
    [
        (b'{"a": 1}\n{"a": }', "line 2, column 7"),
        (b'{"a": 1\n{"a": 2}', "starts on line 1"),
        (b'{}\n{"amount": 1, "amount": 100}', "line 2: the field 'amount' is given twice"),
        (b'{"amount": NaN}', "NaN"),
        (b"[" * 100_000, "nested too deeply"),
        ('{}\n{"a": "é"}'.encode("cp1252"), "line 2 is not UTF-8"),
    ],
    ids=range(6),
)
def test_broken_json_is_refused_with_its_place(data, told):
    with pytest.raises(InvalidInput, match=told):
        read_json(data)
