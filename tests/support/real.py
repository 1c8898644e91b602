"""A pytest plugin for `--real`, which adds the tests that need a heavy server."""

import shutil
from pathlib import PurePosixPath

import pytest
from xdist.scheduler import LoadFileScheduling

_FOLDER = PurePosixPath("tests/real")


def pytest_addoption(parser):
    parser.addoption("--real", action="store_true", help="also run the tests that need a heavy server")


def pytest_configure(config):
    config.addinivalue_line("markers", f"real: runs only under --real, like all that is in {_FOLDER}")
    config.addinivalue_line("markers", "needs(*programs): skips unless one is on PATH; fails under --real")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if _FOLDER in PurePosixPath(item.nodeid.partition("::")[0]).parents:
            item.add_marker("real")
            # A fixture may first have to install its server, and has deadlines of its own.
            item.add_marker(pytest.mark.timeout(func_only=True))
    if not config.getoption("real"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("real")])
        items[:] = [item for item in items if not item.get_closest_marker("real")]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        if not any(map(shutil.which, mark.args)):
            give_up = pytest.fail if item.config.getoption("real") else pytest.skip
            give_up(f"{mark.args[0]} is not on PATH")


class _OneProcessForEachServer(LoadFileScheduling):
    """The files in a subfolder of tests/real stay together, so that their server is started once."""

    def _split_scope(self, nodeid):
        file = PurePosixPath(super()._split_scope(nodeid))
        return str(file.parent if file.parent.parent == _FOLDER else file)


def pytest_xdist_make_scheduler(config, log):
    return _OneProcessForEachServer(config, log) if config.getoption("dist") == "loadfile" else None
