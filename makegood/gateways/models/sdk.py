"""Calls Claude through the Anthropic SDK, on whichever platform the settings name."""

import json
from typing import Any

import httpx2

from makegood.domain.base import changed
from makegood.domain.cost import REGIONAL
from makegood.gateways.errors import ServiceError, Upstream, transport_failure
from makegood.gateways.models.claude import Answer, BadRequest, Request
from makegood.gateways.models.platforms import open_platform
from makegood.gateways.models.responses import read_reply, read_usage, refusal, request_id
from makegood.settings.environment import ModelAccess

NO_CREDENTIALS = "credentials could not be loaded"


class Claude:
    """A `Model`, for many threads. Building one connects to nothing, and raises `ConfigError`."""

    def __init__(self, access: ModelAccess, timeout: float) -> None:
        self._platform = open_platform(access, timeout)
        self._without_effort: set[str] = set()

    def close(self) -> None:
        self._platform.client.close()

    def call(self, request: Request) -> Answer:
        if request.model not in self._without_effort:
            try:
                return self._create(request, effort=True)
            except BadRequest as error:
                # Not every model takes `effort`, and only a refusal says so on every platform. It is free.
                if "effort" not in error.explanation.lower():
                    raise
        answer = self._create(request, effort=False)
        self._without_effort.add(request.model)
        return answer

    def describe(self, model: str) -> bytes | None:
        """What the models route says, unread. None on the clouds, which have no such route."""
        import anthropic

        client = self._platform.client
        if type(client) is not anthropic.Anthropic:
            return None
        try:
            return client.models.with_raw_response.retrieve(model).http_response.read()
        except anthropic.APIStatusError as error:
            raise refusal(error, structured=False) from None
        except anthropic.APIConnectionError as error:
            raise transport_failure(Upstream.MODEL, error.__cause__) from None

    def _create(self, request: Request, *, effort: bool) -> Answer:
        response = self._send(request, effort=effort)
        try:
            message = json.loads(response.read())
        except (ValueError, RecursionError):
            message = None
        named = request_id(response.headers, message)
        if (usage := read_usage(message)) is None:
            raise ServiceError(Upstream.MODEL, "reply unreadable", unknown=True, request_id=named)
        if self._platform.is_regional(request.model):
            usage = changed(usage, region=REGIONAL)
        return Answer(usage, read_reply(message, usage), named)

    def _send(self, request: Request, *, effort: bool) -> httpx2.Response:
        import anthropic

        platform = self._platform
        parameters: dict[str, Any] = request.parameters(effort=effort)
        parameters["model"] = platform.model_id(request.model)
        try:
            # Raw, so that the usage is read even from a reply whose content is malformed.
            return platform.client.messages.with_raw_response.create(**parameters).http_response
        except anthropic.APIStatusError as error:
            raise refusal(error, structured=request.schema is not None) from None
        except anthropic.APIConnectionError as error:
            if isinstance(error.__cause__, platform.credential_errors):
                raise _no_credentials(error.__cause__) from None
            raise transport_failure(Upstream.MODEL, error.__cause__) from None
        except platform.credential_errors as error:
            raise _no_credentials(error) from None


def _no_credentials(error: BaseException) -> ServiceError:
    # A cloud library's message may quote a secret.
    why = str(error) if type(error) is RuntimeError else type(error).__name__
    return ServiceError(Upstream.MODEL, NO_CREDENTIALS, fleet_wide=True, explanation=why)
