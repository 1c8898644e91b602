import json
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from makegood.evaluation import experiment
from makegood.settings import config
from support.world import SHIPPED


@pytest.fixture
def evaluate(makegood, redis_url, monkeypatch):
    """Runs `makegood eval --json` on the world's model, and returns the exit code, the report and the errors.

    It borrows the suite's Redis and languages, whose start-up would be most of each test's time.
    """
    verifier = SHIPPED.verifier
    monkeypatch.setattr(config, "load_verifier", lambda files: verifier)
    monkeypatch.setattr(
        experiment, "LocalRedis", lambda *_, **__: nullcontext(SimpleNamespace(url=redis_url))
    )

    def run(*arguments):
        code, output, errors = makegood("eval", *arguments, "--json")
        return code, json.loads(output) if output else None, errors

    return run
