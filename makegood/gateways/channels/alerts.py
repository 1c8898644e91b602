"""Posts a few lines to the team's chat or inbox, through Apprise."""

from makegood.domain.base import digest
from makegood.domain.errors import ConfigError
from makegood.gateways import logs
from makegood.settings.environment import AlertAccess

TIMEOUT_SECONDS = 20


class Target:
    """`name` is the kind of service, and may be logged. The URL holds a secret, and may not."""

    def __init__(self, url: str, place: int) -> None:
        # Imported late, since it loads a plug-in for every service that it knows.
        import apprise

        logs.silence_libraries()
        self._apprise = apprise.Apprise()
        if not self._apprise.add(url) or len(self._apprise) != 1:
            raise ConfigError(
                f"MAKEGOOD_ALERT_URLS: Apprise does not understand URL {place}; put spaces between URLs"
            )
        self.key = digest(url)
        self.name = f"{next(iter(self._apprise)).service_name} (URL {place})"

    def post(self, title: str, body: str) -> bool:
        return bool(self._apprise.notify(body, title, "warning", body_format="text", timeout=TIMEOUT_SECONDS))


def targets(settings: AlertAccess) -> list[Target]:
    urls = settings.alert_urls.get_secret_value().split() if settings.alert_urls else []
    if urls and not settings.console_url:
        raise ConfigError("MAKEGOOD_ALERT_URLS needs MAKEGOOD_CONSOLE_URL, for the link to a case")
    return [Target(url, place) for place, url in enumerate(dict.fromkeys(urls), 1)]
