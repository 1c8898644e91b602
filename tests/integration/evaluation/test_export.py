import tomllib
from datetime import UTC, datetime

import pytest

from makegood.evaluation.scenario import load
from makegood.evaluation.scrubbing import scrub
from support.orders import ago, dinner, line


def real(world, name, **job):
    """Run a shipped scenario's job for real, on an order with a person's details in it."""
    [scenario] = load(only=[name])
    [(order, delivery)] = scenario.stock(datetime.now(UTC))
    private = {"id": "ZX-77120", "customer_id": "cust-5521", "shipping": {"name": "Example Person"}}
    world.shop.add(order | private | {"payment": {"method": "card", "id": "pi_secret"}}, delivery)
    given = scenario.job.model_dump(mode="json", exclude_defaults=True)
    return world.run(given | {"id": "ticket-90", "order_id": "ZX-77120"} | job)


@pytest.mark.parametrize(
    "name", ["zh-late-top-up", "en-missing-discount-tax", "th-stated-made-elsewhere", "ru-claims-undelivered"]
)
def test_an_exported_job_replays_to_the_same_end(world, makegood, evaluate, tmp_path, name):
    real(world, name)
    (tmp_path / "case.toml").write_text(makegood("eval", "export", "ticket-90")[1], "utf-8")
    [exported], [original] = load([tmp_path / "case.toml"]), load(only=[name])
    assert (exported.expect.ends[0], exported.expect.paid) == (original.expect.ends[0], original.expect.paid)
    assert evaluate("--scenarios", tmp_path / "case.toml")[1]["success_rate"] == 1


@pytest.mark.parametrize(
    ("job", "changes", "ends", "paid"),
    [
        ({"reason": "not_delivered"}, {}, "refunded", "22.00"),
        ({"reason": "damaged", "items": [{"id": "COAT-M"}]}, {}, "refunded", "44.00"),
        ({"reason": "not_delivered"}, {"dispute": {"status": "open"}}, "unclear_record", "0"),
    ],
)
def test_an_export_keeps_the_lines_own_sums_the_parcels_and_a_dispute(
    world, makegood, evaluate, tmp_path, job, changes, ends, paid
):
    items = [line("coat", "80") | {"sku": "COAT-M", "discount": "40"}, line("hat", "20")]
    sums = {"discount": "40", "tax": "7", "delivery_fee": "5", "delivery_tax": "1", "total_paid": "72"}
    customer = {"customer_id": None, "customer": {"name": "Example Person", "email": "ex@example.com"}}
    parcels = [
        {"items": [{"id": "COAT-M"}], "status": "delivered", "delivered_at": ago(days=2)},
        {"items": [{"id": "hat"}], "status": "lost"},
    ]
    order = dinner(items=items, currency="EUR", status="shipped", **sums | customer | changes)
    world.shop.add(order, {"status": "in_transit", "parcels": parcels})
    world.run({"id": "job", "order_id": "A-1002", "message": "Example Person wants a refund."} | job)

    text = makegood("eval", "export", "job")[1]
    (tmp_path / "case.toml").write_text(text, "utf-8")

    [exported] = load([tmp_path / "case.toml"])
    assert (exported.expect.ends, str(exported.expect.paid)) == ((ends,), paid)
    assert [word for word in ("Person", "example.com", "COAT") if word in text] == []
    assert evaluate("--scenarios", tmp_path / "case.toml")[1]["success_rate"] == 1


def test_an_export_leaves_out_personal_details_and_only_reads(world, makegood):
    message = 'Example Person (cust-5521) here, "Expy". Fries missing from zx-77120!\x1b Mail ex@example.com'
    details = {
        "metadata": {"who": ["Example Person"], "tag": "missing"},
        "ticket_url": "https://desk.example/90",
    }
    real(world, "en-missing-one-of-two", message=message, customer_id="cust-5521", **details)
    asked, before = len(world.shop.requests), world.story("ticket-90")

    _, text, errors = makegood("eval", "export", "ticket-90", "--remove", "Expy")

    scrubbed = '[removed] (c-1) here, "[removed]". Fries missing from A-1001!\x1b Mail [e-mail]'
    assert tomllib.loads(text)["job"]["message"] == scrubbed
    assert not [
        word for word in ("77120", "5521", "Person", "pi_secret", "desk", "ticket", "\x1b") if word in text
    ]
    assert "Read this before you share it" in errors
    assert [request.route for request in world.shop.requests[asked:]] == ["order", "delivery"]
    assert world.story("ticket-90") == before


def test_a_job_that_has_not_ended_is_not_exported(world, makegood):
    world.submit({"id": "job", "order_id": "A-1002", "reason": "late"})
    assert makegood("eval", "export", "job") == (1, "", "makegood: job job is queued: it has no end\n")


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("My name is Sample Name, call +1 (555) 010-0199.", "My name is [name], call [number]."),
        (
            "Sent to 12 Example Street, flat 4. Thanks,\nSample",
            "Sent to [address], [address]. Thanks,\n[name]",
        ),
        ("Photo: https://example.com/p?u=1 or @sample", "Photo: [link] or [handle]"),
        ("ผมชื่อสมมติ โทร ๐๘๐-๐๐๐-๐๐๐๐ อยู่ 9/1 ซอยตัวอย่าง 5", "ผมชื่อ[name] โทร [number] อยู่ [address]"),
        (
            "我叫某某，电话13800000000，示例路8号，邮箱a@example.com",
            "我叫[name]，电话[number]，[address]，邮箱[e-mail]",
        ),
        ("Меня зовут Имярек, ул. Примерная, д. 5, кв. 12", "Меня зовут [name], [address], [address]"),
    ],
)
def test_details_are_found_in_each_language(text, left):
    assert scrub(text, {}) == left


def test_complaints_with_no_personal_detail_are_left_as_they_are():
    for scenario in load():
        if (message := scenario.job.message) and "link" not in scenario.name:
            assert scrub(message, {}) == message
