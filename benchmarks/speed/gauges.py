"""Processes' CPU and memory, from Linux's /proc."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    """User and system time of the process and of all its descendants, living or reaped."""
    stats = dict(_stats())
    family = [pid]
    for member in family:
        family += [other for other, fields in stats.items() if int(fields[1]) == member]
    return sum(int(ticks) for member in family for ticks in stats[member][11:15]) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int, *, peak: bool = False) -> float:
    """Resident memory."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    line = next(line for line in lines if line.startswith("VmHWM" if peak else "VmRSS"))
    return int(line.split()[1]) * 1024 / 1e6


def _stats() -> Iterator[tuple[int, list[str]]]:
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            yield int(path.parent.name), path.read_text().rpartition(")")[2].split()
