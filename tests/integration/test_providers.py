"""The provider in docs/connectors.md, run as it is printed. A second sample shop plays Acme."""

import re
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from makegood.domain.errors import ConfigError
from makegood.gateways import plugins
from makegood.gateways.errors import ServiceError
from makegood.gateways.shops.connected import ConnectedShop
from makegood.job.endings import End
from makegood.sandbox.faults import Garbage, Hold, LoseReply, Status
from makegood.sandbox.process import wait_until
from makegood.sandbox.shop import SampleShop
from makegood.settings.environment import ShopAccess
from support.orders import dinner, missing

MANUAL = (Path(__file__).parents[2] / "docs/connectors.md").read_text("utf-8")
[EXAMPLE] = [
    block for block in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL) if "class Acme" in block
]
MISTAKES = """
class Empty: ...
class Ageless(Acme):
    key_lifetime_seconds = None
class Demanding(Acme):
    def __init__(self, token): ...
class Leaky(Acme):
    def __init__(self):
        raise ValueError("the token hunter2 is wrong")
class Forgetful(Acme):
    def refunds(self, order): ...
class Lazy(Acme):
    def refunds(self, order):
        yield from super().refunds(order)
"""


@pytest.fixture
def acme(world, tmp_path, monkeypatch):
    (tmp_path / "acme_refunds.py").write_text(EXAMPLE + MISTAKES)
    monkeypatch.syspath_prepend(tmp_path)
    world.configure(writer="template", provider="acme_refunds:Acme")
    world.shop.add(dinner(payment={"method": "card", "id": "pay-7"}))
    with SampleShop([dinner("pay-7")]) as acme:
        monkeypatch.setenv("ACME_URL", acme.url)
        yield acme
    sys.modules.pop("acme_refunds", None)


def test_a_provider_of_ones_own_pays_once_in_place_of_the_shop(world, acme):
    acme.fail("refund", LoseReply())
    job = world.run(missing())
    assert (job.outcome, job.refund.id) == ("refunded", acme.paid[0]["id"])

    world.wipe()
    assert world.run(missing("another ticket")).outcome == "already_refunded"
    assert ([paid["amount"] for paid in acme.paid], world.sends()) == (["120.00"], [])


def test_refused_reaches_a_reviewer_with_its_explanation(world, acme):
    acme.fail("refund", Status(400, body={"error": "the card is closed"}))

    entry = world.run(missing()).escalation
    assert (entry.reason, entry.money_moved) == ("refund_failed", "no")
    assert "the card is closed" in entry.detail


def test_unavailable_holds_the_job_and_uses_no_retry(world, acme):
    world.configure(max_retries=0)
    acme.fail("refund", Status(429))
    world.submit(missing())

    assert (world.once().end, world.drive().outcome) == (End.WAITING, "refunded")


def test_any_other_exception_means_that_it_may_have_paid(world, acme):
    world.configure(max_retries=0)
    acme.fail("refund", Garbage())

    entry = world.run(missing()).escalation
    assert (entry.money_moved, "raised JSONDecodeError: at " in entry.detail) == ("unknown", True)


def test_a_refund_that_hangs_may_have_paid_and_is_found_later(world, acme):
    world.configure(max_retries=0, plugin_timeout_seconds=1)
    acme.fail("refund", Hold(after=True))

    entry = world.run(missing()).escalation
    assert (entry.money_moved, entry.detail.endswith("timed out")) == ("unknown", True)
    world.review().retry()
    assert (world.drive().outcome, len(acme.paid)) == ("refunded", 1)


def test_a_generator_that_hangs_is_given_up_too(world, acme):
    world.configure(max_retries=0, plugin_timeout_seconds=0.2, provider="acme_refunds:Lazy")
    acme.fail("order", Hold())

    assert world.run(missing()).escalation.detail.endswith("timed out")


def test_a_connector_that_hangs_is_given_up_and_cannot_pile_up_threads(monkeypatch):
    awake = threading.Event()

    def connector(**_):
        calls = dict.fromkeys(("order", "orders", "refund", "check"), awake.wait)
        return SimpleNamespace(key_lifetime_seconds=0, keeps_references=None, **calls)

    monkeypatch.setitem(sys.modules, "stuck", SimpleNamespace(Shop=connector))
    monkeypatch.setattr(plugins, "_MOST_ABANDONED_CALLS", 2)
    limits = {"shop_timeout_seconds": 0.05, "plugin_timeout_seconds": 0.05}
    shop = ConnectedShop(ShopAccess(shop="stuck:Shop", shop_url="http://127.0.0.1:1", **limits))

    def check():
        try:
            return shop.check()
        except ServiceError as error:
            return error.cause, error.unknown

    assert [check() for _ in range(3)] == [("timed out", True)] * 2 + [
        ("has too many calls that hang", False)
    ]
    awake.set()
    wait_until(lambda: check() == "True", what="the connector to be called again")


def test_returning_nothing_is_not_read_as_no_refunds(world, acme):
    world.configure(max_retries=0, provider="acme_refunds:Forgetful")

    assert (world.run(missing()).status, acme.paid) == ("escalated", [])


def test_a_provider_that_cannot_be_used_stops_start_up_and_says_why(world, acme, monkeypatch):
    monkeypatch.setitem(sys.modules, "makegood.gateways.payments.stripe", None)
    for name, said in {
        "acme": "must be shop, stripe, or your own",
        "stripe": r"pip install '\.\[stripe\]'",
        "acme_refund:Acme": "No module named 'acme_refund'; check the name",
        "acme_refunds:Acne": "no attribute 'Acne'",
        "acme_refunds:Empty": r"needs refunds\(\)",
        "acme_refunds:Ageless": "key_lifetime_seconds above zero",
        "acme_refunds:Demanding": "takes no arguments",
        "acme_refunds:Leaky": r"raised ValueError at \S+acme_refunds.py:\d+$",
    }.items():
        world.configure(provider=name)
        with pytest.raises(ConfigError, match=said):
            world.new_runtime()
