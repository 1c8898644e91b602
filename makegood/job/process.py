"""Fits a process for running hundreds of jobs at once."""

import gc
import resource
from contextlib import suppress

_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def tune() -> None:
    """Call it once everything is loaded."""
    # What is loaded stays for good, and a job's objects are mostly freed by their reference counts.
    gc.collect()
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Each job in flight may hold a connection to the model and one to the shop. 1,024 is a common limit.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
