import re
import socket
from decimal import Decimal
from pathlib import Path

import httpx2
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from makegood.sandbox.faults import Status
from makegood.store.fleet.gates import Pause
from makegood.store.fleet.workers import Limits
from support.orders import dinner, missing
from support.web import KEYS, serving

TOKEN = "token-of-the-scraper"
RULES = Path(__file__).parents[2] / "examples" / "alerts.yml"


@pytest.fixture
def troubled(world):
    """A deployment in which every figure has something to say."""
    limits = Limits(cost_cap_usd=1, daily_budget_usd=20, daily_payout_limit={"THB": 1000}, dry_run=True)
    world.runtime.fleet.report_in("host:1", 2, limits, webhooks=True, lease_seconds=60)
    world.run(missing("ticket-1"))
    world.run(missing("ticket-2", "nowhere"))
    world.shop.add(dinner("B-1"))
    world.shop.fail("order", Status(401))
    world.submit(missing("ticket-3", "B-1"))
    world.once("ticket-3")
    world.service.gates.pause(Pause.PAYOUTS, "payouts are paused by operator")
    return world


def scrape(url, token=TOKEN):
    return httpx2.get(f"{url}/metrics", headers={"Authorization": f"Bearer {token}"} if token else {})


def samples(response):
    families = text_string_to_metric_families(response.text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_status_shows_every_figure_with_pauses_and_breakers_apart(troubled, makegood):
    with troubled.service.connection.commands() as redis:
        yesterday = str(redis.time()[0] // 86400 - 1)
        redis.hset(troubled.service.connection.key("payouts", yesterday), "THB", 24000)

    out = makegood("status")[1]
    for expected in (
        r"Dry run +workers pay nothing",
        r"Jobs +0 queued, 0 running, 1 waiting, 1 escalated, 1 done",
        r"Escalations +1, the oldest for \d+ s",
        r"Workers +host:1, jobs in hand: 2",
        r"Paused +payouts are paused by operator, for \d+ s; 0 waiting",
        r"Breakers +shop-orders: .*; 1 waiting; until .* UTC, .*\nWebhooks",
        r"Webhooks +2 pending, 0 given up",
        r"Paid today +120.00 of 1000 THB",
        r"Model today +0\.\d+ of 20 USD",
        r"Paid, THB +(· ){12}█ ▄ +240.00 +360.00",
    ):
        assert re.search(expected, out), out


def test_status_of_a_new_deployment_says_that_no_worker_runs(makegood):
    out = makegood("status")[1]

    assert ("none; start one" in out, "Dry run" in out, "By UTC day" in out) == (True, False, False)


def test_metrics_give_the_same_figures_and_name_no_job_order_or_customer(troubled):
    with serving(troubled, metrics_token=TOKEN) as url:
        response = scrape(url)

    figures = samples(response)
    began = figures.pop(("makegood_oldest_escalation_timestamp_seconds",))
    assert began == pytest.approx(troubled.get("ticket-2").escalation.at.timestamp(), abs=2)
    assert Decimal(str(figures.pop(("makegood_model_spend_today_usd",)))) == troubled.get("ticket-1").cost_usd
    assert {name: value for name, value in figures.items() if value} == {
        ("makegood_redis_up",): 1,
        ("makegood_redis_writable",): 1,
        ("makegood_jobs", "waiting"): 1,
        ("makegood_jobs", "escalated"): 1,
        ("makegood_jobs", "done"): 1,
        ("makegood_workers",): 1,
        ("makegood_dry_run",): 1,
        ("makegood_webhooks", "pending"): 2,
        ("makegood_paused", "payouts"): 1,
        ("makegood_breaker_tripped", "shop-orders"): 1,
        ("makegood_jobs_held", "shop-orders"): 1,
        ("makegood_payouts_today", "THB"): 120,
        ("makegood_daily_payout_limit", "THB"): 1000,
        ("makegood_model_daily_budget_usd",): 20,
    }
    assert not re.search("ticket|A-1002|B-1|operator", response.text)


def test_every_metric_that_the_alert_rules_name_exists(troubled):
    troubled.service.bookmarks.report()
    with serving(troubled, metrics_token=TOKEN) as url:
        served = {name for name, *_ in samples(scrape(url))}

    [group] = yaml.safe_load(RULES.read_text("utf-8"))["groups"]
    named = {name for rule in group["rules"] for name in re.findall(r"makegood_\w+", rule["expr"])}
    assert (len(named) > 10, named - served) == (True, set())


def test_only_the_metrics_token_opens_the_metrics_and_it_opens_nothing_else(world):
    with serving(world, metrics_token=TOKEN) as url:
        assert [scrape(url, token).status_code for token in (TOKEN, KEYS["shop"], None)] == [200, 401, 401]
        assert httpx2.get(f"{url}/v1/jobs", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 401


def test_with_no_token_set_nobody_gets_the_metrics(world):
    with serving(world) as url:
        assert [scrape(url, token).status_code for token in ("None", None)] == [401, 401]


def test_redis_being_down_is_a_figure_and_no_other_is_made_up(world):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        redis_url = f"redis://127.0.0.1:{deaf.getsockname()[1]}"
        with serving(world, metrics_token=TOKEN, redis_url=redis_url) as url:
            assert samples(scrape(url)) == {("makegood_redis_up",): 0}
