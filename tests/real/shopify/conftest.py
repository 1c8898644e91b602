import pytest

from makegood.gateways.shops.connected import ConnectedShop
from makegood.settings.environment import ShopAccess
from support.shopify.server import TOKEN, ShopifyServer


@pytest.fixture
def shopify():
    with ShopifyServer() as server:
        yield server


@pytest.fixture
def access(shopify):
    """The three settings that connect the store."""
    return {"shop": "shopify", "shop_url": shopify.url, "shop_token": TOKEN}


@pytest.fixture
def shop(access):
    return ConnectedShop(ShopAccess(**access))


@pytest.fixture
def read(shopify, shop):
    """Puts an order into the store, and reads it through the connector."""
    return lambda order: shop.order(shopify.add(order)["name"])
