"""The environment for makegood's own processes in a sandbox."""

import os
import sys

MAKEGOOD = (sys.executable, "-m", "makegood")


def isolated(**variables: str) -> dict[str, str]:
    """This process's environment, less all that could point a child at a real service."""
    foreign = ("MAKEGOOD_", "ANTHROPIC_", "FLOWER_", "CELERY_", "STRIPE_", "OTEL_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    hosts = (kept.get("no_proxy") or kept.get("NO_PROXY") or "").split(",")
    direct = ",".join(dict.fromkeys(filter(None, ("127.0.0.1", *hosts))))
    return kept | {"no_proxy": direct, "NO_PROXY": direct} | variables
