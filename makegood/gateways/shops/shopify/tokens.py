"""The access token: a lasting one as it is given, or a short-lived one for an app's credentials."""

import threading
import time
from urllib.parse import urlencode

from makegood.gateways.errors import ServiceError, Upstream
from makegood.gateways.http import Http

_RENEW_AFTER = 0.9


class AccessToken:
    """`setting` is a token, or `CLIENT_ID:CLIENT_SECRET`."""

    def __init__(self, http: Http, origin: str, setting: str) -> None:
        self._http = http
        self._url = f"{origin}/admin/oauth/access_token"
        self._client_id, _, self._secret = setting.partition(":")
        self._token = "" if self._secret else setting
        self._renew_at = 0.0
        self._lock = threading.Lock()

    def get(self) -> str:
        with self._lock:
            token, due = self._token, bool(self._secret) and time.monotonic() >= self._renew_at
        # Outside the lock, so that no thread waits out another's timeout.
        return self._renew() if due else token

    def reject(self) -> None:
        """Shopify no longer takes it, so the next call asks for a new one."""
        self._renew_at = 0

    def _renew(self) -> str:
        form = {
            "grant_type": "client_credentials",
            "client_id": self._client_id,
            "client_secret": self._secret,
        }
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        try:
            granted = self._http.send("POST", self._url, content=urlencode(form), headers=headers).json()
        except ServiceError as error:
            # Its explanation may quote the secret. Wrong credentials get a 400.
            status = 401 if error.final else error.status
            raise ServiceError(
                Upstream.SHOP,
                "gave no access token",
                fleet_wide=True,
                status=status,
                retry_after=error.retry_after,
            ) from None
        token = str(granted["access_token"])
        with self._lock:
            self._token, self._renew_at = token, time.monotonic() + _RENEW_AFTER * int(granted["expires_in"])
        return token
