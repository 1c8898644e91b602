"""Posts webhooks, signed as Standard Webhooks prescribes."""

import base64
import binascii
from datetime import UTC, datetime

import httpx2
from pydantic import SecretStr
from standardwebhooks import Webhook

from makegood.domain.errors import ConfigError
from makegood.gateways.clients import HttpClient
from makegood.gateways.errors import ServiceError, Upstream, retry_after, transport_failure

_SHORTEST_SECRET_BYTES = 16


class Receiver:
    def __init__(self, url: SecretStr, secret: SecretStr | None, timeout: float) -> None:
        self._url = url.get_secret_value()
        self._signer = Webhook(_key(secret))
        # Only the status counts, so a receiver that took the event cannot fail it with an endless body.
        self._http = HttpClient(timeout, largest_reply=0)

    def post(self, delivery_id: str, body: str) -> None:
        """Raises `ServiceError` on anything but a 2xx. Redirects are not followed."""
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": delivery_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(delivery_id, now, body),
        }
        try:
            response = self._http.post(self._url, content=body.encode(), headers=headers)
        except httpx2.HTTPError as error:
            raise transport_failure(Upstream.RECEIVER, error) from None
        if not response.is_success:
            cause = f"answered {response.status_code}"
            raise ServiceError(Upstream.RECEIVER, cause, retry_after=retry_after(response.headers))


def _key(secret: SecretStr | None) -> bytes:
    encoded = secret.get_secret_value().removeprefix("whsec_") if secret else ""
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except binascii.Error:
        key = b""
    if len(key) < _SHORTEST_SECRET_BYTES:
        raise ConfigError(
            f"MAKEGOOD_WEBHOOK_SECRET: webhooks need a secret of {_SHORTEST_SECRET_BYTES} bytes or more, "
            'in base64; make one with: echo "whsec_$(openssl rand -base64 32)"'
        )
    return key
