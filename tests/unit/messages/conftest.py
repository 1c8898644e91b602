import os
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from makegood.messages.checks.verifier import Verifier
from makegood.settings.files import ConfigFiles
from makegood.settings.messages import load_verifier


@pytest.fixture(scope="session")
def verifier() -> Verifier:
    return load_verifier(ConfigFiles())


@pytest.fixture(scope="session")
def corpus() -> SimpleNamespace:
    """The benchmark's own loaders, so that tests and published figures rest on the same messages."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "checks.py")))


@pytest.fixture
def data() -> Path:
    if not (folder := os.environ.get("MAKEGOOD_TEST_DATA")):
        pytest.skip("MAKEGOOD_TEST_DATA does not name the folder of outside test data")
    return Path(folder)
