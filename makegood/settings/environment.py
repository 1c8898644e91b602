"""Settings from environment variables."""

import re
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FilePath,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    ValidationError,
    ValidationInfo,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from makegood.domain.base import LocaleTag
from makegood.domain.cost import LARGEST_CAP_USD
from makegood.domain.errors import ConfigError
from makegood.domain.money import Amount
from makegood.settings.mail import MailServer, is_loopback, shop_address
from makegood.settings.redis import RedisAddress

PREFIX = "MAKEGOOD_"


def _web_url(value: str) -> str:
    try:
        parts = urlsplit(value)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not value.isprintable() or " " in value:
        raise ValueError("must be a URL that starts with http:// or https://")
    return value


def _redis_url(secret: SecretStr) -> SecretStr:
    RedisAddress.parse(secret.get_secret_value())
    return secret


def _tls_file(path: Path, info: ValidationInfo) -> Path:
    if (url := info.data.get("redis_url")) and not RedisAddress.parse(url.get_secret_value()).tls:
        raise ValueError("is for TLS, so MAKEGOOD_REDIS_URL must start with rediss")
    if info.field_name == "redis_key_file" and info.data.get("redis_cert_file", path) is None:
        raise ValueError("needs MAKEGOOD_REDIS_CERT_FILE")
    return path


def _secret_web_url(secret: SecretStr) -> SecretStr:
    return SecretStr(_web_url(secret.get_secret_value()))


def _mail_url(secret: SecretStr, info: ValidationInfo) -> SecretStr:
    MailServer.parse(secret.get_secret_value(), "imap" if info.field_name == "imap_url" else "smtp")
    return secret


def _shop_address(value: str) -> str:
    shop_address(value)
    return value


def _encrypted(url: str) -> str:
    if (parts := urlsplit(url)).scheme != "https" and not is_loopback(parts.hostname or ""):
        raise ValueError("must start with https://, since secrets are sent there")
    return url


def _header_safe(secret: SecretStr) -> SecretStr:
    token = secret.get_secret_value().strip()
    if not (token.isascii() and token.isprintable()):
        raise ValueError("must be printable ASCII")
    return SecretStr(token)


def _identifier(value: str) -> str:
    if not re.fullmatch(r"[\w.:-]+", value.strip(), re.ASCII):
        raise ValueError("may hold only letters, digits and . : _ -")
    return value.strip()


def _zero_if_off(value: object) -> object:
    return 0 if str(value).strip().lower() == "off" else value


Seconds = Annotated[float, Field(gt=0, le=365 * 86400)]
WebUrl = Annotated[str, AfterValidator(_web_url)]
Identifier = Annotated[str, AfterValidator(_identifier)]
TlsFile = Annotated[FilePath, AfterValidator(_tls_file)]
Token = Annotated[SecretStr, AfterValidator(_header_safe)]


class Environment(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    @classmethod
    def read(cls, **overrides: Any) -> Self:
        try:
            return cls(**{name: value for name, value in overrides.items() if value is not None})
        except ValidationError as error:
            problems = []
            for problem in error.errors():
                name = str(problem["loc"][0])
                variable = name if name.isupper() else PREFIX + name.upper()
                fault = problem["msg"].removeprefix("Value error, ")
                problems.append(
                    f"{variable} is not set" if problem["type"] == "missing" else f"{variable}: {fault}"
                )
            raise ConfigError("; ".join(problems)) from None


class ShopKind(Environment):
    """Which shop and provider are in use. The shipped policy follows them."""

    shop: str = "http"
    provider: str = "shop"


class Settings(ShopKind):
    """What producers, reviewers and workers all need."""

    redis_url: Annotated[SecretStr, AfterValidator(_redis_url)]
    redis_sentinel_password: SecretStr | None = None
    redis_ca_file: TlsFile | None = None
    redis_cert_file: TlsFile | None = None
    redis_key_file: TlsFile | None = None
    redis_require_replica: bool = False
    key_prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")] = "makegood"
    config_dir: Path | None = None
    locale: LocaleTag = "en"

    @property
    def redis(self) -> RedisAddress:
        secret = self.redis_sentinel_password
        return replace(
            RedisAddress.parse(self.redis_url.get_secret_value()),
            sentinel_password=secret.get_secret_value() if secret else None,
            ca_file=self.redis_ca_file,
            cert_file=self.redis_cert_file,
            key_file=self.redis_key_file,
        )

    @property
    def queue(self) -> str:
        """The name of the broker's list."""
        return f"{self.key_prefix}.jobs"


class JobLimits(Environment):
    """The part of a worker's settings that says what jobs may cost."""

    writer: Literal["model", "template"] = "model"
    cost_cap_usd: Annotated[Amount, Field(le=LARGEST_CAP_USD)] = Decimal("0.25")
    daily_budget_usd: Annotated[Amount, Field(le=1_000_000)] | None = None

    @property
    def model_cap_usd(self) -> Decimal:
        return self.cost_cap_usd if self.writer == "model" else Decimal(0)


class ShopAccess(ShopKind):
    """The way to the shop. Only a worker cannot do without its URL."""

    shop_url: WebUrl | None = None
    shop_token: Token | None = None
    shop_timeout_seconds: Seconds = 15
    plugin_timeout_seconds: Seconds = 60
    shop_idempotent: bool = True
    shop_key_lifetime_seconds: Seconds = 24 * 3600
    shop_timezone: ZoneInfo = ZoneInfo("UTC")


class ShopTrial(ShopAccess):
    """What the conformance suite needs, which is neither Redis nor a model."""

    shop_url: WebUrl
    config_dir: Path | None = None


class ModelAccess(Environment):
    """The way to the model. Each platform's variables have the names that the Anthropic SDK gives them."""

    model_platform: Literal["anthropic", "bedrock", "vertex", "foundry"] = "anthropic"

    api_key: Token | None = Field(default=None, validation_alias="ANTHROPIC_API_KEY")
    base_url: WebUrl | None = Field(default=None, validation_alias="ANTHROPIC_BASE_URL")
    workspace_id: Identifier | None = Field(default=None, validation_alias="ANTHROPIC_WORKSPACE_ID")

    aws_region: Identifier | None = Field(default=None, validation_alias="AWS_REGION")
    bedrock_api_key: Token | None = Field(default=None, validation_alias="AWS_BEARER_TOKEN_BEDROCK")
    bedrock_base_url: WebUrl | None = Field(default=None, validation_alias="ANTHROPIC_BEDROCK_BASE_URL")

    vertex_project: Identifier | None = Field(default=None, validation_alias="ANTHROPIC_VERTEX_PROJECT_ID")
    vertex_region: Identifier | None = Field(default=None, validation_alias="CLOUD_ML_REGION")
    vertex_base_url: WebUrl | None = Field(default=None, validation_alias="ANTHROPIC_VERTEX_BASE_URL")

    foundry_api_key: Token | None = Field(default=None, validation_alias="ANTHROPIC_FOUNDRY_API_KEY")
    foundry_resource: Identifier | None = Field(default=None, validation_alias="ANTHROPIC_FOUNDRY_RESOURCE")
    foundry_base_url: WebUrl | None = Field(default=None, validation_alias="ANTHROPIC_FOUNDRY_BASE_URL")

    @property
    def unset_for_model(self) -> str | None:
        """A variable that the platform needs, and lacks."""
        needed: dict[str, dict[str, object]] = {
            "anthropic": {"ANTHROPIC_API_KEY": self.api_key},
            "bedrock": {"AWS_REGION": self.aws_region},
            "vertex": {
                "ANTHROPIC_VERTEX_PROJECT_ID": self.vertex_project,
                "CLOUD_ML_REGION": self.vertex_region,
            },
            "foundry": {
                "ANTHROPIC_FOUNDRY_API_KEY": self.foundry_api_key,
                "ANTHROPIC_FOUNDRY_RESOURCE": self.foundry_resource or self.foundry_base_url,
            },
        }
        return next((name for name, value in needed[self.model_platform].items() if not value), None)

    @property
    def model_url(self) -> str | None:
        """The server that stands in the place of the platform's own, if one does."""
        clouds = {
            "bedrock": self.bedrock_base_url,
            "vertex": self.vertex_base_url,
            "foundry": self.foundry_base_url,
        }
        return clouds.get(self.model_platform, self.base_url)


class MailAccess(Environment):
    """What reading and sending mail share."""

    mail_from: Annotated[str, AfterValidator(_shop_address)] | None = None
    mail_timeout_seconds: Seconds = 15
    mail_oauth_token_url: Annotated[WebUrl, AfterValidator(_encrypted)] | None = None
    mail_oauth_client_id: str | None = None
    mail_oauth_client_secret: Token | None = None
    mail_oauth_refresh_token: Token | None = None
    mail_oauth_scope: str | None = None


class MailboxAccess(MailAccess):
    """The way to the mailbox, for its reader and for the console's photos."""

    imap_url: Annotated[SecretStr, AfterValidator(_mail_url)] | None = None
    mail_max_megabytes: Annotated[float, Field(ge=0.1, le=200)] = 25

    @property
    def imap(self) -> MailServer | None:
        return MailServer.parse(self.imap_url.get_secret_value(), "imap") if self.imap_url else None


class MailboxReading(MailboxAccess):
    mail_authserv: str = ""
    mail_poll_seconds: Annotated[Seconds, Field(le=60)] = 5


class Overdue(Environment):
    overdue_hours: Annotated[float, Field(gt=0, le=365 * 24)] = 4

    @property
    def overdue_after(self) -> timedelta:
        return timedelta(hours=self.overdue_hours)


class AlertAccess(Overdue):
    alert_urls: SecretStr | None = None
    console_url: WebUrl | None = None


class WorkerSettings(ShopAccess, Settings, JobLimits, ModelAccess, MailAccess, AlertAccess):
    shop_url: WebUrl

    webhook_url: Annotated[SecretStr, AfterValidator(_secret_web_url)] | None = None
    webhook_secret: Token | None = None
    webhook_timeout_seconds: Seconds = 15
    webhook_attempts: PositiveInt = 38

    smtp_url: Annotated[SecretStr, AfterValidator(_mail_url)] | None = None
    mail_daily_limit: PositiveInt = 10

    dry_run: bool = False
    review_percent: Annotated[int, Field(ge=0, le=100)] = 0
    review: Literal["both", "payouts", "messages"] = "both"

    model: str = "claude-sonnet-5-5"
    judge_model: str = "claude-haiku-5-5"
    # Unset, it follows the config folder.
    wording: Literal["mixed", "approved", "free"] | None = None
    judge: bool = True
    on_cap: Literal["escalate", "template"] = "escalate"
    model_timeout_seconds: Seconds = 60
    max_output_tokens: PositiveInt | None = None

    token_cap: PositiveInt = 300_000
    max_rounds: PositiveInt = 3
    max_steps: PositiveInt = 10
    max_run_seconds: Seconds = 600
    thread_max_replies: PositiveInt = 5
    thread_cost_cap_usd: Annotated[Amount, Field(le=LARGEST_CAP_USD)] | None = None

    lease_seconds: Seconds = 10
    max_crashes: NonNegativeInt = 5
    max_retries: NonNegativeInt = 6
    retry_base_seconds: Seconds = 1
    retry_ceiling_seconds: Seconds = 300
    max_wait_seconds: Seconds = 3 * 24 * 3600

    retention_days: Annotated[int, Field(ge=0, le=36_500), BeforeValidator(_zero_if_off)] = 90

    @property
    def smtp(self) -> MailServer | None:
        return MailServer.parse(self.smtp_url.get_secret_value(), "smtp") if self.smtp_url else None
