"""The SDK's real Bedrock, Vertex and Foundry clients, with dummy credentials, against the stand-in model."""

import os
import sys
from decimal import Decimal

import genai_prices
import pytest
from google.auth.credentials import Credentials
from google.auth.exceptions import DefaultCredentialsError

from makegood.domain.cost import REGIONAL, Usage, usd
from makegood.domain.errors import ConfigError
from makegood.evaluation.lab import open_lab
from makegood.evaluation.settings import TrialSettings
from makegood.gateways.models.claude import probe_request
from makegood.job import preflight
from makegood.operations.doctor.model import check_model
from makegood.sandbox.faults import Delay, Garbage, Status
from makegood.settings.environment import WorkerSettings
from support.orders import missing, words
from support.world import SHIPPED

CLOUDS = ["bedrock", "vertex", "foundry"]


class DummyCredentials(Credentials):
    def refresh(self, request):
        self.token = "dummy-vertex"


@pytest.fixture
def on(world, monkeypatch):
    """Moves the world to a cloud, with no ANTHROPIC_API_KEY, and gives a worker's settings."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "GOOGLE_", "CLOUD_ML_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(world, "_anthropic", dict)
    monkeypatch.setattr("google.auth.default", lambda **_: (DummyCredentials(), None))
    # So that no SDK looks at this machine's own credentials, or for a metadata service.
    sealed = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_ACCESS_KEY_ID": "AKIADUMMY",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "ANTHROPIC_BEDROCK_BASE_URL": world.model.url,
        "ANTHROPIC_VERTEX_BASE_URL": f"{world.model.url}/v1",
        "ANTHROPIC_FOUNDRY_BASE_URL": f"{world.model.url}/anthropic",
    }
    usual = {
        "AWS_REGION": "eu-west-1",
        "AWS_BEARER_TOKEN_BEDROCK": "dummy-bedrock",
        "ANTHROPIC_VERTEX_PROJECT_ID": "shop",
        "CLOUD_ML_REGION": "global",
        "ANTHROPIC_FOUNDRY_API_KEY": "dummy-foundry",
    }

    def on(platform, **variables):
        for name, value in (sealed | usual | {"MAKEGOOD_MODEL_PLATFORM": platform} | variables).items():
            monkeypatch.setenv(name, value)
        world.configure()
        return WorkerSettings(**world.shared, **world.settings)

    return on


@pytest.mark.parametrize(
    ("platform", "variables", "caller", "regional"),
    [
        ("bedrock", {}, "dummy-bedrock", False),
        ("bedrock", {"AWS_BEARER_TOKEN_BEDROCK": ""}, "AWS4-HMAC-SHA256 Credential=AKIADUMMY/", False),
        (
            "bedrock",
            {
                "MAKEGOOD_MODEL": "eu.anthropic.claude-sonnet-5-5",
                "MAKEGOOD_JUDGE_MODEL": "eu.anthropic.claude-haiku-5-5",
            },
            "dummy-bedrock",
            True,
        ),
        ("vertex", {}, "dummy-vertex", False),
        ("vertex", {"CLOUD_ML_REGION": "europe-west1"}, "dummy-vertex", True),
        ("foundry", {}, "dummy-foundry", False),
    ],
    ids=["bedrock", "bedrock signed", "bedrock regional", "vertex", "vertex regional", "foundry"],
)
def test_a_whole_job_runs_and_its_ledger_equals_the_bill(world, on, platform, variables, caller, regional):
    preflight.check_models(on(platform, **variables), SHIPPED)

    job = world.run(words("The pad thai was missing."))
    assert (job.outcome, world.paid(), job.cost_usd) == ("refunded", [120], world.model.billed_usd())
    assert {"investigator", "writer", "judge"} <= set(world.roles())
    assert {
        (call.route.platform, call.route.regional, call.caller[: len(caller)]) for call in world.model.calls
    } == {(platform, regional, caller)}
    assert [row.request_id for row in world.story().ledger] == [call.request_id for call in world.model.calls]


@pytest.mark.real
def test_a_real_worker_starts_on_a_cloud_with_no_anthropic_key(world, on):
    on("bedrock")
    world.worker(MAKEGOOD_MODEL_PLATFORM="bedrock", ANTHROPIC_BEDROCK_BASE_URL=world.model.url)
    world.submit(missing())

    assert world.wait().status == "done"
    assert {call.route.platform for call in world.model.calls} == {"bedrock"}


@pytest.mark.parametrize("platform", CLOUDS)
def test_the_deadline_holds_the_sdk_never_retries_and_a_malformed_reply_is_survived(world, on, platform):
    on(platform, MAKEGOOD_MODEL_TIMEOUT_SECONDS="0.5")
    for fault in (Status(500), Garbage(), Delay(30)):
        world.model.fail("writer", fault)

    assert world.run(missing()).status == "done"
    assert [row.state for row in world.story().ledger][:3] == ["unbilled", "estimated", "estimated"]


@pytest.mark.parametrize(
    ("platform", "body"),
    [
        ("bedrock", {"message": "Not for this account."}),
        ("vertex", [{"error": {"code": 400, "message": "Not for this account."}}]),
        ("foundry", {"error": {"code": "BadRequest", "message": "Not for this account."}}),
    ],
    ids=CLOUDS,
)
def test_a_refused_account_parks_jobs_and_the_doctor_quotes_the_cloud(world, on, platform, body):
    settings = on(platform)
    assert [check.health for check in check_model(settings)] == ["ok", "ok"]

    world.model.fail(None, Status(400, body=body), times=None)
    world.submit(missing())
    world.once()
    [check] = check_model(settings)
    assert (world.get().status, check.health) == ("waiting", "failure")
    assert "Not for this account." in check.detail


@pytest.mark.parametrize("platform", ["bedrock", "vertex"])
def test_jobs_wait_unbilled_while_credentials_cannot_be_loaded(world, on, monkeypatch, platform):
    def none_found(**_):
        raise DefaultCredentialsError("it may quote a secret")

    settings = on(platform, AWS_BEARER_TOKEN_BEDROCK="")
    with monkeypatch.context() as patch:
        patch.setattr("google.auth.default", none_found)
        patch.setattr("boto3.Session.get_credentials", lambda _: None)
        world.submit(missing())
        world.once()
        [check] = check_model(settings)

    job = world.get()
    assert (job.waiting_for, job.cost_usd) == ("model credentials could not be loaded", 0)
    assert (check.health, "secret" in check.detail, world.model.requests) == ("failure", False, [])
    assert world.drive().status == "done"


@pytest.mark.parametrize(
    ("platform", "unset"),
    [
        ("bedrock", "AWS_REGION"),
        ("vertex", "ANTHROPIC_VERTEX_PROJECT_ID"),
        ("vertex", "CLOUD_ML_REGION"),
        ("foundry", "ANTHROPIC_FOUNDRY_API_KEY"),
    ],
)
def test_a_missing_setting_is_named_at_start_up_and_by_the_doctor(on, monkeypatch, platform, unset):
    monkeypatch.setattr("makegood.settings.config.load_verifier", lambda *_, **__: SHIPPED.verifier)
    settings = on(platform, **{unset: ""})

    with pytest.raises(ConfigError, match=f"{unset} is not set"):
        preflight.check(settings)
    assert [check.detail for check in check_model(settings)] == [f"{unset} is not set"]


@pytest.mark.parametrize(("platform", "module"), [("bedrock", "boto3"), ("vertex", "google.auth.exceptions")])
def test_a_missing_extra_is_named_at_start_up(world, on, monkeypatch, platform, module):
    on(platform)
    monkeypatch.setitem(sys.modules, module, None)

    with pytest.raises(ConfigError, match=rf"pip install '.\[{platform}\]'"):
        world.new_runtime()


@pytest.mark.parametrize("stand_in", [False, True])
def test_an_evaluation_asks_the_cloud_unless_it_is_told_to_use_the_stand_in(world, on, stand_in):
    on("foundry")
    with open_lab(TrialSettings.read(), Decimal(1), 1, stand_in=stand_in) as lab:
        lab.tab(SHIPPED.prices).call(probe_request("claude-haiku-5-5", structured=False))

    assert [call.route.platform for call in world.model.calls] == ([] if stand_in else ["foundry"])


@pytest.mark.parametrize(
    ("model", "region"),
    [("global.anthropic.claude-sonnet-5-5", None), ("eu.anthropic.claude-opus-5-5", REGIONAL)],
)
def test_bedrocks_prices_agree_with_an_independent_table(model, region):
    ours = SHIPPED.prices.cost(model, Usage(input=1234, output=567, region=region))

    theirs = genai_prices.calc_price(
        genai_prices.Usage(input_tokens=1234, output_tokens=567), model, provider_id="aws"
    )
    assert usd(ours) == theirs.total_price


@pytest.mark.parametrize(
    ("model", "priced"),
    [
        ("us.anthropic.claude-opus-4-8-v1:0", True),
        ("anthropic.claude-haiku-5-5", True),
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-haiku-5-5", True),
        ("claude-opus-4-8@20260101", True),
        ("eu.anthropic.claude-haiku-5", False),
        ("my-claude-haiku-5-5", False),
    ],
)
def test_a_clouds_id_has_a_price_only_if_it_names_a_priced_model(model, priced):
    assert SHIPPED.prices.has(model) is priced
