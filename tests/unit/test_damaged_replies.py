"""Whatever a shop answers, a job either refuses the reply, or can decide on it and store the result."""

import json
import random
from decimal import Decimal

import pytest

from makegood.domain.errors import InvalidInput
from makegood.gateways.errors import ServiceError, Upstream
from makegood.gateways.http import Reply
from makegood.importers.json_rows import read_json
from support.cases import said
from support.mutations import VALUES, damaged, paths
from support.shop_replies import SOUND, decisions_on

HUGE = Decimal("-1e999999999")


def first_decision(kind, path, value):
    decisions = decisions_on(kind, damaged(SOUND[kind], path, value))
    return said(decisions[0]) if decisions else "refused"


@pytest.mark.parametrize("kind", SOUND)
def test_a_seeded_sample_of_damaged_replies_is_refused_or_decided_on(kind):
    cases = [(path, value) for path in paths(SOUND[kind]) for value in VALUES]
    endings = {first_decision(kind, *case).split()[0] for case in random.Random(1).sample(cases, 50)}

    assert {"refused", "pay"} <= endings


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        (("order", "items", 0, "name"), "Mug \ud83d", "pay 45.00"),
        (("order", "refunds", 0, "reference"), "\ud83d", "pay 45.00"),
        (("order", "refunds", 0, "status"), "\ud83d", "unclear_record 45.00"),
        (("order", "dispute", "status"), "\ud83d", "unclear_record 45.00"),
        (("order", "items", 0, "returned"), HUGE, "pay 45.00"),
        (("order", "items", 0, "tax"), HUGE, "unclear_record"),
        (("order", "tax"), Decimal("0e999999999"), "pay 45.00"),
        (("order", "refunds", 0, "amount"), "99999999999.999", "refused"),
    ],
    ids=ascii,
)
def test_what_fuzzing_found_in_a_reply_of_the_routes(path, value, expected):
    assert first_decision("routes", path, value) == expected


def test_a_number_that_would_take_hours_to_spell_out_is_refused_as_it_is_read():
    text = json.dumps({"quantity": 0}).replace("0", "1e999999999").encode()

    with pytest.raises(ServiceError, match="reply unreadable"):
        Reply(Upstream.SHOP, 200, {}, text).json()
    with pytest.raises(InvalidInput, match="a number is too large"):
        read_json(text)
