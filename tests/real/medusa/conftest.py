from contextlib import closing

import pytest

from makegood.gateways.shops.connected import ConnectedShop
from makegood.settings.environment import ShopAccess
from support.medusa.proxy import Proxy
from support.medusa.server import running_medusa
from support.medusa.store import Store
from support.world import World


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    with running_medusa(tmp_path_factory.mktemp("medusa")) as url, closing(Store(url)) as store:
        yield store


@pytest.fixture
def access(store):
    """The three settings, and time enough for a busy machine."""
    return {"shop": "medusa", "shop_url": store.url, "shop_token": store.key, "shop_timeout_seconds": 60}


@pytest.fixture
def shop(access):
    return ConnectedShop(ShopAccess(**access))


@pytest.fixture
def world(redis_url, tmp_path, access):
    with closing(World(redis_url, tmp_path)) as world:
        world.configure(**access)
        yield world


@pytest.fixture
def proxy(store, world):
    with Proxy(store.url) as proxy:
        world.configure(shop_url=proxy.url)
        yield proxy
