import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from makegood import cli
from makegood.sandbox.environment import isolated
from makegood.sandbox.redis import LocalRedis
from support.orders import dinner
from support.world import World

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# A developer's own keys and addresses must never reach a test.
_clean = isolated() | {name: os.environ[name] for name in ("MAKEGOOD_TEST_DATA",) if name in os.environ}
os.environ.clear()
os.environ.update(_clean)


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    # Tests that kill Redis start their own, with the shipped fsync setting.
    with LocalRedis(tmp_path_factory.mktemp("redis"), options=["--appendonly", "no"]) as redis:
        yield redis.url


@pytest.fixture
def world(redis_url, tmp_path):
    """A deployment whose shop has the order A-1002."""
    world = World(redis_url, tmp_path)
    world.shop.add(dinner())
    yield world
    world.close()


@pytest.fixture
def makegood(world, monkeypatch, capsys):
    """Runs the command in this process, and returns its exit code, output and errors."""
    for name, value in world.env().items():
        monkeypatch.setenv(name, value)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["makegood", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            cli.main()
        return exit_.value.code, *capsys.readouterr()

    return run
