"""Where Claude is hosted: Anthropic's own API, Amazon Bedrock, Google's Vertex AI or Microsoft Foundry."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from makegood.domain.errors import ConfigError
from makegood.gateways.clients import HttpClient
from makegood.settings.environment import ModelAccess

# The SDK takes a second to import, which a worker with no model, or with a bad setting, need not wait for.
if TYPE_CHECKING:
    from anthropic import Anthropic, AnthropicBedrock, AnthropicVertex

# The SDK would take an empty one of these for a value, where makegood takes it for unset.
_READ_BY_THE_SDK = (
    "AWS_BEARER_TOKEN_BEDROCK",
    "ANTHROPIC_BEDROCK_BASE_URL",
    "ANTHROPIC_VERTEX_BASE_URL",
    "ANTHROPIC_FOUNDRY_BASE_URL",
)


@dataclass(frozen=True)
class Platform:
    """`credential_errors` are raised while a call is signed, so before anything is sent."""

    client: "Anthropic | AnthropicBedrock | AnthropicVertex"
    model_id: Callable[[str], str] = str
    is_regional: Callable[[str], bool] = lambda model: False
    credential_errors: tuple[type[Exception], ...] = ()


def open_platform(access: ModelAccess, timeout: float) -> Platform:
    """Connects to nothing, and looks for no credentials yet. Raises `ConfigError`."""
    if unset := access.unset_for_model:
        raise ConfigError(f"{unset} is not set")
    for name in _READ_BY_THE_SDK:
        if os.environ.get(name) == "":
            del os.environ[name]
    build = {"anthropic": _anthropic, "bedrock": _bedrock, "vertex": _vertex, "foundry": _foundry}
    # The SDK's own retries would be billed behind the ledger's back.
    options = {
        "timeout": timeout,
        "max_retries": 0,
        # Its spans can be set to hold the prompts. `traced.py` makes ours.
        "open_telemetry": False,
        "http_client": HttpClient(timeout, follow_redirects=True),
    }
    return build[access.model_platform](access, options)


def _anthropic(access: ModelAccess, options: dict[str, Any]) -> Platform:
    from anthropic import Anthropic

    assert access.api_key
    workspace = {"anthropic-workspace-id": access.workspace_id} if access.workspace_id else {}
    return Platform(
        Anthropic(
            api_key=access.api_key.get_secret_value(),
            base_url=access.base_url or "https://api.anthropic.com",
            default_headers=workspace,
            **options,
        )
    )


def _bedrock(access: ModelAccess, options: dict[str, Any]) -> Platform:
    from anthropic import AnthropicBedrock, CredentialsError

    _require("boto3", extra="bedrock")
    errors = _require("botocore.exceptions", extra="bedrock")
    key = access.bedrock_api_key
    return Platform(
        AnthropicBedrock(
            api_key=key.get_secret_value() if key else None,
            aws_region=access.aws_region,
            base_url=access.bedrock_base_url,
            **options,
        ),
        model_id=_bedrock_id,
        # An ARN ends with the profile's id.
        is_regional=lambda model: not _bedrock_id(model).rpartition("/")[2].startswith("global."),
        credential_errors=(errors.BotoCoreError, errors.ClientError, CredentialsError, RuntimeError),
    )


def _bedrock_id(model: str) -> str:
    return f"global.anthropic.{model}" if model.startswith("claude-") else model


def _vertex(access: ModelAccess, options: dict[str, Any]) -> Platform:
    from anthropic import AnthropicVertex, CredentialsError

    _require("google.auth.transport.requests", extra="vertex")
    errors = _require("google.auth.exceptions", extra="vertex")
    assert access.vertex_project
    assert access.vertex_region
    return Platform(
        AnthropicVertex(
            project_id=access.vertex_project,
            region=access.vertex_region,
            base_url=access.vertex_base_url,
            **options,
        ),
        is_regional=lambda model: access.vertex_region != "global",
        credential_errors=(errors.GoogleAuthError, CredentialsError, RuntimeError),
    )


def _foundry(access: ModelAccess, options: dict[str, Any]) -> Platform:
    from anthropic import AnthropicFoundry

    assert access.foundry_api_key
    url = access.foundry_base_url
    place: dict[str, Any] = {"base_url": url} if url else {"resource": access.foundry_resource}
    return Platform(AnthropicFoundry(api_key=access.foundry_api_key.get_secret_value(), **place, **options))


def _require(module: str, *, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise ConfigError(
            f"MAKEGOOD_MODEL_PLATFORM: {extra} needs {module}; in the checkout, pip install '.[{extra}]'"
        ) from None
