"""makegood pays a customer's refund once, and writes them a message that is true."""

from makegood.checking import check
from makegood.client.asynchronous import AsyncClient
from makegood.client.sync import Client
from makegood.domain.errors import (
    AccessDenied,
    ActionRefused,
    ConfigError,
    InvalidInput,
    JobConflict,
    JobNotFound,
    MakegoodError,
    StoreUnavailable,
    WaitTimeout,
)
from makegood.domain.facts import Facts
from makegood.domain.jobs import Job, JobRequest

__all__ = [
    "AccessDenied",
    "ActionRefused",
    "AsyncClient",
    "Client",
    "ConfigError",
    "Facts",
    "InvalidInput",
    "Job",
    "JobConflict",
    "JobNotFound",
    "JobRequest",
    "MakegoodError",
    "StoreUnavailable",
    "WaitTimeout",
    "check",
]
