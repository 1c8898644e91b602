"""The conformance suite, run in the test's own process."""

from makegood.gateways.shops.connected import ConnectedShop
from makegood.operations.conformance.suite import check_connector
from makegood.settings.environment import ShopAccess
from support.world import SHIPPED


def conformance(order, *, refunds=True, wait_seconds=0, **settings):
    """Each check by its name. `settings` are the shop's, such as `shop` and `shop_url`."""
    shop = ConnectedShop(ShopAccess(**settings), SHIPPED.policy)
    checks = check_connector(shop, SHIPPED.policy, order, refunds=refunds, wait_seconds=wait_seconds)
    return {check.area: check for check in checks}


def not_ok(checks):
    return {name: check.health for name, check in checks.items() if check.health != "ok"}
