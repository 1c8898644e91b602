import pytest

from makegood.settings.files import ConfigFiles
from makegood.settings.messages import load_verifier
from makegood.verify.verifier import Verifier


@pytest.fixture(scope="session")
def verifier() -> Verifier:
    return load_verifier(ConfigFiles())
