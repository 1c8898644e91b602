"""Fits a process for running hundreds of jobs at once."""

import gc
import resource
import sys
from contextlib import suppress

_COLLECTION_THRESHOLDS = (10_000, 2, 2)


def tune() -> None:
    """Call it once everything is loaded."""
    # What is loaded stays for good, and a job's objects are mostly freed by their reference counts.
    gc.collect()
    gc.freeze()
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    # Every thread that waits for the GIL wakes this often, which adds up when there are hundreds.
    sys.setswitchinterval(0.05)
    # Each job in flight may hold a connection to the model and one to the shop. 1,024 is a common limit.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
