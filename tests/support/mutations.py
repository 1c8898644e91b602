"""Damages a JSON document, one value at a time."""

from copy import deepcopy
from decimal import Decimal

ABSENT = object()
# What `json.loads(..., parse_float=Decimal)` can give, at its most awkward.
VALUES = (
    *(
        ABSENT,
        None,
        True,
        False,
        0,
        -1,
        3,
        10**6,
        10**11 - 1,
        10**30,
        [],
        {},
        [None],
        [[]],
        [{}],
        {"id": "x"},
    ),
    *(float("nan"), float("inf")),
    *map(
        Decimal,
        ("0.5", "-0.0", "1e-30", "0e999999", "1e999999", "-1e999999999", "1e-999999", "99999999999.999"),
    ),
    *(
        "",
        " ",
        "x",
        "0",
        "-5",
        "NaN",
        "sNaN",
        "1e999999",
        "1e-999999",
        "\ud800",
        "a\0b",
        "٣",
        "x" * 5000,
        "JPY",
        "KWD",
    ),
    *("0001-01-01", "9999-12-31", "2026-02-30", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00"),
    *("9999-12-31T23:59:59", "0001-01-01T00:00:00", "pending", "failed", "cancelled"),
)


def paths(value, path=()):
    yield path
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for name, member in members:
        yield from paths(member, (*path, name))


def damaged(document, path, value):
    holder = owner = {"": deepcopy(document)}
    *parents, name = "", *path
    for parent in parents:
        owner = owner[parent]
    if value is ABSENT:
        del owner[name]
    else:
        owner[name] = deepcopy(value)
    return holder.get("")
