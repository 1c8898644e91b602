"""`makegood conformance`."""

from typing import Annotated

import typer

from makegood.cli.doctor import print_checks
from makegood.cli.options import AsJson
from makegood.domain.errors import ConfigError
from makegood.settings.config import Config
from makegood.settings.environment import ShopTrial


def conformance(
    order: Annotated[str, typer.Option(metavar="ID", help="A recent, paid order of a test shop.")],
    refunds: Annotated[
        bool,
        typer.Option("--refunds", help="Also make three real refunds, each of 1 in the order's currency."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check that the shop's connector keeps the shop protocol. Only --refunds moves money."""
    from makegood.gateways.shops.connected import ConnectedShop
    from makegood.operations.conformance.suite import check_connector
    from makegood.operations.doctor.examine import without_secrets

    settings = ShopTrial.read()
    if refunds and settings.provider != "shop":
        raise ConfigError("--refunds tries the shop's own refunds, but MAKEGOOD_PROVIDER pays them")
    policy = Config(settings.config_dir, shop=settings.shop).policy
    checks = check_connector(ConnectedShop(settings, policy), policy, order, refunds=refunds)
    print_checks(without_secrets(checks), as_json, area_width=13)
