"""The checks in code as a library function. It needs no service and no key."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from makegood.domain.base import Frozen
from makegood.domain.errors import InvalidInput, explain
from makegood.domain.facts import Facts
from makegood.domain.findings import Finding
from makegood.messages.checks.verifier import Verifier
from makegood.settings.files import ConfigFiles
from makegood.settings.messages import load_verifier


class CheckResult(Frozen):
    """A message has `passed` when there are no `findings`."""

    passed: bool
    findings: tuple[Finding, ...]


def check(text: str, facts: Facts | Mapping[str, object]) -> CheckResult:
    """Hold a message against its facts, under the shipped config and MAKEGOOD_CONFIG_DIR.

    Raises InvalidInput if the facts are malformed, and ConfigError if a config file is.
    """
    if not isinstance(text, str):
        raise InvalidInput("text: must be a string")
    try:
        known = Facts.model_validate(facts)
    except ValidationError as error:
        raise InvalidInput(f"facts: {explain(error)}") from None
    findings = _verifier(os.environ.get("MAKEGOOD_CONFIG_DIR", "")).check(text, known)
    return CheckResult(passed=not findings, findings=findings)


@lru_cache(maxsize=8)
def _verifier(config_dir: str) -> Verifier:
    return load_verifier(ConfigFiles(Path(config_dir) if config_dir else None))
