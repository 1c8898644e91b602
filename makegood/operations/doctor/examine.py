"""Every area in turn, with secrets blotted out of what is reported."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import unquote

from makegood.domain.base import changed
from makegood.domain.errors import ConfigError, MakegoodError
from makegood.gateways.payments.provider import Payments
from makegood.gateways.shops.connected import ConnectedShop
from makegood.operations.doctor.checks import Area, Check
from makegood.operations.doctor.mail import ALERTS, MAILBOX, SMTP, check_alerts, check_mailbox, check_smtp
from makegood.operations.doctor.model import MODEL, PRICES, CheckCaps, check_model, check_prices
from makegood.operations.doctor.order import PROVIDER, SHOP, check_order, check_provider, check_shop
from makegood.operations.doctor.redis import REDIS, check_redis
from makegood.operations.doctor.refundable import ORDER
from makegood.operations.doctor.settings import check_config, check_settings, read_settings
from makegood.settings.config import Config
from makegood.settings.environment import WorkerSettings
from makegood.store.redis.connection import Connection

START_UP = Area("start-up")

# An area is skipped if a setting that starts like this is faulty: a default could be the wrong service.
_NEEDS = {
    REDIS: ("MAKEGOOD_REDIS_", "MAKEGOOD_KEY_PREFIX"),
    MODEL: ("ANTHROPIC_", "AWS_", "CLOUD_ML_", "MAKEGOOD_MODEL_PLATFORM", "MAKEGOOD_WRITER"),
    SMTP: ("MAKEGOOD_SMTP_", "MAKEGOOD_MAIL_"),
    ALERTS: ("MAKEGOOD_ALERT_", "MAKEGOOD_CONSOLE_"),
    SHOP: ("MAKEGOOD_SHOP_URL", "MAKEGOOD_SHOP_TOKEN"),
    ORDER: ("MAKEGOOD_SHOP_URL", "MAKEGOOD_SHOP_TOKEN"),
}
_SECRET_NAME = re.compile(r"(KEY|TOKEN|TOKEN_BEDROCK|SECRET|PASSWORD)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/:@]*:([^/]+)@")
# Blotting out anything shorter would garble ordinary words.
_SHORTEST_SECRET = 6


@dataclass(frozen=True)
class StartUp:
    """What only a worker's own code knows. `check_caps` and `build` raise `ConfigError`."""

    check_caps: CheckCaps
    build: Callable[[WorkerSettings, Config], object]


def examine(order_id: str | None, start_up: StartUp) -> Iterator[Check]:
    return without_secrets(_examine(order_id, start_up))


def without_secrets(checks: Iterable[Check]) -> Iterator[Check]:
    secrets = sorted({s for s in _secrets() if len(s) >= _SHORTEST_SECRET}, key=len, reverse=True)
    for check in checks:
        detail = check.detail
        for secret in secrets:
            detail = detail.replace(secret, "[secret]")
        yield changed(check, detail=detail)


def _examine(order_id: str | None, start_up: StartUp) -> Iterator[Check]:
    settings, faults = read_settings()
    yield from check_settings(settings, faults)
    config, checks = check_config(settings)
    yield from checks
    yield from _guarded(REDIS, faults, _redis(settings))

    if settings.writer == "template":
        yield MODEL.ok("the template writer needs no model")
    else:
        yield from _guarded(MODEL, faults, check_model(settings))
        if config:
            yield from _guarded(PRICES, faults, check_prices(settings, config, start_up.check_caps))
        else:
            yield PRICES.skipped("needs valid config files")

    yield from _guarded(MAILBOX, faults, check_mailbox())
    yield from _guarded(
        SMTP, faults, check_smtp(settings, mailbox_is_set=bool(os.environ.get("MAKEGOOD_IMAP_URL")))
    )
    yield from _guarded(ALERTS, faults, check_alerts(settings))

    try:
        shop = ConnectedShop(settings, config.policy if config else None)
    except ConfigError as error:
        yield SHOP.failure(str(error), "Correct that; no worker starts until then.")
        return
    yield from _guarded(SHOP, faults, check_shop(shop, own_routes=settings.shop == "http"))
    payments = None
    try:
        payments = Payments(settings, shop)
    except ConfigError as error:
        yield PROVIDER.failure(str(error), "Correct that, or unset MAKEGOOD_PROVIDER for the shop to pay.")
    else:
        yield from _guarded(PROVIDER, faults, check_provider(payments))
    if config and payments and not faults:
        yield from _guarded(START_UP, faults, _start_up(settings, config, start_up))
    if order_id:
        yield from _guarded(ORDER, faults, check_order(order_id, settings, config, shop, payments))
    else:
        yield ORDER.skipped("name one with --order ID, to hold it against the shop protocol")


def _redis(settings: WorkerSettings) -> Iterator[Check]:
    with closing(Connection(settings)) as connection:
        yield from check_redis(settings, connection)


def _start_up(settings: WorkerSettings, config: Config, start_up: StartUp) -> Iterator[Check]:
    try:
        start_up.build(settings, config)
    except ConfigError as error:
        yield START_UP.failure(str(error), "Correct that; no worker starts until then.")


def _guarded(area: Area, faults: Iterable[str], checks: Iterator[Check]) -> Iterator[Check]:
    """Whatever goes wrong in one area, the others are still checked."""
    if needed := [variable for variable in faults if variable.startswith(_NEEDS.get(area, ()))]:
        yield area.skipped(f"needs {' and '.join(needed)}")
        return
    try:
        yield from checks
    except Exception as error:
        why = str(error) if isinstance(error, MakegoodError) else type(error).__name__
        yield area.failure(f"the check broke off: {why}", "Mend the other faults, then run it again.")


def _secrets() -> Iterator[str]:
    """A service's error, which is shown, may quote the credential that it was sent."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name):
            yield value.strip()
        for password in _URL_PASSWORD.findall(value):
            yield from (password, unquote(password))
