"""What IMAP and SMTP share: the secret that logs in, and the words for a connection that fails."""

import ssl
import threading
import time
from contextlib import suppress

from makegood.domain.errors import ConfigError
from makegood.gateways.errors import TIMED_OUT, ServiceError, Upstream
from makegood.gateways.http import Http
from makegood.settings.environment import MailAccess
from makegood.settings.mail import MailServer

LOGIN_REFUSED = "refused the login"
NO_STARTTLS = "offers no STARTTLS"

# The codes of RFC 6749. Anything else in a refusal is the provider's own text, and may name the account.
_OAUTH_ERRORS = ("invalid_client", "invalid_grant", "invalid_request", "invalid_scope", "unauthorized_client")
_USUAL_LIFETIME_SECONDS = 3600


class Tokens:
    """OAuth access tokens, renewed before they expire: by a refresh token, or else by the client's secret."""

    def __init__(self, settings: MailAccess, token_url: str) -> None:
        secret, refresh = settings.mail_oauth_client_secret, settings.mail_oauth_refresh_token
        if not (settings.mail_oauth_client_id and (secret or refresh)):
            raise ConfigError(
                "MAKEGOOD_MAIL_OAUTH_TOKEN_URL needs MAKEGOOD_MAIL_OAUTH_CLIENT_ID, and "
                "MAKEGOOD_MAIL_OAUTH_CLIENT_SECRET, MAKEGOOD_MAIL_OAUTH_REFRESH_TOKEN or both"
            )
        form = {
            "grant_type": "refresh_token" if refresh else "client_credentials",
            "client_id": settings.mail_oauth_client_id,
            "client_secret": secret and secret.get_secret_value(),
            "refresh_token": refresh and refresh.get_secret_value(),
            "scope": settings.mail_oauth_scope,
        }
        self._form = {name: value for name, value in form.items() if value}
        self._url = token_url
        self._timeout = settings.mail_timeout_seconds
        self._http = Http(Upstream.OAUTH, self._timeout)
        self._lock = threading.Lock()
        self._token, self._renew_at = "", 0.0

    def current(self) -> str:
        # Waiting for several failed renewals in a row would outlast the caller's lease.
        if not self._lock.acquire(timeout=self._timeout):
            raise ServiceError(Upstream.OAUTH, TIMED_OUT)
        try:
            if time.monotonic() >= self._renew_at:
                self._renew()
            return self._token
        finally:
            self._lock.release()

    def forget(self) -> None:
        """After a refused login, since a token can be revoked early."""
        self._renew_at = 0

    def _renew(self) -> None:
        reply = self._http.send("POST", self._url, data=self._form)
        if reply.status != 200:
            code = next((f" ({code})" for code in _OAUTH_ERRORS if code.encode() in reply.content), "")
            raise ServiceError(Upstream.OAUTH, f"answered {reply.status}{code}")
        answer = reply.json()
        token = answer.get("access_token") if isinstance(answer, dict) else None
        if not (token and isinstance(token, str) and token.isascii() and token.isprintable()):
            raise ServiceError(Upstream.OAUTH, "gave no token")
        lifetime = _USUAL_LIFETIME_SECONDS
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            lifetime = int(answer["expires_in"])
        if "refresh_token" in self._form and answer.get("refresh_token"):
            self._form["refresh_token"] = str(answer["refresh_token"])
        self._token, self._renew_at = token, time.monotonic() + 0.8 * lifetime


def tokens_for(server: MailServer, settings: MailAccess, variable: str) -> Tokens | None:
    """A URL with a user and no password logs in by XOAUTH2."""
    if server.password or not server.user:
        return None
    if not settings.mail_oauth_token_url:
        raise ConfigError(f"{variable} has no password; add one, or set MAKEGOOD_MAIL_OAUTH_TOKEN_URL")
    return Tokens(settings, settings.mail_oauth_token_url)


def connection_failure(service: Upstream, error: BaseException) -> ServiceError:
    """Never in the error's own words, which may quote a command."""
    # smtplib wraps the socket's error in one of its own.
    for one in (error, error.__context__):
        if isinstance(one, ssl.SSLCertVerificationError):
            return ServiceError(service, "certificate not trusted")
        if isinstance(one, TimeoutError):
            return ServiceError(service, TIMED_OUT)
    return ServiceError(service, "failed at TLS" if isinstance(error, ssl.SSLError) else "unreachable")


def tls_context() -> ssl.SSLContext:
    """Not the HTTP clients' own, which offers HTTP by ALPN. A mail server may refuse that."""
    return ssl.create_default_context()
