import random

import pytest

from makegood.domain.errors import InvalidInput

SAMPLES = [
    b'Order ID,Reason,SKU,Qty,Pcs,Amount\nA-1,damaged,BOOT 42,2,2,\nA-2,goodwill,,,,"US $1,234.50"\n',
    b"Name;Financial Status;Lineitem quantity;Lineitem sku;Id\n#1;paid;2;mug;7001\n#1;;1;hat;\n",
    b'order-id\torder-item-id\tpurchase-date\tsku\n111-1\t1\t2026\t"mug\n',
    b'{"id": "a", "order_id": "A", "cost_cap_usd": 0.5, "metadata": {"a": [1]}}\n' * 2,
]
NOISE = [*(bytes([one]) for one in b'"\0\r\n,;\t\xff=[{'), b"", "\ufeff٣²".encode(), b"9" * 5000, b"1e999999"]


@pytest.mark.parametrize("sample", SAMPLES, ids=range(4))
def test_a_damaged_file_gives_jobs_or_problems_and_never_crashes(read, sample):
    chance, endings = random.Random(1), set()
    for _ in range(100):
        content = bytearray(sample)
        for _ in range(chance.randint(1, 3)):
            place = chance.randrange(len(content))
            content[place : place + chance.choice([0, 1, 5])] = chance.choice(NOISE)
        try:
            endings |= {"job" if row.request else "problem" for row in read(bytes(content), reason="damaged")}
        except InvalidInput:
            endings.add("problem")

    assert endings == {"job", "problem"}


@pytest.mark.parametrize(
    ("start", "part", "times", "told"),
    [
        (b"Order,Reason\nA-1", b",", 20_000, "row 2 has over 16,384 cells"),
        (b"Order,Reason\n", b"a", 5 << 20, "row 2 has .* 4 MB"),
        (b"Order,Reason\n", b"\xe9", 5 << 20, "a row has .* 4 MB"),
        (b"Order", b",colour", 1001, "over 1000 columns"),
        (b'{"id": "', b"a", 33 << 20, "line 1: .* over 32 MB"),
        (b"[", b"{},", 2_000_000, "3,000,000 values"),
    ],
    ids=range(6),
)
def test_a_row_past_the_limits_is_refused(read, start, part, times, told):
    with pytest.raises(InvalidInput, match=told):
        read(start + part * times)
