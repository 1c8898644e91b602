from decimal import Decimal

import pytest

from makegood.domain.errors import ConfigError
from makegood.domain.money import decimals
from makegood.job.preflight import check_models
from makegood.settings.config import Config
from makegood.settings.environment import WorkerSettings


def settings(**values):
    return WorkerSettings.read(
        **{"redis_url": "redis://127.0.0.1:1/0", "shop_url": "http://127.0.0.1:1"} | values
    )


def test_an_operators_file_is_laid_over_the_shipped_one_key_by_key(tmp_path):
    (tmp_path / "policy.toml").write_bytes(b"\xef\xbb\xbfapproval_above = { USD = 19.99 }\r\n")

    policy = Config(tmp_path).policy
    assert (policy.approval_above["USD"], policy.approval_above["EUR"]) == (Decimal("19.99"), 100)
    assert (policy.claim_window_days, policy.max_refunds_per_customer) == (30, 3)


@pytest.mark.parametrize(
    ("name", "text", "told"),
    [
        ("policy.toml", "claim_window_days = ", "not valid TOML"),
        ("policy.toml", "claim_window_day = 3", "claim_window_day: unknown field"),
        ("policy.toml", "claim_window_days = -1", "claim_window_days"),
        ("policy.toml", "max_refunds_per_customer = true", "max_refunds_per_customer"),
        ("policy.toml", 'approval_above = { USD = "lots" }', "approval_above.USD"),
        ("policy.toml", 'approval_above = { UDS = "1" }', "approval_above.UDS"),
        ("policy.toml", 'daily_payout_limit = { JPY = "1.5" }', "daily_payout_limit: JPY"),
        ("policy.toml", "arrives_in_days = { card = [5, 3] }", "arrives_in_days.card"),
        ("policy.toml", "reasons.late.tiers = [{ minutes = 5, percent = 101 }]", r"reasons\.late\..*percent"),
        ("policy.toml", "reasons.late.tiers = []", r"reasons\.late\..*tiers"),
        ("policy.toml", 'reasons.x = { kind = "magic", description = "" }', "reasons.x"),
        ("policy.toml", 'reasons.goodwill.when_inferred = "pay"', "reasons.goodwill"),
        ("prices.toml", 'models.mine = { input = "1" }', "models.mine.output: required"),
        ("rubric.toml", 'criteria.tone.question = " "', "criteria.tone"),
        (
            "rubric.toml",
            "\n".join(f"criteria.{name}.enabled = false" for name in Config().rubric.questions),
            "none is enabled",
        ),
    ],
    ids=range(15),
)
def test_a_bad_config_file_is_refused_with_the_file_and_the_key(tmp_path, name, text, told):
    (tmp_path / name).write_text(text)

    with pytest.raises(ConfigError, match=told) as error:
        Config(tmp_path).validate()
    assert str(error.value).startswith(str(tmp_path / name))


def test_a_misnamed_config_file_is_not_ignored(tmp_path):
    (tmp_path / "Policy.toml").write_text("claim_window_days = 1")

    with pytest.raises(ConfigError, match=r"Policy\.toml.*policy\.toml"):
        Config(tmp_path).validate()


@pytest.mark.parametrize(
    ("values", "told"),
    [
        ({"shop_url": None}, "MAKEGOOD_SHOP_URL is not set"),
        ({"shop_url": "shop.internal"}, "MAKEGOOD_SHOP_URL: must be a URL"),
        ({"redis_url": "redis://:hunter2@host:port"}, "MAKEGOOD_REDIS_URL"),
        ({"shop_token": "hunter2\r\nX: y"}, "MAKEGOOD_SHOP_TOKEN"),
        ({"cost_cap_usd": "$1"}, "MAKEGOOD_COST_CAP_USD"),
        ({"max_rounds": "0"}, "MAKEGOOD_MAX_ROUNDS"),
        ({"lease_seconds": "nan"}, "MAKEGOOD_LEASE_SECONDS"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not(values, told):
    with pytest.raises(ConfigError, match=told) as error:
        settings(**values)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("values", "told"),
    [
        ({"model": "claude-new"}, "MAKEGOOD_MODEL: claude-new has no price"),
        ({"judge_model": "claude-new"}, "MAKEGOOD_JUDGE_MODEL: claude-new has no price"),
        ({"cost_cap_usd": "0.01"}, "too small for an ordinary job"),
        ({"cost_cap_usd": "0.05", "model": "claude-opus-4-8"}, "too small"),
    ],
)
def test_start_up_refuses_a_model_that_no_job_could_afford(values, told):
    with pytest.raises(ConfigError, match=told):
        check_models(settings(**values), Config())
    check_models(settings(**values, writer="template"), Config())


def test_currencies_have_their_iso_decimals_where_everyday_use_differs():
    codes = ("USD", "JPY", "ISK", "HUF", "RSD", "ALL", "IDR", "IQD", "KWD", "CLF")

    assert [decimals(code) for code in codes] == [2, 0, 0, 2, 2, 2, 2, 3, 3, 4]
