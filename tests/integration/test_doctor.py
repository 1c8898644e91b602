import json
from itertools import pairwise

import pytest
from redis import Redis
from typer.testing import CliRunner

from makegood.cli.app import app
from makegood.job.preflight import check_models
from makegood.job.worker import Worker
from makegood.operations.doctor.examine import StartUp, examine
from makegood.sandbox.faults import Status
from makegood.sandbox.process import wait_until
from makegood.sandbox.redis import LocalRedis
from makegood.sandbox.server import Response, encode
from makegood.store.fleet.gates import Pause
from support.orders import ago, delivered, dinner, line, missing, single
from support.stripe import KEY, FaultyStripe
from support.world import World


@pytest.fixture(autouse=True)
def _no_variable_of_the_tests_own(monkeypatch):
    monkeypatch.delenv("MAKEGOOD_TEST_DATA", raising=False)


@pytest.fixture
def doctor(world, monkeypatch):
    """Examines the world from this process. Gives each area's faults, or its checks of one `health`."""
    monkeypatch.setattr("makegood.operations.doctor.redis.PING_SECONDS", 0.01)
    monkeypatch.setattr("makegood.settings.config.load_verifier", lambda _: world.service.config.verifier)
    world.shop.add(dinner(placed_at=ago(hours=6)), delivered(0))

    def doctor(order=None, **variables):
        with monkeypatch.context() as patch:
            for name, value in world.env(**variables).items():
                patch.setenv(name, value)
            return Report(examine(order, StartUp(check_models, Worker)))

    return doctor


def command(world, *arguments, **variables):
    return CliRunner().invoke(app, ["doctor", *arguments], env=world.env(**variables))


class Report:
    def __init__(self, checks):
        self.lines = [f"{c.health} {c.area}: {c.detail} -> {c.mend}" for c in checks]

    def has(self, start, *words):
        return any(line.startswith(start) and all(w in line for w in words) for line in self.lines)

    def faults(self, area):
        return [line for line in self.lines if line.startswith((f"warning {area}", f"failure {area}"))]

    def __repr__(self):
        return "\n".join(self.lines)


def test_a_sound_deployment_passes(tmp_path):
    with LocalRedis(tmp_path / "redis") as redis:
        world = World(redis.url, tmp_path)
        try:
            world.shop.add(dinner(placed_at=ago(hours=6)), delivered(0))
            world.worker()
            done = command(world, "--order", "A-1002", "--json")
        finally:
            world.close()

    checks = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.exit_code, [check for check in checks if check["health"] != "ok"]) == (0, [])
    areas = "settings config redis gates workers model prices shop provider order"
    assert {check["area"] for check in checks} == set(areas.split())


def test_one_fault_hides_no_other_and_each_says_how_to_mend_it(world):
    (world.config_dir / "policy.toml").write_text("claim_window_days = -1")
    (world.config_dir / "rubric.toml").write_text("[")
    done = command(
        world,
        MAKEGOOD_REDIS_URL="",
        MAKEGOOD_MAX_ROUNDS="many",
        MAKEGOOD_DRYRUN="1",
        MAKEGOOD_MODEL="claude-none",
        MAKEGOOD_PROVIDER="stripe",
    )

    failures = [pair for pair in pairwise(done.stdout.splitlines()) if pair[0].startswith("failure")]
    named = "REDIS_URL MAX_ROUNDS DRYRUN policy.toml rubric.toml claude-none STRIPE_API_KEY"
    for name, (fault, mend) in zip(named.split(), failures, strict=True):
        assert (name in fault, "→" in mend) == (True, True), name
    assert "Rename it MAKEGOOD_DRY_RUN" in done.stdout
    assert (done.exit_code, done.stderr.splitlines()[-1]) == (1, "Failures: 7. Warnings: 0.")


def test_it_moves_no_money_buys_no_call_and_writes_nothing(world, doctor):
    world.shop.add_refund("A-1002", "30.00")
    world.submit(missing())

    def stored():
        with world.service.connection.commands() as redis:
            keys = redis.keys(world.service.connection.key("*"))
            return {key: redis.execute_command("DUMP", key, NEVER_DECODE=[]) for key in keys}

    before = stored()
    report = doctor("A-1002")
    assert report.has("warning order", "re_1", "possible duplicate")
    assert before
    assert (stored(), world.sends()) == (before, [])
    assert [asked.request["max_tokens"] for asked in world.model.requests] == [1, 1]


def test_no_secret_is_printed_even_if_a_service_quotes_it(world, doctor):
    world.shop.fail("order", Status(500, body="no session for hunter2-token"), times=None)
    redis_url = world.shared["redis_url"].replace("//", "//someone:hunter2-redis@")

    report = doctor(
        "A-1002", MAKEGOOD_SHOP_TOKEN="hunter2-token", MAKEGOOD_REDIS_URL=redis_url, MAKEGOOD_X="hunter2"
    )
    assert report.has("failure shop", "no session for [secret]")
    assert report.has("failure redis", "password")
    assert report.has("warning settings", "MAKEGOOD_X is no setting")
    assert report.has("skipped workers")
    assert "hunter2" not in repr(report)


def test_a_faulty_address_is_not_replaced_by_a_default(world, doctor):
    report = doctor("A-1002", ANTHROPIC_API_KEY="", ANTHROPIC_BASE_URL="nowhere", MAKEGOOD_SHOP_TOKEN="é")

    assert [report.has(f"skipped {area}") for area in ("model", "shop", "order")] == [True] * 3
    assert world.shop.requests == []


def test_a_redis_that_forgets_fails_and_so_does_having_no_worker(world, doctor, tmp_path):
    options = ["--appendonly", "no", "--maxmemory-policy", "allkeys-lru"]
    with LocalRedis(tmp_path / "redis", options=options) as redis:
        report = doctor(MAKEGOOD_REDIS_URL=redis.url, MAKEGOOD_REDIS_REQUIRE_REPLICA="1")

    assert report.has("failure redis", "appendonly yes")
    assert report.has("failure redis", "allkeys-lru", "noeviction")
    assert report.has("failure redis", "a replica is required")
    assert report.has("failure workers", "makegood worker")
    assert doctor(MAKEGOOD_REDIS_URL=redis.url).has("failure redis", "does not answer")


def test_a_redis_that_refuses_config_or_info_is_checked_as_far_as_it_lets(doctor, tmp_path):
    with (
        LocalRedis(tmp_path / "redis", options=["--appendfsync", "everysec"]) as local,
        Redis.from_url(local.url) as redis,
    ):
        assert doctor(MAKEGOOD_REDIS_URL=local.url).has("warning redis", "everysec")
        redis.execute_command("ACL", "SETUSER", "default", "-config")
        report = doctor(MAKEGOOD_REDIS_URL=local.url)
        assert report.has("warning redis", "CONFIG is refused")
        assert report.has("ok redis", "never evicts")

        redis.execute_command("ACL", "SETUSER", "default", "-info", "-@scripting", "-publish")
        report = doctor(MAKEGOOD_REDIS_URL=local.url)
    assert report.has("warning redis", "INFO is refused")
    assert report.has("failure redis", "scripts")
    assert report.has("failure workers", "@pubsub")


def test_replicas_are_listed_and_one_is_not_taken_for_the_primary(doctor, tmp_path):
    with (
        LocalRedis(tmp_path / "one", options=["--repl-diskless-sync", "no"]) as primary,
        LocalRedis(tmp_path / "two", options=["--replicaof", "127.0.0.1", str(primary.port)]) as replica,
        Redis.from_url(primary.url) as redis,
    ):
        wait_until(lambda: redis.info().get("slave0", {}).get("state") == "online")

        assert doctor(MAKEGOOD_REDIS_URL=primary.url).has("ok redis", f":{replica.port} is in step")
        assert doctor(MAKEGOOD_REDIS_URL=replica.url).has("failure redis", "it is a replica")


def test_a_pause_and_a_dry_run_are_warnings(world, doctor):
    world.service.gates.pause(Pause.PAYOUTS, "payouts are paused by operator")

    report = doctor(MAKEGOOD_DRY_RUN="1", MAKEGOOD_STRIPE_TIMEOUT_SECONDS="5", MAKEGOOD_REVIEWER="operator")
    assert report.has("warning gates", "paused by operator", "makegood resume")
    assert ["dry run" in fault for fault in report.faults("settings")] == [True]


def test_whatever_else_would_stop_a_worker_from_starting_fails(world, doctor):
    assert doctor(MAKEGOOD_WEBHOOK_URL=world.shop.url).has("failure start-up", "MAKEGOOD_WEBHOOK_SECRET")


def test_the_key_the_prices_and_the_cap_are_checked(world, doctor):
    report = doctor(ANTHROPIC_API_KEY="", MAKEGOOD_JUDGE_MODEL="claude-none")
    assert report.has("failure model", "ANTHROPIC_API_KEY is not set")
    assert report.has("failure prices", "claude-none has no price", "MAKEGOOD_JUDGE_MODEL")

    assert doctor(MAKEGOOD_COST_CAP_USD="0.001").has("failure prices", "too small")
    assert doctor(ANTHROPIC_API_KEY="", MAKEGOOD_WRITER="template").faults("model") == []


@pytest.mark.parametrize(
    ("answer", "start", "said"),
    [
        (Response(401, b"{}"), "failure model", "refuses the key"),
        (Response(200, b"<html>"), "failure model", "not the Anthropic API's"),
        (Response(200, b"{}"), "failure model", "not the Anthropic API's"),
        (Response(200, encode({"id": "m", "lifecycle": "retired"})), "failure model", "is retired"),
        (None, "failure model", "does not answer"),
    ],
)
def test_a_model_that_cannot_be_used_fails(world, doctor, monkeypatch, answer, start, said):
    monkeypatch.setattr(world.model, "_describe", lambda _: answer)

    assert doctor().has(start, said)


def test_a_refused_account_is_shown_in_the_apis_own_words(world, doctor):
    world.model.workspace = "wrkspc_1"
    assert doctor().has("failure model", "This key spans workspaces", "Set ANTHROPIC_WORKSPACE_ID")
    assert doctor(ANTHROPIC_WORKSPACE_ID="wrkspc_1").faults("model") == []

    error = {"message": "Ask about test-key.", "details": {"error_code": "organization_on_hold"}}
    world.model.fail(None, Status(400, body={"error": error}), times=None)
    report = doctor(ANTHROPIC_WORKSPACE_ID="wrkspc_1")
    assert report.has("failure model", "400: organization_on_hold: Ask about [secret].")


def test_an_order_that_breaks_the_protocol_names_its_fields(world, doctor):
    world.shop.add(dinner(total_paid="12,50"))
    world.shop.add(dinner("A-1003", tax="some"), {"status": "delivered", "promised_at": "noon"})

    assert doctor("A-1002").has("failure order", "total_paid: must be a decimal")
    report = doctor("A-1003")
    assert report.has("failure order", "tax: must be a decimal")
    assert report.has("failure order", "delivery.promised_at:")
    assert doctor("A-9").has("failure order", "no order A-9")
    world.shop.token = "another"
    assert doctor().has("failure shop", "401", "MAKEGOOD_SHOP_TOKEN")


def test_an_order_that_would_serve_jobs_badly_draws_warnings(world, doctor):
    order = single("B-1", "100.00", "CZK", tax="21.00", payment=None, locale="cs", status="boxed")
    world.shop.add(order, {"status": "delivered"})

    report = doctor("B-1")
    for words in (
        ("it is 100.00 CZK, but the parts add up to 121.00 CZK",),
        ("no payment.method",),
        ("no placed_at",),
        ("no promised_at or delivered_at",),
        ("CZK has no approval limit", "[approval_above]"),
        ("languages/cs.toml",),
        ('"boxed" is not a word', "[statuses]"),
    ):
        assert report.has("warning order", *words), words
    assert not report.has("failure order")


def test_each_line_is_shown_at_what_it_would_be_refunded_at(world, doctor):
    items = [line("coat", "80") | {"discount": "40"}, line("sock", "5", 2), line("deposit", "-3")]
    sums = {"discount": "40", "tax": "6", "delivery_fee": "5", "delivery_tax": "1", "total_paid": "60"}
    payments = [{"id": name, "method": name, "amount": "30"} for name in ("card", "wallet")]
    world.shop.add(dinner(items=items, currency="EUR", payments=payments, **sums), delivered(0))

    report = doctor("A-1002")
    assert report.has("ok order", "1 × Coat (coat) would be refunded at 44.00 EUR")
    assert report.has("ok order", "2 × Sock (sock) would be refunded at 11.00 EUR (5.50 EUR for one)")
    assert report.has("ok order", "Deposit counts as -3.00 EUR, and cannot be claimed")
    assert report.has("ok order", "the delivery would be refunded at 6.00 EUR")
    assert report.has("warning order", "2.00 EUR more than its parts")
    assert report.has("warning order", "30.00 EUR by card", "refund_to in policy.toml")


def test_sums_that_add_up_with_tax_discount_and_fine_prices_draw_no_warning(world, doctor):
    sums = {"discount": "1.00", "tax": "0.50", "delivery_fee": "2.00", "total_paid": "2.50"}
    order = dinner(items=[line("screw", "0.333", 3)], placed_at=ago(days=1), locale="zh-CN", **sums)
    world.shop.add(order, delivered(0))

    assert doctor("A-1002").faults("order") == []


def test_stripe_is_only_read(world, doctor):
    world.shop.add(dinner(payment={"method": "card", "payment_intent": "pi_1"}))
    world.shop.add_refund("A-1002", "30.00")
    world.shop.add(dinner("A-1003"))
    with FaultyStripe() as stripe:
        stripe.add_payment("pi_1", 27000, "thb")
        variables = {"MAKEGOOD_PROVIDER": "stripe", "MAKEGOOD_STRIPE_URL": stripe.url, "STRIPE_API_KEY": KEY}

        report = doctor("A-1002", **variables)
        assert report.has("ok provider", "a test key")
        assert report.has("warning order", "the shop shows 30.00 THB refunded")
        assert doctor("A-1003", **variables).has("failure order", "payment.payment_intent")
        stripe.key = "rotated"
        assert doctor(**variables).has("failure provider", "the API key is refused")
    assert stripe.asked("create") == []


def test_dates_on_the_parcels_alone_draw_no_warning(world, doctor):
    world.shop.add(dinner(), {"status": "delivered", "parcels": [delivered(0)]})

    report = doctor("A-1002")

    assert report.has("ok order", "its delivery is delivered")
    assert not report.has("warning order", "promised_at")


def test_a_managed_redis_gets_advice_that_needs_no_config_file(doctor, tmp_path):
    managed = ["--appendonly", "no", "--repl-diskless-sync", "no", "--maxmemory-policy", "volatile-lru"]
    managed += ["--rename-command", "CONFIG", "", "--rename-command", "ROLE", ""]
    with LocalRedis(tmp_path / "one", options=managed) as primary, Redis.from_url(primary.url) as redis:
        alone = doctor(MAKEGOOD_REDIS_URL=primary.url)
        with LocalRedis(tmp_path / "two", options=["--replicaof", "127.0.0.1", str(primary.port)]):
            wait_until(lambda: redis.info().get("slave0", {}).get("state") == "online")
            replicated = doctor(MAKEGOOD_REDIS_URL=primary.url)

    assert alone.has("failure redis", "host's console", "a replica with automatic failover")
    assert alone.has("failure redis", "volatile-lru", "parameter group")
    assert replicated.has("warning redis", "only its replicas", "backups")
    assert replicated.has("warning redis", "ROLE is refused", "MAKEGOOD_REDIS_REQUIRE_REPLICA=true")
    assert not replicated.has("failure redis", "loses accepted jobs")
